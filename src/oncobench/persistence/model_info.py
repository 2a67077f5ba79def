"""The ``info`` member of a saved model. Its keys are part of format 1 and of the JSON output."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from oncobench.serialization import JsonRecord, Key
from oncobench.storage.schema import TuningRecord
from oncobench.tasks import CVConfig, TaskSettings


@dataclass(frozen=True, kw_only=True)
class NestedEstimate(JsonRecord):
    """The nested cross-validation estimate of a model's performance.

    Parameters
    ----------
    score, low, high : float
        The model's metric and its 95% confidence interval.
    metrics : dict of str to float
        Every metric of the task.
    source : {"board", "computed"}
        Whether the estimate was read from the workspace or computed by `fit`.
    corrected_score : float or None
        The score corrected for selection bias, if it is the best score of a leaderboard.
    n_candidates : int or None
        Number of candidates among which this one was the best, if it was selected that way.
    """

    score: Annotated[float | None, Key("score")]
    low: Annotated[float | None, Key("low")]
    high: Annotated[float | None, Key("high")]
    metrics: Annotated[dict[str, float | None], Key("metrics")]
    source: Annotated[Literal["board", "computed"], Key("source")]
    corrected_score: Annotated[float | None, Key("corrected")]
    n_candidates: Annotated[int | None, Key("best_of")]


@dataclass(frozen=True)
class FollowUp(JsonRecord):
    """The median and maximum follow-up time of the training patients, in the task's unit."""

    median: Annotated[float, Key("median")]
    maximum: Annotated[float, Key("longest")]


@dataclass(frozen=True, kw_only=True)
class ModelInfo(JsonRecord):
    """What was trained, on which data, and its estimated performance.

    Parameters
    ----------
    candidate, featurizer, selector, model : str
        The names of the candidate and of its components.
    params : dict
        The tuned hyperparameters.
    dataset, data_hash, task_name : str
        The training data.
    n_patients, n_events : int
        The size of the training set, and its `Task.count_events`.
    follow_up : FollowUp or None
        None if the task has no time axis.
    task_settings : TaskSettings
        The classes, or the time unit and horizon.
    metric : str
        The metric that tuning optimized.
    cv : CVConfig
        The folds of the estimate and of the tuning.
    tuning : TuningRecord
        The search budget.
    disclosures : tuple of str
        Warnings about training rows that the model embeds.
    versions : dict of str to str
        The versions of oncobench and its libraries.
    estimate : NestedEstimate
        The estimated performance.
    time_origin : str or None
        The start of follow-up in the training data, if its source states it.
    """

    candidate: Annotated[str, Key("candidate")]
    featurizer: Annotated[str, Key("featurizer")]
    selector: Annotated[str, Key("selector")]
    model: Annotated[str, Key("model")]
    params: Annotated[dict[str, Any], Key("params")]
    dataset: Annotated[str, Key("dataset")]
    data_hash: Annotated[str, Key("data_hash")]
    task_name: Annotated[str, Key("task")]
    n_patients: Annotated[int, Key("patients")]
    n_events: Annotated[int, Key("events")]
    follow_up: Annotated[FollowUp | None, Key("follow_up")]
    task_settings: Annotated[TaskSettings, Key("settings")]
    metric: Annotated[str, Key("metric")]
    cv: Annotated[CVConfig, Key("splitting")]
    tuning: Annotated[TuningRecord, Key("search")]
    disclosures: Annotated[tuple[str, ...], Key("disclosures")]
    versions: Annotated[dict[str, str], Key("versions")]
    estimate: Annotated[NestedEstimate, Key("estimate")]
    time_origin: Annotated[str | None, Key("time_origin")] = None
