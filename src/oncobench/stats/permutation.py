"""Permutations that preserve groups of related patients, and permutation p-values."""

import numpy as np

from oncobench.arrays import Array
from oncobench.tasks import Problem, derive_seed

# Equal scores can differ by this much if their terms were summed in a different order.
_TIE_TOLERANCE = 1e-12


def draw_permutation(problem: Problem, index: int) -> Array:
    """Draw one permutation of the patients.

    Whole groups are exchanged with groups of equal size, and then permuted internally. This
    preserves the correlation of outcomes within a family or site under the null hypothesis. Fixed
    folds cannot be stratified again, so patients stay within their fold of the first repeat.

    Parameters
    ----------
    problem : Problem
        Provides the patients, groups and seed.
    index : int
        Index of the permutation. The result is independent of how many others are drawn.

    Returns
    -------
    ndarray of int, shape (n_patients,)
    """
    generator = np.random.default_rng(derive_seed(problem.cv.seed, "shuffle", index))
    if problem.groups is None and problem.fixed_folds is None:
        return generator.permutation(len(problem.y))
    codes = np.arange(len(problem.y)) if problem.groups is None else problem.groups
    _, group, sizes = np.unique(codes, return_inverse=True, return_counts=True)
    fold = np.zeros_like(group) if problem.fixed_folds is None else problem.fixed_folds[0]
    group_position = generator.permutation(len(sizes))[group]
    order = np.empty(len(group), np.intp)
    order[np.lexsort((group, sizes[group], fold))] = np.lexsort(
        (generator.random(len(group)), group_position, sizes[group], fold)
    )
    return order


def compute_permutation_p_value(observed: float, null_scores: Array) -> float:
    """Compute (1 + number of null scores at least as high) / (1 + n_permutations).

    Parameters
    ----------
    observed : float
        The observed score, where higher is better.
    null_scores : ndarray of shape (n_permutations,)
        Scores under permutation. NaN, from a failed run, conservatively counts as higher.

    Returns
    -------
    float
    """
    n_worse = np.count_nonzero(null_scores < observed - _TIE_TOLERANCE)
    return (1 + len(null_scores) - int(n_worse)) / (1 + len(null_scores))
