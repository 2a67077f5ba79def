"""Stratified nested splits of patients, and seed derivation."""

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from oncobench.arrays import Array
from oncobench.errors import InputError
from oncobench.tasks.config import CVConfig

type Indices = NDArray[np.intp]

_MIN_LARGE_GROUP_SIZE = 5
# The fraction of the patients that large groups must hold for a design to count as multi-site.
_MIN_LARGE_GROUP_COVERAGE = 0.8
# Groups that each hold at most this fraction of the patients are split like single patients.
_MAX_SMALL_GROUP_FRACTION = 0.02


@dataclass(frozen=True, eq=False)
class Split:
    """A train-test split.

    Parameters
    ----------
    train, test : ndarray of int
        Indices into the problem's patients.
    """

    train: Indices
    test: Indices


@dataclass(frozen=True, eq=False)
class OuterFold(Split):
    """An outer split and its inner splits.

    Parameters
    ----------
    train, test : ndarray of int
        Indices into the problem's patients.
    repeat, index : int
        The repetition, and the fold's index within it.
    inner : tuple of Split, default=()
        Splits of `train`, disjoint from `test`.
    """

    repeat: int
    index: int
    inner: tuple[Split, ...] = ()


def derive_seed(seed: int, *path: object) -> int:
    """Derive a seed that depends only on the root seed and on its use.

    Parameters
    ----------
    seed : int
        The root seed.
    *path : object
        Identifies the use. Changing the text of an element changes every dependent result.

    Returns
    -------
    int
        A seed in [0, 2**31).
    """
    digest = hashlib.sha256("\0".join(map(str, (seed, *path))).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1


def create_nested_folds(
    strata: Array,
    groups: Array | None,
    cv: CVConfig,
    patient_codes: Array | None = None,
    fixed_folds: Array | None = None,
) -> tuple[OuterFold, ...]:
    """Split patients into repeated outer folds, each with inner folds.

    Parameters
    ----------
    strata : ndarray of int, shape (n_patients,)
        Each patient's stratum.
    groups : ndarray of int, shape (n_patients,), or None
        Patients with the same code stay in one fold.
    cv : CVConfig
        Fold counts and seed.
    patient_codes : ndarray of int, shape (n_patients,), optional
        Equal for the ids of one patient, which stay together even where a group is split.
    fixed_folds : ndarray of int, shape (n_repeats, n_patients), optional
        Each patient's outer fold. By default the outer folds are drawn.

    Returns
    -------
    tuple of OuterFold
        Ordered by repeat, then by index.
    """
    all_indices = np.arange(len(strata))
    folds = []
    for repeat in range(cv.repeats):
        if fixed_folds is None:
            seed = derive_seed(cv.seed, "outer", repeat)
            outer_splits = split_stratified(all_indices, strata, groups, cv.outer, seed)
        else:
            outer_splits = _create_splits(all_indices, fixed_folds[repeat], cv.outer)
        for index, outer in enumerate(outer_splits):
            seed = derive_seed(cv.seed, "inner", repeat, index)
            inner = split_training_set(outer.train, strata, groups, cv.inner, seed, patient_codes)
            folds.append(OuterFold(outer.train, outer.test, repeat, index, inner))
    return tuple(folds)


def find_large_groups(groups: Array) -> Array:
    """Find the groups, such as sites, that together hold most of the patients.

    Parameters
    ----------
    groups : ndarray of int, shape (n_patients,)
        Each patient's group code.

    Returns
    -------
    ndarray of int
        Sorted codes of the groups of at least 5 patients. Empty if they hold under 80% of the
        patients, as with families or duplicated patients.
    """
    codes, sizes = np.unique(groups, return_counts=True)
    is_large = sizes >= _MIN_LARGE_GROUP_SIZE
    return codes[is_large & (sizes[is_large].sum() >= _MIN_LARGE_GROUP_COVERAGE * len(groups))]


def limit_split_count(groups: Array | None, n_splits: int) -> int:
    """Reduce a number of folds to the number of large groups, which gives leave-one-group-out.

    Parameters
    ----------
    groups : ndarray of int, shape (n_patients,), or None
        Each patient's group code.
    n_splits : int
        The requested number of folds.

    Returns
    -------
    int
        1 if one group holds most of the patients.
    """
    return n_splits if groups is None else min(n_splits, len(find_large_groups(groups)) or n_splits)


def split_training_set(
    indices: Indices,
    strata: Array,
    groups: Array | None,
    n_splits: int,
    seed: int,
    patient_codes: Array | None = None,
) -> tuple[Split, ...]:
    """Create inner folds: one per group if there are few, and by patient within a single group.

    Parameters
    ----------
    indices, strata, groups, n_splits, seed
        See `split_stratified`.
    patient_codes : ndarray of int, shape (n_patients,), optional
        See `create_nested_folds`.

    Returns
    -------
    tuple of Split
    """
    n_group_splits = limit_split_count(None if groups is None else groups[indices], n_splits)
    if n_group_splits < 2:
        return split_stratified(indices, strata, patient_codes, n_splits, seed)
    return split_stratified(indices, strata, groups, n_group_splits, seed)


def split_stratified(
    indices: Indices, strata: Array, groups: Array | None, n_splits: int, seed: int
) -> tuple[Split, ...]:
    """Split patients into stratified folds.

    Parameters
    ----------
    indices : ndarray of int
        The patients to split.
    strata : ndarray of int, shape (n_patients,)
        Each patient's stratum.
    groups : ndarray of int, shape (n_patients,), or None
        Patients with the same code stay in one fold.
    n_splits : int
        Number of folds.
    seed : int
        Seed of the shuffle.

    Returns
    -------
    tuple of Split

    Raises
    ------
    InputError
        If there are fewer groups than folds.
    """
    fold_indices = np.empty(len(indices), np.intp)
    if groups is None:
        shuffled = np.random.default_rng(seed).permutation(len(indices))
        order = shuffled[np.argsort(strata[indices][shuffled], kind="stable")]
        fold_indices[order] = np.arange(len(indices)) % n_splits
    elif len(large_groups := find_large_groups(groups[indices])) == n_splits:
        # Each large group is one fold, and the small groups are distributed in turn.
        codes, group_indices = np.unique(groups[indices], return_inverse=True)
        rank = np.argsort(~np.isin(codes, large_groups), kind="stable").argsort()
        fold_indices[:] = rank[group_indices] % n_splits
    elif np.bincount(groups[indices]).max() <= _MAX_SMALL_GROUP_FRACTION * len(indices):
        # StratifiedGroupKFold loops over the groups in Python, which is slow for thousands.
        _, group_indices, sizes = np.unique(
            groups[indices], return_inverse=True, return_counts=True
        )
        mean_strata = np.bincount(group_indices, strata[indices]) / sizes
        order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), sizes, mean_strata))
        fold_indices[:] = order.argsort()[group_indices] % n_splits
    else:
        from sklearn.model_selection import StratifiedGroupKFold

        if (n_groups := len(np.unique(groups[indices]))) < n_splits:
            raise InputError(
                f"{n_groups} groups cannot fill {n_splits} folds, since a group stays within "
                "one fold. Use fewer outer and inner folds (--outer, --inner), or a finer `group` "
                "column."
            )
        splitter = StratifiedGroupKFold(n_splits, shuffle=True, random_state=seed)
        for index, (_, test) in enumerate(
            splitter.split(indices, strata[indices], groups[indices])
        ):
            fold_indices[test] = index
    return _create_splits(indices, fold_indices, n_splits)


def _create_splits(indices: Indices, fold_indices: Array, n_splits: int) -> tuple[Split, ...]:
    return tuple(
        Split(indices[fold_indices != index], indices[fold_indices == index])
        for index in range(n_splits)
    )
