"""Confidence intervals of cross-validated scores, from a patient-level bootstrap of predictions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtrit

from oncobench.arrays import Array
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Metric, Problem, derive_seed
from oncobench.tasks.folds import find_large_groups, limit_split_count

N_BOOTSTRAP_DRAWS = 1000
# Allows for training-set variance, which resampling fixed predictions cannot estimate.
STANDARD_ERROR_INFLATION = 1.3
Z_95 = 1.959964
# A smaller standard error is rounding error: no resample changed the score.
_MIN_STANDARD_ERROR = 1e-12
# With more degrees of freedom, resampling groups is as precise as resampling patients.
_MAX_FEW_GROUPS = 100


@dataclass(frozen=True, eq=False)
class Resampling:
    """Bootstrap samples of one kind of unit: patients or groups.

    Parameters
    ----------
    weights : ndarray of shape (N_BOOTSTRAP_DRAWS, n_patients)
        How often each patient is drawn.
    degrees_of_freedom : float, default=inf
        The effective number of groups less 1, or infinity for patients.
    """

    weights: Array
    degrees_of_freedom: float = math.inf

    def get_error_factor(self, critical_value: float = Z_95) -> float:
        """Get the factor by which few groups widen a normal interval.

        Parameters
        ----------
        critical_value : float, default=Z_95
            The normal quantile of the interval.

        Returns
        -------
        float
            The ratio of Student's quantile to `critical_value`, times Bessel's correction.
        """
        if math.isinf(df := self.degrees_of_freedom):
            return 1.0
        return float(stdtrit(df, ndtr(critical_value))) / critical_value * math.sqrt(1 + 1 / df)


def draw_resamplings(problem: Problem) -> list[Resampling]:
    """Draw the bootstrap samples that an interval must allow for.

    A few groups can agree by chance, so their variance alone may be far below that of sampling
    patients. Both units are then resampled, and the wider interval is used.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds. It may have no folds.

    Returns
    -------
    list of Resampling
        Of groups, of patients, or of both.
    """
    if problem.groups is None or limit_split_count(problem.groups, 2) < 2:
        return [Resampling(draw_bootstrap_weights(replace(problem, groups=None)))]
    # Folds count equally in a score, so a patient's influence is inverse to the fold's size.
    influence = np.zeros(len(problem.y))
    for indices in [fold.test for fold in problem.folds] or [np.arange(len(problem.y))]:
        influence[indices] += 1 / len(indices)
    by_group = np.bincount(np.unique(problem.groups, return_inverse=True)[1], influence)
    n_effective_groups = float(by_group.sum() ** 2 / (by_group**2).sum())
    groups = Resampling(draw_bootstrap_weights(problem), max(n_effective_groups - 1, 1))
    if groups.degrees_of_freedom > _MAX_FEW_GROUPS:
        return [groups]
    return [groups, *draw_resamplings(replace(problem, groups=None))]


def draw_bootstrap_weights(problem: Problem) -> Array:
    """Draw the bootstrap samples that all candidates of a problem share.

    Groups of related patients are resampled as units. Draws are not stratified by outcome, because
    the number of events contributes to the variance of accuracy, log loss and the Brier scores.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.

    Returns
    -------
    ndarray of shape (N_BOOTSTRAP_DRAWS, n_patients)
        How often each patient is drawn.
    """
    generator = np.random.default_rng(derive_seed(problem.cv.seed, "bootstrap"))
    unit = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    units, unit_of_patient = np.unique(unit, return_inverse=True)
    # Drawn together, a few patients without a site could displace every site from a draw.
    is_large = np.isin(units, find_large_groups(unit))
    strata = [indices for mask in (is_large, ~is_large) if len(indices := np.flatnonzero(mask))]
    unit_indices = np.hstack(
        [
            indices[generator.integers(len(indices), size=(N_BOOTSTRAP_DRAWS, len(indices)))]
            for indices in strata
        ]
    )
    cells = unit_indices + len(units) * np.arange(N_BOOTSTRAP_DRAWS)[:, None]
    counts = np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape)
    return counts.astype(float)[:, unit_of_patient]


def compute_bootstrap_scores(
    problem: Problem, results: Sequence[FoldResult], weights: Array
) -> Array:
    """Compute the mean fold score under each set of weights. Folds are never pooled.

    Each fold is weighted by its patients' mean weight. Otherwise, a fold that consists of one
    group would contribute the same score to every draw.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.
    weights : ndarray of shape (n_draws, n_patients)
        Sample weights.

    Returns
    -------
    ndarray of shape (n_draws, n_repeats)
    """
    metric, y = problem.metric, problem.y
    scores = [
        problem.task.compute_weighted_scores(
            metric,
            y[fold.train],
            y[fold.test],
            getattr(result.prediction, metric.output_name),
            weights[:, fold.test],
        )
        for fold, result in zip(problem.folds, results, strict=True)
    ]
    fold_weights = np.array([weights[:, fold.test].mean(axis=1) for fold in problem.folds])
    fold_weights[~np.isfinite(scores)] = np.nan
    with np.errstate(invalid="ignore"):
        return (
            _average_by_repeat(problem, fold_weights * scores)
            / _average_by_repeat(problem, fold_weights)
        ).T


def compute_mean_score(problem: Problem, results: Sequence[FoldResult], metric: str) -> float:
    """Average a metric over the folds where it is defined, then over repeats.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.
    metric : str
        Metric name.

    Returns
    -------
    float
        NaN if the metric is undefined on every fold.
    """
    scores = np.array([result.metrics[metric] for result in results])
    return float(compute_finite_mean(_average_by_repeat(problem, scores), axis=0))


def compute_standard_error(resampled: Array) -> float:
    """Compute the bootstrap standard error, multiplied by `STANDARD_ERROR_INFLATION`.

    Parameters
    ----------
    resampled : ndarray of shape (n_draws, n_repeats)
        Bootstrap scores. The variance is averaged over repeats.

    Returns
    -------
    float
    """
    centered = resampled - compute_finite_mean(resampled, axis=0)
    return STANDARD_ERROR_INFLATION * float(
        np.sqrt(compute_finite_mean(centered**2, axis=0).mean())
    )


def compute_effective_error(
    resamplings: Sequence[Resampling], resampled: Sequence[Array], critical_value: float = Z_95
) -> float:
    """Compute the standard error whose normal interval is the widest of the resamplings'.

    Parameters
    ----------
    resamplings : sequence of Resampling
        The result of `draw_resamplings`.
    resampled : sequence of ndarray of shape (n_draws, n_repeats)
        The bootstrap scores under each.
    critical_value : float, default=Z_95
        The normal quantile of the interval.

    Returns
    -------
    float
        NaN if the score is undefined or constant under every resampling.
    """
    errors = [
        compute_standard_error(scores) * resampling.get_error_factor(critical_value)
        for resampling, scores in zip(resamplings, resampled, strict=True)
    ]
    return max((error for error in errors if error > _MIN_STANDARD_ERROR), default=math.nan)


def compute_difference_interval(
    difference: float, error: float, metric: Metric, critical_value: float = Z_95
) -> tuple[float, float]:
    """Compute a normal interval of the difference between two scores.

    Parameters
    ----------
    difference : float
        The estimate.
    error : float
        Its standard error.
    metric : Metric
        Provides the range, whose width neither limit exceeds.
    critical_value : float, default=Z_95
        The half-width in standard errors.

    Returns
    -------
    low, high : float
        NaN if `error` is NaN or zero.
    """
    if not error > _MIN_STANDARD_ERROR:
        return math.nan, math.nan
    width, margin = metric.limits[1] - metric.limits[0], critical_value * error
    return float(max(difference - margin, -width)), float(min(difference + margin, width))


def nan_to_none(value: float) -> float | None:
    """Convert an estimate or a confidence limit to its stored form.

    Parameters
    ----------
    value : float
        The value.

    Returns
    -------
    float or None
        None for NaN.
    """
    return None if math.isnan(value) else value


def compute_confidence_interval(score: float, error: float, metric: Metric) -> tuple[float, float]:
    """Compute a 95% normal interval, on the logit scale if the metric is bounded.

    Parameters
    ----------
    score : float
        The estimate.
    error : float
        Its standard error.
    metric : Metric
        Provides the range, which the interval never exceeds.

    Returns
    -------
    low, high : float
        NaN if `error` is NaN or zero.
    """
    if not error > _MIN_STANDARD_ERROR:
        return math.nan, math.nan
    minimum, maximum = metric.limits
    if minimum < score < maximum < np.inf:
        fraction = (score - minimum) / (maximum - minimum)
        half_width = Z_95 * error / (maximum - minimum) / (fraction * (1 - fraction))
        logit_limits = np.log(fraction / (1 - fraction)) + np.array([-half_width, half_width])
        low, high = minimum + (maximum - minimum) * np.exp(-np.logaddexp(0, -logit_limits))
        return float(low), float(high)
    return max(minimum, score - Z_95 * error), min(maximum, score + Z_95 * error)


def compute_perfect_score_limit(problem: Problem) -> float:
    """Compute the lower 95% limit of a perfect score, whose bootstrap variance is zero.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.

    Returns
    -------
    float
        The exact binomial limit for n successes in n trials, where n is the number of events.
    """
    minimum, maximum = problem.metric.limits
    return minimum + (maximum - minimum) * 0.025 ** (1 / problem.task.count_events(problem.y))


def compute_finite_mean(values: Array, axis: int) -> Array:
    """Average the finite values along an axis.

    Parameters
    ----------
    values : ndarray
        The values.
    axis : int
        The axis to reduce.

    Returns
    -------
    ndarray
        NaN where no value is finite.
    """
    is_finite = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.where(is_finite, values, 0).sum(axis=axis) / is_finite.sum(axis=axis)


def _average_by_repeat(problem: Problem, by_fold: Array) -> Array:
    shape = problem.cv.repeats, problem.cv.outer, *by_fold.shape[1:]
    return compute_finite_mean(by_fold.reshape(shape), axis=1)
