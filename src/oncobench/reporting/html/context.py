"""The input of every report section: a board and the candidates to show in detail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from oncobench.cohort import Cohort
from oncobench.experiments.verdict import get_verdict
from oncobench.reporting.html.privacy import pool_rare_levels, redact_paths_and_secrets
from oncobench.reporting.task_views import TaskView, get_task_view
from oncobench.storage import Board, CandidateRecord
from oncobench.tasks import Problem


@dataclass(frozen=True, eq=False)
class ReportContext:
    """A board, prepared for its chapter of the report.

    Attributes
    ----------
    board : Board
        The board.
    requested_records : sequence of CandidateRecord or None
        The scored candidates that match the user's filter, best first. None without a filter.
    load_cohort : callable
        Returns the cohort that was swept, or the reason that it is unavailable.
    """

    board: Board
    requested_records: Sequence[CandidateRecord] | None
    load_cohort: Callable[[], Cohort | str]

    @property
    def problem(self) -> Problem:
        """The board's patients, outcomes and folds."""
        return self.board.problem

    @cached_property
    def task_view(self) -> TaskView:
        """The labels and captions for the kind of task."""
        return get_task_view(self.board)

    @cached_property
    def scored_records(self) -> list[CandidateRecord]:
        """The candidates that have a score, best first."""
        return self.board.list_scored_records()

    @property
    def featured_record(self) -> CandidateRecord:
        """The best requested candidate, or else the top candidate."""
        return (self.requested_records or self.scored_records)[0]

    @cached_property
    def comparator_record(self) -> CandidateRecord | None:
        """The clinical-only comparator that decides the verdict, if it has a score."""
        name = get_verdict(self.board).comparator or self.board.latest_sweep.comparator
        scored = (
            record for record in self.board.list_current_records() if record.summary.status == "ok"
        )
        return next((record for record in scored if record.name == name), None)

    @cached_property
    def covariates(self) -> pd.DataFrame:
        """The clinical table, with potentially identifying levels pooled."""
        return pool_rare_levels(self.board.covariates)

    @property
    def first_repeat_note(self) -> str:
        """A caption suffix for figures that count each patient once. Empty without repeats."""
        n_repeats = self.board.info.cv.repeats
        return f" From the first of {n_repeats} repeats." if n_repeats > 1 else ""

    def find_best_record(
        self, predicate: Callable[[CandidateRecord], object]
    ) -> CandidateRecord | None:
        """Find the best candidate that satisfies a predicate, preferring requested candidates.

        Parameters
        ----------
        predicate : callable
            Returns a truthy value for a suitable candidate.

        Returns
        -------
        CandidateRecord or None
        """
        return next(
            filter(predicate, [*(self.requested_records or ()), *self.scored_records]), None
        )


def get_display_name(record: CandidateRecord) -> str:
    """Return a candidate's name without the paths and secrets in its options.

    Parameters
    ----------
    record : CandidateRecord
        The candidate.

    Returns
    -------
    str
    """
    return redact_paths_and_secrets(record.name)


def has_omics_features(record: CandidateRecord) -> bool:
    """Check whether a candidate uses an omics block.

    Parameters
    ----------
    record : CandidateRecord
        The candidate.

    Returns
    -------
    bool
    """
    return record.config.uses_omics


def has_clinical_features(record: CandidateRecord) -> bool:
    """Check whether a candidate uses the `clinical` featurizer.

    Parameters
    ----------
    record : CandidateRecord
        The candidate.

    Returns
    -------
    bool
    """
    return any(step.plugin == "clinical" for step in record.config.steps)


def is_tuned(record: CandidateRecord) -> bool:
    """Check whether any outer fold of a candidate ran tuning trials.

    Parameters
    ----------
    record : CandidateRecord
        The candidate.

    Returns
    -------
    bool
    """
    return any(fold.trials for fold in record.folds)
