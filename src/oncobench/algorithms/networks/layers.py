"""Network weights as NumPy arrays: initialization and the forward pass for prediction."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from oncobench.algorithms.networks.parameters import NetworkParameters
from oncobench.arrays import Array

_ACTIVATIONS = {"relu": lambda z: np.maximum(z, 0), "sigmoid": expit, "tanh": np.tanh}

# A small gain keeps the initial noise from dominating the weights after few epochs.
INIT_GAIN = 0.3


class Layer(NamedTuple):
    """Parameters of one layer, for every member of an ensemble.

    Attributes
    ----------
    weight : ndarray of shape (n_members, n_outputs, n_inputs)
        A gene layer has one weight per feature, so its shape is (n_members, 1, n_features).
    bias : ndarray of shape (n_members, n_outputs)
    """

    weight: Array
    bias: Array


def initialize_layers(
    parameters: NetworkParameters,
    n_features: int,
    nodes: Array | None,
    output_bias: Array,
    n_members: int,
    seed: int,
) -> list[Layer]:
    """Draw the initial weights of an ensemble.

    Parameters
    ----------
    parameters : NetworkParameters
        Architecture and initialization scheme.
    n_features : int
        Number of input features.
    nodes : ndarray of shape (n_features,) or None
        Gene node of each feature, or None for a network without a gene layer.
    output_bias : ndarray of shape (n_outputs,)
        Output of the intercept-only model, which is the initial output bias if init="scaled".
    n_members : int
        Size of the ensemble.
    seed : int
        A member's weights depend only on `seed` and the member's index.

    Returns
    -------
    list of Layer
        Layers from input to output.
    """
    gene_sizes = [] if nodes is None else [int(nodes.max()) + 1]
    hidden_sizes = [parameters.hidden] * parameters.layers
    sizes = [*(gene_sizes or [n_features]), *hidden_sizes, len(output_bias)]
    shapes = [(1, n_features)] * len(gene_sizes)
    shapes += [(fan_out, fan_in) for fan_in, fan_out in pairwise(sizes)]
    rngs = [np.random.default_rng([seed, member]) for member in range(n_members)]
    layers = [
        Layer(np.stack([rng.standard_normal(shape) for rng in rngs]), np.zeros((n_members, size)))
        for shape, size in zip(shapes, gene_sizes + sizes[1:], strict=True)
    ]
    if parameters.init == "scaled":
        for layer in layers[len(gene_sizes) :]:
            layer.weight[...] *= INIT_GAIN / np.sqrt(layer.weight.shape[2])
        if nodes is not None:
            # Equal weights within a gene, so that initialization favors none of its features.
            layers[0].weight[...] = 1 / np.sqrt(np.bincount(nodes)[nodes])
        layers[-1].bias[...] = output_bias
    return layers


def compute_outputs(
    X: Array, layers: Sequence[Layer], nodes: Array | None, activation: str
) -> Array:
    """Run the forward pass of every ensemble member.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Input features.
    layers : sequence of Layer
        Layers from input to output.
    nodes : ndarray of shape (n_features,) or None
        Gene node of each feature, or None if the first layer is fully connected.
    activation : {"relu", "sigmoid", "tanh"}
        Activation function of every layer except the last.

    Returns
    -------
    ndarray of shape (n_members, n_samples, n_outputs)
        Logits or log hazard ratios.
    """
    outputs = []
    for member in range(len(layers[0].weight)):
        (weight, bias), *later_layers = (Layer(w[member], b[member]) for w, b in layers)
        z = (X @ weight.T if nodes is None else _sum_by_node(X * weight, nodes)) + bias
        for weight, bias in later_layers:
            z = _ACTIVATIONS[activation](z) @ weight.T + bias
        outputs.append(z)
    return np.stack(outputs)


def compute_input_indices(nodes: Array) -> Array:
    """Compute each feature's index among the inputs of its node.

    Parameters
    ----------
    nodes : ndarray of shape (n_features,)
        Node of each feature.

    Returns
    -------
    ndarray of shape (n_features,)
        Zero-based indices, increasing in feature order within each node.
    """
    order, offsets = _group_by_node(nodes)
    input_indices = np.empty_like(nodes)
    input_indices[order] = np.arange(len(nodes)) - offsets[nodes[order]]
    return input_indices


def _sum_by_node(X: Array, nodes: Array) -> Array:
    order, offsets = _group_by_node(nodes)
    return np.add.reduceat(X[:, order], offsets, axis=1)


def _group_by_node(nodes: Array) -> tuple[Array, Array]:
    """Return the permutation that sorts features by node, and each node's offset in it."""
    counts = np.bincount(nodes)
    return np.argsort(nodes, kind="stable"), np.cumsum(counts) - counts
