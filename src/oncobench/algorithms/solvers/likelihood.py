"""Logistic, multinomial and Cox negative log-likelihoods as functions of the linear scores.

Scores have shape (n_outputs, n_samples). `n_outputs` is the number of classes if there are more
than two, and 1 otherwise.
"""

from typing import NamedTuple

import numpy as np

from oncobench.algorithms.jit import compiled
from oncobench.arrays import Array


class LikelihoodTarget(NamedTuple):
    """Outcome encoded for the compiled likelihood functions.

    Attributes
    ----------
    labels : ndarray of shape (n_outputs, n_samples)
        Class or event indicators.
    order : ndarray of shape (n_samples,)
        Sample indices by descending time. Empty for classification.
    event_counts : ndarray of shape (n_samples,)
        In `order`, the number of events at each time, stored at the last of the tied samples. Empty
        for classification.
    is_survival : bool
        Selects the Cox partial likelihood instead of the logistic or multinomial likelihood.
    """

    labels: Array
    order: Array
    event_counts: Array
    is_survival: bool


def encode_class_target(y: Array, n_classes: int | None = None) -> LikelihoodTarget:
    """Encode class indices as indicator rows.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices, from 0.
    n_classes : int, optional
        Defaults to `y.max() + 1`.

    Returns
    -------
    LikelihoodTarget
        One row of labels for two classes, otherwise one per class.
    """
    n_classes = n_classes or y.max() + 1
    labels = y == np.arange(n_classes == 2, n_classes)[:, None]
    return LikelihoodTarget(
        labels.astype(np.float64), np.empty(0, np.intp), np.empty(0), is_survival=False
    )


def encode_survival_target(y: Array) -> LikelihoodTarget:
    """Encode a survival outcome, with Breslow's method for ties as in scikit-survival.

    Parameters
    ----------
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.

    Returns
    -------
    LikelihoodTarget
        Event indicators and risk set order.
    """
    negated_time = -y["time"]
    order = np.argsort(negated_time, kind="stable")
    sorted_keys = negated_time[order]
    last_tied_index = np.searchsorted(sorted_keys, sorted_keys, side="right") - 1
    event_counts = np.bincount(last_tied_index, weights=y["event"][order], minlength=len(y))
    return LikelihoodTarget(
        y["event"].astype(np.float64)[None], order, event_counts, is_survival=True
    )


@compiled
def evaluate_likelihood(target: LikelihoodTarget, scores: Array) -> tuple[Array, Array, Array]:
    """Compute the per-sample loss and the expected labels.

    Parameters
    ----------
    target : LikelihoodTarget
        Encoded outcome.
    scores : ndarray of shape (n_outputs, n_samples)
        Log odds or log hazard ratios.

    Returns
    -------
    losses : ndarray of shape (n_samples,)
        Terms that sum to the negative log-likelihood.
    expected : ndarray of shape (n_outputs, n_samples)
        Expected labels. The gradient of the total loss is `expected - target.labels`.
    workspace : ndarray of shape (2, n_samples)
        Intermediate values for `multiply_hessian`.
    """
    labels = target.labels
    n_outputs, n_samples = labels.shape
    losses = np.zeros(n_samples)
    expected = np.empty((n_outputs, n_samples))
    workspace = np.empty((2, n_samples))
    if target.is_survival:
        _evaluate_cox(target, scores[0], losses, expected[0], workspace)
        return losses, expected, workspace
    for i in range(n_samples):
        # With two classes, class 0 has no row and its score is fixed at 0.
        max_score = 0.0 if n_outputs == 1 else -np.inf
        for k in range(n_outputs):
            max_score = max(max_score, scores[k, i])
        total = np.exp(-max_score) if n_outputs == 1 else 0.0
        for k in range(n_outputs):
            expected[k, i] = np.exp(scores[k, i] - max_score)
            total += expected[k, i]
            losses[i] -= labels[k, i] * scores[k, i]
        losses[i] += max_score + np.log(total)
        for k in range(n_outputs):
            expected[k, i] /= total
    return losses, expected, workspace


@compiled
def _evaluate_cox(
    target: LikelihoodTarget, scores: Array, losses: Array, expected: Array, workspace: Array
) -> None:
    labels, order, event_counts, _ = target
    hazard, inverse_risk_sum = workspace[0], workspace[1]
    max_score, risk_sum = -np.inf, 0.0
    for score in scores:
        max_score = max(max_score, score)
    for t, i in enumerate(order):
        hazard[i] = np.exp(scores[i] - max_score)
        risk_sum += hazard[i]
        inverse_risk_sum[t] = 1.0 / risk_sum
    baseline = log_normalizer = 0.0
    for t in range(len(order) - 1, -1, -1):
        i = order[t]
        if event_counts[t]:
            baseline += event_counts[t] * inverse_risk_sum[t]
            log_normalizer = np.log(inverse_risk_sum[t]) - max_score
        expected[i] = hazard[i] * baseline
        # Martingale residuals sum to 0, so adding them leaves the total loss unchanged and assigns
        # part of it to the censored samples.
        losses[i] = expected[i] - labels[0, i] * (1.0 + scores[i] + log_normalizer)


@compiled
def compute_cox_derivatives(target: LikelihoodTarget, scores: Array) -> tuple[Array, Array]:
    """Compute the gradient and the Hessian's diagonal of the negative log partial likelihood.

    Parameters
    ----------
    target : LikelihoodTarget
        Encoded survival outcome.
    scores : ndarray of shape (n_samples,)
        Log hazard ratios.

    Returns
    -------
    gradient, hessian : ndarray of shape (n_samples,)
        Derivatives with respect to `scores`, in float32 as gradient boosting requires.
    """
    n_samples = len(scores)
    expected, workspace = np.empty(n_samples), np.empty((2, n_samples))
    _evaluate_cox(target, scores.astype(np.float64), np.empty(n_samples), expected, workspace)
    gradient, hessian = np.empty(n_samples, np.float32), np.empty(n_samples, np.float32)
    squared_baseline = 0.0
    for t in range(n_samples - 1, -1, -1):
        i = target.order[t]
        if target.event_counts[t]:
            squared_baseline += target.event_counts[t] * workspace[1, t] ** 2
        gradient[i] = expected[i] - target.labels[0, i]
        hessian[i] = max(expected[i] - workspace[0, i] ** 2 * squared_baseline, 0.0)
    return gradient, hessian


@compiled
def multiply_hessian(
    target: LikelihoodTarget, expected: Array, workspace: Array, direction: Array, out: Array
) -> None:
    """Multiply the Hessian of the total loss with respect to the scores by `direction`.

    Parameters
    ----------
    target : LikelihoodTarget
        Encoded outcome.
    expected, workspace : ndarray
        Results of `evaluate_likelihood` at the current scores.
    direction : ndarray of shape (n_outputs, n_samples)
        Change in the scores.
    out : ndarray of shape (n_outputs, n_samples)
        Overwritten with the product.
    """
    _, order, event_counts, is_survival = target
    n_outputs, n_samples = expected.shape
    if is_survival:
        hazard, inverse_risk_sum = workspace[0], workspace[1]
        total = 0.0
        for t, i in enumerate(order):
            total += hazard[i] * direction[0, i]
            out[0, i] = (total * inverse_risk_sum[t]) * (event_counts[t] * inverse_risk_sum[t])
        total = 0.0
        for t in range(n_samples - 1, -1, -1):
            i = order[t]
            total += out[0, i]
            out[0, i] = expected[0, i] * direction[0, i] - hazard[i] * total
        return
    mean = np.zeros(n_samples)
    for k in range(n_outputs):
        for i in range(n_samples):
            mean[i] += expected[k, i] * direction[k, i]
    for k in range(n_outputs):
        for i in range(n_samples):
            out[k, i] = expected[k, i] * (direction[k, i] - mean[i])
