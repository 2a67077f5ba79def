"""Sequential minimal optimization (SMO) for the dual problem of the support vector machine.

This is LIBSVM's algorithm and stopping rule (Fan, Chen and Lin 2005) on a precomputed kernel.
"""

import numpy as np

from oncobench.algorithms.jit import compiled
from oncobench.arrays import Array

SMO_TOLERANCE = 1e-3
_BATCH_STEPS, _MAX_BATCHES = 150, 70_000
# Row indices of `state`, which has shape (4, n_samples).
_DUAL, _RESIDUAL, _LOW, _HIGH = range(4)
_INDEX_MASK = (1 << 20) - 1
_BOUND_OFFSET = 1e300


@compiled
def solve_svm_dual(
    kernel: Array, signs: Array, costs: Array, dual: Array, tolerance: float
) -> float:
    """Solve the SVM dual problem in place.

    Parameters
    ----------
    kernel : ndarray of shape (n_samples, n_samples)
        Kernel matrix.
    signs : ndarray of shape (n_samples,)
        Labels, -1.0 or 1.0.
    costs : ndarray of shape (n_samples,)
        C of each sample. 0 excludes the sample.
    dual : ndarray of shape (n_samples,)
        Signed dual coefficients, overwritten with the solution. Pass zeros or, for a warm start, a
        solution for the same `signs` and `costs`.
    tolerance : float
        Largest accepted violation of the optimality conditions.

    Returns
    -------
    float
        The intercept. Decision values are `kernel @ dual + intercept`.
    """
    n_samples = len(signs)
    state = np.empty((4, n_samples))
    for i in range(n_samples):
        bound = signs[i] * costs[i]
        state[_DUAL, i], state[_RESIDUAL, i] = 0.0, signs[i]
        state[_LOW, i], state[_HIGH, i] = min(bound, 0.0), max(bound, 0.0)
    _update_dual(kernel, state, dual)
    remaining_batches = _MAX_BATCHES
    while remaining_batches > 0 and not _run_batch(kernel, state, tolerance):
        remaining_batches = _solve_with_shrinking(kernel, state, dual, tolerance, remaining_batches)
    for i in range(n_samples):
        dual[i] = state[_DUAL, i]
    return _compute_intercept(state)


@compiled
def _solve_with_shrinking(
    kernel: Array, state: Array, dual: Array, tolerance: float, remaining_batches: int
) -> int:
    """Optimize the active set only, overwrite `dual` and return the remaining batch count."""
    rows, active_kernel, active_state = np.arange(len(dual)), kernel, state
    while remaining_batches > 0:
        active, remaining_batches = _find_active_set(active_state), remaining_batches - 1
        if 0 < 2 * len(active) < len(rows):
            for i, row in enumerate(rows):
                dual[row] = active_state[_DUAL, i]
            rows = rows[active]
            active_kernel = _take_submatrix(active_kernel, active, active)
            active_state = _take_submatrix(active_state, np.arange(4), active)
        if _run_batch(active_kernel, active_state, tolerance):
            break
    for i, row in enumerate(rows):
        dual[row] = active_state[_DUAL, i]
    _update_dual(kernel, state, dual)
    return remaining_batches


@compiled
def _run_batch(kernel: Array, state: Array, tolerance: float) -> bool:
    """Run up to `_BATCH_STEPS` SMO steps and return whether the solver has converged."""
    dual, residual, low, high = state[_DUAL], state[_RESIDUAL], state[_LOW], state[_HIGH]
    n_samples = len(dual)
    # An offset is 0 unless the coefficient is at that bound. It keeps the scans branch-free.
    upper_offset = np.empty(n_samples)
    lower_offset = np.empty(n_samples)
    diagonal = np.empty(n_samples)
    for i in range(n_samples):
        upper_offset[i] = _BOUND_OFFSET * (dual[i] >= high[i])
        lower_offset[i] = _BOUND_OFFSET * (dual[i] <= low[i])
        diagonal[i] = kernel[i, i]
    i = j = 0
    step = 0.0
    for iteration in range(_BATCH_STEPS + 1):
        best_key = -(1 << 62) * 2
        for t in range(n_samples):
            residual[t] -= step * (kernel[i, t] - kernel[j, t])
            best_key = max(best_key, _pack_sort_key(residual[t] - upper_offset[t], t))
        if iteration == _BATCH_STEPS:
            break
        i = best_key & _INDEX_MASK
        max_residual, diagonal_i = residual[i] - upper_offset[i], diagonal[i]
        best_key = n_violations = 0
        for t in range(n_samples):
            gap = max(max_residual - (residual[t] + lower_offset[t]), 0.0)
            n_violations += gap >= tolerance
            curvature = max(diagonal_i + diagonal[t] - 2.0 * kernel[i, t], 1e-12)
            best_key = max(best_key, _pack_sort_key(gap * gap / curvature, t))
        if n_violations == 0:
            return True
        j = best_key & _INDEX_MASK
        max_step_i, max_step_j = high[i] - dual[i], dual[j] - low[j]
        curvature = max(diagonal_i + diagonal[j] - 2.0 * kernel[i, j], 1e-12)
        step = min((max_residual - residual[j]) / curvature, max_step_i, max_step_j)
        dual[i] = high[i] if step == max_step_i else dual[i] + step
        dual[j] = low[j] if step == max_step_j else dual[j] - step
        for t in (i, j):
            upper_offset[t] = _BOUND_OFFSET * (dual[t] >= high[t])
            lower_offset[t] = _BOUND_OFFSET * (dual[t] <= low[t])
    return False


@compiled
def _update_dual(kernel: Array, state: Array, dual: Array) -> None:
    """Copy `dual` into `state` and update the residuals."""
    residual = state[_RESIDUAL]
    for i in range(len(dual)):
        change, state[_DUAL, i] = dual[i] - state[_DUAL, i], dual[i]
        if change != 0.0:
            for t in range(len(dual)):
                residual[t] -= change * kernel[i, t]


@compiled
def _find_active_set(state: Array) -> Array:
    """Return the indices of the samples that belong to a violating pair."""
    dual, residual, low, high = state[_DUAL], state[_RESIDUAL], state[_LOW], state[_HIGH]
    max_residual, min_residual = -np.inf, np.inf
    for t in range(len(dual)):
        max_residual = max(max_residual, residual[t] - _BOUND_OFFSET * (dual[t] >= high[t]))
        min_residual = min(min_residual, residual[t] + _BOUND_OFFSET * (dual[t] <= low[t]))
    active, n_active = np.empty(len(dual), np.intp), 0
    for t in range(len(dual)):
        active[n_active] = t
        can_increase = dual[t] < high[t] and residual[t] >= min_residual
        n_active += can_increase or (dual[t] > low[t] and residual[t] <= max_residual)
    return active[:n_active]


@compiled
def _take_submatrix(matrix: Array, rows: Array, columns: Array) -> Array:
    submatrix = np.empty((len(rows), len(columns)))
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            submatrix[i, j] = matrix[row, column]
    return submatrix


@compiled
def _pack_sort_key(value: float, index: int) -> int:
    """Return an integer that sorts as `value` and ends in `index`, so that argmax vectorizes."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & ((1 << 63) - 1))) & ~_INDEX_MASK) | index  # type: ignore[return-value]


@compiled
def _compute_intercept(state: Array) -> float:
    """Return the mean residual of the free vectors, or the midpoint of the optimal interval."""
    dual, residual, low, high = state[_DUAL], state[_RESIDUAL], state[_LOW], state[_HIGH]
    total, n_free, lower_bound, upper_bound = 0.0, 0, -_BOUND_OFFSET, _BOUND_OFFSET
    for t in range(len(residual)):
        if dual[t] < high[t] and dual[t] > low[t]:
            total, n_free = total + residual[t], n_free + 1
        elif dual[t] < high[t]:
            lower_bound = max(lower_bound, residual[t])
        elif dual[t] > low[t]:
            upper_bound = min(upper_bound, residual[t])
    return total / n_free if n_free else (lower_bound + upper_bound) / 2
