"""Survival metrics, vectorized over rows of sample weights.

Metrics with a horizon use inverse probability of censoring weights, estimated from the training
fold (Uno et al. 2007, 2011; Graf et al. 1999).
"""

from typing import TYPE_CHECKING

import numpy as np

from oncobench.arrays import Array
from oncobench.tasks.base import Metric, compute_weighted_mean

if TYPE_CHECKING:
    from oncobench.tasks.survival import SurvivalTask


def estimate_censoring_survival(y_train: Array, times: Array, *, left_limit: bool = False) -> Array:
    """Estimate the probability of remaining uncensored, by Kaplan-Meier.

    Parameters
    ----------
    y_train : structured ndarray of shape (n_patients,)
        Outcomes. At tied times, events precede censorings.
    times : ndarray of shape (n_times,)
        Evaluation times.
    left_limit : bool, default=False
        Whether to return G(t−) = P(C >= t) instead of G(t) = P(C > t), for the censoring time C.

    Returns
    -------
    ndarray of shape (n_times,)
    """
    unique_times, time_index = np.unique(y_train["time"], return_inverse=True)
    n_removed, n_events = np.bincount(time_index), np.bincount(time_index, y_train["event"])
    n_at_risk = len(time_index) - np.cumsum(n_removed) + n_removed - n_events
    curve = np.cumprod(1 - (n_removed - n_events) / np.maximum(n_at_risk, 1))
    steps = np.searchsorted(unique_times, times, side="left" if left_limit else "right")
    return np.concatenate([[1.0], curve])[steps]


def compute_event_weights(y_train: Array, y: Array, horizon: float) -> Array:
    """Compute the inverse probability of censoring weights of the events up to a horizon.

    An event at time T is observed if censoring does not precede it, so its weight is 1 / G(T−).
    scikit-survival uses 1 / G(T), which is too large if a censoring time equals T.

    Parameters
    ----------
    y_train : structured ndarray
        Outcomes that estimate the censoring distribution G.
    y : structured ndarray of shape (n_patients,)
        Outcomes to weight.
    horizon : float
        Latest event time that gets a weight.

    Returns
    -------
    ndarray of shape (n_patients,)
        0 for a patient without an event by `horizon`.
    """
    is_case = y["event"] & (y["time"] <= horizon)
    weights = np.zeros(len(y))
    weights[is_case] = 1 / estimate_censoring_survival(y_train, y["time"][is_case], left_limit=True)
    return weights


def _compute_concordance(time: Array, event_weight: Array, risk: Array, weights: Array) -> Array:
    from oncobench.algorithms.concordance import compute_concordance_index

    return compute_concordance_index(time, event_weight, risk, weights)


def _compute_harrell_c(
    task: SurvivalTask, y_train: Array, y: Array, risk: Array, weights: Array
) -> Array:
    return _compute_concordance(y["time"], y["event"], risk, weights)


def _compute_uno_c(
    task: SurvivalTask, y_train: Array, y: Array, risk: Array, weights: Array
) -> Array:
    event_weight = compute_event_weights(y_train, y, task.horizon) ** 2 * (y["time"] < task.horizon)
    # An event at or after the horizon counts only as the longer-surviving member of a pair.
    return _compute_concordance(y["time"], event_weight, risk, weights)


def _compute_time_dependent_auc(
    task: SurvivalTask, y_train: Array, y: Array, risk: Array, weights: Array
) -> Array:
    survived = y["time"] > task.horizon
    event_weight = compute_event_weights(y_train, y, task.horizon)
    # Pseudo-times: 2 for controls, 1 for cases, and 0 to exclude earlier censorings.
    return _compute_concordance(
        np.where(survived, 2, event_weight > 0), event_weight, risk, weights
    )


def _compute_integrated_brier_score(
    task: SurvivalTask, y_train: Array, y: Array, curves: Array, weights: Array
) -> Array:
    times = task.times
    if not len(times):
        return np.full(len(weights), np.nan)
    survived = y["time"][:, None] > times
    event_loss = compute_event_weights(y_train, y, times[-1])[:, None] * curves**2
    loss = np.where(
        survived, (1 - curves) ** 2 / estimate_censoring_survival(y_train, times), event_loss
    )
    return compute_weighted_mean(
        np.trapezoid(loss, times, axis=1) / (times[-1] - times[0]), weights
    )


METRICS = (
    Metric("c-index", "Harrell's C", "score", _compute_harrell_c),
    Metric("uno-c", "Uno's C", "score", _compute_uno_c),
    Metric("ibs", "integrated Brier score", "probability", _compute_integrated_brier_score, False),
    Metric("td-auc", "time-dependent AUC", "score", _compute_time_dependent_auc),
)
