"""Classification metrics, vectorized over rows of sample weights."""

from typing import TYPE_CHECKING

import numpy as np

from oncobench.arrays import Array
from oncobench.tasks.base import Metric, compute_weighted_mean

if TYPE_CHECKING:
    from oncobench.tasks.classification import ClassificationTask


def _compute_auc(
    task: ClassificationTask, y_train: Array, y: Array, score: Array, weights: Array
) -> Array:
    """Compute the ROC AUC, macro-averaged one-vs-rest if n_classes > 2."""
    from oncobench.algorithms.concordance import compute_concordance_index

    if score.ndim == 1:
        return compute_concordance_index(1 - y, y, score, weights)
    by_class = [
        _compute_auc(task, y_train, (y == c) * 1, column, weights)
        for c, column in enumerate(score.T)
    ]
    return np.mean(by_class, axis=0)


def _count_by_class(
    task: ClassificationTask, y: Array, label: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Return weighted true-positive, true and predicted counts, each (n_draws, n_classes)."""
    one_hot = np.eye(len(task.classes))
    true, predicted = one_hot[y], one_hot[label]
    return weights @ (true * predicted), weights @ true, weights @ predicted


def _compute_accuracy(
    task: ClassificationTask, y_train: Array, y: Array, label: Array, weights: Array
) -> Array:
    return compute_weighted_mean(y == label, weights)


def _compute_balanced_accuracy(
    task: ClassificationTask, y_train: Array, y: Array, label: Array, weights: Array
) -> Array:
    correct, true, _ = _count_by_class(task, y, label, weights)
    return (correct / true).mean(axis=1)


def _compute_f1(
    task: ClassificationTask, y_train: Array, y: Array, label: Array, weights: Array
) -> Array:
    """Compute F1 of the positive class, macro-averaged if n_classes > 2."""
    correct, true, predicted = _count_by_class(task, y, label, weights)
    by_class = 2 * correct / (true + predicted)
    return by_class[:, 1] if len(task.classes) == 2 else by_class.mean(axis=1)


def _compute_mcc(
    task: ClassificationTask, y_train: Array, y: Array, label: Array, weights: Array
) -> Array:
    correct, true, predicted = _count_by_class(task, y, label, weights)
    total = true.sum(axis=1)
    covariance = total * correct.sum(axis=1) - (true * predicted).sum(axis=1)
    true_variance, predicted_variance = (
        total**2 - (counts**2).sum(axis=1) for counts in (true, predicted)
    )
    # Constant predictions score the limit 0; constant outcomes leave MCC undefined.
    return np.where(
        (predicted_variance <= 0) & (true_variance > 0),
        0,
        covariance / np.sqrt(true_variance * predicted_variance),
    )


def _compute_log_loss(
    task: ClassificationTask, y_train: Array, y: Array, probability: Array, weights: Array
) -> Array:
    true_class_probability = probability[np.arange(len(y)), y]
    return compute_weighted_mean(
        -np.log(np.maximum(true_class_probability, np.finfo(float).eps)), weights
    )


def _compute_brier_score(
    task: ClassificationTask, y_train: Array, y: Array, probability: Array, weights: Array
) -> Array:
    """Compute the Brier score: in [0, 1] if binary, else in [0, 2], as in scikit-learn."""
    squared_error = ((probability - np.eye(len(task.classes))[y]) ** 2).sum(axis=1)
    return compute_weighted_mean(
        squared_error / 2 if len(task.classes) == 2 else squared_error, weights
    )


METRICS = (
    Metric("auc", "AUC", "score", _compute_auc),
    Metric("accuracy", "accuracy", "label", _compute_accuracy),
    Metric("balanced-accuracy", "balanced accuracy", "label", _compute_balanced_accuracy),
    Metric("f1", "F1", "label", _compute_f1),
    Metric("mcc", "MCC", "label", _compute_mcc, limits=(-1, 1)),
    Metric("log-loss", "log loss", "probability", _compute_log_loss, False, (0, np.inf)),
    Metric("brier", "Brier score", "probability", _compute_brier_score, False, (0, 2)),
)
