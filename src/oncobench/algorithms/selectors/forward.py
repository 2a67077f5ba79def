"""Greedy forward selection by cross-validated accuracy."""

import math
import warnings
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.model_selection import StratifiedKFold

from oncobench.algorithms.selectors.base import DiscreteSelector
from oncobench.algorithms.validation import check_optional_integer
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix
from oncobench.errors import UnsuitableError, create_unknown_name_error

_STOP_RULES = ("plateau", "decline")


@dataclass(frozen=True, eq=False)
class SearchFolds:
    """Fold assignment with an integer scoring scheme.

    A correct prediction scores points in inverse proportion to the size of its fold. The total
    divided by `max_points` is the mean fold accuracy, and integer totals compare exactly.

    Attributes
    ----------
    y : ndarray of shape (n_samples,)
        Class indices, from 0.
    fold : ndarray of shape (n_samples,)
        Index of the fold that holds out each sample.
    sample_points : ndarray of shape (n_splits,)
        Points per correct prediction in each fold.
    """

    y: Array
    fold: Array
    sample_points: Array

    @property
    def n_classes(self) -> int:
        """Number of classes."""
        return int(self.y.max()) + 1

    @property
    def max_points(self) -> int:
        """Total points if every prediction is correct."""
        return int(self.sample_points[self.fold].sum())

    @property
    def fold_class_index(self) -> Array:
        """Each sample's `fold * n_classes + y`."""
        return self.fold * self.n_classes + self.y

    def sum_over_training_sets(self, totals: Array) -> Array:
        """Convert sums over held-out samples to sums over training samples.

        Parameters
        ----------
        totals : ndarray
            Sums grouped by `fold_class_index` along the first axis. Trailing groups may be absent.

        Returns
        -------
        ndarray of shape (n_splits, n_classes, ...)
            Sums over each fold's training samples, by class.
        """
        held_out = np.zeros((len(self.sample_points) * self.n_classes, *totals.shape[1:]))
        held_out[: len(totals)] = totals
        held_out = held_out.reshape(len(self.sample_points), self.n_classes, *totals.shape[1:])
        return held_out.sum(axis=0) - held_out


class ForwardSearch(Protocol):
    """State of a forward search for one type of model."""

    def find_best_feature(self, available: Array) -> tuple[int, int]:
        """Find the feature whose addition scores the most points.

        Parameters
        ----------
        available : ndarray of shape (n_features,)
            Mask of the features that are not yet in the model.

        Returns
        -------
        feature : int
            Index of the best feature, the lowest among ties.
        score : int
            Its points, as defined by `SearchFolds`.
        """

    def add_feature(self, feature: int) -> None:
        """Add a feature to the model.

        Parameters
        ----------
        feature : int
            Feature index.
        """


class ForwardSelector(DiscreteSelector):
    """Base class of the selectors that greedily maximize cross-validated accuracy.

    The search stops after `k` steps, after `patience` steps without a strict improvement or, if
    `stop="decline"`, as soon as the accuracy decreases. A subclass implements `_create_search`.

    Attributes
    ----------
    steps_ : ndarray of shape (n_steps,)
        Features in the order of addition.
    path_ : ndarray of shape (n_steps,)
        Accuracy after each step. As a maximum over many features, it overestimates the accuracy on
        new samples.
    order_ : ndarray
        Shortest prefix of `steps_` that reaches the highest accuracy.
    """

    fixed_size = True
    folds: int
    patience: int
    stop: str
    random_state: int | None

    def _create_search(self, X: FeatureMatrix, folds: SearchFolds) -> ForwardSearch:
        raise NotImplementedError

    def _select_features(self, X: FeatureMatrix, y: Array) -> Array:
        check_optional_integer("folds", self.folds, minimum=2)
        check_optional_integer("patience", self.patience)
        if self.stop not in _STOP_RULES:
            raise create_unknown_name_error("stop", str(self.stop), _STOP_RULES)
        folds = create_search_folds(y, self.folds, self.random_state)
        search, available = self._create_search(X, folds), np.ones(X.shape[1], bool)
        steps, path = [], []
        while True:
            feature, score = search.find_best_feature(available)
            steps.append(feature)
            path.append(score)
            available[feature] = False
            if len(steps) == self.k or not available.any() or self._is_stalled(path):
                break
            search.add_feature(feature)
        self.steps_, self.path_ = np.array(steps), np.array(path) / folds.max_points
        return self.steps_[: np.argmax(path) + 1]

    def _is_stalled(self, path: list[int]) -> bool:
        has_declined = self.stop == "decline" and path[-1] < max(path)
        return has_declined or len(path) - 1 - int(np.argmax(path)) >= self.patience


def create_search_folds(y: Array, n_splits: int, random_state: int | None) -> SearchFolds:
    """Assign samples to folds with scikit-learn's shuffled `StratifiedKFold`.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices, from 0.
    n_splits : int
        Number of folds, reduced to the size of the largest class if that is smaller.
    random_state : int or None
        Seed of the shuffle.

    Returns
    -------
    SearchFolds
        The fold assignment.

    Raises
    ------
    UnsuitableError
        If no class has two samples.
    """
    n_splits = min(n_splits, int(np.bincount(y).max()))
    if n_splits < 2:
        raise UnsuitableError(
            "Forward selection requires a class with at least two samples, "
            "but every class in y has one."
        )
    splitter, fold = StratifiedKFold(n_splits, shuffle=True, random_state=random_state), y.copy()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        for fold_index, (_, held_out) in enumerate(splitter.split(y, y)):
            fold[held_out] = fold_index
    sizes = np.bincount(fold)
    return SearchFolds(y, fold, math.lcm(*sizes) // sizes)
