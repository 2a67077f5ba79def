"""Support vector classifiers, equivalent to scikit-learn's `SVC`."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.models.base import BaseClassifier
from oncobench.algorithms.solvers.smo import SMO_TOLERANCE, solve_svm_dual
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import validate_positive
from oncobench.arrays import Array


class _BaseSVM(BaseClassifier):
    """One-vs-one SVM. A positive margin favors the class with the higher index."""

    C: float

    def _solve_pairs(self, kernel: Array, y: Array, sample_counts: Array | int = 1) -> Array:
        """Set `intercept_` and return the dual coefficients, shape (n_pairs, n_samples)."""
        cost = validate_positive("C", self.C) * sample_counts
        if np.inf == self.C:
            raise ValueError(
                "C must be finite, got C=inf. Use C=1000 to approximate a hard margin."
            )
        pairs = self._get_class_pairs()
        dual, self.intercept_ = np.zeros((len(pairs), len(y))), np.empty(len(pairs))
        for pair, (first, second) in enumerate(pairs):
            signs, costs = np.where(y == second, 1.0, -1.0), cost * ((y == first) | (y == second))
            self.intercept_[pair] = solve_svm_dual(kernel, signs, costs, dual[pair], SMO_TOLERANCE)
        return dual

    def _get_class_pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.classes_)), 2))

    def _compute_margins(self, X: Array) -> Array:
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Array:
        """Compute the decision values.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The margin for two classes. Otherwise each class's votes, with ties broken by its
            margins.
        """
        margins = self._compute_margins(self._validate_input(X)) + self.intercept_
        if len(self.classes_) == 2:
            return margins[:, 0]
        first, second = np.eye(len(self.classes_))[np.transpose(self._get_class_pairs())]
        total = margins @ (second - first)
        return (margins <= 0) @ first + (margins > 0) @ second + total / (3 * (abs(total) + 1))


class LinearSVM(_BaseSVM):
    """Linear support vector classifier, equivalent to `SVC(kernel="linear")`.

    Unlike `LinearSVC`, it does not penalize the intercept.

    Parameters
    ----------
    C : float, default=1.0
        Cost of margin violations, finite and > 0.

    Attributes
    ----------
    coef_ : ndarray of shape (n_pairs, n_features)
        Weights for each pair of classes.
    intercept_ : ndarray of shape (n_pairs,)
        Intercepts.

    References
    ----------
    Cortes C, Vapnik V. Support-vector networks. Mach Learn. 1995;20(3):273–297.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, data: TrainingData) -> None:
        self.coef_ = self._solve_pairs(_compute_gram(data), data.y) @ data.X

    def _compute_margins(self, X: Array) -> Array:
        return X @ self.coef_.T


class SVM(_BaseSVM):
    """Support vector classifier with an RBF kernel, equivalent to `SVC(kernel="rbf")`.

    Parameters
    ----------
    C : float, default=1.0
        Cost of margin violations, finite and > 0.
    gamma : float, default=1.0
        Kernel coefficient, > 0.
    per_column : bool, default=True
        Whether to divide `gamma` by the number of features.

    References
    ----------
    Cortes C, Vapnik V. Support-vector networks. Mach Learn. 1995;20(3):273–297.
    """

    embeds_patients = True

    def __init__(self, C: float = 1.0, gamma: float = 1.0, per_column: bool = True) -> None:
        self.C = C
        self.gamma = gamma
        self.per_column = per_column

    def _fit(self, data: TrainingData) -> None:
        gamma = validate_positive("gamma", self.gamma)
        self.gamma_ = gamma / self.n_features_in_ if self.per_column else gamma
        data, sample_counts = (data, 1) if _is_wide(data) else _merge_duplicates(data)
        gram = _compute_gram(data)
        norms = gram.diagonal().copy()
        kernel = _compute_rbf_kernel(
            gram.copy() if _is_wide(data) else gram, norms, norms, self.gamma_
        )
        dual = self._solve_pairs(kernel, data.y, sample_counts)
        # On wide data nearly every sample is a support vector, and a copy costs more than the fit.
        support = slice(None) if _is_wide(data) else dual.any(axis=0)
        self.support_vectors_ = data.X[support]
        self.squared_norms_ = norms[support]
        self.dual_coef_ = dual[:, support]

    def _compute_margins(self, X: Array) -> Array:
        norms = np.einsum("ij,ij->i", X, X)
        products = X @ self.support_vectors_.T
        kernel = _compute_rbf_kernel(products, norms, self.squared_norms_, self.gamma_)
        return kernel @ self.dual_coef_.T


def _is_wide(data: TrainingData) -> bool:
    return data.X.shape[1] > len(data.X)


def _merge_duplicates(data: TrainingData) -> tuple[TrainingData, Array | int]:
    """Merge samples with equal features and class, and return them with their counts."""
    # The weighted sum is a row hash. Unlike BLAS, einsum rounds equal rows identically.
    row_hashes = np.einsum("ij,j->i", data.X, np.sin(np.arange(1, data.X.shape[1] + 1)))
    _, unique_indices, sample_counts = np.unique(
        row_hashes + 1j * data.y, return_index=True, return_counts=True
    )
    if len(unique_indices) == len(row_hashes):
        return data, 1
    return TrainingData(data.X[unique_indices], data.y[unique_indices]), sample_counts


def _compute_gram(data: TrainingData) -> Array:
    """Return `X @ X.T`, cached only if smaller than `X`: each feature count has its own."""
    if _is_wide(data):
        return data.get_cached("gram", lambda: data.X @ data.X.T)
    # The copy avoids NumPy's symmetric product, which is slower at this shape.
    return data.X @ data.X.T.copy()


def _compute_rbf_kernel(
    products: Array, row_norms: Array, column_norms: Array, gamma: float
) -> Array:
    """Overwrite inner products with the RBF kernel, given the squared norms of both sides."""
    _compute_rbf_exponents(products, row_norms, column_norms, gamma)
    return np.exp(products, out=products)


@compiled
def _compute_rbf_exponents(
    products: Array, row_norms: Array, column_norms: Array, gamma: float
) -> None:
    for i in range(len(row_norms)):
        for j in range(len(column_norms)):
            # The lower bound avoids subnormal kernel values, on which arithmetic is slow.
            products[i, j] = max(
                gamma * (2.0 * products[i, j] - row_norms[i] - column_norms[j]), -300.0
            )
