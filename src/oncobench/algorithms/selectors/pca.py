"""Exact principal component analysis through the smaller of the two Gram matrices."""

from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.extmath import svd_flip
from sklearn.utils.validation import check_is_fitted

from oncobench.algorithms.selectors.base import validate_matrix
from oncobench.algorithms.selectors.moments import compute_mean_and_scale
from oncobench.algorithms.validation import check_optional_integer, check_positive_finite
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix, to_dense
from oncobench.errors import InputError, UnsuitableError

_MIN_VARIANCE = 1e-10


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Projection onto the leading principal components of the standardized features.

    The decomposition is exact, and a sparse matrix is not densified. By default every component
    with nonzero variance is kept.

    Parameters
    ----------
    k : int, optional
        Maximum number of components.
    variance : float, optional
        Keep the fewest components that explain this fraction of the variance, in (0, 1].

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Loadings on the standardized scale. The largest loading of each component is positive.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Fraction of the variance that each component explains.
    mean_, scale_ : ndarray of shape (n_features,)
        Standardization parameters.
    """

    def __init__(self, k: int | None = None, variance: float | None = None) -> None:
        self.k = k
        self.variance = variance

    @property
    def fixed_size(self) -> bool:
        """Whether `variance` determines the number of components."""
        return self.variance is not None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Compute the principal components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Feature matrix.
        y : object, optional
            Ignored.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        UnsuitableError
            If every feature is constant.
        """
        self._check_options()
        X = validate_matrix(self, X, ensure_min_samples=2)
        self.mean_, self.scale_ = compute_mean_and_scale(X)
        Z, is_wide = self._scale_features(X), X.shape[0] < X.shape[1]
        gram = _compute_sample_gram(Z) if is_wide else _compute_feature_gram(Z)
        variance_ratios, eigenvectors = self._compute_leading_eigenvectors(gram)
        axes = (Z.T @ eigenvectors if is_wide else eigenvectors).T
        axes = np.ascontiguousarray(axes / np.linalg.norm(axes, axis=1, keepdims=True))
        self.components_ = svd_flip(None, axes, u_based_decision=False)[1]
        self.explained_variance_ratio_ = variance_ratios
        return self

    def transform(self, X: Any) -> Array:
        """Project samples onto the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Component scores.
        """
        check_is_fitted(self)
        X = validate_matrix(self, X, reset=False)
        scores = self._scale_features(X) @ self.components_.T
        if sparse.issparse(X):
            scores -= self.components_ @ (self.mean_ / self.scale_)
        return scores

    def _check_options(self) -> None:
        check_optional_integer("k", self.k)
        if self.variance is not None:
            check_positive_finite("variance", self.variance)
            if self.variance > 1:
                raise InputError(
                    f"variance must be a fraction in (0, 1], such as 0.9, "
                    f"got variance={self.variance}."
                )

    def _scale_features(self, X: FeatureMatrix) -> FeatureMatrix:
        """Standardize in float64. A sparse matrix is only scaled: centering would densify it."""
        if not isinstance(X, np.ndarray):
            return X @ sparse.diags_array(1 / self.scale_)
        centered = X - self.mean_
        return np.divide(centered, self.scale_, out=centered)

    def _compute_leading_eigenvectors(self, gram: Array) -> tuple[Array, Array]:
        """Return the explained variance ratios and the eigenvectors of the kept components."""
        total = np.trace(gram)
        if total < _MIN_VARIANCE:
            raise UnsuitableError("Selector 'pca' cannot fit X: every feature is constant.")
        eigenvalues, eigenvectors = linalg.eigh(
            gram, driver="evd", overwrite_a=True, check_finite=False
        )
        variance_ratios = eigenvalues[::-1] / total
        variance_ratios = variance_ratios[variance_ratios > _MIN_VARIANCE][: self.k]
        if self.variance is not None:
            variance_ratios = variance_ratios[
                : np.searchsorted(np.cumsum(variance_ratios), self.variance) + 1
            ]
        return variance_ratios, np.ascontiguousarray(
            eigenvectors[:, ::-1][:, : len(variance_ratios)]
        )

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _compute_sample_gram(Z: FeatureMatrix) -> Array:
    gram = to_dense(Z @ Z.T)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return gram


def _compute_feature_gram(Z: FeatureMatrix) -> Array:
    mean = Z.mean(axis=0)
    return to_dense(Z.T @ Z) - Z.shape[0] * np.outer(mean, mean)
