"""Primal active-set method for a linear support vector machine with few features.

The objective is piecewise quadratic, with a breakpoint where a point crosses its margin. The active
points lie on their margins. Each iteration takes a Newton step that keeps them there, with an exact
line search, or releases a point whose dual coefficient is out of bounds. After one feature is added
to a solved problem, a few iterations reach the new optimum, where SMO takes hundreds.

There is no intercept: the caller supplies a large constant feature. The caller also perturbs the
targets, so that the active points are linearly independent.

References
----------
Scheinberg K. An efficient implementation of an active set method for SVMs. J Mach Learn Res.
    2006;7:2237–2257.
"""

from typing import NamedTuple

import numpy as np

from oncobench.algorithms.jit import compiled, inlined
from oncobench.arrays import Array

_DUAL_RTOL, _OPTIMALITY_TOLERANCE = 1e-7, 1e-5
_INDEX_MASK = (1 << 20) - 1
_MAX_ITERATIONS_PER_FEATURE = 200

# Row indices of `ActiveSetState.points`. A residual is the target minus the decision value. A side
# is the sign of the residual, or 0 for a point that is active or has no cost.
RESIDUAL, SIDE, LOW, HIGH, DUAL, _SLOPE, _BREAKPOINT = range(7)
N_POINT_ROWS = 7
# Row indices of `ActiveSetState.vectors`. The gradient omits the terms of the active points.
GRADIENT, _DIRECTION, _POINT, _PRODUCTS = range(4)
N_VECTOR_ROWS = 4


class ActiveSetState(NamedTuple):
    """Iterate and scratch space of the solver. The arrays may be larger than the problem.

    Attributes
    ----------
    points : ndarray of shape (N_POINT_ROWS, n_points)
        Residuals, sides, bounds of the signed dual coefficients, and those coefficients.
    vectors : ndarray of shape (N_VECTOR_ROWS, n_features)
        Gradient with respect to the weights.
    basis : ndarray of shape (n_features, n_features)
        The first `n_active` rows are the pseudoinverse of the active points. The others are an
        orthonormal basis of their null space.
    active : ndarray of shape (n_features,)
        Indices of the active points.
    """

    points: Array
    vectors: Array
    basis: Array
    active: Array


@compiled
def minimize_svm_primal(
    design: Array, state: ActiveSetState, n_features: int, n_points: int, n_active: int
) -> int:
    """Iterate from `state` to the optimum, in place.

    Parameters
    ----------
    design : ndarray of shape (n_features, n_points)
        Transposed feature matrix, which may have unused trailing rows and columns.
    state : ActiveSetState
        Initial iterate. The dual coefficient of each inactive point is the bound on its side, and
        that of an active point is 0. On success, all are overwritten with the solution.
    n_features, n_points : int
        Size of the problem.
    n_active : int
        Initial number of active points.

    Returns
    -------
    int
        Final number of active points, or -1 if the optimality conditions are not satisfied.
    """
    points, vectors, basis, active = state
    is_stationary = False
    for _ in range(_MAX_ITERATIONS_PER_FEATURE * n_features):
        if is_stationary or n_active == n_features:
            position = _find_violating_dual(points, vectors, basis, active, n_features, n_active)
            if position < 0:
                is_optimal = _store_duals(design, points, vectors, active, n_features, n_active)
                return n_active if is_optimal else -1
            point, n_active = active[position], n_active - 1
            side = 1.0 if vectors[_PRODUCTS, position] > points[HIGH, point] else -1.0
            _set_side(design, points, vectors, n_features, point, side)
            active[position] = active[n_active]
            for f in range(n_features):
                basis[position, f], basis[n_active, f] = basis[n_active, f], basis[position, f]
            _extend_null_space(basis, n_features, n_active, n_active)
        curvature = _compute_direction(vectors, basis, n_features, n_active)
        _compute_breakpoints(design, points, vectors, n_features, n_points)
        point, is_stationary = _search_line(
            design, points, vectors, n_features, n_points, curvature
        )
        if point >= 0:
            _set_side(design, points, vectors, n_features, point, 0.0)
            _reduce_null_space(design, vectors, basis, n_features, n_active, point)
            active[n_active] = point
            n_active += 1
    return -1


@inlined
def append_feature(design: Array, basis: Array, active: Array, index: int, n_active: int) -> None:
    """Update `basis` in place for a new last feature whose weight is 0.

    Parameters
    ----------
    design : ndarray of shape (n_features, n_points)
        Transposed feature matrix, including the new feature.
    basis, active : ndarray
        Fields of an `ActiveSetState`. Column `index` of `basis` must be 0.
    index : int
        Index of the new feature.
    n_active : int
        Number of active points.
    """
    for f in range(index):
        basis[index, f] = 0.0
    basis[index, index] = 1.0
    is_orthogonal = True
    for k in range(n_active):
        value = design[index, active[k]]
        if value != 0:
            is_orthogonal = False
            for f in range(index):
                basis[index, f] -= value * basis[k, f]
    if not is_orthogonal:
        _extend_null_space(basis, index + 1, n_active, index)


@inlined
def _dot_rows(left: Array, i: int, right: Array, j: int, length: int) -> float:
    total = 0.0
    for f in range(length):
        total += left[i, f] * right[j, f]
    return total


@inlined
def _add_row(target: Array, i: int, factor: float, source: Array, j: int, length: int) -> None:
    for f in range(length):
        target[i, f] += factor * source[j, f]


@inlined
def _set_side(
    design: Array, points: Array, vectors: Array, n_features: int, point: int, side: float
) -> None:
    """Move a point to one side of its margin or, if `side` is 0, onto it."""
    dual = points[HIGH, point] * (side > 0) + points[LOW, point] * (side < 0)
    change = dual - points[DUAL, point]
    points[DUAL, point] = dual
    points[SIDE, point] = side * (points[HIGH, point] > points[LOW, point])
    if change != 0:
        for f in range(n_features):
            vectors[GRADIENT, f] -= change * design[f, point]


@inlined
def _find_violating_dual(
    points: Array, vectors: Array, basis: Array, active: Array, n_features: int, n_active: int
) -> int:
    """Compute the active duals, and return the position of the steepest violation, or -1."""
    best_position, best_gain = -1, 0.0
    for k in range(n_active):
        dual = vectors[_PRODUCTS, k] = _dot_rows(basis, k, vectors, GRADIENT, n_features)
        low, high = points[LOW, active[k]], points[HIGH, active[k]]
        violation = max(low - dual, dual - high)
        if violation > _DUAL_RTOL * (high - low):
            gain = violation * violation / _dot_rows(basis, k, basis, k, n_features)
            if gain > best_gain:
                best_position, best_gain = k, gain
    return best_position


@inlined
def _store_duals(
    design: Array, points: Array, vectors: Array, active: Array, n_features: int, n_active: int
) -> bool:
    """Store the active duals, and check the optimality conditions without using the basis."""
    error = 0.0
    for k in range(n_active):
        points[DUAL, active[k]] = vectors[_PRODUCTS, k]
        error += abs(points[RESIDUAL, active[k]])
    for f in range(n_features):
        derivative = vectors[GRADIENT, f]
        for k in range(n_active):
            derivative -= vectors[_PRODUCTS, k] * design[f, np.uintp(active[k])]
        error += abs(derivative)
    return error < _OPTIMALITY_TOLERANCE


@inlined
def _compute_direction(vectors: Array, basis: Array, n_features: int, n_active: int) -> float:
    """Project the negative gradient on the null space, and return its squared norm."""
    for f in range(n_features):
        vectors[_DIRECTION, f] = 0.0
    squared_norm = 0.0
    for k in range(n_active, n_features):
        component = _dot_rows(basis, k, vectors, GRADIENT, n_features)
        _add_row(vectors, _DIRECTION, -component, basis, k, n_features)
        squared_norm += component * component
    return squared_norm


@inlined
def _compute_breakpoints(
    design: Array, points: Array, vectors: Array, n_features: int, n_points: int
) -> None:
    """Compute each decision value's slope, and the step at which the point crosses its margin."""
    for i in range(n_points):
        points[_SLOPE, i] = 0.0
    # Four features per pass reduce the loads and stores of the slopes.
    for block in range(n_features // 4):
        f = 4 * block
        a, b = vectors[_DIRECTION, f], vectors[_DIRECTION, f + 1]
        c, d = vectors[_DIRECTION, f + 2], vectors[_DIRECTION, f + 3]
        for i in range(n_points):
            points[_SLOPE, i] += (
                a * design[f, i]
                + b * design[f + 1, i]
                + c * design[f + 2, i]
                + d * design[f + 3, i]
            )
    for f in range(n_features - n_features % 4, n_features):
        _add_row(points, _SLOPE, vectors[_DIRECTION, f], design, f, n_points)
    for i in range(n_points):
        slope = points[_SLOPE, i]
        step = abs(points[RESIDUAL, i] / slope)
        points[_BREAKPOINT, i] = step if points[SIDE, i] * slope > 0 else np.inf


@inlined
def _search_line(
    design: Array, points: Array, vectors: Array, n_features: int, n_points: int, curvature: float
) -> tuple[int, bool]:
    """Step to the minimum along the direction.

    Returns the point whose breakpoint is the minimum, or -1, and whether the step was a full one.
    """
    # `step` minimizes the current quadratic piece. Each crossed breakpoint decreases it.
    step, blocking_point, is_full_step = 1.0, -1, True
    while True:
        # Nonnegative floats sort as their bit patterns, and an integer minimum vectorizes.
        key = np.int64((1 << 63) - 1)
        for i in range(n_points):
            bits = np.float64(points[_BREAKPOINT, i]).view(np.int64)
            key = min(key, (bits & ~_INDEX_MASK) | i)
        point = int(key & _INDEX_MASK)
        crossing = points[_BREAKPOINT, point]
        if not crossing < step:
            break
        is_full_step = False
        step -= (points[HIGH, point] - points[LOW, point]) * abs(points[_SLOPE, point]) / curvature
        if step <= crossing:
            step, blocking_point = crossing, point
            break
        _set_side(design, points, vectors, n_features, point, -points[SIDE, point])
        points[_BREAKPOINT, point] = np.inf
    _add_row(points, RESIDUAL, -step, points, _SLOPE, n_points)
    _add_row(vectors, GRADIENT, step, vectors, _DIRECTION, n_features)
    return blocking_point, is_full_step


@inlined
def _extend_null_space(basis: Array, n_features: int, n_active: int, row: int) -> None:
    """Normalize `basis[row]` and project it out of the pseudoinverse."""
    factor = 1 / np.sqrt(_dot_rows(basis, row, basis, row, n_features))
    for f in range(n_features):
        basis[row, f] *= factor
    for k in range(n_active):
        _add_row(basis, k, -_dot_rows(basis, k, basis, row, n_features), basis, row, n_features)


@inlined
def _reduce_null_space(
    design: Array, vectors: Array, basis: Array, n_features: int, n_active: int, point: int
) -> None:
    """Make `basis[n_active]` the pseudoinverse row of a newly active point."""
    for f in range(n_features):
        vectors[_POINT, f] = design[f, point]
    squared_norm = 0.0
    for k in range(n_active, n_features):
        product = vectors[_PRODUCTS, k] = _dot_rows(basis, k, vectors, _POINT, n_features)
        squared_norm += product * product
    # A Householder reflection leaves only the first null vector with a component along the point.
    norm = np.copysign(np.sqrt(squared_norm), vectors[_PRODUCTS, n_active])
    vectors[_PRODUCTS, n_active] += norm
    for f in range(n_features):
        vectors[_DIRECTION, f] = 0.0
    for k in range(n_active, n_features):
        _add_row(vectors, _DIRECTION, vectors[_PRODUCTS, k], basis, k, n_features)
    factor = -1 / (norm * vectors[_PRODUCTS, n_active])
    for k in range(n_active, n_features):
        _add_row(basis, k, factor * vectors[_PRODUCTS, k], vectors, _DIRECTION, n_features)
    for f in range(n_features):
        basis[n_active, f] /= -norm
    for k in range(n_active):
        product = _dot_rows(basis, k, vectors, _POINT, n_features)
        _add_row(basis, k, -product, basis, n_active, n_features)
