"""Base classes of the built-in selectors, with their input validation and tie-breaking."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from oncobench.algorithms.survival import to_survival_array
from oncobench.algorithms.validation import check_optional_integer
from oncobench.arrays import Array
from oncobench.cohort.features import Columns, FeatureMatrix


def get_target_kind(y: Array) -> str:
    """Return the kind of task that the dtype of `y` represents.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class labels or a structured survival array.

    Returns
    -------
    {"classification", "survival"}
        The kind of task, as named in `BaseSelector.tasks`.
    """
    return "survival" if y.dtype.names else "classification"


def _encode_class_labels(y: Array) -> Array:
    # These checks take as long as ranking a mutation matrix, and 1-D integers always pass them.
    if y.ndim != 1 or y.dtype.kind not in "biu":
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
    classes, class_indices = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y must contain at least two classes, got one class.")
    return class_indices


def _encode_survival_outcome(y: Array) -> Array:
    y = to_survival_array(y)
    assert_all_finite(y["time"], input_name="time")
    return y


class _TargetFormat(NamedTuple):
    description: str
    encode: Callable[[Array], Array]


_TARGET_FORMATS = {
    "classification": _TargetFormat("class labels", _encode_class_labels),
    "survival": _TargetFormat("a structured array of (event, time)", _encode_survival_outcome),
}


class BaseSelector(SelectorMixin, BaseEstimator):
    """Base class of the feature selectors.

    A subclass has a parameter `k` and implements `_select_features`. As in scikit-learn,
    `transform` returns the selected features in their original order.

    Attributes
    ----------
    tasks : tuple of str
        Supported kinds of task. Empty if the selector ignores `y`.
    fixed_size : bool
        Whether the selector determines the number of features, so that it is not tuned.
    order_ : ndarray
        Indices of the selected features, best first.
    """

    tasks: ClassVar[tuple[str, ...]] = ("classification",)
    fixed_size: ClassVar[bool] = False
    k: int | None

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Validate the input and select features.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Feature matrix.
        y : array-like of shape (n_samples,), optional
            Class labels or a structured survival array, as `tasks` requires.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.order_ = self._select_features(*self._check_training(X, y))
        return self

    def _select_features(self, X: FeatureMatrix, y: Array) -> Array:
        """Return feature indices, best first.

        `X` is float32 or float64, dense or CSR, and must not be modified. `y` holds class indices,
        or has the fields `event` and `time`.
        """
        raise NotImplementedError

    def _check_training(
        self, X: Any, y: ArrayLike | None, *, finite: bool = True
    ) -> tuple[FeatureMatrix, Array]:
        check_optional_integer("k", self.k)
        X = validate_matrix(self, X, ensure_all_finite=finite)
        if not self.tasks:
            return X, np.zeros(X.shape[0], np.intp)
        y = self._check_target(y)
        if X.shape[0] != len(y):
            raise ValueError(
                f"X and y must have the same number of samples, got {X.shape[0]} and {len(y)}."
            )
        return X, y

    def _check_target(self, y: ArrayLike | None) -> Array:
        name = type(self).__name__
        if y is None:
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        y = np.asarray(y)
        kind = get_target_kind(y)
        if kind not in self.tasks:
            expected = " or ".join(_TARGET_FORMATS[task].description for task in self.tasks)
            actual = _TARGET_FORMATS[kind].description
            raise ValueError(f"{name} requires y to be {expected}, got {actual}.")
        return _TARGET_FORMATS[kind].encode(y)

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        mask = np.zeros(self.n_features_in_, bool)
        mask[self.order_] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = bool(self.tasks)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class DiscreteSelector(BaseSelector):
    """Base class of the selectors that distinguish discrete from continuous features."""

    def fit(self, X: Any, y: ArrayLike | None = None, columns: Columns | None = None) -> Self:
        """Validate the input and select features.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Feature matrix.
        y : array-like of shape (n_samples,), optional
            Class labels or a structured survival array, as `tasks` requires.
        columns : Columns, optional
            Metadata of the features. Those declared binary or count are rounded for the selection,
            because mean imputation would make them appear continuous.

        Returns
        -------
        self
            The fitted estimator.
        """
        return super().fit(
            X if columns is None else _round_features(X, columns.kind != "continuous"), y
        )


class BaseRanker(BaseSelector):
    """Base class of the selectors that keep the `k` features with the highest scores.

    A subclass implements `_score_features`, which must raise or return NaN for a feature that
    contains NaN or infinity.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Score of each feature.
    order_ : ndarray
        Indices of the selected features, best first.
    """

    def __init__(self, k: int | None = None) -> None:
        self.k = k

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        # Invalid values surface as NaN scores, which saves a separate pass over X.
        X, y = self._check_training(X, y, finite=False)
        self.scores_ = self._score_features(X, y)
        if np.isnan(self.scores_).any():
            assert_all_finite(X, input_name="X")
        self.order_ = argsort_top_k(self.scores_, self.k)
        return self

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        raise NotImplementedError


def argsort_top_k(scores: Array, k: int | None = None) -> Array:
    """Return the indices of the `k` highest scores. Ties are resolved by the lower index.

    Parameters
    ----------
    scores : ndarray of shape (n_features,)
        Scores.
    k : int, optional
        Number of indices. Defaults to all.

    Returns
    -------
    ndarray
        Indices by descending score.
    """
    if k is None or k >= len(scores):
        return np.argsort(-scores, kind="stable")
    candidates = np.flatnonzero(scores >= np.sort(scores)[-k])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:k]]


def validate_matrix(estimator: BaseEstimator, X: Any, **check_params: Any) -> FeatureMatrix:
    """Validate `X` and convert it to a float array or a canonical CSR array.

    Parameters
    ----------
    estimator : BaseEstimator
        Estimator whose feature count and names are set or checked.
    X : {array-like, sparse matrix} of shape (n_samples, n_features)
        Feature matrix.
    **check_params
        Passed to scikit-learn's `validate_data`.

    Returns
    -------
    {ndarray, sparse array} of shape (n_samples, n_features)
        float32 or float64 values, without duplicate sparse entries.
    """
    X = validate_data(
        estimator, X, accept_sparse="csr", dtype=(np.float64, np.float32), **check_params
    )
    if not sparse.issparse(X):
        return X
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X if isinstance(X, sparse.csr_array) else sparse.csr_array(X)


def _round_features(X: Any, mask: Array) -> Any:
    if not mask.any():
        return X
    if not sparse.issparse(X):
        return np.where(mask, np.round(X), X)
    X = X.tocsr(copy=True)
    X.data = np.where(mask[X.indices], np.round(X.data), X.data)
    X.eliminate_zeros()
    return X
