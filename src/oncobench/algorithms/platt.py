"""Platt scaling (Platt 1999): one-vs-rest sigmoids from decision scores to probabilities."""

import numpy as np

from oncobench.arrays import Array


def fit_sigmoids(scores: Array, y: Array) -> Array:
    """Fit one sigmoid with a non-negative slope per column of `scores`.

    Parameters
    ----------
    scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
        Held-out decision scores. One-dimensional scores are for class 1 of two classes.
    y : ndarray of shape (n_samples,)
        Class indices, from 0.

    Returns
    -------
    ndarray of shape (1, 2) or (n_classes, 2)
        Slope and intercept of each sigmoid.
    """
    if scores.ndim == 1:
        return np.array([_fit_sigmoid(scores, y == 1)])
    return np.array([_fit_sigmoid(column, y == label) for label, column in enumerate(scores.T)])


def apply_sigmoids(sigmoids: Array, scores: Array) -> Array:
    """Convert decision scores to class probabilities.

    Parameters
    ----------
    sigmoids : ndarray of shape (1, 2) or (n_classes, 2)
        Result of `fit_sigmoids`.
    scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
        Decision scores.

    Returns
    -------
    ndarray of shape (n_samples, n_classes)
        Probabilities. Each row sums to 1.
    """
    logit = scores.reshape(len(scores), -1) * sigmoids[:, 0] + sigmoids[:, 1]
    probabilities = np.exp(-np.logaddexp(0, -np.clip(logit, -500, 500)))
    if scores.ndim == 1:
        return np.hstack([1 - probabilities, probabilities])
    return probabilities / probabilities.sum(axis=1, keepdims=True)


def _fit_sigmoid(score: Array, is_positive: Array) -> tuple[float, float]:
    from scipy.optimize import minimize
    from scipy.special import expit

    n_positive = is_positive.sum()
    target = np.where(
        is_positive, (n_positive + 1) / (n_positive + 2), 1 / (len(is_positive) - n_positive + 2)
    )
    center, scale = score.mean(), float(score.std())
    # Scores that differ only by rounding error are treated as constant.
    scale = scale if scale > 1e-12 else np.inf
    z = (score - center) / scale

    def compute_loss_and_gradient(coef: Array) -> tuple[float, Array]:
        logit = coef[0] * z + coef[1]
        residual = expit(logit) - target
        return (np.logaddexp(0, logit) - target * logit).sum(), np.array(
            [residual @ z, residual.sum()]
        )

    # The slope is bounded at 0, so that calibration cannot reverse the ranking.
    slope, intercept = minimize(
        compute_loss_and_gradient, [0, 0], jac=True, bounds=[(0, None), (None, None)]
    ).x
    return slope / scale, intercept - slope * center / scale
