"""The calls whose gene is uncertain, which a saved model must not read as wild type."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncobench.readers.omics.maf import VariantCalls
from oncobench.readers.omics.panels import Coverage
from oncobench.readers.omics.symbols import SymbolMapper, normalize_feature_name


def find_blank_calls(
    calls: VariantCalls, row_by_sample: NDArray[np.int32], dropped_mask: NDArray[np.bool_]
) -> list[int]:
    """Find the patients who have a call of a kept class with no gene name.

    "Unknown" is not blank: annotators write it for a locus outside every gene.

    Parameters
    ----------
    calls : VariantCalls
        With its batches.
    row_by_sample : ndarray of shape (n_samples,)
        The patient row of each sample code, or -1.
    dropped_mask : ndarray of bool, shape (n_annotations,)
        Whether a call with each annotation is dropped.

    Returns
    -------
    list of int
        Sorted patient rows.
    """
    names = (locus.rpartition("\t")[0].strip().casefold() for locus in calls.locus_codes)
    blank_mask = np.array(
        [name != "unknown" and not normalize_feature_name(name) for name in names], bool
    )
    rows: set[int] = set()
    for batch in calls.batches if blank_mask.any() else ():
        call_mask = blank_mask[batch.locus] & ~dropped_mask[batch.annotation]
        rows.update(row_by_sample[batch.sample[call_mask]].tolist())
    return sorted(rows - {-1})


def iterate_uncertain_calls(
    call_counts: pd.DataFrame, coverage: Coverage, mapper: SymbolMapper
) -> Iterator[tuple[str, str]]:
    """Yield the candidates of each ambiguous call, and the name of each off-panel call.

    Parameters
    ----------
    call_counts : DataFrame
        Columns "patient" and "gene".
    coverage : Coverage
        Empty if every patient has an exome.
    mapper : SymbolMapper
        Before its diagnostics are popped.

    Yields
    ------
    patient, name : str
    """
    ambiguous = call_counts[call_counts["gene"].isin(mapper.ambiguous)]
    for patient, name in zip(ambiguous["patient"], ambiguous["gene"], strict=True):
        yield from ((patient, symbol) for symbol in mapper.get_candidates(name))
    if any(coverage.values()):
        for patient, name in zip(call_counts["patient"], call_counts["gene"], strict=True):
            if (panel := coverage[patient]) and name not in panel:
                yield patient, name
