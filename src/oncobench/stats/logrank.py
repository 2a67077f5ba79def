"""The multivariate log-rank test, and its correction for multiple groupings.

A grouping assigns each patient an integer from 0, or -1 to exclude the patient.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, fdtrc

from oncobench.arrays import Array
from oncobench.stats.design_effect import compute_design_effect, count_degrees_of_freedom
from oncobench.stats.permutation import compute_permutation_p_value, draw_permutation
from oncobench.tasks import Problem

_MAX_BATCH_ELEMENTS = 50_000


def compute_logrank_test(
    y: Array, grouping: Array, groups: Array | None = None
) -> tuple[float, float]:
    """Run lifelines' multivariate log-rank test.

    Parameters
    ----------
    y : structured ndarray of shape (n_patients,)
        Survival outcomes.
    grouping : ndarray of int, shape (n_patients,)
        Group labels.
    groups : ndarray of int, shape (n_patients,), optional
        Codes of correlated patients, for which the statistic is divided by its design effect.

    Returns
    -------
    statistic, p_value : float
    """
    from lifelines.statistics import multivariate_logrank_test

    is_tested = grouping >= 0
    result = multivariate_logrank_test(
        y["time"][is_tested], grouping[is_tested], y["event"][is_tested]
    )
    if groups is None:
        return float(result.test_statistic), float(result.p_value)
    residuals = _compute_score_residuals(y[is_tested], grouping[is_tested])
    statistic = float(result.test_statistic) / compute_design_effect(residuals, groups[is_tested])
    n_terms, dof = residuals.shape[1] - 1, count_degrees_of_freedom(groups[is_tested])
    return statistic, float(fdtrc(n_terms, dof, statistic / n_terms))


def _compute_score_residuals(y: Array, grouping: Array) -> Array:
    """Return each patient's contribution to observed minus expected events, for each label."""
    times, step = np.unique(y["time"], return_inverse=True)
    is_member = grouping[:, None] == np.unique(grouping)
    n_leaving = np.zeros((len(times), is_member.shape[1]))
    np.add.at(n_leaving, step, is_member)
    at_risk = n_leaving[::-1].cumsum(axis=0)[::-1]
    total = at_risk.sum(axis=1, keepdims=True)
    fraction, hazard = at_risk / total, np.bincount(step, y["event"])[:, None] / total
    expected = is_member * hazard.cumsum(axis=0)[step] - (fraction * hazard).cumsum(axis=0)[step]
    return y["event"][:, None] * (is_member - fraction[step]) - expected


def compute_logrank_statistics(y: Array, groupings: Array) -> Array:
    """Compute the log-rank statistic of many groupings at once.

    Parameters
    ----------
    y : structured ndarray of shape (n_patients,)
        Survival outcomes.
    groupings : ndarray of int, shape (n_groupings, n_patients)
        Group labels.

    Returns
    -------
    ndarray of shape (n_groupings,)
    """
    latest_first = np.argsort(-y["time"], kind="stable")
    time, event = y["time"][latest_first], y["event"][latest_first]
    is_member = groupings[:, None, latest_first] == np.arange(groupings.max() + 1)[:, None]
    # In this order, the cumulative count at the last index of a time is its number at risk.
    last = np.searchsorted(-time, -np.unique(time[event])[::-1], side="right") - 1
    at_risk = is_member.cumsum(axis=2, dtype=np.int32)[..., last]
    has_event = is_member & event
    n_events = np.diff(has_event.any(axis=1).cumsum(axis=1)[:, last], prepend=0)[:, None]
    total = np.maximum(at_risk.sum(axis=1, keepdims=True), 1)
    risk_fraction = at_risk / total
    excess = has_event.sum(axis=2) - (risk_fraction * n_events).sum(axis=2)
    weighted = risk_fraction * (n_events * (total - n_events) / np.maximum(total - 1, 1))
    covariance = (
        weighted.sum(axis=2)[..., None] * np.eye(is_member.shape[1]) - weighted @ risk_fraction.mT
    )
    # Observed minus expected sums to zero over groups, so the last group is redundant.
    inverse = np.linalg.pinv(covariance[:, :-1, :-1], hermitian=True)
    return np.einsum("pi,pij,pj->p", excess[:, :-1], inverse, excess[:, :-1])


def compute_corrected_p_values(
    problem: Problem, groupings: Sequence[Array], n_permutations: int
) -> list[float]:
    """Correct log-rank p-values for multiplicity by the single-step min-p procedure.

    Parameters
    ----------
    problem : Problem
        A survival problem.
    groupings : sequence of ndarray of shape (n_patients,)
        Group labels, which must not depend on the outcome.
    n_permutations : int
        Number of permutations.

    Returns
    -------
    list of float

    References
    ----------
    Westfall and Young (1993).
    """
    if not groupings:
        return []
    batch_size = max(1, _MAX_BATCH_ELEMENTS // len(problem.y))
    batch_maxima = []
    for start in range(0, n_permutations, batch_size):
        indices = range(start, min(start + batch_size, n_permutations))
        orders = np.array([draw_permutation(problem, index) for index in indices])
        batch_maxima.append(
            np.max(
                [_compute_negative_log_p(problem.y, grouping[orders]) for grouping in groupings],
                axis=0,
            )
        )
    null_maxima = np.concatenate(batch_maxima)
    return [
        compute_permutation_p_value(
            _compute_negative_log_p(problem.y, grouping[None])[0], null_maxima
        )
        for grouping in groupings
    ]


def _compute_negative_log_p(y: Array, groupings: Array) -> Array:
    """Return -log(p) of each row, which is comparable between different numbers of groups."""
    statistics = np.maximum(compute_logrank_statistics(y, groupings), 0)
    with np.errstate(divide="ignore"):
        return -np.log(chdtrc(groupings.max(), statistics))
