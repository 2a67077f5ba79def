"""Exact leave-one-out error of univariate logistic regressions, with few refits.

Only the sign of the held-out sample's margin matters. One Newton step from the full fit estimates
that margin, and self-concordance (Bach 2010) bounds the error of the estimate. The model is
refitted only if the bound does not determine the sign.
"""

import math

import numpy as np
from sklearn.utils import assert_all_finite

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.selectors.base import BaseRanker
from oncobench.algorithms.selectors.moments import compute_mean_and_scale, iter_column_blocks
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix

# Penalty on the standardized slope. Keeps the fit finite under perfect separation.
_RIDGE_PENALTY = 1e-4
_MIN_MARGIN = 1e-9


class LogisticRank(BaseRanker):
    """Selector that ranks features by the leave-one-out error of a logistic regression.

    The model is scikit-learn's `LogisticRegression(C=10_000)` on one standardized feature. Equal
    error rates are ordered by the likelihood of the fit to all samples, and a probability of
    exactly 0.5 counts as an error. With more than two classes, one-vs-rest rates are averaged.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.

    Attributes
    ----------
    errors_ : ndarray of shape (n_features,)
        Leave-one-out error rates.
    """

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        assert_all_finite(X, input_name="X")
        positive_classes = [1] if y.max() == 1 else range(y.max() + 1)
        errors, loss = np.sum([_score_one_vs_rest(X, y == c) for c in positive_classes], axis=0)
        n_predictions = len(y) * len(positive_classes)
        self.errors_ = errors / n_predictions
        # The mean loss is at most log 2, so it only breaks ties between equal error counts.
        return -(errors + np.round(loss / n_predictions, 12))


def _score_one_vs_rest(X: FeatureMatrix, is_positive: Array) -> Array:
    """Return each feature's error count and log loss, shape (2, n_features)."""
    order = np.argsort(is_positive, kind="stable")
    signs = np.where(is_positive[order], 1.0, -1.0)
    mean, scale = compute_mean_and_scale(X)
    results, start = [], 0
    for block in iter_column_blocks(X):
        block_slice = slice(start, start + block.shape[1])
        columns = np.ascontiguousarray(block[order].T, dtype=np.float64)
        results.append(_score_columns(columns, mean[block_slice], scale[block_slice], signs))
        start = block_slice.stop
    return np.hstack(results)


@compiled
def _score_columns(columns: Array, mean: Array, scale: Array, signs: Array) -> Array:
    """Score features whose samples are sorted by class. A class's zeros are one weighted point."""
    n_samples, n_negative = len(signs), 0
    for i in range(n_samples):
        n_negative += signs[i] < 0
    result = np.empty((2, len(columns)))
    x, sign, weight = np.empty(n_samples), np.empty(n_samples), np.empty(n_samples)
    for j in range(len(columns)):
        n_points, zero_index = 0, -1
        for i in range(n_samples):
            if columns[j, i] == 0 and zero_index >= 0 and sign[zero_index] == signs[i]:
                weight[zero_index] += 1
                continue
            if columns[j, i] == 0:
                zero_index = n_points
            x[n_points] = (columns[j, i] - mean[j]) / scale[j]
            sign[n_points] = signs[i]
            weight[n_points] = 1.0
            n_points += 1
        points = x[:n_points], sign[:n_points], weight[:n_points]
        intercept, slope, hessian = _fit_univariate(
            points, math.log((n_samples - n_negative) / n_negative), 0.0
        )
        result[0, j] = _count_errors(points, intercept, slope, hessian)
        result[1, j] = _compute_loss(points, intercept, slope)
    return result


# Standardized values, label signs and weights.
_WeightedPoints = tuple[Array, Array, Array]
# Entries (intercept, intercept), (intercept, slope) and (slope, slope).
_Hessian = tuple[float, float, float]


@compiled
def _count_errors(
    points: _WeightedPoints, intercept: float, slope: float, hessian: _Hessian
) -> float:
    x, sign, weight = points
    low, high = _compute_range(x)
    errors = 0.0
    for i in range(len(x)):
        margin = sign[i] * (intercept + slope * x[i])
        # Removing a sample from the fit can only lower its margin.
        if margin > _MIN_MARGIN:
            margin, error_bound = _estimate_loo_margin(margin, x[i], hessian, low, high)
            if not abs(margin - _MIN_MARGIN) > error_bound:
                weight[i] -= 1
                refit = _fit_univariate(points, intercept, slope)
                weight[i] += 1
                margin = sign[i] * (refit[0] + refit[1] * x[i])
        errors += weight[i] * (not margin > _MIN_MARGIN)
    return errors


@compiled
def _estimate_loo_margin(
    margin: float, x: float, hessian: _Hessian, low: float, high: float
) -> tuple[float, float]:
    """Return a sample's margin after one Newton step without it, and a bound on the error."""
    residual = 1 / (1 + math.exp(margin))
    curvature = residual * (1 - residual)
    loo_hessian = hessian[0] - curvature, hessian[1] - curvature * x, hessian[2] - curvature * x * x
    leverage = _compute_inverse_quadratic_form(loo_hessian, x)
    radius = np.sqrt(
        max(
            _compute_inverse_quadratic_form(loo_hessian, low),
            _compute_inverse_quadratic_form(loo_hessian, high),
        )
    )
    decrement = residual * np.sqrt(leverage)
    if not radius * decrement < 0.9:
        return margin, np.inf
    step_bound = -math.log1p(-radius * decrement) / radius
    return margin - residual * leverage, np.sqrt(leverage) * (step_bound - decrement) + 1e-6


@compiled
def _compute_inverse_quadratic_form(hessian: _Hessian, x: float) -> float:
    h0, h1, h2 = hessian
    return (h2 - 2 * h1 * x + h0 * x * x) / (h0 * h2 - h1 * h1)


@compiled
def _fit_univariate(
    points: _WeightedPoints, intercept: float, slope: float
) -> tuple[float, float, _Hessian]:
    """Fit by Newton's method from the given start, and return the intercept, slope and Hessian."""
    x, sign, weight = points
    low, high = _compute_range(x)
    h0 = h1 = h2 = 0.0
    for _ in range(100):
        g0, g1, h0, h1, h2 = 0.0, -_RIDGE_PENALTY * slope, 1e-12, 0.0, _RIDGE_PENALTY
        for i in range(len(x)):
            residual = 1 / (1 + math.exp(sign[i] * (intercept + slope * x[i])))
            gradient = weight[i] * sign[i] * residual
            curvature = weight[i] * residual * (1 - residual)
            g0, g1 = g0 + gradient, g1 + gradient * x[i]
            h0, h1, h2 = h0 + curvature, h1 + curvature * x[i], h2 + curvature * x[i] * x[i]
        determinant = h0 * h2 - h1 * h1
        intercept_step = (h2 * g0 - h1 * g1) / determinant
        slope_step = (h0 * g1 - h1 * g0) / determinant
        max_change = max(
            abs(intercept_step + slope_step * low), abs(intercept_step + slope_step * high)
        )
        # A step that changes no margin by more than 1 always lowers the loss.
        while 1 < max_change < np.inf:
            new_loss = _compute_loss(points, intercept + intercept_step, slope + slope_step)
            if not new_loss > _compute_loss(points, intercept, slope):
                break
            intercept_step = intercept_step / 2
            slope_step = slope_step / 2
            max_change = max_change / 2
        intercept, slope = intercept + intercept_step, slope + slope_step
        if max_change < 1e-7:
            break
    return intercept, slope, (h0, h1, h2)


@compiled
def _compute_loss(points: _WeightedPoints, intercept: float, slope: float) -> float:
    x, sign, weight = points
    total = _RIDGE_PENALTY * slope * slope / 2
    for i in range(len(x)):
        margin = sign[i] * (intercept + slope * x[i])
        total += weight[i] * (max(-margin, 0.0) + math.log1p(math.exp(-abs(margin))))
    return total


@compiled
def _compute_range(x: Array) -> tuple[float, float]:
    low = high = x[0]
    for value in x:
        low, high = min(low, value), max(high, value)
    return low, high
