"""Naive Bayes with one distribution per feature type."""

import numpy as np

from oncobench.algorithms.models.base import LogOddsClassifier
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import validate_positive
from oncobench.arrays import Array

# Floor on a class's variance relative to the feature's total variance, so that a feature that is
# constant within one class cannot dominate the likelihood.
_MIN_VARIANCE_RATIO = 1e-3


class NaiveBayes(LogOddsClassifier):
    """Naive Bayes classifier for mixed binary, count and continuous features.

    Binary features are Bernoulli, counts share one multinomial, and the rest are Gaussian. Types
    come from the `columns` argument of `fit`, or are inferred from the training values. A single
    count feature is Gaussian, because a one-category multinomial is uninformative.

    Parameters
    ----------
    alpha : float, default=1.0
        Additive smoothing of the Bernoulli and multinomial distributions, > 0.
    """

    def __init__(self, alpha: float = 1.0) -> None:
        self.alpha = alpha

    def _fit(self, data: TrainingData) -> None:
        alpha = validate_positive("alpha", self.alpha)
        class_counts, sums, binary, count, self.gaussian_indices_, variance = data.get_cached(
            "class moments", lambda: _compute_sufficient_statistics(data, len(self.classes_))
        )
        self.coef_, self.intercept_ = np.zeros(sums.shape), np.log(class_counts[:, 0] / len(data.y))
        self.precision_ = 1 / variance
        self.mean_ = sums[:, self.gaussian_indices_] / class_counts
        self.intercept_ -= np.log(variance).sum(axis=1) / 2
        if len(binary):
            present = sums[:, binary]
            absent = class_counts - present + alpha
            self.coef_[:, binary] = np.log((present + alpha) / absent)
            self.intercept_ += np.log(absent / (class_counts + 2 * alpha)).sum(axis=1)
        if len(count):
            smoothed = sums[:, count] + alpha
            self.coef_[:, count] = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))

    def _compute_scores(self, X: Array) -> Array:
        scores = X @ self.coef_.T + self.intercept_
        if len(self.gaussian_indices_):
            values = X.take(self.gaussian_indices_, axis=1)
            for k, (mean, precision) in enumerate(zip(self.mean_, self.precision_, strict=True)):
                scores[:, k] -= (values - mean) ** 2 @ precision / 2
        return scores[:, 1:] - scores[:, :1] if len(self.classes_) == 2 else scores


def _compute_sufficient_statistics(data: TrainingData, n_classes: int) -> tuple[Array, ...]:
    """Return class counts and sums, binary, count and Gaussian indices, and class variances."""
    class_indicators = (data.y == np.arange(n_classes)[:, None]).astype(np.float64)
    class_counts, sums = class_indicators.sum(axis=1, keepdims=True), class_indicators @ data.X
    binary, count = _get_discrete_masks(data)
    gaussian = np.flatnonzero(~(binary | count))
    values, means = data.X.take(gaussian, axis=1), sums[:, gaussian] / class_counts
    values -= means[data.y]
    variance = class_indicators @ np.square(values, out=values) / class_counts
    prior = class_counts[:, 0] / len(data.y)
    total_variance = prior @ (variance + (means - prior @ means) ** 2)
    is_constant = total_variance <= 1e-24 * (prior @ means) ** 2
    variance = np.maximum(variance, _MIN_VARIANCE_RATIO * total_variance)[:, ~is_constant]
    return (
        class_counts,
        sums,
        np.flatnonzero(binary),
        np.flatnonzero(count),
        gaussian[~is_constant],
        variance,
    )


def _get_discrete_masks(data: TrainingData) -> tuple[Array, Array]:
    """Return the masks of the Bernoulli features and of the multinomial features."""
    X = data.X
    if data.columns is None:
        count = ((X >= 0) & (np.rint(X) == X)).all(axis=0)
        binary = count & (X.max(axis=0) <= 1)
        count &= ~binary
    else:
        binary, count = data.columns.kind == "binary", data.columns.kind == "count"
    return binary, count & (count.sum() > 1)
