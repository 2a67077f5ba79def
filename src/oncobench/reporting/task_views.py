"""Labels and captions that depend on the kind of task, in a table keyed by the kind's name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from oncobench.errors import create_unknown_name_error
from oncobench.storage import Board
from oncobench.tasks.kinds import TaskSettings


@dataclass(frozen=True)
class TaskView(ABC):
    """How the outcome of one kind of task is presented.

    Attributes
    ----------
    board : Board
        The board whose task is presented.
    has_confusion_matrix : bool
        Whether predicted labels are comparable with the outcome.
    subgroup_noun : str
        What a subgroup needs enough of to be scored.
    roc_note, calibration_note : str
        Sentences appended to the figures' captions.
    roc_weighting : str
        Clause of the methods section, in which "{citation}" is replaced.
    net_benefit_topics : tuple of str
        Topics in references.toml to cite for decision curves.
    """

    board: Board

    has_confusion_matrix: ClassVar[bool]
    subgroup_noun: ClassVar[str]
    roc_note: ClassVar[str] = ""
    calibration_note: ClassVar[str] = ""
    roc_weighting: ClassVar[str] = ""
    net_benefit_topics: ClassVar[tuple[str, ...]] = ("net benefit",)

    @property
    def settings(self) -> TaskSettings:
        """The task's stored settings."""
        return self.board.info.task_settings

    @property
    def is_multiclass(self) -> bool:
        """Whether the outcome has more than two classes."""
        return len(self.settings.classes) > 2

    @property
    def horizon_phrase(self) -> str:
        """The evaluation time, such as "by 5 years". Requires a horizon."""
        horizon, unit = self.settings.horizon, self.settings.unit
        return f"by {horizon:g} {unit}" if unit else f"by time {horizon:g}"

    @property
    @abstractmethod
    def stratum_names(self) -> tuple[str, ...]:
        """The name of each stratum of the task."""

    @property
    @abstractmethod
    def direction_labels(self) -> tuple[str, str]:
        """The outcomes that go with a negative and with a positive association."""

    @property
    @abstractmethod
    def outcome_counts(self) -> list[str]:
        """The outcome's distribution, as phrases for the methods section."""

    @property
    @abstractmethod
    def flow_lines(self) -> list[str]:
        """The outcome's distribution, as lines of the patient flow diagram."""

    @property
    @abstractmethod
    def positive_outcome(self) -> str | None:
        """What counts as a case in ROC and calibration curves, or None if nothing can."""


class ClassificationView(TaskView):
    """Presentation of a classification task."""

    has_confusion_matrix = True
    subgroup_noun = "patients of some class"

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return self.settings.classes

    @property
    def direction_labels(self) -> tuple[str, str]:
        return self.settings.classes[0], self.settings.classes[-1]

    @property
    def outcome_counts(self) -> list[str]:
        return [f"{count} “{name}”" for name, count in self._class_counts.items()]

    @property
    def flow_lines(self) -> list[str]:
        return [f"{name}: {count}" for name, count in self._class_counts.items()]

    @property
    def positive_outcome(self) -> str:
        return f"“{self.settings.classes[1]}”"

    @property
    def _class_counts(self) -> dict[str, int]:
        return dict(zip(self.settings.classes, self.board.info.stratum_counts, strict=True))


class SurvivalView(TaskView):
    """Presentation of a survival task."""

    has_confusion_matrix = False
    subgroup_noun = "events"
    roc_note = " Patients are weighted by the inverse probability of censoring."
    calibration_note = " Observed risks are Kaplan–Meier estimates."
    roc_weighting = ", with inverse probability of censoring weights{citation},"
    net_benefit_topics = ("net benefit", "censored net benefit")

    @property
    def stratum_names(self) -> tuple[str, ...]:
        return "censored", "event"

    @property
    def direction_labels(self) -> tuple[str, str]:
        return "lower risk", "higher risk"

    @property
    def outcome_counts(self) -> list[str]:
        return [self.board.info.outcome_counts]

    @property
    def flow_lines(self) -> list[str]:
        from oncobench.reporting.figures.kaplan_meier import compute_kaplan_meier

        y = self.board.problem.y
        lines = [f"events: {y['event'].sum()}", f"censored: {(~y['event']).sum()}"]
        # Median follow-up by the reverse Kaplan–Meier method, in which events censor follow-up.
        times, followed_fraction = compute_kaplan_meier(y["time"], ~y["event"])
        if followed_fraction[-1] <= 0.5:
            median = round(times[np.argmax(followed_fraction <= 0.5)], 1)
            lines.append(f"median follow-up: {median:g} {self.settings.unit or ''}")
        return lines

    @property
    def positive_outcome(self) -> str | None:
        return None if self.settings.horizon is None else f"an event {self.horizon_phrase}"


TASK_VIEWS: dict[str, type[TaskView]] = {
    "classification": ClassificationView,
    "survival": SurvivalView,
}


def get_task_view(board: Board) -> TaskView:
    """Look up the presentation of a board's task.

    Parameters
    ----------
    board : Board
        The board.

    Returns
    -------
    TaskView

    Raises
    ------
    InputError
        If `TASK_VIEWS` has no entry for the task's kind.
    """
    kind = board.info.task_kind.name
    if kind not in TASK_VIEWS:
        raise create_unknown_name_error("task kind", kind, TASK_VIEWS)
    return TASK_VIEWS[kind](board)
