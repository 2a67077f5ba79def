"""A cohort, and a dataset: a cohort with its sweep defaults and citation."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from oncobench.cohort.blocks import CLINICAL, MUTATIONS, Matrix, Mutations, to_index
from oncobench.cohort.outcomes import Exclusion, Outcome
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError, create_unknown_name_error


@dataclass(frozen=True, eq=False)
class Cohort:
    """Patients with their covariates, omics blocks and outcomes, indexed by string ids.

    Parameters
    ----------
    clinical : DataFrame of shape (n_patients, n_covariates)
        Floats (stage and grade are 1 to 4) or strings, with NaN for missing values. It has a
        row for every patient; a block or an outcome may cover fewer.
    blocks : mapping of str to Matrix or Mutations, optional
        Omics blocks by name.
    outcomes : mapping of str to Outcome, optional
        Outcomes by task name.
    groups : Series, optional
        Patients with the same value stay in one fold.
    excluded : tuple of Exclusion, default=()
        Counts of patients who are in the source files but not in the cohort.
    notes : tuple of Diagnostic, default=()
        What the readers changed or assumed. A string becomes a diagnostic with code "note".
    unusable : mapping of str to str, optional
        The error message of each block that must not be used as it is.
    adjustments : DataFrame, optional
        Categorical columns that only the flexible clinical comparator reads: sites, batches and
        substages. The column "substage" holds the suffixes ("a", "b") of the covariate "stage".
    unused : DataFrame, optional
        The clinical table's other baseline columns. No model reads them; the verdict names those
        that predict the outcome.
    absence_reasons : mapping of str to mapping of str to str, optional
        By block and patient, why an assayed patient is not in the block.
    """

    clinical: pd.DataFrame
    blocks: Mapping[str, Matrix | Mutations] = field(default_factory=dict)
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    groups: pd.Series | None = None
    excluded: tuple[Exclusion, ...] = ()
    notes: tuple[Diagnostic, ...] = ()
    unusable: Mapping[str, str] = field(default_factory=dict)
    adjustments: pd.DataFrame | None = None
    unused: pd.DataFrame | None = None
    absence_reasons: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        notes = [self.notes] if isinstance(self.notes, str) else self.notes
        diagnostics = (
            Diagnostic("note", note) if isinstance(note, str) else note for note in notes
        )
        object.__setattr__(self, "notes", tuple(diagnostics))

    @property
    def patients(self) -> pd.Index:
        """The ids of all patients."""
        return self.clinical.index

    @property
    def mutations(self) -> Mutations:
        """The mutation block. Raises `InputError` if it is missing or unusable."""
        self.require_blocks([MUTATIONS])
        block = self.blocks.get(MUTATIONS)
        if not isinstance(block, Mutations):
            raise create_unknown_name_error("block", MUTATIONS, self.blocks)
        return block

    def require_blocks(self, blocks: Collection[str]) -> None:
        """Check that no required block is marked as unusable.

        Parameters
        ----------
        blocks : collection of str
            Block names.

        Raises
        ------
        InputError
            With the block's message in `unusable`.
        """
        for name, message in self.unusable.items():
            if name in blocks:
                raise InputError(message)

    def count_absent(self, block: str, patients: Iterable[str], reason: str) -> list[Exclusion]:
        """Count the patients whom a block does not cover, by reason.

        Parameters
        ----------
        block : str
            Block name.
        patients : iterable of str
            Patient ids.
        reason : str
            The reason for a patient who is not in `absence_reasons`.

        Returns
        -------
        list of Exclusion
        """
        reasons = self.absence_reasons.get(block, {})
        absent = to_index(patients).difference(self.blocks[block].patients)
        counts = Counter(reasons.get(patient, reason) for patient in absent)
        return [Exclusion(*item) for item in sorted(counts.items())]

    def matrix(self, name: str) -> Matrix:
        """Get a dense block.

        Parameters
        ----------
        name : str
            Block name, such as "expression".

        Returns
        -------
        Matrix

        Raises
        ------
        InputError
            If the cohort has no such matrix, or it is unusable.
        """
        self.require_blocks([name])
        block = self.blocks.get(name)
        if not isinstance(block, Matrix):
            raise create_unknown_name_error("matrix", name, set(self.blocks) - {MUTATIONS})
        return block

    def view(
        self, patients: Iterable[str], blocks: Collection[str], withheld: Collection[str] = ()
    ) -> Cohort:
        """Copy a subset of the data, without outcomes, as the input of a featurizer.

        Parameters
        ----------
        patients : iterable of str
            Patient ids, in the order of the result.
        blocks : collection of str
            Blocks to keep. "clinical" keeps the covariates and the adjustments.
        withheld : collection of str, default=()
            Covariates and adjustments to drop, and features as "BLOCK:FEATURE". A substage is
            dropped with its stage.

        Returns
        -------
        Cohort
        """
        ids = to_index(patients)
        covariates = sorted(set(self.clinical.columns) - set(withheld))
        adjustments = None
        if CLINICAL in blocks:
            clinical = self.clinical.loc[ids, covariates]
            if self.adjustments is not None:
                names = [
                    name
                    for name in sorted(set(self.adjustments.columns) - set(withheld))
                    if get_parent_stage(name) in (None, *covariates)
                ]
                adjustments = self.adjustments.reindex(ids, columns=names)
        else:
            clinical = pd.DataFrame(np.empty((len(ids), 0)), ids)
        subsets = {name: self.blocks[name].subset(ids) for name in self.blocks if name in blocks}
        for block, _, feature in (str(name).partition(":") for name in withheld):
            if feature and block in subsets:
                subsets[block] = subsets[block].drop_features([feature])
        return Cohort(clinical, subsets, adjustments=adjustments)

    @cached_property
    def data_hash(self) -> str:
        """A digest of the covariates and blocks that is independent of patient order."""
        digest = hashlib.sha256(self.clinical.sort_index().sort_index(axis=1).to_csv().encode())
        for name, block in sorted(self.blocks.items()):
            is_sorted = block.patients.is_monotonic_increasing
            sorted_block = block if is_sorted else block.subset(block.patients.sort_values())
            digest.update(name.encode())
            for part in sorted_block.get_hash_parts():
                if isinstance(part, pd.Index):
                    digest.update("\0".join(part).encode())
                else:
                    digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        return (
            f"Cohort({len(self.patients)} patients, covariates={list(self.clinical.columns)}, "
            f"blocks={list(self.blocks)}, outcomes={list(self.outcomes)})"
        )


def get_parent_stage(adjustment: str) -> str | None:
    """Get the covariate that a column of `Cohort.adjustments` subdivides.

    Parameters
    ----------
    adjustment : str
        The column's name, such as "substage" or "clinical_substage".

    Returns
    -------
    str or None
        None unless the column is a substage.
    """
    return adjustment.replace("substage", "stage") if "substage" in adjustment else None


@dataclass(frozen=True, eq=False)
class Dataset:
    """A cohort with its sweep defaults and citation.

    Parameters
    ----------
    cohort : Cohort
        The data.
    name : str, default="cohort"
        Name in results and reports.
    description : str, default=""
        Short description.
    default_tasks : tuple of str, default=()
        Tasks to sweep. If empty, every outcome.
    featurizers : tuple of str, default=()
        Featurizers to sweep. If empty: clinical, omics and both.
    citation, terms : str, default=""
        The source to cite, and its terms of use.
    missing_blocks : {"keep", "drop"}, default="drop"
        The default policy for patients who lack an omics block that a sweep uses.
    splits : DataFrame, optional
        Fixed outer folds, with the columns "patient", "fold" and optionally "repeat".
    """

    cohort: Cohort
    name: str = "cohort"
    description: str = ""
    default_tasks: tuple[str, ...] = ()
    featurizers: tuple[str, ...] = ()
    citation: str = ""
    terms: str = ""
    missing_blocks: Literal["keep", "drop"] = "drop"
    splits: pd.DataFrame | None = None
