"""Corrections of variances for patients who are correlated within groups."""

import numpy as np

from oncobench.arrays import Array


def compute_design_effect(residuals: Array, groups: Array) -> float:
    """Estimate the factor by which groups inflate the variance of a sum of residuals.

    Parameters
    ----------
    residuals : ndarray of shape (n_patients,) or (n_patients, n_terms)
        Each patient's contribution to an estimating equation.
    groups : ndarray of int, shape (n_patients,)

    Returns
    -------
    float
        At least 1. For constant residuals or one group, the value under perfect correlation.

    References
    ----------
    Kish (1965); Rao and Scott (1981).
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centered = (residuals - residuals.mean(axis=0)).reshape(len(groups), -1)
    if len(sizes) < 2 or not centered.any():
        return float(sizes @ sizes / len(groups))
    sums = np.zeros((len(sizes), centered.shape[1]))
    np.add.at(sums, codes, centered)
    grouped_variance = (sums**2).sum() / (1 - sizes @ sizes / len(groups) ** 2)
    return max(1.0, float(grouped_variance / (centered**2).sum() * (1 - 1 / len(groups))))


def count_degrees_of_freedom(groups: Array) -> float:
    """Count the degrees of freedom of a variance that is estimated between groups.

    Parameters
    ----------
    groups : ndarray of int, shape (n_patients,)

    Returns
    -------
    float
        The effective number of groups less one, and at least 1.
    """
    sizes = np.unique(groups, return_counts=True)[1]
    return max(1.0, float(len(groups) ** 2 / (sizes @ sizes)) - 1)
