"""The base class of block schemas, and the report in which they reject patients."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from oncobench.cohort import Cohort, Matrix, Mutations
from oncobench.diagnostics import Diagnostic
from oncobench.errors import InputError
from oncobench.inference.shift import CohortShift

DEFAULT_MAX_ABSENT = 0.2


@dataclass(frozen=True)
class InputTolerance:
    """The deviations from the training data that the caller accepts.

    Parameters
    ----------
    max_absent : float, default=0.2
        Largest fraction of a block's feature weight that may be mean-imputed, in [0, 1).
    trust_scale : bool, default=False
        Whether to score patients who fail the scale check.
    align : bool, default=False
        Whether to standardize each matrix feature within the cohort, to its training moments.
    allow_shift : bool, default=False
        Whether to score a cohort whose matrix is shifted as a whole.
    """

    max_absent: float = DEFAULT_MAX_ABSENT
    trust_scale: bool = False
    align: bool = False
    allow_shift: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.max_absent < 1:
            raise InputError(f"max_absent must be >= 0 and < 1, got max_absent={self.max_absent}.")


@dataclass(eq=False)
class ValidationReport:
    """The rejections and notes that accumulate while a cohort is validated.

    Parameters
    ----------
    reasons : Series of str, shape (n_patients,)
        Each patient's rejection reason, or "" for an accepted patient.
    tolerance : InputTolerance
        The deviations to accept.
    diagnostics : dict of str to Diagnostic
        The code and hint of each reason, in order of first occurrence.
    notes : list of str
        Findings that reject no patient.
    warnings : dict of str to list of str
        By patient, the reasons to doubt a prediction.
    shifts : list of CohortShift
        The comparison of each matrix with training.
    """

    reasons: pd.Series[str]
    tolerance: InputTolerance = field(default_factory=InputTolerance)
    diagnostics: dict[str, Diagnostic] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    warnings: dict[str, list[str]] = field(default_factory=dict)
    shifts: list[CohortShift] = field(default_factory=list)

    @property
    def accepted_patients(self) -> pd.Index:
        """The ids of the patients who have not been rejected."""
        return self.reasons.index[self.reasons == ""]

    def reject_patients(self, patients: pd.Index, diagnostic: Diagnostic) -> None:
        """Reject patients. One who is already rejected keeps the first reason.

        Parameters
        ----------
        patients : Index
            Patient ids.
        diagnostic : Diagnostic
            Its message is a clause, which becomes the patient's ``note`` in the predictions.
        """
        new_mask = self.reasons.index.isin(patients) & (self.reasons == "").to_numpy()
        if new_mask.any():
            self.reasons[new_mask] = diagnostic.message
            self.diagnostics[diagnostic.message] = diagnostic

    def flag_patients(self, patients: Iterable[str], warning: str) -> None:
        """Add a warning to the rows of patients who are scored nevertheless.

        Parameters
        ----------
        patients : iterable of str
            Patient ids.
        warning : str
            A clause for the ``warning`` column.
        """
        for patient in patients:
            if warning not in self.warnings.setdefault(patient, []):
                self.warnings[patient].append(warning)

    def record_scale_mismatch(self, patients: pd.Index, name: str, hint: str) -> None:
        """Reject patients whose values are on another scale, or add a note under `trust_scale`.

        Parameters
        ----------
        patients : Index
            Patient ids.
        name : str
            The covariate or block.
        hint : str
            The evidence and the remedy.
        """
        if not self.tolerance.trust_scale:
            hint += " If the values are correct, pass trust_scale=True (--trust-scale)."
            diagnostic = Diagnostic("scale-mismatch", f"{name} is on another scale", hint)
            self.reject_patients(patients, diagnostic)
            return
        self.flag_patients(patients, f"{name} seems to be on another scale")
        note = (
            f"For {len(patients)} of {len(self.reasons)} patients, {name} seems to be on another "
            "scale. It is used as given."
        )
        if note not in self.notes:
            self.notes.append(note)


@dataclass(frozen=True, eq=False)
class BlockSchema(ABC):
    """What a model requires of one block, with training statistics to check new data against.

    Parameters
    ----------
    block : str
        The block's name.
    names : Index
        The covariates, genes or features that affect a prediction. May be empty.
    opaque : bool
        Whether a featurizer did not declare its inputs, so that `names` is the whole block.
    """

    block: str
    names: pd.Index
    opaque: bool

    @abstractmethod
    def align_block(
        self, cohort: Cohort, report: ValidationReport
    ) -> pd.DataFrame | Matrix | Mutations:
        """Check a cohort's block, and convert it to the representation used in training.

        Parameters
        ----------
        cohort : Cohort
            The new patients.
        report : ValidationReport
            Receives rejections and notes.

        Returns
        -------
        DataFrame, Matrix or Mutations
            The input of the featurizers.

        Raises
        ------
        InputError
            If the block is invalid for every patient.
        """

    @abstractmethod
    def find_unmeasured(self, cohort: Cohort) -> pd.Index:
        """Return the elements of `names` that a cohort measured in no patient.

        Parameters
        ----------
        cohort : Cohort
            The new patients.

        Returns
        -------
        Index
            A subset of `names`.
        """
