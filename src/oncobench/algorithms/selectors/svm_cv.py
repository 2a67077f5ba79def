"""Cross-validation of a support vector machine on a growing set of features.

Samples with equal class and equal selected features are merged into one point with a larger cost,
so a model of rare mutations has tens of points instead of hundreds. Each fit is warm-started from
the previous step.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.selectors.forward import SearchFolds
from oncobench.algorithms.solvers.smo import SMO_TOLERANCE, solve_svm_dual
from oncobench.arrays import Array

# Decision values of smaller magnitude are indistinguishable from 0 at the solver's tolerance.
DECISION_TOLERANCE = 2 * SMO_TOLERANCE


@dataclass(frozen=True, eq=False)
class SvmSearchState:
    """Solutions of every fold for one set of features.

    Attributes
    ----------
    n_features : int
        Number of features in the model.
    point_index : ndarray of shape (n_samples,)
        Merged point of each sample.
    pairwise : ndarray of shape (n_points, n_points)
        Inner products or, for the RBF kernel, squared distances.
    scaled_dual : ndarray of shape (n_splits, n_pairs, n_points)
        Dual coefficients divided by their costs.
    decisions : ndarray of shape (n_splits, n_pairs, n_points)
        Decision values.
    score : int
        Held-out points, as defined by `SearchFolds`.
    """

    n_features: int
    point_index: Array
    pairwise: Array
    scaled_dual: Array
    decisions: Array
    score: int


class CrossValidatedSvm:
    """One SVM per fold and pair of classes, with LIBSVM's one-vs-one voting.

    Parameters
    ----------
    folds : SearchFolds
        Fold assignment.
    C : float
        Cost of margin violations.
    rbf : bool
        Whether the kernel is RBF instead of linear.
    gamma : float or None
        RBF coefficient, or None for 1 divided by the number of features.
    """

    def __init__(self, folds: SearchFolds, C: float, rbf: bool, gamma: float | None) -> None:
        self.folds, self.C, self.rbf, self.gamma = folds, float(C), rbf, gamma
        self.pairs = np.array(list(combinations(range(folds.n_classes), 2)))
        self.max_points = folds.max_points

    def fit_intercept_only(self) -> SvmSearchState:
        """Fit the model without features, which predicts the majority class.

        Returns
        -------
        SvmSearchState
            The initial state of a search.
        """
        n_classes, y = self.folds.n_classes, self.folds.y
        zeros = np.zeros((len(self.folds.sample_points), len(self.pairs), n_classes))
        return self.fit_with_feature(
            SvmSearchState(-1, y, np.zeros((n_classes, n_classes)), zeros, zeros, 0), 0.0 * y
        )

    def get_gamma(self, n_features: int) -> float:
        """Return the RBF coefficient.

        Parameters
        ----------
        n_features : int
            Number of features in the model.

        Returns
        -------
        float
            `gamma` if it is set, otherwise `1 / max(n_features, 1)`.
        """
        return self.gamma or 1 / max(n_features, 1)

    def fit_with_feature(
        self, state: SvmSearchState, x: Array, min_score: int = 0, tolerance: float = SMO_TOLERANCE
    ) -> SvmSearchState:
        """Refit every fold with one more feature.

        Parameters
        ----------
        state : SvmSearchState
            Current solutions, used as a warm start and not modified.
        x : ndarray of shape (n_samples,)
            Values of the new feature.
        min_score : int, default=0
            The remaining folds are skipped once this score is unreachable.
        tolerance : float, default=SMO_TOLERANCE
            Tolerance of the solver.

        Returns
        -------
        SvmSearchState
            New solutions, which are incomplete if their `score` is below `min_score`.
        """
        _, unique_indices, point_index = np.unique(
            state.point_index + 1j * x, return_index=True, return_inverse=True
        )
        parent, n_splits = state.point_index[unique_indices], len(self.folds.sample_points)
        pairwise = _extend_pairwise(state.pairwise, parent, x[unique_indices], self.rbf)
        kernel = np.exp(-self.get_gamma(state.n_features + 1) * pairwise) if self.rbf else pairwise
        flat_index = self.folds.fold * len(unique_indices) + point_index
        counts = np.bincount(flat_index, minlength=n_splits * len(unique_indices))
        held_out = counts.reshape(n_splits, -1)
        costs = self.C * (held_out.sum(axis=0) - held_out)
        scaled_dual = state.scaled_dual.take(parent, axis=2)
        decisions = np.empty_like(scaled_dual)
        point_weights = held_out * self.folds.sample_points[:, None]
        problem = kernel, self.folds.y[unique_indices], self.pairs, costs, point_weights
        lost_points = _fit_folds(
            *problem, scaled_dual, decisions, self.max_points - min_score, tolerance
        )
        return SvmSearchState(
            state.n_features + 1,
            point_index,
            pairwise,
            scaled_dual,
            decisions,
            self.max_points - lost_points,
        )


@compiled
def _extend_pairwise(pairwise: Array, parent: Array, x: Array, distances: bool) -> Array:
    extended = np.empty((len(x), len(x)))
    for i in range(len(x)):
        row = pairwise[parent[i]]
        for j in range(len(x)):
            extended[i, j] = row[parent[j]] + ((x[i] - x[j]) ** 2 if distances else x[i] * x[j])
    return extended


@compiled
def _fit_folds(
    kernel: Array,
    y: Array,
    pairs: Array,
    costs: Array,
    point_weights: Array,
    scaled_dual: Array,
    decisions: Array,
    max_lost_points: int,
    tolerance: float,
) -> int:
    """Update `scaled_dual` and `decisions` in place, and return the held-out points lost."""
    lost_points = 0
    for fold in range(len(costs)):
        for pair_index in range(len(pairs)):
            _solve_pair(
                kernel,
                y,
                pairs[pair_index],
                costs[fold],
                scaled_dual[fold, pair_index],
                decisions[fold, pair_index],
                tolerance,
            )
        lost_points += _count_lost_points(decisions[fold], y, pairs, point_weights[fold])
        if lost_points > max_lost_points:
            break
    return lost_points


@compiled
def _solve_pair(
    kernel: Array,
    y: Array,
    pair: Array,
    cost: Array,
    scaled_dual: Array,
    out: Array,
    tolerance: float,
) -> None:
    n_points = len(y)
    signs, costs, dual = np.empty(n_points), np.empty(n_points), np.empty(n_points)
    for i in range(n_points):
        signs[i] = 1.0 if y[i] == pair[1] else -1.0
        costs[i] = cost[i] if y[i] == pair[0] or y[i] == pair[1] else 0.0
        dual[i] = scaled_dual[i] * costs[i]
    out[:] = solve_svm_dual(kernel, signs, costs, dual, tolerance)
    for i in range(n_points):
        scaled_dual[i] = dual[i] / costs[i] if costs[i] else 0.0
        if dual[i] != 0:
            for t in range(n_points):
                out[t] += dual[i] * kernel[i, t]


@compiled
def _count_lost_points(decisions: Array, y: Array, pairs: Array, point_weights: Array) -> int:
    """Score one fold. A zero decision votes for the higher class, and ties go to the lower."""
    lost_points, votes = 0, np.empty(pairs[-1, 1] + 1)
    for i in range(len(y)):
        votes[:] = 0
        for pair_index in range(len(pairs)):
            votes[pairs[pair_index, int(decisions[pair_index, i] > -DECISION_TOLERANCE)]] += 1
        predicted_class = 0
        for c in range(len(votes)):
            predicted_class = c if votes[c] > votes[predicted_class] else predicted_class
        lost_points += point_weights[i] * (predicted_class != y[i])
    return lost_points
