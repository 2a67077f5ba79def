"""Forward and backward passes of many small networks as batched matrix products.

At this size, autograd's overhead exceeds the cost of the arithmetic. The backward pass is therefore
explicit, every buffer is preallocated, and all parameters are views of one flat tensor.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from oncobench.algorithms.networks.layers import Layer, compute_input_indices
from oncobench.algorithms.networks.losses import LossGradient
from oncobench.algorithms.networks.parameters import NetworkParameters
from oncobench.arrays import Array

_INPLACE_ACTIVATIONS = {
    "relu": torch.relu_,
    "sigmoid": torch.sigmoid_,
    # tanh(z) = 2 * sigmoid(2 * z) - 1. torch.tanh is several times slower on some CPUs.
    "tanh": lambda z: z.add_(z).sigmoid_().add_(z).sub_(1.0),
}
_ACTIVATION_GRADIENTS = {
    "relu": lambda grad, output, out: torch.ops.aten.threshold_backward.grad_input(
        grad, output, 0, grad_input=out
    ),
    "sigmoid": lambda grad, output, out: torch.ops.aten.sigmoid_backward.grad_input(
        grad, output, grad_input=out
    ),
    "tanh": lambda grad, output, out: torch.ops.aten.tanh_backward.grad_input(
        grad, output, grad_input=out
    ),
}


@dataclass(frozen=True, eq=False)
class NetworkJob:
    """An ensemble to train on one fold. Its members share the samples and the batch order.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        Training features.
    nodes : ndarray of shape (n_features,) or None
        Gene node of each feature, or None if the first layer is fully connected.
    initial_layers : list of Layer
        Initial parameters.
    targets : tuple of ndarray of shape (n_members, n_channels, n_samples)
        Arguments of the loss gradient, after the network output.
    batch_size : int
        Number of samples per step.
    seed : int
        Seed of the batch order.
    """

    X: Array
    nodes: Array | None
    initial_layers: list[Layer]
    targets: tuple[Array, ...]
    batch_size: int
    seed: int

    @property
    def n_members(self) -> int:
        """Size of the ensemble."""
        return len(self.initial_layers[0].weight)

    @property
    def n_batches(self) -> int:
        """Number of batches per epoch."""
        return math.ceil(len(self.X) / self.batch_size)

    def select_members(self, members: slice) -> Self:
        """Restrict the job to some of its ensemble members.

        Parameters
        ----------
        members : slice
            Member indices.

        Returns
        -------
        NetworkJob
        """
        layers = [Layer(weight[members], bias[members]) for weight, bias in self.initial_layers]
        targets = tuple(target[members] for target in self.targets)
        return replace(self, initial_layers=layers, targets=targets)


class NetworkStack:
    """Several ensembles, zero-padded to one shape and evaluated together.

    The first layer is block-diagonal. A fully connected layer is one block, and a gene layer has
    one block of width 1 per gene. Input 0 of every block is the constant 1, for the bias.

    Parameters
    ----------
    jobs : sequence of NetworkJob
        Jobs with equal numbers of members, batches and outputs.
    parameters : NetworkParameters
        Supplies the activation function and the precision.
    loss_gradient : callable
        Maps the network output and the targets to the gradient of the loss.

    Attributes
    ----------
    weights, grads : Tensor of shape (n_parameters,)
        Weights and biases of all networks, and their gradients.
    """

    def __init__(
        self, jobs: Sequence[NetworkJob], parameters: NetworkParameters, loss_gradient: LossGradient
    ) -> None:
        self.jobs = jobs
        self.batch_size = max(job.batch_size for job in jobs)
        self._loss_gradient = loss_gradient
        self._activate = _INPLACE_ACTIVATIONS[parameters.activation]
        self._activation_gradient = _ACTIVATION_GRADIENTS[parameters.activation]
        self._dtype = np.dtype(parameters.precision)
        self._feature_maps = [_map_features_to_blocks(job) for job in jobs]
        self._shapes = self._compute_shapes()
        self._flat_indices = list(self._compute_flat_indices())
        self.weights = self.pack_layers([job.initial_layers for job in jobs])
        self.grads = torch.zeros_like(self.weights)
        self._allocate_buffers()

    def pack_layers(
        self, values: Sequence[Sequence[tuple[Array | float, Array | float]]]
    ) -> torch.Tensor:
        """Arrange per-layer values in the layout of `weights`.

        Parameters
        ----------
        values : sequence of sequence of (weight, bias)
            For each job and layer, arrays or scalars that broadcast to the layer's shapes.

        Returns
        -------
        Tensor of shape (n_parameters,)
            Padding entries are zero.
        """
        flat = np.zeros(sum(map(math.prod, self._shapes)), self._dtype)
        for job_indices, layers in zip(self._flat_indices, values, strict=True):
            for indices, (weight, bias) in zip(job_indices, layers, strict=True):
                flat[indices.weight], flat[indices.bias] = weight, bias
        return torch.from_numpy(flat)

    def unpack_layers(self) -> list[list[Layer]]:
        """Copy the current parameters out of `weights`.

        Returns
        -------
        list of list of Layer
            Layers of each job, in float64 and without padding.
        """
        flat = self.weights.numpy().astype(np.float64)
        return [
            [Layer(flat[indices.weight], flat[indices.bias]) for indices in job_indices]
            for job_indices in self._flat_indices
        ]

    def pack_samples(self) -> list[torch.Tensor]:
        """Zero-pad and stack the training data of all jobs.

        Returns
        -------
        list of Tensor
            The inputs, shape (n_blocks, n_jobs, n_inputs, n_samples), followed by each target,
            shape (1, n_jobs, n_members, n_channels, n_samples).
        """
        n_blocks, n_jobs, n_members, _, n_inputs = self._shapes[0]
        n_samples = self.batch_size * self.jobs[0].n_batches
        X = np.zeros((n_blocks, n_jobs, n_inputs, n_samples), self._dtype)
        X[:, :, 0] = 1
        targets = [
            np.zeros((1, n_jobs, n_members, target.shape[1], n_samples), self._dtype)
            for target in self.jobs[0].targets
        ]
        for i, job in enumerate(self.jobs):
            blocks, inputs = self._feature_maps[i]
            X[blocks, i, inputs, : len(job.X)] = job.X.T
            for padded, target in zip(targets, job.targets, strict=True):
                padded[0, i, ..., : len(job.X)] = target
        return [torch.from_numpy(array) for array in (X, *targets)]

    def compute_gradients(self, X: torch.Tensor, *targets: torch.Tensor) -> None:
        """Run the forward and backward passes on one batch, and overwrite `grads`.

        Parameters
        ----------
        X, *targets : Tensor
            One batch of `pack_samples`, with all axes except the last two flattened.
        """
        torch.bmm(self._first_weight, X, out=self._first_output)
        self._activate(self._first_output)
        for weight, bias, inputs, outputs in self._forward_buffers:
            torch.baddbmm(bias, weight, inputs, out=outputs)
            if outputs is not self._output:
                self._activate(outputs)
        delta = self._loss_gradient(self._output, *targets)
        for buffers in self._backward_buffers:
            transposed_weight, weight_grad, bias_grad, inputs, input_grad, input_delta = buffers
            torch.bmm(delta, inputs.mT, out=weight_grad)
            torch.sum(delta, 2, keepdim=True, out=bias_grad)
            torch.bmm(transposed_weight, delta, out=input_grad)
            delta = self._activation_gradient(input_grad, inputs, input_delta)
        torch.bmm(self._first_delta, X.mT, out=self._first_grad)

    def _compute_shapes(self) -> list[tuple[int, ...]]:
        """Return the padded shapes of the first layer, then of each later weight and bias."""
        first_layer, *later_layers = self.jobs[0].initial_layers
        leading_shape = len(self.jobs), len(first_layer.weight)
        block_width = first_layer.weight.shape[1]
        n_blocks = 1 + max(int(blocks.max()) for blocks, _ in self._feature_maps)
        n_inputs = 1 + max(int(inputs.max()) for _, inputs in self._feature_maps)
        shapes: list[tuple[int, ...]] = [(n_blocks, *leading_shape, block_width, n_inputs)]
        fan_in = n_blocks * block_width
        for layer in later_layers:
            fan_out = layer.bias.shape[1]
            shapes += [(*leading_shape, fan_out, fan_in), (*leading_shape, fan_out, 1)]
            fan_in = fan_out
        return shapes

    def _compute_flat_indices(self) -> Iterator[list[Layer]]:
        """Yield the indices of each job's weights and biases in the flat tensor."""
        ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        segments = np.split(np.arange(ends[-1]), ends[:-1])
        first, *later = (
            segment.reshape(shape) for segment, shape in zip(segments, self._shapes, strict=True)
        )
        for i, job in enumerate(self.jobs):
            blocks, inputs = self._feature_maps[i]
            biases = first[: blocks.max() + 1, i, :, :, 0].swapaxes(0, 1).reshape(job.n_members, -1)
            layers = [Layer(np.moveaxis(first[blocks, i, :, :, inputs], 0, -1), biases)]
            fan_ins = (layer.weight.shape[2] for layer in job.initial_layers[1:])
            for weight, bias, fan_in in zip(later[::2], later[1::2], fan_ins, strict=True):
                layers.append(Layer(weight[i, :, :, :fan_in], bias[i, :, :, 0]))
            yield layers

    def _allocate_buffers(self) -> None:
        """Allocate each layer's activations and its delta, the gradient before the activation."""
        self._first_weight, *weights = self._split_into_views(self.weights)
        self._first_grad, *grads = self._split_into_views(self.grads)
        self._first_output = self.weights.new_empty(*self._first_weight.shape[:2], self.batch_size)
        self._first_delta = torch.empty_like(self._first_output)
        inputs, delta = map(self._view_by_network, (self._first_output, self._first_delta))
        self._forward_buffers: list[tuple[torch.Tensor, ...]] = []
        self._backward_buffers: list[tuple[torch.Tensor, ...]] = []
        for i in range(0, len(weights), 2):
            weight, bias = weights[i : i + 2]
            outputs = weight.new_empty(*weight.shape[:2], self.batch_size)
            input_grad = delta if delta.is_contiguous() else weight.new_empty(delta.shape)
            self._forward_buffers.append((weight, bias, inputs, outputs))
            self._backward_buffers.append((weight.mT, *grads[i : i + 2], inputs, input_grad, delta))
            inputs, delta = outputs, torch.empty_like(outputs)
        self._backward_buffers.reverse()
        self._output = inputs

    def _split_into_views(self, flat: torch.Tensor) -> list[torch.Tensor]:
        """Return one 3-D view of `flat` per entry of `_shapes`, as `torch.bmm` requires."""
        first, *later = flat.split([math.prod(shape) for shape in self._shapes])
        (n_blocks, n_jobs, *_, n_inputs), *shapes = self._shapes
        views = (part.view(-1, *shape[2:]) for part, shape in zip(later, shapes, strict=True))
        return [first.view(n_blocks * n_jobs, -1, n_inputs), *views]

    def _view_by_network(self, values: torch.Tensor) -> torch.Tensor:
        """Return a view of first-layer values with shape (n_networks, n_units, batch_size)."""
        n_blocks, n_jobs, n_members, block_width, _ = self._shapes[0]
        n_networks = n_jobs * n_members
        networks = values.view(n_blocks, n_networks, block_width, self.batch_size).transpose(0, 1)
        return networks.view(n_networks, n_blocks * block_width, self.batch_size)


def _map_features_to_blocks(job: NetworkJob) -> tuple[Array, Array]:
    """Return each feature's block index, and its index among the inputs of that block."""
    blocks = np.zeros(job.X.shape[1], np.intp) if job.nodes is None else job.nodes
    return blocks, 1 + compute_input_indices(blocks)
