"""Column statistics of dense and sparse matrices, in float64 and without copying the matrix.

Unlike BLAS, the kernels use strict IEEE arithmetic, so equal columns have exactly equal sums.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from oncobench.algorithms.jit import compiled_strict
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix, to_dense

_BLOCK_SIZE = 512
# A centered sum of squares below this fraction of the uncentered sum is rounding error.
VARIANCE_RTOL = 1e-12


def compute_class_moments(X: FeatureMatrix, y: Array) -> tuple[Array, Array]:
    """Compute per-class deviations from the mean, and centered sums of squares.

    Integer input stays exact until the last division, so features with equal counts tie exactly.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    y : ndarray of shape (n_samples,)
        Class indices, from 0.

    Returns
    -------
    deviations : ndarray of shape (n_classes, n_features)
        Each class's sum of deviations from the feature's mean.
    sum_of_squares : ndarray of shape (n_features,)
        Sum of squared deviations, exactly 0 for a constant feature.
    """
    n_samples, class_counts = len(y), np.bincount(y)
    if isinstance(X, np.ndarray):
        totals = apply_row_kernel(_accumulate_dense_sums, X, y, len(class_counts))
        sums, squares = totals[:-1], totals[-1]
    else:
        sums = compute_class_sums(X, y)
        squares = np.bincount(X.indices, np.square(X.data, dtype=np.float64), X.shape[1])
    with np.errstate(invalid="ignore"):
        total = sums.sum(axis=0)
        sum_of_squares = (n_samples * squares - total**2) / n_samples
        sum_of_squares[sum_of_squares <= VARIANCE_RTOL * squares] = 0
        return (n_samples * sums - class_counts[:, None] * total) / n_samples, sum_of_squares


def compute_class_sums(X: FeatureMatrix, y: Array) -> Array:
    """Sum each feature within each class.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    y : ndarray of shape (n_samples,)
        Class indices, from 0.

    Returns
    -------
    ndarray of shape (n_classes, n_features)
        Sums.
    """
    n_classes, n_features = y.max() + 1, X.shape[1]
    if isinstance(X, np.ndarray):
        shifted_sums = apply_row_kernel(_accumulate_dense_sums, X, y, n_classes)[:-1]
        return shifted_sums + np.outer(np.bincount(y), X[0])
    flat_index = np.repeat(y * n_features, np.diff(X.indptr)) + X.indices
    return np.bincount(flat_index, X.data, n_classes * n_features).reshape(n_classes, n_features)


def compute_mean_and_scale(X: FeatureMatrix) -> tuple[Array, Array]:
    """Compute the mean and standard deviation of each feature.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.

    Returns
    -------
    mean, scale : ndarray of shape (n_features,)
        Means and standard deviations. The scale of a constant feature is 1.
    """
    n_samples = X.shape[0]
    sum_of_squares = compute_class_moments(X, np.zeros(n_samples, np.intp))[1]
    mean = compute_weighted_sums(X, np.ones(n_samples)) / n_samples
    return mean, np.where(sum_of_squares > 0, np.sqrt(sum_of_squares / n_samples), 1.0)


def compute_weighted_sums(X: FeatureMatrix, weights: Array) -> Array:
    """Compute `weights @ X`.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    weights : ndarray of shape (n_samples,)
        Sample weights.

    Returns
    -------
    ndarray of shape (n_features,)
        Weighted sums.
    """
    if isinstance(X, np.ndarray):
        return apply_row_kernel(_compute_dense_weighted_sums, X, weights)
    return _compute_sparse_weighted_sums(X.indptr, X.indices, X.data, weights, X.shape[1])


def check_all_values(X: FeatureMatrix, predicate: Callable[[Array], Array]) -> bool:
    """Return whether every value of `X` satisfies `predicate`.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    predicate : callable
        Elementwise test. It must accept 0, because implicit zeros are not tested.

    Returns
    -------
    bool
        True if no value fails.
    """
    return all(predicate(values).all() for values in (X if isinstance(X, np.ndarray) else [X.data]))


def is_binary(X: FeatureMatrix) -> bool:
    """Return whether every value of `X` is 0 or 1.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.

    Returns
    -------
    bool
        True if the matrix is binary.
    """
    return check_all_values(X, lambda values: (values == 0) | (values == 1))


def is_count(values: Array) -> Array:
    """Test elementwise for non-negative integers.

    Parameters
    ----------
    values : ndarray
        Floating-point values.

    Returns
    -------
    ndarray of bool
        Mask with the shape of `values`.
    """
    return (values >= 0) & (values == np.floor(values))


def to_column_access_format(X: FeatureMatrix) -> Array | sparse.csc_array:
    """Convert a sparse matrix to CSC. A dense matrix is returned unchanged.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.

    Returns
    -------
    {ndarray, csc_array} of shape (n_samples, n_features)
        Input for `get_dense_column`.
    """
    return X if isinstance(X, np.ndarray) else X.tocsc()


def get_dense_column(X: Array | sparse.csc_array, index: int) -> Array:
    """Copy one column to a dense float64 array.

    Parameters
    ----------
    X : {ndarray, csc_array} of shape (n_samples, n_features)
        Feature matrix.
    index : int
        Column index.

    Returns
    -------
    ndarray of shape (n_samples,)
        The column.
    """
    if isinstance(X, np.ndarray):
        return X[:, index].astype(np.float64)
    values, entries = np.zeros(X.shape[0]), slice(X.indptr[index], X.indptr[index + 1])
    values[X.indices[entries]] = X.data[entries]
    return values


def iter_column_blocks(X: FeatureMatrix) -> Iterator[Array]:
    """Iterate over dense blocks of consecutive columns.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.

    Returns
    -------
    iterator of ndarray
        Blocks of up to 512 columns.
    """
    columns = to_column_access_format(X)
    return (to_dense(columns[:, j : j + _BLOCK_SIZE]) for j in range(0, X.shape[1], _BLOCK_SIZE))


def apply_row_kernel(kernel: Callable[..., Array], X: Array, *args: Any) -> Array:
    """Apply a row-major kernel to `X`, in blocks of columns if `X` is not C-contiguous.

    Parameters
    ----------
    kernel : callable
        Called as `kernel(X, *args)`. The last axis of its result indexes the features.
    X : ndarray of shape (n_samples, n_features)
        Feature matrix.
    *args
        Further arguments of `kernel`.

    Returns
    -------
    ndarray
        The result for all features.
    """
    if not X.flags.c_contiguous:
        blocks = map(np.ascontiguousarray, iter_column_blocks(X))
        return np.hstack([apply_row_kernel(kernel, block, *args) for block in blocks])
    # Numba compiles separately for writable and read-only arrays, so always pass read-only.
    view = X.view()
    view.flags.writeable = False
    return kernel(view, *args)


@compiled_strict
def _accumulate_dense_sums(X: Array, y: Array, n_classes: int) -> Array:
    """Return one row of sums per class and one of squares, all relative to the first sample."""
    totals = np.zeros((n_classes + 1, X.shape[1]))
    origin, squares = X[0], totals[n_classes]
    for i in range(X.shape[0]):
        row, sums = X[i], totals[y[i]]
        for j in range(X.shape[1]):
            x = np.float64(row[j]) - np.float64(origin[j])
            sums[j] += x
            squares[j] += x * x
    return totals


@compiled_strict
def _compute_dense_weighted_sums(X: Array, weights: Array) -> Array:
    sums = np.zeros(X.shape[1])
    for i in range(X.shape[0]):
        row, weight = X[i], weights[i]
        for j in range(X.shape[1]):
            sums[j] += weight * row[j]
    return sums


@compiled_strict
def _compute_sparse_weighted_sums(
    indptr: Array, indices: Array, values: Array, weights: Array, n_features: int
) -> Array:
    """Multiply, skipping rows of weight 0: most rows, when the weights are a mutation column."""
    sums = np.zeros(n_features)
    for i in range(len(weights)):
        if weights[i] != 0:
            for entry in range(indptr[i], indptr[i + 1]):
                sums[indices[entry]] += weights[i] * values[entry]
    return sums
