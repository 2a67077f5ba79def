"""Selectors based on univariate moments, and the selector that keeps every feature."""

import numpy as np

from oncobench.algorithms.selectors.base import BaseRanker, BaseSelector
from oncobench.algorithms.selectors.moments import compute_class_moments
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix


class KeepAll(BaseSelector):
    """Selector that keeps every feature, in its original order."""

    tasks = ()
    fixed_size = True
    k = None

    def _select_features(self, X: FeatureMatrix, y: Array) -> Array:
        return np.arange(X.shape[1])


class Variance(BaseRanker):
    """Unsupervised selector that ranks features by variance.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.
    """

    tasks = ()

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        return compute_class_moments(X, y)[1] / len(y)


class Anova(BaseRanker):
    """Selector that ranks features by the F statistic of a one-way analysis of variance.

    Parameters
    ----------
    k : int, optional
        Number of features to keep. By default all are ranked and kept.
    """

    def _score_features(self, X: FeatureMatrix, y: Array) -> Array:
        return compute_f_statistic(X, y)


def compute_f_statistic(X: FeatureMatrix, y: Array) -> Array:
    """Compute the one-way ANOVA F statistic of each feature.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    y : ndarray of shape (n_samples,)
        Class indices, from 0.

    Returns
    -------
    ndarray of shape (n_features,)
        F statistics. A constant feature scores 0.
    """
    deviations, sum_of_squares = compute_class_moments(X, y)
    class_counts = np.bincount(y)
    with np.errstate(divide="ignore", invalid="ignore"):
        between = (deviations**2 / class_counts[:, None]).sum(axis=0)
        within = np.maximum(sum_of_squares - between, 0)
        f = between / within * (max(len(y) - len(class_counts), 1) / (len(class_counts) - 1))
    return np.where(sum_of_squares == 0, 0.0, f)
