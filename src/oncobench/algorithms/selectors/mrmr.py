"""Minimum redundancy, maximum relevance (mRMR) selection, in one matrix pass per step."""

from collections.abc import Callable

import numpy as np
from scipy.special import xlogy

from oncobench.algorithms.selectors.base import DiscreteSelector, get_target_kind
from oncobench.algorithms.selectors.cox_score import compute_cox_score_statistic
from oncobench.algorithms.selectors.moments import (
    compute_class_sums,
    compute_mean_and_scale,
    compute_weighted_sums,
    get_dense_column,
    is_binary,
    to_column_access_format,
)
from oncobench.algorithms.selectors.univariate import compute_f_statistic
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix

_DEFAULT_K = 50
# Without a floor, an irrelevant but uncorrelated feature would have the largest quotient.
_MIN_CORRELATION = 1e-3


class MRMR(DiscreteSelector):
    """Selector that greedily adds the most relevant and least redundant feature.

    If all features are binary, the criterion is the mutual information with the class minus the
    mean mutual information with the selected features. Otherwise it is the F statistic divided by
    the mean absolute correlation with the selected features, without discretization.

    For survival, the Cox score statistic replaces F. Divided by `2 * n_samples`, which converts a
    chi-squared statistic to nats, it replaces the mutual information.

    Parameters
    ----------
    k : int, optional
        Number of features to select. Defaults to 50.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features,)
        Relevance of each feature.
    order_ : ndarray
        Indices of the selected features, best first.

    References
    ----------
    Ding C, Peng H. Minimum redundancy feature selection from microarray gene expression data. J
        Bioinform Comput Biol. 2005;3(2):185–205.
    """

    tasks = ("classification", "survival")

    def __init__(self, k: int | None = None) -> None:
        self.k = k

    def _select_features(self, X: FeatureMatrix, y: Array) -> Array:
        all_binary = is_binary(X)
        self.scores_ = _RELEVANCE_FUNCTIONS[get_target_kind(y)](X, y, all_binary)
        compute_redundancy = (
            _make_information_function(X) if all_binary else _make_correlation_function(X)
        )
        criterion = _compute_difference if all_binary else _compute_quotient
        columns, total_redundancy = to_column_access_format(X), np.zeros(X.shape[1])
        selected = [int(self.scores_.argmax())]
        while len(selected) < min(self.k or _DEFAULT_K, X.shape[1]):
            total_redundancy += compute_redundancy(get_dense_column(columns, selected[-1]))
            scores = criterion(self.scores_, total_redundancy / len(selected))
            scores[selected] = -np.inf
            selected.append(int(scores.argmax()))
        return np.array(selected)


def _compute_class_relevance(X: FeatureMatrix, y: Array, all_binary: bool) -> Array:
    if not all_binary:
        return compute_f_statistic(X, y)
    return _compute_mutual_information(compute_class_sums(X, y).astype(np.intp), np.bincount(y))


def _compute_survival_relevance(X: FeatureMatrix, y: Array, all_binary: bool) -> Array:
    return compute_cox_score_statistic(X, y) / (2 * len(y) if all_binary else 1)


_RELEVANCE_FUNCTIONS = {
    "classification": _compute_class_relevance,
    "survival": _compute_survival_relevance,
}


def _compute_difference(relevance: Array, redundancy: Array) -> Array:
    # Rounding prevents last-bit differences in summation order from breaking ties.
    return np.round(relevance - redundancy, 13)


def _compute_quotient(relevance: Array, redundancy: Array) -> Array:
    """Return `relevance / redundancy`, or 0 for a duplicate of the selected features."""
    return np.where(redundancy > 1 - 1e-9, 0.0, relevance / redundancy)


def _compute_mutual_information(carriers: Array, group_sizes: Array) -> Array:
    """Return mutual information in nats, from carrier counts of shape (n_groups, n_features)."""
    n_samples = group_sizes.sum()
    counts = np.arange(n_samples + 1)
    entropy = -xlogy(counts, counts / n_samples)
    total = carriers.sum(axis=0)
    joint = (entropy[carriers] + entropy[group_sizes[:, None] - carriers]).sum(axis=0)
    return (
        entropy[total] + entropy[n_samples - total] + entropy[group_sizes].sum() - joint
    ) / n_samples


def _make_information_function(X: FeatureMatrix) -> Callable[[Array], Array]:
    carriers = compute_weighted_sums(X, np.ones(X.shape[0])).astype(np.intp)
    counts, count_index = np.unique(carriers, return_inverse=True)

    def compute_information(feature: Array) -> Array:
        shared_carriers = compute_weighted_sums(X, feature)
        group_sizes = np.bincount(feature.astype(np.intp), minlength=2)
        # For a gene that shares no carrier with the feature, only the carrier count matters.
        overlapping = np.flatnonzero(shared_carriers != 0)
        inside = np.append(np.zeros(len(counts)), shared_carriers[overlapping]).astype(np.intp)
        outside = np.minimum(np.append(counts, carriers[overlapping]) - inside, group_sizes[0])
        values = _compute_mutual_information(np.stack([outside, inside]), group_sizes)
        information = values[count_index]
        information[overlapping] = values[len(counts) :]
        return information

    return compute_information


def _make_correlation_function(X: FeatureMatrix) -> Callable[[Array], Array]:
    scale = compute_mean_and_scale(X)[1] * X.shape[0]

    def compute_correlation(feature: Array) -> Array:
        standardized = (feature - feature.mean()) / (feature.std() or 1)
        return np.maximum(np.abs(compute_weighted_sums(X, standardized)) / scale, _MIN_CORRELATION)

    return compute_correlation
