"""The table of task kinds. Importing it loads neither NumPy nor pandas.

A new kind needs an `Outcome` subclass, a `Task` subclass and a row in `TASK_KINDS`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from oncobench.errors import create_unknown_name_error
from oncobench.serialization import JsonObject, JsonRecord, Key

if TYPE_CHECKING:
    from oncobench.cohort import Outcome
    from oncobench.tasks.base import Metric, Task


@dataclass(frozen=True)
class TaskSettings(JsonRecord):
    """The stored form of a task. A setting that the kind does not use keeps its default.

    Parameters
    ----------
    kind : str
        Key of `TASK_KINDS`.
    classes : tuple of str, default=()
        Class names. Of two, the second is the positive class.
    unit : str or None, default=None
        Time unit, if the data source states one.
    horizon : float or None, default=None
        Evaluation time in `unit`, if one suits every fold.
    """

    kind: Annotated[str, Key("kind")]
    classes: Annotated[tuple[str, ...], Key("classes")] = ()
    unit: Annotated[str | None, Key("unit")] = None
    horizon: Annotated[float | None, Key("horizon")] = None

    @property
    def task_kind(self) -> TaskKind:
        """The row of `TASK_KINDS` for `kind`."""
        return get_task_kind(self.kind)

    def to_json(self) -> JsonObject:
        data = super().to_json()
        return {key: data[key] for key in ("kind", *self.task_kind.setting_keys)}

    def create_task(self) -> Task:
        """Create the task that these settings describe.

        Returns
        -------
        Task
        """
        return self.task_kind.task_class.from_settings(self)


@dataclass(frozen=True, kw_only=True)
class TaskKind:
    """One kind of prediction task. Everything that needs NumPy is on its `task_class`.

    Parameters
    ----------
    name : str
        Name in plugins, stored settings and JSON output.
    load_task_class : callable
        Imports and returns the `Task` subclass.
    setting_keys : tuple of str
        The JSON keys of `TaskSettings` that this kind stores.
    default_selector : str
        Selector plugin that a sweep uses by default.
    comparator : str
        Model plugin of the clinical-only comparator, fixed before any result is seen.
    is_time_to_event : bool
        Whether outcomes are censored times, so that `y` has the fields "time" and "event".
    event_noun : str
        What `Task.count_events` counts, as a plural noun phrase.
    format_counts : callable
        ``format_counts(settings, stratum_counts)`` describes the outcome, such as "57 events".
    outcome_figure : str
        Name of the figure that compares predicted labels with outcomes.
    report_sections : tuple of str
        Names of the report's sections, in order.
    """

    name: str
    load_task_class: Callable[[], type[Task]]
    setting_keys: tuple[str, ...]
    default_selector: str
    comparator: str
    is_time_to_event: bool
    event_noun: str
    format_counts: Callable[[TaskSettings, Sequence[int]], str]
    outcome_figure: str
    report_sections: tuple[str, ...]

    @property
    def task_class(self) -> type[Task]:
        """The `Task` subclass. Accessing it imports NumPy and pandas."""
        return self.load_task_class()

    @property
    def outcome_class(self) -> type[Outcome]:
        """The `Outcome` subclass."""
        return self.task_class.outcome_class

    @property
    def metrics(self) -> Sequence[Metric]:
        """The metrics. The first is the default."""
        return self.task_class.metrics


def _load_classification_task() -> type[Task]:
    from oncobench.tasks.classification import ClassificationTask

    return ClassificationTask


def _load_survival_task() -> type[Task]:
    from oncobench.tasks.survival import SurvivalTask

    return SurvivalTask


def _format_class_counts(settings: TaskSettings, stratum_counts: Sequence[int]) -> str:
    counts = zip(settings.classes, stratum_counts, strict=True)
    return ", ".join(f"{count} {name}" for name, count in counts)


def _format_event_count(settings: TaskSettings, stratum_counts: Sequence[int]) -> str:
    return f"{stratum_counts[-1]} events"


_LEADING_SECTIONS = ("verdict", "patients", "leaderboard", "performance")
_TRAILING_SECTIONS = ("genes", "tuning", "subgroups", "failures")

TASK_KINDS: Mapping[str, TaskKind] = {
    kind.name: kind
    for kind in (
        TaskKind(
            name="classification",
            load_task_class=_load_classification_task,
            setting_keys=("classes",),
            default_selector="anova",
            comparator="logistic",
            is_time_to_event=False,
            event_noun="patients in the smallest class",
            format_counts=_format_class_counts,
            outcome_figure="confusion-matrix",
            report_sections=(*_LEADING_SECTIONS, *_TRAILING_SECTIONS),
        ),
        TaskKind(
            name="survival",
            load_task_class=_load_survival_task,
            setting_keys=("unit", "horizon"),
            default_selector="cox-score",
            comparator="cox",
            is_time_to_event=True,
            event_noun="events",
            format_counts=_format_event_count,
            outcome_figure="kaplan-meier",
            report_sections=(*_LEADING_SECTIONS, "risk-groups", *_TRAILING_SECTIONS),
        ),
    )
}


def get_task_kind(name: str) -> TaskKind:
    """Look up a task kind.

    Parameters
    ----------
    name : str
        Key of `TASK_KINDS`.

    Returns
    -------
    TaskKind

    Raises
    ------
    InputError
        If `name` is unknown.
    """
    if name not in TASK_KINDS:
        raise create_unknown_name_error("task kind", name, TASK_KINDS)
    return TASK_KINDS[name]


def infer_task_kinds(estimator: object) -> tuple[str, ...]:
    """Find the task kinds that an estimator can fit.

    Parameters
    ----------
    estimator : object
        An estimator instance.

    Returns
    -------
    tuple of str
        Kind names. Empty for an estimator of no supported kind, such as a regressor.
    """
    kinds = TASK_KINDS.values()
    return tuple(kind.name for kind in kinds if kind.task_class.accepts_estimator(estimator))


def create_task(outcome: Outcome, horizon: float | None = None) -> Task:
    """Create the task that predicts an outcome.

    Parameters
    ----------
    outcome : Outcome
        The outcome to predict.
    horizon : float, optional
        Evaluation time. Kinds without a time axis ignore it.

    Returns
    -------
    Task
    """
    return get_task_kind(outcome.kind).task_class.from_outcome(outcome, horizon)
