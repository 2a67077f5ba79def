"""Forward selection with a support vector machine."""

import numpy as np
from scipy import sparse

from oncobench.algorithms.selectors.base import argsort_top_k
from oncobench.algorithms.selectors.forward import ForwardSearch, ForwardSelector, SearchFolds
from oncobench.algorithms.selectors.moments import (
    compute_mean_and_scale,
    compute_weighted_sums,
    get_dense_column,
    is_binary,
    to_column_access_format,
)
from oncobench.algorithms.selectors.svm_bounds import LinearScoreBounds
from oncobench.algorithms.selectors.svm_cv import CrossValidatedSvm
from oncobench.algorithms.selectors.svm_screens import LeastSquaresScreen, OneWeightScreen
from oncobench.algorithms.validation import check_optional_integer, check_positive_finite
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix
from oncobench.errors import create_unknown_name_error

_KERNELS = ("linear", "rbf")
# Up to this many features, as in a gene panel or a set of components, no screen is used.
_MAX_EXACT_FEATURES = 300
# The screen is noisiest on a small cohort, where a longer shortlist is also cheapest.
_MIN_SHORTLIST, _SHORTLIST_SAMPLE_BUDGET = 100, 50_000
# Number of candidates that are bounded between two updates of the best score.
_BATCH_SIZE = 1024


class ForwardSVM(ForwardSelector):
    """Forward selection with a support vector classifier equivalent to scikit-learn's `SVC`.

    Each step cross-validates the SVM with every remaining feature. It skips only the features that
    are equivalent to an earlier one, and the folds of a feature that can no longer win.

    A decision value of 0, which is common on rare mutations, predicts the second class as in
    LIBSVM. So does a value within the solver's tolerance of 0 (0.002).

    Parameters
    ----------
    k : int, optional
        Maximum number of steps.
    kernel : {"linear", "rbf"}, default="linear"
        Kernel.
    C : float, default=1.0
        Cost of margin violations.
    gamma : float, optional
        RBF coefficient. Defaults to 1 divided by the number of features in the model.
    standardise : bool, optional
        Whether to scale the features. By default they are scaled unless all are binary.
    exact : bool, optional
        Whether to fit the SVM on every feature. Defaults to True unless `shortlist` is set. If
        False, with more than 300 features, a linear approximation screens them at each step. That
        is faster, but can miss the best feature.
    shortlist : int, optional
        Number of features that pass the screen. Defaults to `max(100, 50_000 // n_samples)`.
    folds : int, default=10
        Number of stratified folds.
    patience : int, default=5
        Number of steps without a strict improvement after which the search stops.
    stop : {"plateau", "decline"}, default="plateau"
        "decline" also stops as soon as the accuracy decreases.
    random_state : int or None, default=0
        Seed of the fold assignment.

    Attributes
    ----------
    order_, steps_, path_ : ndarray
        Selected features, all added features and the accuracy after each: see `ForwardSelector`.
    """

    def __init__(
        self,
        k: int | None = None,
        kernel: str = "linear",
        C: float = 1.0,
        gamma: float | None = None,
        standardise: bool | None = None,
        exact: bool | None = None,
        shortlist: int | None = None,
        folds: int = 10,
        patience: int = 5,
        stop: str = "plateau",
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.standardise = standardise
        self.exact = exact
        self.shortlist = shortlist
        self.folds = folds
        self.patience = patience
        self.stop = stop
        self.random_state = random_state

    def _create_search(self, X: FeatureMatrix, folds: SearchFolds) -> SvmSearch:
        if self.kernel not in _KERNELS:
            raise create_unknown_name_error("kernel", str(self.kernel), _KERNELS)
        check_positive_finite("C", self.C)
        check_optional_integer("shortlist", self.shortlist)
        if self.gamma is not None:
            check_positive_finite("gamma", self.gamma)
        svm = CrossValidatedSvm(folds, self.C, self.kernel == "rbf", self.gamma)
        exact = self.shortlist is None if self.exact is None else self.exact
        exact = exact or X.shape[1] <= _MAX_EXACT_FEATURES
        shortlist = self.shortlist or max(_MIN_SHORTLIST, _SHORTLIST_SAMPLE_BUDGET // X.shape[0])
        return SvmSearch(X, svm, self.standardise, None if exact else shortlist)


class SvmSearch(ForwardSearch):
    """`ForwardSearch` that fits an SVM on every distinct feature, or on a shortlist.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    svm : CrossValidatedSvm
        SVM parameters and folds.
    standardize : bool or None
        Whether to scale the features. None scales them unless all are binary.
    shortlist : int or None
        Number of features that pass the screen, or None to disable it.
    """

    def __init__(
        self,
        X: FeatureMatrix,
        svm: CrossValidatedSvm,
        standardize: bool | None,
        shortlist: int | None,
    ) -> None:
        binary = is_binary(X)
        self.mean, self.scale = compute_mean_and_scale(X)
        if standardize is None:
            standardize = not binary
        if not standardize:
            self.scale = np.ones(X.shape[1])
        self.columns, self.svm, self.shortlist = to_column_access_format(X), svm, shortlist
        self.state = svm.fit_intercept_only()
        self.X = X
        self.selected: list[Array] = []
        self.screen = None if shortlist is None else self._create_screen(X, binary)

    def _create_screen(
        self, X: FeatureMatrix, binary: bool
    ) -> OneWeightScreen | LeastSquaresScreen:
        if binary or not isinstance(X, np.ndarray):
            return OneWeightScreen(sparse.csc_array(self.columns), self.scale, self.svm)
        return LeastSquaresScreen(X, self.mean, self.scale, self.svm.folds)

    def find_best_feature(self, available: Array) -> tuple[int, int]:
        candidates = self._get_candidates(available)
        best_feature, best_score = len(available), -1
        bounder = None
        if not self.svm.rbf:
            bounder = LinearScoreBounds(self.svm, self.selected, self.state.point_index)
        for start in range(0, len(candidates), _BATCH_SIZE):
            batch = candidates[start : start + _BATCH_SIZE]
            bounds = np.full(len(batch), self.svm.max_points)
            if bounder:
                min_score = best_score + int(batch.min() > best_feature)
                bounds = bounder.compute_bounds(self._get_scaled_batch(batch), min_score)
            for index in argsort_top_k(bounds):
                feature = batch[index]
                min_score = best_score + int(feature > best_feature)
                if bounds[index] >= min_score:
                    x = self._get_scaled_feature(feature)
                    score = self.svm.fit_with_feature(self.state, x, min_score).score
                    if score >= min_score:
                        best_feature, best_score = feature, score
        return int(best_feature), best_score

    def add_feature(self, feature: int) -> None:
        x = self._get_scaled_feature(feature)
        self.state = self.svm.fit_with_feature(self.state, x)
        self.selected.append(x)
        if self.screen:
            self.screen.add_feature(x)

    def _get_candidates(self, available: Array) -> Array:
        """Return the first of each group of equivalent features, best first if screened."""
        remaining = np.flatnonzero(available)
        _, first_indices = np.unique(self._hash_features()[remaining], return_index=True)
        distinct = np.sort(remaining[first_indices])
        if not self.screen:
            return distinct
        scores = self.screen.score_features(self.state)[distinct]
        return distinct[argsort_top_k(scores, self.shortlist)]

    def _hash_features(self) -> Array:
        """Return a hash that is invariant to swapping two samples of one fold and merged point."""
        folds = self.svm.folds
        group = self.state.point_index * len(folds.sample_points) + folds.fold
        # With integer weights, the sums of a discrete feature do not depend on the order of terms.
        weights = np.random.default_rng(0).integers(1 << 36, size=(2, group.max() + 1))
        real, imaginary = (compute_weighted_sums(self.X, 1.0 * row[group]) for row in weights)
        return (real + 1j * imaginary) / self.scale

    def _get_scaled_batch(self, features: Array) -> sparse.csc_array:
        batch = sparse.csc_array(self.columns[:, features], dtype=np.float64)
        batch.data /= np.repeat(self.scale[features], np.diff(batch.indptr))
        return batch

    def _get_scaled_feature(self, feature: int) -> Array:
        return (get_dense_column(self.columns, feature) - self.mean[feature]) / self.scale[feature]
