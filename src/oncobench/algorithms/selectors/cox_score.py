"""Univariate Cox score tests for all features in one pass."""

import numba
import numpy as np
from scipy import sparse

from oncobench.algorithms.jit import compiled_strict
from oncobench.algorithms.selectors.base import BaseRanker
from oncobench.algorithms.selectors.moments import VARIANCE_RTOL, apply_row_kernel
from oncobench.algorithms.survival import compute_nelson_aalen
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix

_MIN_CARRIERS = 10


class CoxScore(BaseRanker):
    """Selector that ranks features by the chi-squared statistic of the Cox score test.

    Ties are handled by Breslow's method. For a binary feature without tied times this is the
    log-rank test. A constant feature scores 0.

    The test's variance estimate approaches 0 when a feature has few carriers and they have early
    events, so one such patient's private mutations would outrank every driver. For a feature with
    fewer than 10 nonzero values, the variance is therefore at least the exact permutation variance
    of the score.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.

    References
    ----------
    Cox DR. Regression models and life-tables. J R Stat Soc Series B. 1972;34(2):187–220.
    """

    tasks = ("survival",)

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        return compute_cox_score_statistic(X, y)


def compute_cox_score_statistic(X: FeatureMatrix, y: Array) -> Array:
    """Compute each feature's Cox score statistic, with the variance floor of `CoxScore`.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.

    Returns
    -------
    ndarray of shape (n_features,)
        Chi-squared statistics with one degree of freedom.
    """
    weights = _compute_sample_weights(y)
    order = np.argsort(-y["time"], kind="stable")
    if isinstance(X, np.ndarray):
        totals = apply_row_kernel(_accumulate_dense, X, order, weights)
    else:
        csr_arrays = X.indptr.astype(np.intp), X.indices.astype(np.intp), X.data.astype(np.float64)
        totals = _accumulate_sparse(*csr_arrays, X.shape[1], order, weights)
    _, score, squares, squared_means = totals
    with np.errstate(divide="ignore", invalid="ignore"):
        information = squares - squared_means
        permutation_variance = (
            _compute_rare_sum_of_squares(X) * (weights[:, 0] ** 2).sum() / (len(y) - 1)
        )
        variance = np.maximum(information, permutation_variance)
        return np.where(information <= VARIANCE_RTOL * squares, 0.0, score**2 / variance)


def _compute_rare_sum_of_squares(X: FeatureMatrix) -> Array:
    """Return the centered sum of squares of each rare feature, and 0 for the others."""
    n_samples, sum_of_squares = X.shape[0], np.zeros(X.shape[1])
    # A rare feature has a zero in these rows, which excludes most features of a dense matrix.
    candidates = (
        np.flatnonzero(~X[:_MIN_CARRIERS].all(axis=0)) if isinstance(X, np.ndarray) else slice(None)
    )
    submatrix = sparse.csr_array(X[:, candidates]) if isinstance(X, np.ndarray) else X
    values = submatrix.data.astype(np.float64)
    carriers, total, squares = (
        np.bincount(submatrix.indices, weights, submatrix.shape[1])
        for weights in (values != 0, values, values**2)
    )
    sum_of_squares[candidates] = np.where(
        carriers < _MIN_CARRIERS, squares - total**2 / n_samples, 0
    )
    return sum_of_squares


def _compute_sample_weights(y: Array) -> Array:
    """Return each sample's null martingale residual and cumulative sums of d/n and d/n²."""
    cumulative = compute_nelson_aalen(y)
    return np.column_stack([y["event"] - cumulative, cumulative, compute_nelson_aalen(y, power=2)])


@numba.njit(inline="always")
def _add_to_risk_set(totals: Array, j: int, x: float, a: float, b: float, c: float) -> None:
    """Add one value. Samples arrive by descending time, so `totals[0]` is the risk set's sum."""
    totals[1, j] += a * x
    totals[2, j] += b * x * x
    totals[3, j] += c * x * (2 * totals[0, j] + x)
    totals[0, j] += x


@compiled_strict
def _accumulate_dense(X: Array, order: Array, weights: Array) -> Array:
    totals = np.zeros((4, X.shape[1]))
    origin = X[order[0]]
    for i in order:
        row, a, b, c = X[i], weights[i, 0], weights[i, 1], weights[i, 2]
        for j in range(X.shape[1]):
            _add_to_risk_set(totals, j, np.float64(row[j]) - np.float64(origin[j]), a, b, c)
    return totals


@compiled_strict
def _accumulate_sparse(
    indptr: Array, indices: Array, values: Array, n_features: int, order: Array, weights: Array
) -> Array:
    totals = np.zeros((4, n_features))
    for i in order:
        a, b, c = weights[i, 0], weights[i, 1], weights[i, 2]
        for entry in range(indptr[i], indptr[i + 1]):
            _add_to_risk_set(totals, indices[entry], values[entry], a, b, c)
    return totals
