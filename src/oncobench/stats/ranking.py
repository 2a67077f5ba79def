"""Rank-based tests of several methods on several cohorts (Demšar, JMLR 7:1-30, 2006)."""

import math

import numpy as np
from scipy import stats

from oncobench.arrays import Array

# Scores that differ only by floating-point error are tied.
_DECIMALS = 12


def rank_scores(scores: Array) -> Array:
    """Rank the methods within each cohort.

    Parameters
    ----------
    scores : ndarray of shape (n_cohorts, n_methods)
        Higher is better, and a failure is -inf.

    Returns
    -------
    ndarray of shape (n_cohorts, n_methods)
        1 is best. Tied methods share the mean of their ranks.
    """
    return stats.rankdata(-scores.round(_DECIMALS), axis=1)


def find_complete_block(is_present: Array) -> tuple[Array, Array]:
    """Choose cohorts and methods among which no result is absent, so that ranks are comparable.

    Parameters
    ----------
    is_present : ndarray of bool of shape (n_cohorts, n_methods)
        Whether each method was run on each cohort. Scores play no part in the choice.

    Returns
    -------
    cohorts : ndarray of bool of shape (n_cohorts,)
        The cohorts of one method: those that give the block with the most results.
    methods : ndarray of bool of shape (n_methods,)
        The methods that were run on all of `cohorts`.
    """
    blocks = [(cohorts, is_present[cohorts].all(axis=0)) for cohorts in is_present.T]
    return max(blocks, key=lambda b: (b[1].sum() > 1, b[0].sum() * b[1].sum(), b[0].sum()))


def compute_friedman_test(ranks: Array) -> tuple[float, float]:
    """Test whether all methods have the same expected rank.

    Parameters
    ----------
    ranks : ndarray of shape (n_cohorts, n_methods)

    Returns
    -------
    statistic, p_value : float
        The tie-corrected chi-squared statistic. NaN with fewer than 2 cohorts or 3 methods.
    """
    if ranks.shape[0] < 2 or ranks.shape[1] < 3:
        return math.nan, math.nan
    if not np.ptp(ranks):
        return 0.0, 1.0
    result = stats.friedmanchisquare(*ranks.T)
    return float(result.statistic), float(result.pvalue)


def compute_differences(first: Array, second: Array) -> Array:
    """Subtract two methods' scores on the cohorts where both were run.

    Parameters
    ----------
    first, second : ndarray of shape (n_cohorts,)
        Higher is better. NaN if the method was not run, and -inf if it failed.

    Returns
    -------
    ndarray of shape (n_shared_cohorts,)
        Infinite where one method failed, and 0 where both did.
    """
    is_shared = ~(np.isnan(first) | np.isnan(second))
    first, second = first[is_shared], second[is_shared]
    differences = np.subtract(first, second, out=np.zeros(len(first)), where=first != second)
    return differences.round(_DECIMALS)


def compute_wilcoxon_p_value(differences: Array) -> float:
    """Run the two-sided Wilcoxon signed-rank test, discarding zero differences.

    Parameters
    ----------
    differences : ndarray of shape (n_cohorts,)
        Output of `compute_differences`.

    Returns
    -------
    float
        1 if no difference is left.
    """
    nonzero = differences[differences != 0]
    if len(nonzero) < 2:
        return 1.0
    # The signed ranks give the same test, and are finite.
    return float(stats.wilcoxon(np.sign(nonzero) * stats.rankdata(abs(nonzero))).pvalue)


def compute_mean_interval(values: Array) -> tuple[float, float, float]:
    """Estimate a mean over cohorts with Student's 95% interval.

    Parameters
    ----------
    values : ndarray of shape (n_cohorts,)
        Non-finite values are ignored.

    Returns
    -------
    mean, low, high : float
        The limits are NaN with fewer than two values, and the mean with none.
    """
    finite = values[np.isfinite(values)]
    mean = float(finite.mean()) if len(finite) else math.nan
    if len(finite) < 2:
        return mean, math.nan, math.nan
    margin = float(stats.t.ppf(0.975, len(finite) - 1) * finite.std(ddof=1) / len(finite) ** 0.5)
    return mean, mean - margin, mean + margin


def find_cliques(is_different: Array) -> list[tuple[int, int]]:
    """Find the maximal runs of methods within which no pair differs.

    Parameters
    ----------
    is_different : ndarray of bool of shape (n_methods, n_methods)
        Symmetric, with the methods in order of mean rank.

    Returns
    -------
    list of (int, int)
        The first and last index of each run of at least two methods.
    """
    cliques: list[tuple[int, int]] = []
    for first in range(len(is_different)):
        last = first
        while last + 1 < len(is_different) and not is_different[first : last + 1, last + 1].any():
            last += 1
        if last > max(first, cliques[-1][1] if cliques else 0):
            cliques.append((first, last))
    return cliques
