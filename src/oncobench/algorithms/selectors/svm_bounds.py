"""Upper bounds on the cross-validated score of a linear SVM with one more feature.

Each candidate's SVMs are solved to optimality by the active-set method, warm-started from those of
the selected features. A held-out sample counts as correct unless it is certainly misclassified, so
only the candidates that can win need the slower `CrossValidatedSvm`, which defines the score.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from oncobench.algorithms.jit import compiled, inlined
from oncobench.algorithms.selectors.svm_cv import DECISION_TOLERANCE, CrossValidatedSvm
from oncobench.algorithms.solvers.active_set import (
    DUAL,
    GRADIENT,
    HIGH,
    LOW,
    N_POINT_ROWS,
    N_VECTOR_ROWS,
    RESIDUAL,
    SIDE,
    ActiveSetState,
    append_feature,
    minimize_svm_primal,
)
from oncobench.algorithms.solvers.smo import SMO_TOLERANCE
from oncobench.arrays import Array

# The penalty on the intercept is inversely proportional to the square of this constant feature.
_INTERCEPT_FEATURE = 1e3
_TARGET_PERTURBATION = 1e-7
# Allowance for the difference between SMO's decision values and the optimal ones.
_DECISION_ALLOWANCE = 10 * SMO_TOLERANCE
# Smaller decision values are ties, which `DECISION_TOLERANCE` resolves for both solvers.
_TIE_TOLERANCE = 1e-4
_DUAL_SUM_RTOL = 1e-3
# Rows of the direct-mapped cache of (hash, error count). Rare features often coincide in a fold.
_CACHE_SIZE = 1 << 16


class _Problem(NamedTuple):
    """Merged points, followed by spare columns for the samples that a candidate separates."""

    design: Array  # (n_features, capacity): the constant, the selected features and the candidate.
    labels: Array  # (capacity,)
    counts: Array  # (capacity,): number of samples in each point.
    held_out: Array  # (n_splits, capacity): number of those that each fold holds out.
    parents: Array  # (capacity,): merged point from which a separated sample comes.
    perturbations: Array  # (capacity,)
    point_index: Array  # (n_samples,)
    fold: Array  # (n_samples,)
    sample_points: Array  # (n_splits,)
    pairs: Array  # (n_pairs, 2)
    C: float
    n_merged: int


class _Solutions(NamedTuple):
    """`ActiveSetState` of the selected features, with the leading axes (n_splits, n_pairs)."""

    points: Array
    vectors: Array
    basis: Array
    active: Array
    n_active: Array


class LinearScoreBounds:
    """Upper bounds for one step of a forward search.

    Parameters
    ----------
    svm : CrossValidatedSvm
        Parameters and folds of a linear SVM.
    selected : list of ndarray of shape (n_samples,)
        Scaled values of the selected features.
    point_index : ndarray of shape (n_samples,)
        Merged point of each sample, as in `SvmSearchState`.
    """

    def __init__(self, svm: CrossValidatedSvm, selected: list[Array], point_index: Array) -> None:
        self.max_points = svm.max_points
        self.problem = problem = _create_problem(svm, selected, point_index)
        n_features, capacity = problem.design.shape
        shape = len(problem.sample_points), len(problem.pairs)
        self.solutions = _Solutions(
            np.zeros((*shape, N_POINT_ROWS, capacity)),
            np.zeros((*shape, N_VECTOR_ROWS, n_features)),
            np.tile(np.eye(n_features), (*shape, 1, 1)),
            np.zeros((*shape, n_features), np.intp),
            np.zeros(shape, np.intp),
        )
        for fold, pair_index in np.ndindex(shape):
            self._solve_selected(fold, pair_index)
        self.state = ActiveSetState(*(array[0, 0].copy() for array in self.solutions[:4]))
        self.error_cache = np.zeros((_CACHE_SIZE, 2), np.int64)
        # The folds with the most errors come first, because they eliminate a candidate soonest.
        self.fold_order = np.arange(shape[0])
        lost_points = self._compute_lost_points(sparse.csc_array((len(point_index), 1)), 0)[0]
        self.fold_order = np.argsort(-lost_points, kind="stable")

    def compute_bounds(self, candidates: sparse.csc_array, min_score: int) -> Array:
        """Bound the score of each candidate feature.

        Parameters
        ----------
        candidates : csc_array of shape (n_samples, n_candidates)
            Scaled feature values, which need not be centered.
        min_score : int
            A candidate's remaining folds are skipped once its bound is below this score.

        Returns
        -------
        ndarray of shape (n_candidates,)
            Upper bounds, in the points of `SearchFolds`.
        """
        return self.max_points - self._compute_lost_points(candidates, min_score).sum(axis=1)

    def _compute_lost_points(self, candidates: sparse.csc_array, min_score: int) -> Array:
        return _count_certain_losses(
            self.problem,
            self.solutions,
            self.state,
            self.fold_order,
            candidates.indptr.astype(np.intp),
            candidates.indices.astype(np.intp),
            candidates.data.astype(np.float64),
            self.max_points - min_score,
            self.error_cache,
        )

    def _solve_selected(self, fold: int, pair_index: int) -> None:
        problem = self.problem
        state = ActiveSetState(*(array[fold, pair_index] for array in self.solutions[:4]))
        negative, positive = problem.pairs[pair_index]
        signs = (problem.labels == positive) - 1.0 * (problem.labels == negative)
        duals = signs * problem.C * (problem.counts - problem.held_out[fold])
        state.points[RESIDUAL] = signs + problem.perturbations
        state.points[SIDE], state.points[DUAL] = np.sign(duals), duals
        state.points[LOW], state.points[HIGH] = np.minimum(duals, 0), np.maximum(duals, 0)
        state.vectors[GRADIENT] = -problem.design @ duals
        self.solutions.n_active[fold, pair_index] = minimize_svm_primal(
            problem.design, state, len(problem.design) - 1, problem.n_merged, 0
        )


def _create_problem(svm: CrossValidatedSvm, selected: list[Array], point_index: Array) -> _Problem:
    folds, n_merged = svm.folds, int(point_index.max()) + 1
    capacity = len(point_index)
    design = np.zeros((len(selected) + 2, capacity))
    design[0] = _INTERCEPT_FEATURE / np.sqrt(min(svm.C, 1.0))
    for row, values in enumerate(selected, start=1):
        design[row, point_index] = values
    labels = np.zeros(capacity, np.intp)
    labels[point_index] = folds.y
    held_out = np.zeros((len(folds.sample_points), capacity))
    np.add.at(held_out, (folds.fold, point_index), 1)
    return _Problem(
        design,
        labels,
        held_out.sum(axis=0),
        held_out,
        np.arange(capacity),
        _TARGET_PERTURBATION * np.random.default_rng(0).uniform(-1, 1, capacity),
        point_index,
        folds.fold,
        folds.sample_points,
        svm.pairs,
        svm.C,
        n_merged,
    )


@compiled
def _count_certain_losses(
    problem: _Problem,
    solutions: _Solutions,
    state: ActiveSetState,
    fold_order: Array,
    indptr: Array,
    indices: Array,
    values: Array,
    max_lost_points: int,
    error_cache: Array,
) -> Array:
    """Return the points that each candidate certainly loses, shape (n_candidates, n_splits)."""
    lost_points = np.zeros((len(indptr) - 1, len(fold_order)), np.int64)
    pairs, labels, held_out = problem.pairs, problem.labels, problem.held_out
    # Certain wins and certain defeats of each class in the one-vs-one votes on each point.
    votes = np.zeros((2, pairs[-1, 1] + 1, len(labels)), np.intp)
    for candidate in range(len(lost_points)):
        entries = slice(indptr[candidate], indptr[candidate + 1])
        samples, feature = indices[entries], values[entries]
        n_points, total = _insert_candidate(problem, samples, feature), 0
        for fold in fold_order:
            key = _hash_candidate(problem, samples, feature, fold)
            slot = key & (_CACHE_SIZE - 1)
            if error_cache[slot, 0] != key:
                for pair_index in range(len(pairs)):
                    if _solve_candidate(problem, solutions, state, fold, pair_index, n_points):
                        _add_certain_votes(problem, state.points, fold, pair_index, n_points, votes)
                error_cache[slot, 0] = key
                error_cache[slot, 1] = _count_certain_errors(
                    votes, labels, held_out, fold, n_points
                )
            lost_points[candidate, fold] = error_cache[slot, 1] * problem.sample_points[fold]
            total += lost_points[candidate, fold]
            if total > max_lost_points:
                break
        _remove_candidate(problem, n_points)
    return lost_points


@inlined
def _hash_candidate(problem: _Problem, samples: Array, values: Array, fold: int) -> int:
    """Hash `fold` and the multiset of each nonzero's value, merged point and held-out flag."""
    key = _mix_bits(-1 - fold)
    for entry, sample in enumerate(samples):
        group = 2 * problem.point_index[sample] + (problem.fold[sample] == fold)
        key += _mix_bits(_mix_bits(group + 1) ^ int(np.float64(values[entry]).view(np.int64)))
    return key


@inlined
def _mix_bits(value: int) -> int:
    """Apply the finalizer of SplitMix64."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@inlined
def _solve_candidate(
    problem: _Problem,
    solutions: _Solutions,
    state: ActiveSetState,
    fold: int,
    pair_index: int,
    n_points: int,
) -> bool:
    """Solve one SVM into `state`, and return whether the solution is optimal."""
    n_active = _load_warm_start(problem, solutions, state, fold, pair_index, n_points)
    design = problem.design
    return (
        n_active >= 0 and minimize_svm_primal(design, state, len(design), n_points, n_active) >= 0
    )


@compiled
def _insert_candidate(problem: _Problem, samples: Array, values: Array) -> int:
    """Write the last row of `design`, separating merged samples, and return the point count."""
    design, counts, held_out = problem.design, problem.counts, problem.held_out
    n_points, last = problem.n_merged, len(design) - 1
    # The intercept absorbs a shift, and centering a dense feature improves the conditioning.
    offset = values.mean() if len(samples) == len(problem.fold) else 0.0
    for entry, sample in enumerate(samples):
        point = parent = problem.point_index[sample]
        if counts[parent] > 1:
            point, n_points = n_points, n_points + 1
            problem.parents[point], problem.labels[point] = parent, problem.labels[parent]
            counts[parent] -= 1
            held_out[problem.fold[sample], parent] -= 1
            counts[point] = held_out[problem.fold[sample], point] = 1
            for f in range(last):
                design[f, point] = design[f, parent]
        design[last, point] = values[entry] - offset
    return n_points


@compiled
def _remove_candidate(problem: _Problem, n_points: int) -> None:
    design, held_out = problem.design, problem.held_out
    for point in range(n_points):
        design[-1, point] = 0.0
    for point in range(problem.n_merged, n_points):
        parent = problem.parents[point]
        problem.counts[parent] += 1
        for fold in range(len(held_out)):
            held_out[fold, parent] += held_out[fold, point]
            held_out[fold, point] = 0


@compiled
def _load_warm_start(
    problem: _Problem,
    solutions: _Solutions,
    state: ActiveSetState,
    fold: int,
    pair_index: int,
    n_points: int,
) -> int:
    """Copy a solution to `state`, add the candidate, and return the active count or -1."""
    n_active = int(solutions.n_active[fold, pair_index])
    if n_active < 0:
        return n_active
    points, vectors, basis, active = state
    design, counts, held_out = problem.design, problem.counts, problem.held_out
    saved_points, saved_basis, last = solutions.points, solutions.basis, len(design) - 1
    for row in range(DUAL + 1):
        for i in range(problem.n_merged):
            points[row, i] = saved_points[fold, pair_index, row, i]
    for k in range(last + 1):
        vectors[GRADIENT, k] = solutions.vectors[fold, pair_index, GRADIENT, k]
        active[k] = solutions.active[fold, pair_index, k]
        for f in range(last + 1):
            basis[k, f] = saved_basis[fold, pair_index, k, f]
    for k in range(n_active):
        points[DUAL, active[k]] = 0.0
    for point in range(problem.n_merged, n_points):
        parent = problem.parents[point]
        sign = _get_sign(problem.labels[point], problem.pairs, pair_index)
        residual, side = points[RESIDUAL, parent], points[SIDE, parent]
        if side == 0:
            # The parent is active. The perturbation moves the sample to where its dual is 0.
            residual, side = residual - sign * abs(problem.perturbations[point]), -sign
        points[RESIDUAL, point], points[SIDE, point] = residual, side
        for i in (parent, point):
            bound = sign * problem.C * (counts[i] - held_out[fold, i])
            points[LOW, i], points[HIGH, i] = min(bound, 0.0), max(bound, 0.0)
            points[DUAL, i] = bound * (points[SIDE, i] == sign)
    derivative = 0.0
    for i in range(n_points):
        derivative -= points[DUAL, i] * design[last, i]
        points[SIDE, i] *= points[HIGH, i] > points[LOW, i]
    vectors[GRADIENT, last] = derivative
    append_feature(design, basis, active, last, n_active)
    return n_active


@inlined
def _get_sign(label: int, pairs: Array, pair_index: int) -> float:
    return 1.0 * (label == pairs[pair_index, 1]) - 1.0 * (label == pairs[pair_index, 0])


@compiled
def _add_certain_votes(
    problem: _Problem, points: Array, fold: int, pair_index: int, n_points: int, votes: Array
) -> None:
    """Count the votes on held-out points that are equal for every optimal intercept."""
    labels, pairs, held_out = problem.labels, problem.pairs, problem.held_out
    tolerance = _DUAL_SUM_RTOL * problem.C
    min_shift, max_shift, dual_sum = -np.inf, np.inf, 0.0
    for i in range(n_points):
        dual, residual = points[DUAL, i], points[RESIDUAL, i]
        dual_sum += dual
        if dual < points[HIGH, i] - tolerance and residual > min_shift:
            min_shift = residual
        if dual > points[LOW, i] + tolerance and residual < max_shift:
            max_shift = residual
    if not abs(dual_sum) < tolerance:  # The penalty on the intercept is not negligible.
        return
    negative, positive = pairs[pair_index, 0], pairs[pair_index, 1]
    for i in range(n_points):
        if held_out[fold, i]:
            decision = _get_sign(labels[i], pairs, pair_index) - points[RESIDUAL, i]
            lowest, highest = decision + min_shift, decision + max_shift
            if lowest > _DECISION_ALLOWANCE - DECISION_TOLERANCE or abs(lowest) < _TIE_TOLERANCE:
                votes[0, positive, i] += 1
                votes[1, negative, i] += 1
            elif highest < -_DECISION_ALLOWANCE - DECISION_TOLERANCE:
                votes[0, negative, i] += 1
                votes[1, positive, i] += 1


@compiled
def _count_certain_errors(
    votes: Array, labels: Array, held_out: Array, fold: int, n_points: int
) -> int:
    """Count the held-out samples whose class cannot win the vote, and reset `votes`."""
    n_classes, n_errors = votes.shape[1], 0
    for i in range(n_points):
        if held_out[fold, i]:
            max_votes, is_error = n_classes - 1 - votes[1, labels[i], i], False
            for c in range(n_classes):
                # The lower class wins a tie.
                is_error |= votes[0, c, i] + (c < labels[i]) > max_votes
                votes[0, c, i] = votes[1, c, i] = 0
            n_errors += int(held_out[fold, i]) * is_error
    return n_errors
