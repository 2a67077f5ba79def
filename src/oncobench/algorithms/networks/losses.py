"""Target encodings and output gradients of the cross-entropy and Cox losses.

Outputs and targets have shape (n_networks, n_channels, n_samples). The targets of a padding sample
are zero, which makes its gradient zero.
"""

from collections.abc import Callable

import numpy as np
import torch

from oncobench.arrays import Array

type LossGradient = Callable[..., torch.Tensor]


def encode_class_targets(y: Array, n_classes: int, sample_weight: Array) -> tuple[Array, ...]:
    """Encode class labels as the targets of `compute_cross_entropy_gradient`.

    Parameters
    ----------
    y : ndarray of shape (n_samples,)
        Class indices.
    n_classes : int
        Number of classes.
    sample_weight : ndarray of shape (n_members, n_samples)
        Weight of each sample in each ensemble member's loss.

    Returns
    -------
    sample_weight : ndarray of shape (n_members, 1, n_samples)
    weighted_labels : ndarray of shape (n_members, n_classes, n_samples)
        One-hot labels multiplied by `sample_weight`.
    """
    sample_weight = sample_weight[:, None, :]
    return sample_weight, sample_weight * (y == np.arange(n_classes)[:, None])


def compute_cross_entropy_gradient(
    logits: torch.Tensor, sample_weight: torch.Tensor, weighted_labels: torch.Tensor
) -> torch.Tensor:
    """Compute the gradient of the weighted cross-entropy with respect to the logits.

    Parameters
    ----------
    logits : Tensor of shape (n_networks, n_classes, n_samples)
        Network outputs.
    sample_weight, weighted_labels : Tensor
        Targets from `encode_class_targets`.

    Returns
    -------
    Tensor of shape (n_networks, n_classes, n_samples)
    """
    return torch.softmax(logits, 1).mul_(sample_weight).sub_(weighted_labels)


def encode_cox_targets(y: Array) -> tuple[Array, ...]:
    """Encode survival outcomes as the targets of `compute_cox_gradient`.

    Parameters
    ----------
    y : structured ndarray of shape (n_samples,)
        Fields `event` and `time`, sorted by descending time so that every risk set is a prefix.

    Returns
    -------
    sample_mask : ndarray of shape (1, 1, n_samples)
        Ones, which distinguish samples from padding.
    events : ndarray of shape (1, 1, n_samples)
        Event indicators divided by n_samples, so that the loss is a mean.
    pooled_events : ndarray of shape (1, 1, n_samples)
        `events` summed into the last sample of each tied time, where Breslow's risk set ends.
    """
    events = y["event"] / len(y)
    last_tied_index = np.searchsorted(-y["time"], -y["time"], side="right") - 1
    pooled_events = np.bincount(last_tied_index, weights=events, minlength=len(y))
    return tuple(row[None, None, :] for row in (np.ones(len(y)), events, pooled_events))


def compute_cox_gradient(
    risk: torch.Tensor, sample_mask: torch.Tensor, events: torch.Tensor, pooled_events: torch.Tensor
) -> torch.Tensor:
    """Compute the gradient of the negative log partial likelihood with respect to the risk.

    Parameters
    ----------
    risk : Tensor of shape (n_networks, 1, n_samples)
        Log hazard ratios.
    sample_mask, events, pooled_events : Tensor
        Targets from `encode_cox_targets`.

    Returns
    -------
    Tensor of shape (n_networks, 1, n_samples)
        Expected minus observed events.
    """
    hazard = torch.softmax(risk.masked_fill(sample_mask == 0, -torch.inf), 2)
    risk_set_sums = hazard.cumsum(2).clamp_min_(1e-30)
    cumulative_baseline = (pooled_events / risk_set_sums).flip(2).cumsum(2).flip(2)
    return hazard.mul_(cumulative_baseline).sub_(events)
