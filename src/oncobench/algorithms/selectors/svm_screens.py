"""Approximations of each feature's cross-validated SVM accuracy, used to build a shortlist."""

from itertools import permutations

import numpy as np
from scipy import sparse

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.selectors.forward import SearchFolds
from oncobench.algorithms.selectors.svm_cv import (
    DECISION_TOLERANCE,
    CrossValidatedSvm,
    SvmSearchState,
)
from oncobench.arrays import Array


class OneWeightScreen:
    """Screen for sparse features that fits only the new weight, with the SVM held fixed.

    A rare mutation changes only its carriers' decision values, so this approximates a refit at a
    cost proportional to their number.

    Parameters
    ----------
    X : csc_array of shape (n_samples, n_features)
        Feature matrix.
    scale : ndarray of shape (n_features,)
        Divisor of each feature.
    svm : CrossValidatedSvm
        SVM parameters and folds.
    """

    def __init__(self, X: sparse.csc_array, scale: Array, svm: CrossValidatedSvm) -> None:
        values = X.data / np.repeat(scale, np.diff(X.indptr))
        self.csc_arrays = X.indptr.astype(np.intp), X.indices.astype(np.intp), values
        self.svm = svm

    def add_feature(self, x: Array) -> None:
        """Do nothing: `score_features` reads the selected features from its `state`.

        Parameters
        ----------
        x : ndarray of shape (n_samples,)
            Ignored.
        """

    def score_features(self, state: SvmSearchState) -> Array:
        """Estimate the held-out points that adding each feature would gain.

        Parameters
        ----------
        state : SvmSearchState
            Current SVM solutions.

        Returns
        -------
        ndarray of shape (n_features,)
            Scores for ranking. Higher is better.
        """
        svm, folds = self.svm, self.svm.folds
        # To first order, a feature adds 2 * gamma * x * x' to an RBF kernel.
        cost = svm.C * (2 * svm.get_gamma(state.n_features + 1) if svm.rbf else 1)
        gains = np.zeros(len(self.csc_arrays[0]) - 1)
        for pair_index, (negative, positive) in enumerate(svm.pairs):
            signs = (folds.y == positive) - 1.0 * (folds.y == negative)
            for fold, points in enumerate(folds.sample_points):
                sample_arrays = (
                    signs,
                    state.decisions[fold, pair_index, state.point_index],
                    folds.fold == fold,
                )
                gains += points * _compute_accuracy_gains(*self.csc_arrays, *sample_arrays, cost)
        return gains


@compiled
def _compute_accuracy_gains(
    indptr: Array,
    rows: Array,
    values: Array,
    signs: Array,
    decisions: Array,
    held_out: Array,
    cost: float,
) -> Array:
    """Return each feature's change in the number of correct held-out predictions."""
    gains = np.zeros(len(indptr) - 1)
    slack, slope = np.empty(len(signs)), np.empty(len(signs))
    for j in range(len(gains)):
        n_train = n_test = 0
        for entry in range(indptr[j], indptr[j + 1]):
            i = rows[entry]
            n_test += held_out[i]
            if not held_out[i] and signs[i] * values[entry] != 0:
                slack[n_train] = 1 - signs[i] * decisions[i]
                slope[n_train] = signs[i] * values[entry]
                n_train += 1
        if n_test and n_train:
            weight = _minimize_hinge_loss(slack[:n_train], slope[:n_train], cost)
            for entry in range(indptr[j], indptr[j + 1]):
                i = rows[entry]
                before, after = decisions[i], decisions[i] + weight * values[entry]
                gains[j] += (
                    held_out[i]
                    * signs[i]
                    * (int(after > -DECISION_TOLERANCE) - int(before > -DECISION_TOLERANCE))
                )
    return gains


@compiled
def _minimize_hinge_loss(slack: Array, slope: Array, cost: float) -> float:
    """Return the w that minimizes `w**2 / 2 + cost * sum(max(0, slack - slope * w))`."""
    weight = step = 0.0
    for i in range(len(slack)):
        step = max(step, abs(slack[i] / slope[i]))
    for _ in range(16):
        subgradient = 0.0
        for i in range(len(slack)):
            subgradient += slope[i] * (slack[i] > slope[i] * weight)
        step /= 2
        weight += step if cost * subgradient > weight else -step
    return weight


class LeastSquaresScreen:
    """Screen for dense features that uses the held-out accuracy of a least-squares classifier.

    Each fold keeps an orthonormal `basis` of the selected features. `residuals` holds the component
    of every feature orthogonal to that basis, on the fold's held-out samples.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Feature matrix.
    mean, scale : ndarray of shape (n_features,)
        Standardization parameters.
    folds : SearchFolds
        Fold assignment.
    """

    def __init__(self, X: Array, mean: Array, scale: Array, folds: SearchFolds) -> None:
        self.Z = np.subtract(X, mean, out=np.empty(X.shape, np.float32))
        self.Z /= scale
        self.folds, self.residuals = folds, self.Z.copy()
        fold_indices = np.arange(len(folds.sample_points))[:, None]
        self.train_masks = (folds.fold != fold_indices).astype(np.float32)
        self.targets = np.eye(folds.n_classes, dtype=np.float32)[folds.y]
        self.norms = self.train_masks @ np.square(self.Z)
        self.cross = np.stack([(self.targets.T * mask) @ self.Z for mask in self.train_masks])
        self.fitted = np.zeros_like(self.targets)
        self.basis: list[Array] = []
        self.add_feature(np.ones(len(X)))

    def add_feature(self, x: Array) -> None:
        """Add a feature to each fold's basis by Gram–Schmidt orthogonalization.

        Parameters
        ----------
        x : ndarray of shape (n_samples,)
            Values of the selected feature.
        """
        vector = np.tile(x, (len(self.train_masks), 1))
        for basis_vector in self.basis:
            overlap = (basis_vector * vector * self.train_masks).sum(axis=1, keepdims=True)
            vector -= basis_vector * overlap
        length = np.linalg.norm(vector * self.train_masks, axis=1, keepdims=True)
        self.basis.append(vector / np.where(length > 1e-6, length, np.inf))
        vector = self.basis[-1].astype(np.float32)
        projections = (vector * self.train_masks) @ self.Z
        explained = (vector * self.train_masks) @ self.targets
        self.norms -= projections**2
        self.cross -= explained[:, :, None] * projections[:, None]
        for i, fold in enumerate(self.folds.fold):
            self.residuals[i] -= vector[fold, i] * projections[fold]
            self.fitted[i] += vector[fold, i] * explained[fold]

    def score_features(self, state: SvmSearchState) -> Array:
        """Score the least-squares classifier with each feature added in turn.

        Parameters
        ----------
        state : SvmSearchState
            Ignored.

        Returns
        -------
        ndarray of shape (n_features,)
            Scores for ranking. Higher is better.
        """
        y, scores = self.folds.y, np.zeros(self.Z.shape[1])
        weights = self.cross / (np.maximum(self.norms, 0) + 1)[:, None]
        for fold, points in enumerate(self.folds.sample_points):
            for true_class, other_class in permutations(range(self.folds.n_classes), 2):
                rows = (self.folds.fold == fold) & (y == true_class)
                current = self.fitted[rows, true_class] - self.fitted[rows, other_class]
                weight = weights[fold, true_class] - weights[fold, other_class]
                margins = current[:, None] + self.residuals[rows] * weight
                scores += points * (margins > 0).sum(axis=0)
        return scores
