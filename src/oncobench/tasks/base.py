"""The interface of a task. Code outside this package uses it instead of branching on the kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncobench.arrays import Array
from oncobench.cohort import Outcome
from oncobench.errors import InputError, PluginError, create_unknown_name_error
from oncobench.serialization import JsonObject
from oncobench.tasks.folds import OuterFold
from oncobench.tasks.kinds import TaskKind, TaskSettings, get_task_kind

type OutputName = Literal["score", "label", "probability"]
# Parameters, fitted on training data only, that map scores to probabilities or risk groups.
Calibration = dict[str, Array]


@dataclass(frozen=True, eq=False)
class Prediction:
    """A model's outputs for a set of patients.

    Parameters
    ----------
    score : ndarray of shape (n_patients,) or (n_patients, n_classes)
        Higher for the positive class or a higher risk. Two-dimensional if n_classes > 2.
    label : ndarray of shape (n_patients,)
        Predicted class index, or tertile of the training risks (0 is the lowest).
    probability : ndarray of shape (n_patients, n_classes) or (n_patients, n_times), optional
        Class probabilities, or survival probabilities at the task's `times`.
    percentile : ndarray of shape (n_patients,), optional
        For survival, the fraction of training patients with a lower risk.
    """

    score: Array
    label: Array
    probability: Array | None = None
    percentile: Array | None = None


@dataclass(frozen=True)
class Metric:
    """A performance metric that is vectorized over sets of sample weights.

    Parameters
    ----------
    name : str
        Name in options and stored results.
    title : str
        Name in reports.
    output_name : {"score", "label", "probability"}
        The attribute of `Prediction` that it evaluates.
    compute : callable
        ``compute(task, y_train, y_test, output, weights)`` returns one value per row of `weights`.
    higher_is_better : bool, default=True
        The metric's direction.
    limits : (float, float), default=(0.0, 1.0)
        The metric's range.
    """

    name: str
    title: str
    output_name: OutputName
    compute: Callable[..., Array]
    higher_is_better: bool = True
    limits: tuple[float, float] = (0.0, 1.0)

    @property
    def sign(self) -> int:
        """1 if higher values are better, otherwise -1."""
        return 1 if self.higher_is_better else -1


@dataclass(frozen=True, eq=False)
class BinaryScores:
    """One model's scores for a binary target: the input of ROC and precision-recall curves.

    Parameters
    ----------
    is_case : ndarray of shape (n_patients,)
        Whether each patient has the target.
    score : ndarray of shape (n_patients,)
        Higher for cases.
    sample_weight : ndarray of shape (n_patients,), optional
        Weight of each patient.
    """

    is_case: Array
    score: Array
    sample_weight: Array | None = None

    @property
    def prevalence(self) -> float:
        """The weighted fraction of cases."""
        return float(np.average(self.is_case, weights=self.sample_weight))


class Task(ABC):
    """How one outcome is encoded, predicted and scored.

    A *target* is a binary event whose risk a model predicts: membership of the class with that
    index, or an event by the horizon. A task with only one target ignores the index.

    Attributes
    ----------
    kind : str
        Key of `TASK_KINDS`.
    outcome_class : type
        The `Outcome` subclass that the task predicts.
    metrics : sequence of Metric
        The available metrics. The first is the default.
    """

    kind: ClassVar[str]
    outcome_class: ClassVar[type[Outcome]]
    metrics: ClassVar[Sequence[Metric]]

    @property
    def task_kind(self) -> TaskKind:
        """The row of `TASK_KINDS` for this task."""
        return get_task_kind(self.kind)

    @classmethod
    @abstractmethod
    def from_outcome(cls, outcome: Outcome, horizon: float | None = None) -> Self:
        """Create the task for an outcome.

        Parameters
        ----------
        outcome : Outcome
            An instance of `outcome_class`.
        horizon : float, optional
            Evaluation time, if the task has a time axis.

        Returns
        -------
        Task
        """

    @classmethod
    @abstractmethod
    def from_settings(cls, settings: TaskSettings) -> Self:
        """Restore a stored task.

        Parameters
        ----------
        settings : TaskSettings
            The result of `to_settings`.

        Returns
        -------
        Task
        """

    @abstractmethod
    def to_settings(self) -> TaskSettings:
        """Convert the task to its stored form.

        Returns
        -------
        TaskSettings
        """

    @classmethod
    @abstractmethod
    def accepts_estimator(cls, estimator: object) -> bool:
        """Check whether an estimator fits this kind of task.

        Parameters
        ----------
        estimator : object
            An estimator instance.

        Returns
        -------
        bool
        """

    # Outcomes

    @classmethod
    @abstractmethod
    def summarize_outcome(cls, outcome: Outcome) -> JsonObject:
        """Summarize the distribution of an outcome for `oncobench describe`.

        Parameters
        ----------
        outcome : Outcome
            An instance of `outcome_class`.

        Returns
        -------
        dict
            The JSON keys that are specific to this kind.
        """

    @abstractmethod
    def align_outcome(self, outcome: Outcome, median_follow_up: float | None) -> pd.DataFrame:
        """Express another cohort's outcome in this task's classes or time unit.

        Parameters
        ----------
        outcome : Outcome
            An instance of `outcome_class`.
        median_follow_up : float or None
            Median of `get_follow_up` in the training cohort, which detects unstated units.

        Returns
        -------
        DataFrame
            An outcome table for `encode`.

        Raises
        ------
        InputError
            If the classes or units cannot be matched.
        """

    @abstractmethod
    def format_outcomes(self, table: pd.DataFrame) -> pd.Series[str]:
        """Format each patient's outcome as text that does not depend on the time unit.

        Parameters
        ----------
        table : DataFrame
            An outcome table in this task's classes or unit.

        Returns
        -------
        Series of str
        """

    @abstractmethod
    def encode(self, table: pd.DataFrame) -> Array:
        """Convert an outcome table to the `y` that estimators receive.

        Parameters
        ----------
        table : DataFrame
            Rows of `Outcome.table`.

        Returns
        -------
        ndarray of shape (n_patients,)
        """

    @abstractmethod
    def decode(self, y: Array) -> dict[str, Array]:
        """Convert `y` back to the columns of an outcome table.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        dict of str to ndarray of shape (n_patients,)
        """

    @abstractmethod
    def get_strata(self, y: Array) -> Array:
        """Get the strata whose proportions every fold preserves.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        ndarray of int, shape (n_patients,)
        """

    @abstractmethod
    def count_events(self, y: Array) -> int:
        """Count what limits precision: the events, or the patients of the smallest class.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        int
        """

    @abstractmethod
    def describe_events(self, y: Array) -> tuple[int, str]:
        """Describe the count that limits precision, including classes that are absent from `y`.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        count : int
        predicate : str
            Completes the sentence "`count` patients ...", such as "had an event".
        """

    def get_follow_up(self, y: Array) -> Array | None:
        """Get each patient's follow-up time.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        ndarray of shape (n_patients,) or None
            None if the task has no time axis.
        """
        return None

    def has_follow_up_past_horizon(self, y: Array) -> bool:
        """Check whether outcomes are observed long enough to evaluate predicted probabilities.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        bool
            Always True if the task has no time axis.
        """
        return True

    @abstractmethod
    def compute_residuals(self, y: Array) -> Array:
        """Compute null-model residuals, which are higher for a later class or an earlier event.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        ndarray of shape (n_patients,)
        """

    @abstractmethod
    def check_size(self, y: Array, min_count: int, hint: str) -> None:
        """Require a minimum number of events, or of patients in every class.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.
        min_count : int
            The minimum.
        hint : str
            Remedy for the error message, without a final period.

        Raises
        ------
        InputError
            If a count is below `min_count`.
        """

    # Settings that depend on the folds

    def resolve_for_folds(self, y: Array, folds: Sequence[OuterFold], metric: Metric) -> Self:
        """Choose or validate the settings that depend on the folds, such as the horizon.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.
        folds : sequence of OuterFold
            The nested splits.
        metric : Metric
            The metric to tune and rank by.

        Returns
        -------
        Task

        Raises
        ------
        InputError
            If `metric` would be undefined on a fold.
        """
        return self

    def reset_fold_settings(self) -> Self:
        """Unset the settings that `resolve_for_folds` chooses.

        Returns
        -------
        Task
        """
        return self

    def replace_horizon(self, horizon: float) -> Self:
        """Create the same task with another evaluation time.

        Parameters
        ----------
        horizon : float
            Time in the task's unit.

        Returns
        -------
        Task

        Raises
        ------
        InputError
            If the task has no time axis.
        """
        raise InputError(f"This model is for a {self.kind} task, so it takes no times.")

    # Prediction

    def needs_calibration(self, model: Any) -> bool:
        """Check whether `calibrate` needs a model's held-out scores from the inner folds.

        Parameters
        ----------
        model : estimator
            A fitted estimator.

        Returns
        -------
        bool
        """
        return False

    @abstractmethod
    def predict_for_tuning(
        self, metric: Metric, models: Sequence[Any], X: Sequence[Array], y: Sequence[Array]
    ) -> list[Array]:
        """Predict, for each inner fold, only the output that a metric evaluates.

        Parameters
        ----------
        metric : Metric
            The tuning metric.
        models : sequence of estimators
            Each inner fold's fitted estimator.
        X, y : sequence of ndarray
            Each inner fold's held-out features and outcomes.

        Returns
        -------
        list of ndarray

        Raises
        ------
        UnsuitableError
            If the estimators cannot produce that output.
        """

    @abstractmethod
    def predict_scores(self, model: Any, X: Array) -> Array:
        """Predict decision scores or risks.

        Parameters
        ----------
        model : estimator
            A fitted estimator.
        X : ndarray of shape (n_patients, n_features)
            Features.

        Returns
        -------
        ndarray
            See `Prediction.score`.
        """

    @abstractmethod
    def calibrate(
        self, model: Any, X_train: Array, held_out: tuple[Array, Array] | None, metric: Metric
    ) -> Calibration:
        """Fit the mapping from scores to probabilities or risk groups.

        Parameters
        ----------
        model : estimator
            A fitted estimator.
        X_train : ndarray of shape (n_patients, n_features)
            The features that `model` was fitted on.
        held_out : (ndarray, ndarray) or None
            The inner folds' scores and outcomes, if `needs_calibration`.
        metric : Metric
            The tuning metric.

        Returns
        -------
        dict of str to ndarray
        """

    @abstractmethod
    def predict(self, model: Any, X: Array, calibration: Calibration) -> Prediction:
        """Predict every output.

        Parameters
        ----------
        model : estimator
            A fitted estimator.
        X : ndarray of shape (n_patients, n_features)
            Features.
        calibration : dict
            The result of `calibrate`.

        Returns
        -------
        Prediction

        Raises
        ------
        PluginError
            If an output of `model` has the wrong shape or is not finite.
        """

    @abstractmethod
    def to_prediction_columns(self, prediction: Prediction) -> dict[str, Array]:
        """Convert a prediction to the columns of an output table.

        Parameters
        ----------
        prediction : Prediction
            The result of `predict`.

        Returns
        -------
        dict of str to ndarray of shape (n_patients,)
        """

    # Binary targets, for curves and calibration

    @abstractmethod
    def get_targets(self) -> dict[int, str]:
        """Get the targets to report: the positive class, each of several, or the event.

        Returns
        -------
        dict of int to str
            Names by target index.
        """

    @abstractmethod
    def get_target_risk(self, probability: Array, target: int) -> Array:
        """Get each patient's predicted probability of a target.

        Parameters
        ----------
        probability : ndarray
            `Prediction.probability`.
        target : int
            Target index.

        Returns
        -------
        ndarray of shape (n_patients,)
        """

    @abstractmethod
    def get_target_outcome(self, y: Array, target: int) -> Array:
        """Get the outcomes that `stats.calibration` compares with `get_target_risk`.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.
        target : int
            Target index.

        Returns
        -------
        ndarray of shape (n_patients,)
            Zeros and ones, or censored times to evaluate at the horizon.
        """

    @abstractmethod
    def to_binary_scores(
        self, y_train: Array, y_test: Array, score: Array, target: int
    ) -> BinaryScores:
        """Reduce a fold's scores to one binary target.

        Parameters
        ----------
        y_train, y_test : ndarray
            The fold's encoded outcomes.
        score : ndarray
            `Prediction.score` of the test patients.
        target : int
            Target index.

        Returns
        -------
        BinaryScores
        """

    # Scoring

    def has_metric(self, name: str | None) -> bool:
        """Check whether `get_metric` accepts a name.

        Parameters
        ----------
        name : str or None
            Metric name.

        Returns
        -------
        bool
        """
        return name is None or any(metric.name == _normalize_name(name) for metric in self.metrics)

    def get_metric(self, name: str | None) -> Metric:
        """Look up a metric.

        Parameters
        ----------
        name : str or None
            Metric name, in any case and with "_" or " " for "-". None selects the default.

        Returns
        -------
        Metric

        Raises
        ------
        InputError
            If the task has no such metric.
        """
        for metric in self.metrics:
            if name is None or metric.name == _normalize_name(name):
                return metric
        valid_names = (metric.name for metric in self.metrics)
        raise create_unknown_name_error(f"{self.kind} metric", str(name), valid_names)

    def compute_weighted_scores(
        self, metric: Metric, y_train: Array, y_test: Array, output: Array | None, weights: Array
    ) -> Array:
        """Evaluate a metric under several sets of sample weights.

        Parameters
        ----------
        metric : Metric
            The metric.
        y_train, y_test : ndarray
            Encoded outcomes. `y_train` estimates the censoring distribution.
        output : ndarray or None
            The attribute of the test patients' `Prediction` that `metric` evaluates.
        weights : ndarray of shape (n_draws, n_test_patients)
            Sample weights.

        Returns
        -------
        ndarray of shape (n_draws,)
            NaN where the metric is undefined.
        """
        if output is None:
            return np.full(len(weights), np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            return metric.compute(
                self, y_train, y_test, output, np.ascontiguousarray(weights, float)
            )

    def score(self, metric: Metric, y_train: Array, y_test: Array, output: Array | None) -> float:
        """Evaluate a metric with unit weights.

        Parameters
        ----------
        metric, y_train, y_test, output
            See `compute_weighted_scores`.

        Returns
        -------
        float
        """
        weights = np.ones((1, len(y_test)))
        return float(self.compute_weighted_scores(metric, y_train, y_test, output, weights)[0])

    def compute_metrics(
        self, y_train: Array, y_test: Array, prediction: Prediction
    ) -> dict[str, float]:
        """Evaluate every metric of the task.

        Parameters
        ----------
        y_train, y_test : ndarray
            Encoded outcomes.
        prediction : Prediction
            The prediction for the test patients.

        Returns
        -------
        dict of str to float
            Values by metric name, with NaN where undefined.
        """
        return {
            metric.name: self.score(
                metric, y_train, y_test, getattr(prediction, metric.output_name)
            )
            for metric in self.metrics
        }


def get_estimator_type(estimator: object) -> str | None:
    """Get an estimator's type from its scikit-learn tags.

    Parameters
    ----------
    estimator : object
        An estimator instance.

    Returns
    -------
    str or None
        Such as "classifier" or "regressor". Without tags, an estimator that has `predict_proba`
        or `decision_function` is a classifier.
    """
    if hasattr(estimator, "__sklearn_tags__"):
        return estimator.__sklearn_tags__().estimator_type
    has_class_scores = any(hasattr(estimator, m) for m in ("predict_proba", "decision_function"))
    return "classifier" if has_class_scores else None


def validate_output(values: ArrayLike, expected_shape: tuple[int, ...], output_name: str) -> Array:
    """Convert an estimator's output to a float array.

    Parameters
    ----------
    values : array-like
        The output.
    expected_shape : tuple of int
        The required shape.
    output_name : str
        The method that produced it, for the error message.

    Returns
    -------
    ndarray of shape `expected_shape`

    Raises
    ------
    PluginError
        If the shape differs or a value is not finite.
    """
    array = np.asarray(values, dtype=float)
    if array.shape != expected_shape:
        raise PluginError(
            f"The model's {output_name} has the shape {array.shape}, not {expected_shape}."
        )
    if not np.isfinite(array).all():
        raise PluginError(f"The model's {output_name} gave NaN or infinity.")
    return array


def round_scores(scores: Array) -> Array:
    """Round to 33 bits (ten digits), so that identical feature rows get identical scores.

    A matrix product rounds each row differently. With rare mutations most rows are identical, and
    the last bit would otherwise break their ties in AUC and C, depending on the processor.

    Parameters
    ----------
    scores : ndarray
        Scores of any shape.

    Returns
    -------
    ndarray
    """
    mantissa, exponent = np.frexp(scores)
    return np.ldexp(np.rint(mantissa * 2.0**33), exponent - 33)


def compute_weighted_mean(values: Array, weights: Array) -> Array:
    """Average values under each row of weights.

    Parameters
    ----------
    values : ndarray of shape (n_patients,)
        One value per patient.
    weights : ndarray of shape (n_draws, n_patients)
        Sample weights.

    Returns
    -------
    ndarray of shape (n_draws,)
    """
    return weights @ values / weights.sum(axis=1)


def _normalize_name(metric_name: str) -> str:
    return metric_name.strip().lower().replace("_", "-").replace(" ", "-")
