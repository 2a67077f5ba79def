"""Recognition of training patients, by means that do not reveal their ids or outcomes.

Omics sketches recognize single patients. Without them, the evidence is in Bloom filters of clinical
records. Ids, covariates and outcomes can all be enumerated, so a filter's false positive rate is
set high enough that about 20 wrong records pass for each true one. A cohort that passes far more
often than that rate overlaps the training set.
"""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import stats

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, MUTATIONS, Cohort, Matrix, Mutations
from oncobench.inference.profile_sketches import MatrixSketch, MutationSketch, compute_hashes

_ALPHA = 1e-4
_DECOYS_PER_RECORD = 20
_MIN_RATE, _MAX_RATE = 0.01, 0.5
# A higher floor for filters of outcomes, against someone who knows a patient's other fields.
_MIN_OUTCOME_RATE = 0.125
# Each filter's fields: those that an attacker starts from, and those that must then be guessed.
_ID_LAYOUTS = (
    (("id",), ("covariates",)),
    (("id",), ("covariates", "mutations")),
    (("id",), ("covariates", "outcome")),
)
_ANONYMOUS_LAYOUTS = ((("outcome",), ("covariates",)), ((), ("covariates", "mutations")))

# The bin width of a numeric covariate, or the stored levels of a categorical one.
type CovariateCoding = Mapping[str, float | list[str]]


class TrainingOverlap(NamedTuple):
    """The patients who match training patients, and how many of them may do so by chance."""

    patients: pd.Index
    n_chance_matches: int = 0


@dataclass(frozen=True, eq=False)
class RecordFilter:
    """A Bloom filter, with one hash function, of the training patients' records.

    Parameters
    ----------
    fields : tuple of str
        The parts of a record: "id", "outcome", "covariates" or "mutations".
    bits : ndarray of bool
        The filter.
    null_rate : float
        The probability that another patient passes, by a hash collision or an equal record.
    """

    fields: tuple[str, ...]
    bits: Array
    null_rate: float


@dataclass(frozen=True, eq=False)
class PatientFingerprints:
    """Everything that a model stores to recognize its training patients.

    Parameters
    ----------
    salt : str
        Random hexadecimal string, unique to the model.
    coding : mapping
        How each covariate enters a record.
    filters : tuple of RecordFilter
        Those layouts whose records are varied enough to hide among false positives.
    sketches : tuple of MatrixSketch or MutationSketch
        One for each omics block that can identify a patient.
    cohort_hash : str
        A digest of all ids and outcomes together, which only the whole training set reproduces.
    """

    salt: str
    coding: CovariateCoding
    filters: tuple[RecordFilter, ...]
    sketches: tuple[MatrixSketch | MutationSketch, ...]
    cohort_hash: str

    @classmethod
    def from_cohort(
        cls, cohort: Cohort, outcomes: pd.Series[str], inputs: Mapping[str, pd.Index]
    ) -> Self:
        """Fingerprint the training patients with a new salt.

        Parameters
        ----------
        cohort : Cohort
            Supplies the covariates, without rare levels, and the omics profiles.
        outcomes : Series of str
            The training patients' outcomes, from `Task.format_outcomes`.
        inputs : mapping of str to Index
            By block, the features that the model or its comparator reads.

        Returns
        -------
        PatientFingerprints
        """
        salt, rng = secrets.token_hex(16), np.random.default_rng()
        cohort = cohort.view(outcomes.index, [CLINICAL, *cohort.blocks])
        coding = {
            name: _choose_coding(cohort.clinical[name].dropna())
            for name in inputs.get(CLINICAL, ())
        }
        records = _tabulate_records(cohort, outcomes, coding)
        id_filter = next(_create_filters(salt, records, _ID_LAYOUTS), None)
        filters = filter(None, [id_filter, *_create_filters(salt, records, _ANONYMOUS_LAYOUTS)])
        sketches = (
            MatrixSketch.from_matrix(name, block, inputs.get(name, block.features[:0]), rng)
            if isinstance(block, Matrix)
            else MutationSketch.from_mutations(name, block, salt, rng)
            for name, block in cohort.blocks.items()
        )
        return cls(
            salt, coding, tuple(filters), tuple(filter(None, sketches)), _hash_cohort(salt, records)
        )

    def find_training_patients(
        self, cohort: Cohort, outcomes: pd.Series[str], n_training_patients: int
    ) -> TrainingOverlap:
        """Identify the patients of another cohort who were in the training set.

        Parameters
        ----------
        cohort : Cohort
            Supplies the covariates and omics profiles.
        outcomes : Series of str
            The outcomes of the patients to test, as for `from_cohort`.
        n_training_patients : int
            Size of the training set.

        Returns
        -------
        TrainingOverlap
        """
        cohort = cohort.view(outcomes.index, [CLINICAL, *cohort.blocks])
        records = _tabulate_records(cohort, outcomes, self.coding)
        is_same_size = len(outcomes) == n_training_patients
        if is_same_size and _hash_cohort(self.salt, records) == self.cohort_hash:
            return TrainingOverlap(outcomes.index)
        match_mask, n_chance_matches = np.zeros(len(outcomes), bool), 0.0
        for sketch in self.sketches:
            if (matches := sketch.find_matches(cohort)) is not None:
                match_mask |= outcomes.index.isin(matches)
        for record_filter in self._list_usable_filters(records):
            hashes = _hash_records(self.salt, records[~match_mask], record_filter.fields)
            bits, rate = record_filter.bits, record_filter.null_rate
            distinct_hits = bits[np.unique(hashes) % len(bits)]
            if stats.binom.sf(distinct_hits.sum() - 1, len(distinct_hits), rate) < _ALPHA:
                hit_mask = bits[hashes % len(bits)]
                n_chance_matches += (~hit_mask).sum() * rate / (1 - rate)
                match_mask[~match_mask] = hit_mask
        return TrainingOverlap(outcomes.index[match_mask], round(n_chance_matches))

    def describe_limits(self, cohort: Cohort) -> list[str]:
        """Say if single training patients cannot be recognized in a cohort.

        Parameters
        ----------
        cohort : Cohort
            The patients whom `find_training_patients` did not find.

        Returns
        -------
        list of str
        """
        if any(sketch.block in cohort.blocks for sketch in self.sketches):
            return []
        records = _tabulate_records(cohort, pd.Series("", cohort.patients), self.coding)
        extent = "a few" if self._list_usable_filters(records) else "a subset of the"
        return [
            f"This data is too coarse to recognize {extent} training patients. Check that the "
            "cohorts are disjoint."
        ]

    def _list_usable_filters(self, records: pd.DataFrame) -> list[RecordFilter]:
        return [
            record_filter
            for record_filter in self.filters
            if all(
                not _select_fields(records, [name]).empty
                or (name == "covariates" and not self.coding)
                for name in record_filter.fields
            )
        ]


def _choose_coding(values: pd.Series) -> float | list[str]:
    """Bin numbers by the power of 10 below half their standard deviation: ages by whole years."""
    if not pd.api.types.is_numeric_dtype(values):
        return sorted({str(value).casefold() for value in values})
    std = values.astype(float).std()
    return float(10 ** np.floor(np.log10(std / 2))) if std > 0 else 1.0


def _tabulate_records(
    cohort: Cohort, outcomes: pd.Series[str], coding: CovariateCoding
) -> pd.DataFrame:
    """Return text columns named "FIELD" or "FIELD:NAME", for the fields that the cohort has."""
    columns = {"id": outcomes.index.str.casefold(), "outcome": outcomes}
    if set(coding) <= set(cohort.clinical):
        for name, code in sorted(coding.items()):
            values = cohort.clinical[name]
            if isinstance(code, list):
                texts = values.map(lambda value: str(value).casefold())
                columns[f"covariates:{name}"] = texts.where(texts.isin(code), "")
            else:
                numbers = pd.to_numeric(values, errors="coerce").astype(float)
                columns[f"covariates:{name}"] = np.floor(numbers / code + 1e-6).map(str)
    if isinstance(mutations := cohort.blocks.get(MUTATIONS), Mutations):
        carriers = (mutations.counts() > 0).sorted_indices()
        genes = np.split(mutations.features.to_numpy()[carriers.indices], carriers.indptr[1:-1])
        profiles = pd.Series(dict(zip(mutations.patients, map(" ".join, genes), strict=False)))
        columns["mutations"] = profiles.reindex(outcomes.index, fill_value="")
    return pd.DataFrame(columns, outcomes.index)


def _select_fields(records: pd.DataFrame, fields: Sequence[str]) -> pd.DataFrame:
    return records[[name for name in records.columns if name.partition(":")[0] in fields]]


def _hash_records(salt: str, records: pd.DataFrame, fields: tuple[str, ...]) -> Array:
    rows = _select_fields(records, fields).itertuples(index=False)
    return compute_hashes(salt, ("\0".join([*fields, *row]) for row in rows))


def _hash_cohort(salt: str, records: pd.DataFrame) -> str:
    hashes = np.sort(_hash_records(salt, records, ("id", "outcome")))
    return str(compute_hashes(salt, [hashes.tobytes().hex()])[0])


def _create_filters(
    salt: str, records: pd.DataFrame, layouts: Sequence[tuple[tuple[str, ...], tuple[str, ...]]]
) -> Iterator[RecordFilter]:
    for known_fields, guessed_fields in layouts:
        fields = (*known_fields, *guessed_fields)
        guessed = _select_fields(records, guessed_fields)
        if guessed.empty or ("mutations" in fields and "mutations" not in records):
            continue
        n_groups = records[known_fields[0]].nunique() if known_fields else 1
        true_rate = len(records) / n_groups * _estimate_collision_rate(guessed)
        rate = max(
            _DECOYS_PER_RECORD * true_rate, _MIN_OUTCOME_RATE if "outcome" in fields else _MIN_RATE
        )
        if rate <= _MAX_RATE:
            hashes = np.unique(_hash_records(salt, records, fields))
            bits = np.zeros(int(len(hashes) / -np.log1p(-rate)), bool)
            bits[hashes % len(bits)] = True
            yield RecordFilter(fields, bits, float(bits.mean() + 2 * true_rate))


def _estimate_collision_rate(table: pd.DataFrame) -> float:
    """Estimate the probability that two rows are equal: jointly, or if higher from the margins."""
    counts, n_rows = table.value_counts().to_numpy(), len(table)
    joint = (counts @ (counts - 1) + 2) / (n_rows * (n_rows - 1) + 2)
    margins = [(column.value_counts(normalize=True) ** 2).sum() for _, column in table.items()]
    return float(max(joint, np.prod(margins)))
