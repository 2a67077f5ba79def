"""Recognition of read counts that are not integers, so that they are normalized for depth."""

import re

import numpy as np
from numpy.typing import NDArray

_MAX_SAMPLED_VALUES = 200_000
# Estimated counts are integers wherever a gene's reads map uniquely. At most 10% of TPM or FPKM
# values are, if they are rounded to one decimal.
_MIN_INTEGER_FRACTION = 0.25
# Below this many values, that fraction can arise by chance, so nearly all must be integers.
_MIN_VALUES_FOR_FRACTION, _MIN_SMALL_SAMPLE_FRACTION = 200, 0.9
_MAX_CHANCE_PROBABILITY = 1e-4
_MIN_LARGEST_COUNT = 100
_COUNTS_NAME = re.compile("count|numreads", re.IGNORECASE)
_NORMALIZED_NAME = re.compile("norm|tpm|[fr]pkm|cpm|deseq|tmm|uq", re.IGNORECASE)
_MIN_LIBRARY_SIZE = 2e6  # TPM sums to 1e6, and FPKM usually to less.


def is_estimated_counts(values: NDArray[np.float32], file_name: str) -> bool:
    """Test whether linear values are counts that salmon, RSEM or kallisto estimated.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_features)
        Non-negative values, with NaN where missing.
    file_name : str
        Identifies counts that were rescaled, and so have no integers left.

    Returns
    -------
    bool
    """
    totals = np.array([np.nansum(sample, dtype=np.float64) for sample in values])
    if np.allclose(totals, 1e6, rtol=0.01):
        return False
    is_named_counts = _COUNTS_NAME.search(file_name) and not _NORMALIZED_NAME.search(file_name)
    if is_named_counts and np.median(totals) > _MIN_LIBRARY_SIZE:
        return True
    positive = _sample_positive_values(values)
    # Rounding to a few significant digits makes integers of large values only.
    small = positive[positive < 10]
    if len(small) >= _MIN_VALUES_FOR_FRACTION and (small % 1 == 0).mean() < _MIN_INTEGER_FRACTION:
        return False
    is_small_sample = len(positive) < _MIN_VALUES_FOR_FRACTION
    return bool((positive % 1 == 0).mean() > (0.5 if is_small_sample else _MIN_INTEGER_FRACTION))


def is_logged_counts(values: NDArray[np.float32]) -> bool:
    """Test whether values are log2(count + 1), as UCSC Xena publishes counts.

    They are if ``2 ** x - 1`` is an integer, within the rounding of x, far more often than by
    chance. Only the values whose rounding resolves single counts are tested.

    Parameters
    ----------
    values : ndarray of shape (n_samples, n_features)
        Non-negative values on a log scale, with NaN where missing.

    Returns
    -------
    bool
    """
    logs = _sample_positive_values(values)
    if not len(logs) or logs.max() < np.log2(_MIN_LARGEST_COUNT):
        return False
    logs = logs[logs % 1 != 0]  # An integer score passes the test without being a logged count.
    if not len(logs):
        return False
    n_decimals = next(
        (n for n in (1, 2, 3) if (np.abs(logs - logs.round(n)) < 2e-6).mean() > 0.9), 4
    )
    tolerance = np.exp2(logs) * np.log(2) * (0.5 * 10.0**-n_decimals + 2e-6)
    logs, tolerance = logs[tolerance < 0.1], tolerance[tolerance < 0.1]
    if not len(logs):
        return False
    counts = np.exp2(logs)
    match_mask, chance = np.abs(counts - counts.round()) <= tolerance, 2 * tolerance
    if len(logs) < _MIN_VALUES_FOR_FRACTION:
        is_frequent = match_mask.mean() >= _MIN_SMALL_SAMPLE_FRACTION
    else:
        excess = (match_mask - chance)[logs > logs.min()]  # The minimum may be a detection floor.
        is_frequent = excess.sum() >= _MIN_INTEGER_FRACTION * len(excess)
    # A repeated value is evidence only once.
    _, distinct = np.unique(counts[match_mask].round(), return_index=True)
    n_required = 3 if len(logs) < _MIN_VALUES_FOR_FRACTION else 10
    is_improbable = chance[match_mask][distinct].prod() < _MAX_CHANCE_PROBABILITY
    return bool(is_frequent and is_improbable and len(distinct) >= n_required)


def _sample_positive_values(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return the positive values of evenly spaced samples."""
    sampled = values[:: max(values.size // _MAX_SAMPLED_VALUES, 1)]
    return sampled[sampled > 0].astype(np.float64)
