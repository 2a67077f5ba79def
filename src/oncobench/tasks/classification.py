"""Binary and multiclass classification."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from oncobench.algorithms import platt
from oncobench.arrays import Array
from oncobench.cohort import Labels, Outcome
from oncobench.errors import InputError, PluginError, format_names
from oncobench.serialization import JsonObject
from oncobench.tasks.base import (
    BinaryScores,
    Calibration,
    Metric,
    Prediction,
    Task,
    get_estimator_type,
    round_scores,
    validate_output,
)
from oncobench.tasks.classification_metrics import METRICS
from oncobench.tasks.kinds import TaskSettings


@dataclass(frozen=True)
class ClassificationTask(Task):
    """A classification task, whose `y` holds indices into `classes`.

    Parameters
    ----------
    classes : tuple of str
        Class names. Of two, the second is the positive class.
    """

    kind = "classification"
    outcome_class = Labels
    metrics = METRICS
    classes: tuple[str, ...]

    @classmethod
    def from_outcome(cls, outcome: Outcome, horizon: float | None = None) -> Self:
        assert isinstance(outcome, Labels)
        return cls(outcome.classes)

    @classmethod
    def from_settings(cls, settings: TaskSettings) -> Self:
        return cls(settings.classes)

    def to_settings(self) -> TaskSettings:
        return TaskSettings(self.kind, classes=tuple(self.classes))

    @classmethod
    def accepts_estimator(cls, estimator: object) -> bool:
        return get_estimator_type(estimator) == "classifier"

    @classmethod
    def summarize_outcome(cls, outcome: Outcome) -> JsonObject:
        assert isinstance(outcome, Labels)
        labels = outcome.table["label"]
        return {"classes": {name: int((labels == name).sum()) for name in outcome.classes}}

    def align_outcome(self, outcome: Outcome, median_follow_up: float | None) -> pd.DataFrame:
        assert isinstance(outcome, Labels)
        # An exact match takes precedence over a case-insensitive one.
        names = {name.casefold(): name for name in self.classes} | {n: n for n in self.classes}
        labels = outcome.table["label"].map(
            lambda text: names.get(text, names.get(text.casefold()))
        )
        if labels.isna().any():
            raise InputError(
                f"The model's classes are {format_names(self.classes, 10)}, and this cohort's are "
                f"{format_names(outcome.classes, 10)}. Give them the model's names with `classes` "
                "in the task's table of the TOML."
            )
        return labels.astype(object).to_frame()

    def format_outcomes(self, table: pd.DataFrame) -> pd.Series[str]:
        return table["label"]

    def encode(self, table: pd.DataFrame) -> Array:
        return pd.Index(self.classes).get_indexer(table["label"])

    def decode(self, y: Array) -> dict[str, Array]:
        return {"label": np.array(self.classes, dtype=object)[y]}

    def get_strata(self, y: Array) -> Array:
        return y

    def count_events(self, y: Array) -> int:
        return int(np.bincount(y).min())

    def describe_events(self, y: Array) -> tuple[int, str]:
        counts = np.bincount(y, minlength=len(self.classes))
        return int(counts.min()), f'are in the class "{self.classes[counts.argmin()]}"'

    def compute_residuals(self, y: Array) -> Array:
        return y - y.mean()

    def check_size(self, y: Array, min_count: int, hint: str) -> None:
        if len(self.classes) < 2:
            raise InputError("Every patient has the same label, so there is nothing to predict.")
        counts = np.bincount(y, minlength=len(self.classes))
        if counts.min() < min_count:
            raise InputError(
                f'The class "{self.classes[counts.argmin()]}" has {counts.min()} patients, too few '
                f"for these folds. {hint}, or merge it with another class."
            )

    def needs_calibration(self, model: Any) -> bool:
        return not hasattr(model, "predict_proba")

    def predict_for_tuning(
        self, metric: Metric, models: Sequence[Any], X: Sequence[Array], y: Sequence[Array]
    ) -> list[Array]:
        if metric.output_name == "probability" and self.needs_calibration(models[0]):
            scores = list(map(self.predict_scores, models, X, strict=True))
            sigmoids = platt.fit_sigmoids(np.concatenate(scores), np.concatenate(y))
            return [platt.apply_sigmoids(sigmoids, score) for score in scores]
        predictors = {
            "score": self.predict_scores,
            "label": self._predict_labels,
            "probability": self._predict_probabilities,
        }
        return list(map(predictors[metric.output_name], models, X, strict=True))

    def predict_scores(self, model: Any, X: Array) -> Array:
        is_binary = len(self.classes) == 2
        # With n_classes > 2, only probabilities are comparable between patients.
        if hasattr(model, "decision_function") and (is_binary or self.needs_calibration(model)):
            shape = (len(X),) if is_binary else (len(X), len(self.classes))
            return round_scores(
                validate_output(model.decision_function(X), shape, "decision_function")
            )
        if self.needs_calibration(model):
            by_class = np.eye(len(self.classes))[self._predict_labels(model, X)]
        else:
            by_class = self._predict_probabilities(model, X)
        return round_scores(by_class[:, 1] if is_binary else by_class)

    def calibrate(
        self, model: Any, X_train: Array, held_out: tuple[Array, Array] | None, metric: Metric
    ) -> Calibration:
        if held_out is None:
            return {}
        # The model's labels are reliable only if it was tuned on them: the SVM with the best AUC
        # may predict one class for every patient.
        use_model_labels = np.array(metric.output_name == "label")
        return {"sigmoids": platt.fit_sigmoids(*held_out), "own_labels": use_model_labels}

    def predict(self, model: Any, X: Array, calibration: Calibration) -> Prediction:
        score = self.predict_scores(model, X)
        if not calibration:
            return Prediction(
                score, self._predict_labels(model, X), self._predict_probabilities(model, X)
            )
        probability = platt.apply_sigmoids(calibration["sigmoids"], score)
        label = (
            self._predict_labels(model, X)
            if calibration["own_labels"]
            else probability.argmax(axis=1)
        )
        return Prediction(score, label, probability)

    def to_prediction_columns(self, prediction: Prediction) -> dict[str, Array]:
        assert prediction.probability is not None
        columns = {"predicted": np.array(self.classes, dtype=object)[prediction.label]}
        if prediction.score.ndim == 1:
            columns["score"] = prediction.score
        else:
            columns |= {f"score {c}": prediction.score[:, i] for i, c in enumerate(self.classes)}
        for name, column in zip(self.classes, prediction.probability.T, strict=True):
            columns[f"probability {name}"] = column
        return columns

    def get_targets(self) -> dict[int, str]:
        return {1: self.classes[1]} if len(self.classes) == 2 else dict(enumerate(self.classes))

    def get_target_risk(self, probability: Array, target: int) -> Array:
        return probability[:, target]

    def get_target_outcome(self, y: Array, target: int) -> Array:
        return (y == target).astype(int)

    def to_binary_scores(
        self, y_train: Array, y_test: Array, score: Array, target: int
    ) -> BinaryScores:
        return BinaryScores(y_test == target, score[:, target] if score.ndim > 1 else score)

    def _predict_labels(self, model: Any, X: Array) -> Array:
        labels = validate_output(model.predict(X), (len(X),), "predict")
        codes = labels.astype(np.intp)
        if (codes != labels).any() or codes.min() < 0 or codes.max() >= len(self.classes):
            raise PluginError("The model's predict gave values that are not among the classes.")
        return codes

    def _predict_probabilities(self, model: Any, X: Array) -> Array:
        return validate_output(model.predict_proba(X), (len(X), len(self.classes)), "predict_proba")
