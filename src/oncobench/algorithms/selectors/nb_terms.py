"""Per-feature terms of the held-out naive Bayes log-likelihood."""

import numpy as np
import pandas as pd
from scipy import sparse

from oncobench.algorithms.jit import compiled_strict
from oncobench.algorithms.selectors.forward import SearchFolds
from oncobench.algorithms.selectors.moments import (
    VARIANCE_RTOL,
    apply_row_kernel,
    compute_class_sums,
    get_dense_column,
)
from oncobench.arrays import Array
from oncobench.cohort.features import FeatureMatrix, to_dense

# The default `var_smoothing` of GaussianNB.
_VAR_SMOOTHING = 1e-9


class BernoulliTerms:
    """Log-likelihood terms of binary features.

    Within a fold, features with equal training counts have equal terms, and 10,000 genes have only
    a few hundred such patterns. Each pattern is scored once as absent and once as present.

    Parameters
    ----------
    present : csc_array of shape (n_samples, n_features)
        Binary features.
    folds : SearchFolds
        Fold assignment.
    class_counts : ndarray of shape (n_splits, n_classes)
        Class sizes in each fold's training set.
    smoothing : float
        Additive smoothing.
    """

    def __init__(
        self, present: sparse.csc_array, folds: SearchFolds, class_counts: Array, smoothing: float
    ) -> None:
        self.present, self.folds = present, folds
        counts = folds.sum_over_training_sets(
            compute_class_sums(present.tocsr(), folds.fold_class_index)
        )
        self.rows = [
            np.flatnonzero(folds.fold == fold_index) for fold_index in range(len(class_counts))
        ]
        self.pattern = np.stack([_factorize_counts(by_class) for by_class in counts])
        self.terms = []
        for by_class, pattern, size in zip(
            counts, self.pattern, class_counts[:, :, None], strict=True
        ):
            carriers = np.empty((folds.n_classes, pattern.max() + 1))
            carriers[:, pattern] = by_class
            smoothed_counts = np.stack([size - carriers, carriers]) + smoothing
            self.terms.append(np.log(smoothed_counts / (size + 2 * smoothing)))
        self.entry_feature = np.repeat(np.arange(present.shape[1]), np.diff(present.indptr))
        self.carrier_pattern = self.pattern[folds.fold[present.indices], self.entry_feature]

    def score_features(self, joint: Array) -> Array:
        """Score the model with each feature added in turn.

        Parameters
        ----------
        joint : ndarray of shape (n_samples, n_classes)
            Held-out joint log-likelihoods of the current model.

        Returns
        -------
        ndarray of shape (n_features,)
            Points, as defined by `SearchFolds`.
        """
        scores_if_absent = np.zeros(self.present.shape[1])
        change = np.zeros((len(joint), self.pattern.max() + 1), np.int8)
        for fold_index, (rows, terms) in enumerate(zip(self.rows, self.terms, strict=True)):
            # Shape (n_classes, 2, n_held_out, n_patterns). Axis 1 is (absent, present).
            scores = joint[rows].T[:, None, :, None] + terms.swapaxes(0, 1)[:, :, None, :]
            true_class_score = scores[self.folds.y[rows], :, np.arange(len(rows))].swapaxes(0, 1)
            absent, present = (true_class_score == scores.max(axis=0)).astype(np.int8)
            pattern_scores = self.folds.sample_points[fold_index] * absent.sum(axis=0)
            scores_if_absent += pattern_scores[self.pattern[fold_index]]
            change[rows, : terms.shape[2]] = present - absent
        carrier = self.present.indices
        sample_points = self.folds.sample_points[self.folds.fold][carrier]
        gains = change[carrier, self.carrier_pattern] * sample_points
        return scores_if_absent + np.bincount(self.entry_feature, gains, len(scores_if_absent))

    def get_log_likelihood(self, feature: int) -> Array:
        """Return the log-likelihood term of one feature.

        Parameters
        ----------
        feature : int
            Feature index.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Term of each sample under the model of the fold that holds it out.
        """
        by_fold = np.stack(
            [t[:, :, p] for t, p in zip(self.terms, self.pattern[:, feature], strict=True)]
        )
        return by_fold[self.folds.fold, get_dense_column(self.present, feature).astype(np.intp)]


def _factorize_counts(counts: Array) -> Array:
    """Return one id per distinct column of `counts`, which has shape (n_classes, n_features)."""
    pattern = np.zeros(counts.shape[1], np.intp)
    for row in counts.astype(np.intp):
        pattern = pd.factorize(pattern * (row.max() + 1) + row)[0]
    return pattern


class GaussianTerms:
    """Log-likelihood terms of continuous features: `offset - (x - mean)**2 * half_precision`.

    Parameters
    ----------
    X : {ndarray, sparse array} of shape (n_samples, n_features)
        Feature matrix, dense or CSR.
    folds : SearchFolds
        Fold assignment.
    class_counts : ndarray of shape (n_splits, n_classes)
        Class sizes in each fold's training set.

    Attributes
    ----------
    mean, half_precision, offset : ndarray of shape (n_splits, n_classes, n_features)
        Parameters fitted on each fold's training set.
    """

    def __init__(self, X: FeatureMatrix, folds: SearchFolds, class_counts: Array) -> None:
        self.X, self.folds = np.ascontiguousarray(to_dense(X)), folds
        origin, groups = self.X[0].astype(np.float64), folds.fold_class_index
        shifted = (self.X[groups == group] - origin for group in range(groups.max() + 1))
        group_moments = np.array([(x.sum(axis=0), np.square(x).sum(axis=0)) for x in shifted])
        sums, squares = (
            folds.sum_over_training_sets(group_moments[:, power]) for power in range(2)
        )
        total_variance = _compute_variance(
            sums.sum(axis=1), squares.sum(axis=1), class_counts.sum(axis=1)[:, None]
        )
        safe_counts = np.maximum(class_counts, 1)[:, :, None]
        variance = (
            _compute_variance(sums, squares, safe_counts) + _VAR_SMOOTHING * total_variance[:, None]
        )
        # A feature that is constant in training has equal class means, so its term cancels.
        variance = np.where(total_variance[:, None] > 0, variance, 1.0)
        self.mean = sums / safe_counts + origin
        self.half_precision, self.offset = 0.5 / variance, -0.5 * np.log(variance)

    def score_features(self, joint: Array) -> Array:
        """Score the model with each feature added in turn.

        Parameters
        ----------
        joint : ndarray of shape (n_samples, n_classes)
            Held-out joint log-likelihoods of the current model.

        Returns
        -------
        ndarray of shape (n_features,)
            Points, as defined by `SearchFolds`.
        """
        y, fold = self.folds.y, self.folds.fold
        sample_arrays = np.argsort(fold, kind="stable"), y, fold, self.folds.sample_points[fold]
        model = self.mean, self.half_precision, self.offset
        return apply_row_kernel(_score_gaussian_features, self.X, joint, *sample_arrays, *model)

    def get_log_likelihood(self, feature: int) -> Array:
        """Return the log-likelihood term of one feature.

        Parameters
        ----------
        feature : int
            Feature index.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Term of each sample under the model of the fold that holds it out.
        """
        index = self.folds.fold, slice(None), feature
        return (
            self.offset[index]
            - (self.X[:, [feature]] - self.mean[index]) ** 2 * self.half_precision[index]
        )


def _compute_variance(sums: Array, squares: Array, count: Array) -> Array:
    sum_of_squares = squares - sums**2 / count
    return np.where(sum_of_squares > VARIANCE_RTOL * squares, sum_of_squares / count, 0.0)


@compiled_strict
def _score_gaussian_features(
    X: Array,
    joint: Array,
    order: Array,
    y: Array,
    fold: Array,
    sample_points: Array,
    mean: Array,
    half_precision: Array,
    offset: Array,
) -> Array:
    n_features, n_classes = X.shape[1], joint.shape[1]
    scores = np.zeros(n_features)
    true_class_score = np.empty(n_features)
    best_other_score = np.empty(n_features)
    for i in order:
        true_class_score[:] = best_other_score[:] = -np.inf
        for c in range(n_classes):
            max_score = true_class_score if c == y[i] else best_other_score
            row = X[i]
            current_score = joint[i, c]
            m, s, o = mean[fold[i], c], half_precision[fold[i], c], offset[fold[i], c]
            for j in range(n_features):
                max_score[j] = max(
                    max_score[j], current_score + (o[j] - (row[j] - m[j]) ** 2 * s[j])
                )
        for j in range(n_features):
            scores[j] += sample_points[i] * (true_class_score[j] > best_other_score[j])
    return scores
