"""Calibration curves and decision curve analysis.

Each repeat is evaluated separately and the results are averaged. Averaging the risks would evaluate
an ensemble, and concatenating them would count each patient several times.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from scipy import stats
from sksurv.nonparametric import kaplan_meier_estimator

from oncobench.arrays import Array
from oncobench.serialization import JsonRecord, Key
from oncobench.stats.design_effect import compute_design_effect, count_degrees_of_freedom
from oncobench.stats.intervals import compute_finite_mean
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem

THRESHOLDS = np.arange(1, 50) / 50
_PATIENTS_PER_GROUP = 40


@dataclass(frozen=True, eq=False)
class CalibrationCurve(JsonRecord):
    """Predicted against observed risk in groups of patients.

    Attributes
    ----------
    predicted, observed : ndarray of shape (n_groups,)
        Mean predicted risk and observed risk.
    low, high : ndarray of shape (n_groups,)
        95% confidence limits of the observed risk.
    """

    predicted: Annotated[Array, Key("predicted")]
    observed: Annotated[Array, Key("observed")]
    low: Annotated[Array, Key("low")]
    high: Annotated[Array, Key("high")]


def compute_calibration_curve(
    risks: Array, y: Array, horizon: float | None = None, groups: Array | None = None
) -> CalibrationCurve:
    """Compute calibration in 3 to 10 quantile groups. Tied risks stay in one group.

    Parameters
    ----------
    risks : ndarray of shape (n_patients,) or (n_repeats, n_patients)
        Predicted probabilities.
    y : ndarray of shape (n_patients,)
        Zeros and ones, or survival outcomes.
    horizon : float, optional
        Evaluation time. Required for survival outcomes, and None otherwise.
    groups : ndarray of int, shape (n_patients,), optional
        Codes of correlated patients, for which the intervals are widened by the design effect.

    Returns
    -------
    CalibrationCurve
    """
    risks = np.atleast_2d(risks)
    n_groups = int(np.clip(len(y) // _PATIENTS_PER_GROUP, 3, 10))
    points = np.full((len(risks), n_groups, 4), np.nan)
    for repeat, risk in enumerate(risks):
        group = ((stats.rankdata(risk) - 0.5) * n_groups / len(risk)).astype(int)
        for index in np.unique(group):
            is_member = group == index
            points[repeat, index] = (
                risk[is_member].mean(),
                *estimate_observed_risk(y[is_member], horizon),
            )
            if groups is not None:
                observed, limits = points[repeat, index, 1], points[repeat, index, 2:]
                factor = _compute_width_factor(y[is_member], horizon, groups[is_member])
                limits[:] = np.clip(observed + factor * (limits - observed), 0, 1)
    points[np.isnan(points[..., 1])] = np.nan
    mean = compute_finite_mean(points, axis=0)
    return CalibrationCurve(*mean[np.isfinite(mean[:, 1])].T)


def _compute_width_factor(y: Array, horizon: float | None, groups: Array) -> float:
    """Return the ratio of an interval's width with groups to its width without."""
    has_event = y if horizon is None else y["event"] & (y["time"] <= horizon)
    quantile_ratio = stats.t.ppf(0.975, count_degrees_of_freedom(groups)) / stats.norm.ppf(0.975)
    return float(quantile_ratio * np.sqrt(compute_design_effect(has_event.astype(float), groups)))


def estimate_observed_risk(y: Array, horizon: float | None = None) -> tuple[float, float, float]:
    """Estimate the event probability with its 95% confidence interval.

    Binary outcomes use Wilson's interval, and survival outcomes the Kaplan-Meier estimate with the
    log-log interval.

    Parameters
    ----------
    y : ndarray of shape (n_patients,)
        Zeros and ones, or survival outcomes.
    horizon : float, optional
        Evaluation time. Required for survival outcomes, and None otherwise.

    Returns
    -------
    risk, low, high : float
        NaN if follow-up ends before `horizon` with a survival above zero.
    """
    if horizon is None:
        interval = stats.binomtest(int(y.sum()), len(y)).proportion_ci(method="wilson")
        return float(y.mean()), float(interval.low), float(interval.high)
    estimate = kaplan_meier_estimator(y["event"], y["time"], conf_type="log-log")
    times, survival, (low, high) = estimate[:3]
    step = np.searchsorted(times, horizon, side="right") - 1
    if times[-1] < horizon and survival[-1] > 0:
        return np.nan, np.nan, np.nan
    if step >= 0 and 0 < survival[step] < 1:
        return 1 - survival[step], 1 - high[step], 1 - low[step]
    # At a survival of 0 or 1 the log-log interval is degenerate, so use Wilson's interval.
    failed = y["event"] & (y["time"] <= horizon)
    all_failed = step >= 0 and survival[step] == 0
    return estimate_observed_risk(failed[failed if all_failed else y["time"] >= horizon])


def compute_net_benefit(risks: Array, y: Array, horizon: float | None = None) -> Array:
    """Compute the net benefit of treating the patients at or above each risk threshold.

    Parameters
    ----------
    risks : ndarray of shape (n_patients,) or (n_repeats, n_patients)
        Predicted probabilities.
    y : ndarray of shape (n_patients,)
        Zeros and ones, or survival outcomes.
    horizon : float, optional
        Evaluation time. Required for survival outcomes, and None otherwise.

    Returns
    -------
    ndarray of shape (len(THRESHOLDS),)

    References
    ----------
    Vickers et al. (2008).
    """

    def compute_benefit(treated: Array, threshold: float) -> float:
        if not treated.any():
            return 0.0
        event_rate = (
            y[treated].mean() if horizon is None else estimate_observed_risk(y[treated], horizon)[0]
        )
        return treated.mean() * (event_rate - (1 - event_rate) * threshold / (1 - threshold))

    benefits = [
        [compute_benefit(risk >= t, t) for t in THRESHOLDS] for risk in np.atleast_2d(risks)
    ]
    return compute_finite_mean(np.array(benefits), axis=0)


def get_out_of_fold_risks(
    problem: Problem, results: Sequence[FoldResult], target: int = 1
) -> Array | None:
    """Collect the predicted probabilities of a class, or of an event by the horizon.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.
    target : int, default=1
        Key of `Task.get_targets`.

    Returns
    -------
    ndarray of shape (n_repeats, n_patients) or None
        None if a fold has no probabilities.
    """
    risks = np.empty((problem.cv.repeats, len(problem.y)))
    for fold, result in zip(problem.folds, results, strict=True):
        if result.prediction is None or (probability := result.prediction.probability) is None:
            return None
        risks[fold.repeat, fold.test] = problem.task.get_target_risk(probability, target)
    return risks
