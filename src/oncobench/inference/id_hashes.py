"""Recognition of a format-1 model's training patients, from salted hashes of their ids.

Two cohorts may both number their patients from 1, so a shared id is not evidence by itself. It
counts if the outcomes agree more often than chance, or if the omics profile is identical. Cohorts
with the same numbering share most ids, so a small overlap is tested at a higher significance level.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Matrix, Mutations
from oncobench.inference.fingerprints import TrainingOverlap

# Significance levels of the outcome agreement test, for a large and a small overlap of ids.
_ALPHA, _SMALL_OVERLAP_ALPHA = 0.001, 0.1
_MAX_SHIFTS = 20
# Different patients can share a profile that has fewer nonzero values than this.
_MIN_NONZERO_VALUES = 3

# A patient id, and the bytes that are hashed with it.
type _HashInput = tuple[str, bytes]


@dataclass(frozen=True, eq=False)
class IdHashes:
    """Salted hashes of each training id: alone, with its outcome, and with each omics row.

    Parameters
    ----------
    salt : str
        Random hexadecimal string, unique to the model.
    hashes : ndarray of uint64, shape (n_hashes,)
        Sorted SHA-256 digests, truncated to 8 bytes.
    """

    salt: str
    hashes: Array

    def describe_limits(self, cohort: Cohort) -> list[str]:
        """Describe what `find_training_patients` has assumed about the patients it did not find.

        Parameters
        ----------
        cohort : Cohort
            Those patients.

        Returns
        -------
        list of str
        """
        notes = ["A format-1 model does not recognize training patients under new ids. Refit it."]
        if n_shared := len(self._find_shared_ids(cohort.patients)):
            notes.append(
                f"{n_shared} patients have the id of a training patient, but their data differs, "
                "so they are treated as different patients."
            )
        return notes

    def _find_shared_ids(self, patients: pd.Index) -> pd.Index:
        return patients[self._match_hashes((patient, b"") for patient in patients)]

    def find_training_patients(
        self, cohort: Cohort, outcomes: pd.Series[str], n_training_patients: int
    ) -> TrainingOverlap:
        """Identify the patients of another cohort who were in the training set.

        Parameters
        ----------
        cohort : Cohort
            Supplies the omics profiles.
        outcomes : Series of str
            The outcomes of the patients to test, from `Task.format_outcomes`.
        n_training_patients : int
            Size of the training set.

        Returns
        -------
        TrainingOverlap
        """
        patients = outcomes.index
        shared_ids = self._find_shared_ids(patients)
        shared_outcomes = outcomes.loc[shared_ids]
        profiles = list(_iterate_profiles(cohort, shared_ids))
        profiled_ids = pd.Index([patient for patient, _ in profiles], dtype=object)
        profile_matches = profiled_ids[self._match_hashes(profiles)].unique()
        is_small_overlap = len(shared_ids) < min(len(patients), n_training_patients) / 2
        alpha = _SMALL_OVERLAP_ALPHA if is_small_overlap else _ALPHA
        variants = shared_outcomes, _drop_times(shared_outcomes)
        if not any(self._has_significant_agreement(variant, alpha) for variant in variants):
            return TrainingOverlap(profile_matches)
        # A patient whose outcome differs may have longer follow-up. That is ruled out if the
        # profile differs too, while it is unchanged for most patients whose outcomes match.
        outcome_inputs = _pair_with_outcomes(shared_ids, shared_outcomes)
        outcome_matches = shared_ids[self._match_hashes(outcome_inputs)]
        if outcome_matches.isin(profile_matches).sum() > len(outcome_matches) / 2:
            mismatches = profiled_ids.difference(profile_matches).difference(outcome_matches)
            return TrainingOverlap(shared_ids.difference(mismatches))
        return TrainingOverlap(shared_ids)

    def _has_significant_agreement(self, outcomes: pd.Series[str], alpha: float) -> bool:
        """Run a binomial test whose null rate is estimated from cyclic shifts of the outcomes."""

        def count_matches(shift: int) -> int:
            inputs = _pair_with_outcomes(outcomes.index, np.roll(outcomes.to_numpy(), shift))
            return int(self._match_hashes(inputs).sum())

        if (n_matches := count_matches(0)) == len(outcomes):
            return n_matches > 0
        null_counts = [count_matches(shift) for shift in range(1, min(len(outcomes), _MAX_SHIFTS))]
        null_rate = (sum(null_counts) + 1) / (len(null_counts) * len(outcomes) + 2)
        return bool(stats.binom.sf(n_matches - 1, len(outcomes), null_rate) < alpha)

    def _match_hashes(self, inputs: Iterable[_HashInput]) -> Array:
        return np.isin(_compute_hashes(self.salt, inputs), self.hashes)


def _drop_times(outcomes: pd.Series[str]) -> pd.Series[str]:
    """Keep only the status of censored outcomes, whose times another file may have rounded."""
    return outcomes.map(lambda outcome: re.sub(r"^\S+ (?=(event|censored)$)", "", outcome))


def _pair_with_outcomes(patients: pd.Index, outcomes: Iterable[str]) -> list[_HashInput]:
    return [(patient, text.encode()) for patient, text in zip(patients, outcomes, strict=True)]


def _iterate_profiles(cohort: Cohort, patients: pd.Index) -> Iterator[_HashInput]:
    for block in cohort.blocks.values():
        subset = block.subset(patients)
        for patient, row in zip(subset.patients, _iterate_rows(subset), strict=True):
            if np.count_nonzero(row) >= _MIN_NONZERO_VALUES:
                is_text = row.dtype == object
                yield patient, "\0".join(row).encode() if is_text else row.astype("<f4").tobytes()


def _iterate_rows(block: Matrix | Mutations) -> Iterator[Array]:
    """Yield each patient's matrix values or mutated gene names."""
    if isinstance(block, Matrix):
        yield from np.nan_to_num(block.values)
        return
    counts, genes = block.counts(), block.features.to_numpy(object)
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        yield genes[np.sort(counts.indices[start:end][counts.data[start:end] > 0])]


def _compute_hashes(salt: str, inputs: Iterable[_HashInput]) -> Array:
    digests = (
        hashlib.sha256(b"\0".join([salt.encode(), patient.casefold().encode(), data])).digest()[:8]
        for patient, data in inputs
    )
    return np.frombuffer(b"".join(digests), "<u8")
