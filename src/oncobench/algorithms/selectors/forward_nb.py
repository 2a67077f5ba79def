"""Forward selection with naive Bayes, whose additive log-likelihoods need no refit."""

import numpy as np
from scipy import sparse

from oncobench.algorithms.selectors.forward import ForwardSearch, ForwardSelector, SearchFolds
from oncobench.algorithms.selectors.moments import is_binary, is_count, iter_column_blocks
from oncobench.algorithms.selectors.nb_terms import BernoulliTerms, GaussianTerms
from oncobench.algorithms.validation import check_positive_finite
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix

# Subtracted per class index and far above rounding error, so that ties go to the first class.
_CLASS_TIE_OFFSET = 1e-10


class ForwardNB(ForwardSelector):
    """Exact forward selection over all features with a naive Bayes classifier.

    A binary feature, or a count that is mostly zero, is binarized and modeled as in `BernoulliNB`.
    Any other feature is modeled as in `GaussianNB` after standardization.

    Parameters
    ----------
    k : int, optional
        Maximum number of steps.
    smoothing : float, default=1.0
        `alpha` of the Bernoulli features.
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
        smoothing: float = 1.0,
        folds: int = 10,
        patience: int = 5,
        stop: str = "plateau",
        random_state: int | None = 0,
    ) -> None:
        self.k = k
        self.smoothing = smoothing
        self.folds = folds
        self.patience = patience
        self.stop = stop
        self.random_state = random_state

    def _create_search(self, X: FeatureMatrix, folds: SearchFolds) -> NaiveBayesSearch:
        check_positive_finite("smoothing", self.smoothing)
        return NaiveBayesSearch(X, folds, self.smoothing)


class NaiveBayesSearch(ForwardSearch):
    """`ForwardSearch` for naive Bayes.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    folds : SearchFolds
        Fold assignment.
    smoothing : float
        Additive smoothing of the Bernoulli features.

    Attributes
    ----------
    joint : ndarray of shape (n_samples, n_classes)
        Joint log-likelihood of each sample under the model of the fold that holds it out.
    """

    def __init__(self, X: FeatureMatrix, folds: SearchFolds, smoothing: float) -> None:
        class_counts = folds.sum_over_training_sets(np.bincount(folds.fold_class_index))
        with np.errstate(divide="ignore"):
            log_prior = np.log(class_counts) - _CLASS_TIE_OFFSET * np.arange(folds.n_classes)
        self.joint = log_prior[folds.fold]
        is_bernoulli = _get_bernoulli_mask(X)
        self.feature_groups: list[tuple[Array, BernoulliTerms | GaussianTerms]] = []
        if is_bernoulli.any():
            present = sparse.csc_array((X if is_bernoulli.all() else X[:, is_bernoulli]) > 0)
            self.feature_groups.append(
                (is_bernoulli, BernoulliTerms(present, folds, class_counts, smoothing))
            )
        if not is_bernoulli.all():
            values = X[:, ~is_bernoulli] if is_bernoulli.any() else X
            self.feature_groups.append((~is_bernoulli, GaussianTerms(values, folds, class_counts)))

    def find_best_feature(self, available: Array) -> tuple[int, int]:
        scores = np.empty(len(available))
        for mask, terms in self.feature_groups:
            scores[mask] = terms.score_features(self.joint)
        feature = np.where(available, scores, -1).argmax()
        return int(feature), int(scores[feature])

    def add_feature(self, feature: int) -> None:
        for mask, terms in self.feature_groups:
            if mask[feature]:
                self.joint += terms.get_log_likelihood(int(mask[:feature].sum()))


def _get_bernoulli_mask(X: FeatureMatrix) -> Array:
    if is_binary(X):
        return np.ones(X.shape[1], bool)
    return np.concatenate(
        [
            is_count(block).all(axis=0) & ((block <= 1).all(axis=0) | ((block == 0).mean(0) > 0.5))
            for block in iter_column_blocks(X)
        ]
    )
