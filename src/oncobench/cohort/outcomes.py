"""The outcomes to predict, and counts of excluded patients."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pandas as pd

from oncobench.cohort.blocks import to_index

DAYS_PER_UNIT = {"days": 1.0, "months": 365.25 / 12, "years": 365.25}


@dataclass(frozen=True)
class Exclusion:
    """The number of patients excluded for one reason.

    Parameters
    ----------
    reason : str
        Such as "no expression data".
    count : int
        Number of patients.
    """

    reason: str
    count: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """Base class of outcomes. A subclass's `kind` is the name of its task kind.

    Parameters
    ----------
    table : DataFrame
        One row per patient whose outcome is known, indexed by patient id.
    description : str, default=""
        Short description.
    withheld : tuple of str, default=()
        Covariates that define or follow the outcome, which its task may not use. An entry
        "BLOCK:FEATURE" names an omics feature that copies the outcome.
    excluded : tuple of Exclusion, default=()
        Counts of the cohort's patients who are not in `table`.
    """

    kind: ClassVar[str]
    table: pd.DataFrame
    description: str = ""
    withheld: tuple[str, ...] = ()
    excluded: tuple[Exclusion, ...] = ()

    @property
    def patients(self) -> pd.Index:
        """The ids of the patients whose outcome is known."""
        return self.table.index

    @property
    def time_origin(self) -> str | None:
        """The start of follow-up, if the outcome has a time axis and its source states one."""
        return None

    def subset(self, patients: Iterable[str]) -> Self:
        """Select patients, in the given order.

        Parameters
        ----------
        patients : iterable of str
            Patient ids. Those without this outcome are ignored.

        Returns
        -------
        Outcome
        """
        ids = to_index(patients)
        return replace(self, table=self.table.loc[ids[ids.isin(self.patients)]])


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels(Outcome):
    """A categorical outcome.

    Parameters
    ----------
    table : DataFrame
        Has the string column "label".
    classes : tuple of str
        Class names. Of two, the second is the positive class.
    description, withheld, excluded
        See `Outcome`.
    """

    kind = "classification"
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Outcome):
    """A right-censored time-to-event outcome.

    Parameters
    ----------
    table : DataFrame
        Has the columns "time" (non-negative float) and "event" (bool).
    unit : {"days", "months", "years"}, optional
        Time unit, if the data source states one.
    origin : str, optional
        What time 0 is, such as "diagnosis", if the data source states it.
    description, withheld, excluded
        See `Outcome`.
    """

    kind = "survival"
    unit: str | None = None
    origin: str | None = None

    @property
    def time_origin(self) -> str | None:
        """The value of `origin`."""
        return self.origin
