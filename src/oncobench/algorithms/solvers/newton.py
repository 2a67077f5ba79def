"""Newton's method with a backtracking line search for penalized likelihoods.

A step is solved by preconditioned conjugate gradients or, with an L1 penalty, by coordinate
descent. The Hessian is never formed, so a step costs a few passes over the design matrix.
"""

import numpy as np

from oncobench.algorithms.jit import compiled
from oncobench.algorithms.solvers.likelihood import (
    LikelihoodTarget,
    evaluate_likelihood,
    multiply_hessian,
)
from oncobench.arrays import Array

# Keeps an unpenalized fit finite under perfect separation or collinearity.
_MIN_PENALTY = 1e-8
_CONVERGENCE_TOLERANCE = 1e-8
_MAX_STEPS = 200
_MAX_SWEEPS = 1000
_MAX_BACKTRACKS = 40


@compiled
def minimize_penalized_loss(
    design: Array, target: LikelihoodTarget, l2_penalties: Array, l1_penalty: float, coef: Array
) -> None:
    """Minimize `loss + sum(l2_penalties * coef**2 / 2 + l1_penalty * abs(coef))` in place.

    Parameters
    ----------
    design : ndarray of shape (n_terms, n_samples)
        Transposed design matrix.
    target : LikelihoodTarget
        Encoded outcome.
    l2_penalties : ndarray of shape (n_terms,)
        Ridge penalty of each term, raised to at least 1e-8.
    l1_penalty : float
        Lasso penalty. A value > 0 requires `n_outputs == 1`.
    coef : ndarray of shape (n_outputs, n_terms)
        Starting point, overwritten with the solution.
    """
    l2 = np.empty(len(l2_penalties))
    for j in range(len(l2)):
        l2[j] = max(l2_penalties[j], _MIN_PENALTY)
    scores = np.empty(target.labels.shape)
    loss, expected, workspace = _compute_objective(design, target, l2, l1_penalty, coef, scores)
    for _ in range(_MAX_STEPS):
        if l1_penalty > 0.0:
            step, decrease = _compute_lasso_step(
                design, target, l2, l1_penalty, coef, expected, workspace
            )
        else:
            step, decrease = _compute_ridge_step(design, target, l2, coef, expected, workspace)
        _add_scaled(coef, 1.0, step)
        if decrease < _CONVERGENCE_TOLERANCE:
            return
        step_size, previous_loss = 1.0, loss
        for _ in range(_MAX_BACKTRACKS):
            loss, expected, workspace = _compute_objective(
                design, target, l2, l1_penalty, coef, scores
            )
            if np.isfinite(loss) and loss <= previous_loss - 1e-4 * step_size * decrease:
                break
            step_size /= 2
            _add_scaled(coef, -step_size, step)
        else:
            _add_scaled(coef, -step_size, step)
            return


@compiled
def _compute_objective(
    design: Array,
    target: LikelihoodTarget,
    l2: Array,
    l1_penalty: float,
    coef: Array,
    scores: Array,
) -> tuple[float, Array, Array]:
    _compute_scores(design, coef, scores)
    losses, expected, workspace = evaluate_likelihood(target, scores)
    total = 0.0
    for loss in losses:
        total += loss
    for k in range(len(coef)):
        for j in range(len(l2)):
            total += l2[j] * coef[k, j] * coef[k, j] / 2 + l1_penalty * abs(coef[k, j])
    return total, expected, workspace


@compiled
def _compute_ridge_step(
    design: Array,
    target: LikelihoodTarget,
    l2: Array,
    coef: Array,
    expected: Array,
    workspace: Array,
) -> tuple[Array, float]:
    """Return the conjugate-gradient Newton step and its first-order decrease of the objective."""
    residual, diagonal = _compute_negative_gradient(design, target, l2, coef, expected)
    step = np.zeros(coef.shape)
    direction = np.zeros(coef.shape)
    hessian_direction = np.empty(coef.shape)
    score_direction, hessian_scores = np.empty(expected.shape), np.empty(expected.shape)
    decrease, norm, threshold = 0.0, np.inf, -1.0
    for _ in range(2 * coef.size + 10):
        previous_norm, norm = norm, 0.0
        for k in range(len(coef)):
            for j in range(len(l2)):
                norm += residual[k, j] * residual[k, j] / diagonal[k, j]
        if threshold < 0.0:
            # Truncated Newton: the tolerance is loose far from the optimum.
            threshold = max(norm * min(0.03, np.sqrt(norm)), 1e-20)
        if norm <= threshold:
            break
        for k in range(len(coef)):
            for j in range(len(l2)):
                preconditioned = residual[k, j] / diagonal[k, j]
                direction[k, j] = preconditioned + norm / previous_norm * direction[k, j]
        _compute_scores(design, direction, score_direction)
        multiply_hessian(target, expected, workspace, score_direction, hessian_scores)
        curvature = 0.0
        for k in range(len(coef)):
            for j in range(len(l2)):
                total = l2[j] * direction[k, j]
                for i in range(design.shape[1]):
                    total += design[j, i] * hessian_scores[k, i]
                hessian_direction[k, j] = total
                curvature += total * direction[k, j]
        if not curvature > 0.0:
            break
        _add_scaled(step, norm / curvature, direction)
        _add_scaled(residual, -norm / curvature, hessian_direction)
        decrease += norm * norm / curvature
    return step, decrease


@compiled
def _compute_lasso_step(
    design: Array,
    target: LikelihoodTarget,
    l2: Array,
    l1_penalty: float,
    coef: Array,
    expected: Array,
    workspace: Array,
) -> tuple[Array, float]:
    """Return the proximal Newton step on the active set and its first-order decrease."""
    negative_gradient, _ = _compute_negative_gradient(design, target, l2, coef, expected)
    active = _find_active_set(negative_gradient[0], coef[0], l1_penalty)
    n_samples = design.shape[1]
    hessian_terms, curvature = np.empty((len(active), n_samples)), np.zeros(len(active))
    for a, j in enumerate(active):
        multiply_hessian(target, expected, workspace, design[j : j + 1], hessian_terms[a : a + 1])
        for i in range(n_samples):
            curvature[a] += design[j, i] * hessian_terms[a, i]
    step, hessian_step, threshold = np.zeros(coef.shape), np.zeros(n_samples), 0.0
    permutation, rng_state = np.arange(len(active)), 1
    for _ in range(_MAX_SWEEPS):
        progress = 0.0
        for position in range(len(active)):
            # Shuffle the coordinates: cyclic order converges far slower on correlated terms.
            rng_state = rng_state * 48271 % 2147483647
            swap_index = position + rng_state % (len(active) - position)
            a = permutation[swap_index]
            permutation[swap_index], permutation[position], j = permutation[position], a, active[a]
            negative_partial = negative_gradient[0, j] - l2[j] * step[0, j]
            scale = max(curvature[a], 0.0) + l2[j]
            for i in range(n_samples):
                negative_partial -= design[j, i] * hessian_step[i]
            unshrunk = (coef[0, j] + step[0, j]) * scale + negative_partial
            new_step = (unshrunk - min(max(unshrunk, -l1_penalty), l1_penalty)) / scale - coef[0, j]
            change, step[0, j] = new_step - step[0, j], new_step
            progress += scale * change * change
            if change != 0.0:
                for i in range(n_samples):
                    hessian_step[i] += change * hessian_terms[a, i]
        threshold = max(threshold, 1e-3 * progress)
        if progress <= threshold:
            break
    decrease = 0.0
    for j in active:
        decrease += negative_gradient[0, j] * step[0, j] + l1_penalty * (
            abs(coef[0, j]) - abs(coef[0, j] + step[0, j])
        )
    return step, decrease


@compiled
def _find_active_set(negative_gradient: Array, coef: Array, l1_penalty: float) -> Array:
    """Return the nonzero terms, and the zero terms whose gradient is large enough to enter.

    The threshold is at least half the largest such gradient, which keeps the active set small.
    """
    max_gradient = l1_penalty
    for j in range(len(coef)):
        if coef[j] == 0.0:
            max_gradient = max(max_gradient, abs(negative_gradient[j]))
    active, n_active = np.empty(len(coef), np.intp), 0
    for j in range(len(coef)):
        active[n_active] = j
        n_active += coef[j] != 0.0 or abs(negative_gradient[j]) > max(l1_penalty, max_gradient / 2)
    return active[:n_active]


@compiled
def _compute_negative_gradient(
    design: Array, target: LikelihoodTarget, l2: Array, coef: Array, expected: Array
) -> tuple[Array, Array]:
    """Return the negative gradient and the approximate Hessian diagonal (the preconditioner)."""
    negative_gradient, diagonal = np.empty(coef.shape), np.empty(coef.shape)
    labels, is_bernoulli = target.labels, 0.0 if target.is_survival else 1.0
    for k in range(len(coef)):
        for j in range(len(l2)):
            negative_partial, curvature = -l2[j] * coef[k, j], 0.0
            for i in range(design.shape[1]):
                x, mean = design[j, i], expected[k, i]
                negative_partial += x * (labels[k, i] - mean)
                curvature += x * x * mean * (1.0 - is_bernoulli * mean)
            negative_gradient[k, j], diagonal[k, j] = negative_partial, curvature + l2[j]
    return negative_gradient, diagonal


@compiled
def _compute_scores(design: Array, coef: Array, scores: Array) -> None:
    for k in range(len(coef)):
        for i in range(design.shape[1]):
            scores[k, i] = 0.0
        for j in range(len(design)):
            weight = coef[k, j]
            for i in range(design.shape[1]):
                scores[k, i] += weight * design[j, i]


@compiled
def _add_scaled(total: Array, factor: float, increment: Array) -> None:
    for k in range(total.shape[0]):
        for j in range(total.shape[1]):
            total[k, j] += factor * increment[k, j]
