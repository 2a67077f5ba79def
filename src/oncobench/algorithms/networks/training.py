"""The training loop of all networks. A network's result is independent of how it is stacked."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from oncobench.algorithms.networks.layers import Layer
from oncobench.algorithms.networks.losses import LossGradient
from oncobench.algorithms.networks.parameters import NetworkParameters
from oncobench.algorithms.networks.stack import NetworkJob, NetworkStack
from oncobench.errors import InputError

# Maximum number of first-layer activations per stack. Larger stacks exceed the CPU cache.
MAX_STACK_SIZE = 2**17
# Learning rate multiplier of the gene layer. At higher values, weight decay drives its weights to
# zero before the later layers have been fitted.
GENE_RATE_FACTOR = 0.25
_ADAM_BETAS, _ADAM_EPSILON = (0.9, 0.999), 1e-8


def train_networks(
    jobs: Sequence[NetworkJob], parameters: NetworkParameters, loss_gradient: LossGradient
) -> list[list[Layer]]:
    """Train every member of every job, stacking those with compatible shapes.

    Parameters
    ----------
    jobs : sequence of NetworkJob
        Training data and initial weights, one job per fold.
    parameters : NetworkParameters
        Hyperparameters that all jobs share.
    loss_gradient : callable
        Maps the network output and a job's targets to the gradient of the loss.

    Returns
    -------
    list of list of Layer
        Trained layers of each job.

    Raises
    ------
    InputError
        If training diverges.
    """
    chunks_by_job: list[list[list[Layer]]] = [[] for _ in jobs]
    with _limit_to_one_thread(), torch.inference_mode():
        for job_indices, members in _plan_stacks(jobs):
            stacked_jobs = [jobs[index].select_members(members) for index in job_indices]
            stack = NetworkStack(stacked_jobs, parameters, loss_gradient)
            _train_stack(stack, parameters)
            for index, layers in zip(job_indices, stack.unpack_layers(), strict=True):
                chunks_by_job[index].append(layers)
    return [
        [_concatenate_members(layers) for layers in zip(*chunks, strict=True)]
        for chunks in chunks_by_job
    ]


def _plan_stacks(jobs: Sequence[NetworkJob]) -> Iterator[tuple[list[int], slice]]:
    """Yield the job indices and the member slice of each stack."""
    indices_by_shape = defaultdict(list)
    for index, job in enumerate(jobs):
        n_outputs = job.initial_layers[-1].bias.shape[1]
        indices_by_shape[job.n_members, job.n_batches, n_outputs].append(index)
    for (n_members, _, _), indices in indices_by_shape.items():
        size = max(jobs[i].initial_layers[0].bias.shape[1] * jobs[i].batch_size for i in indices)
        max_networks = max(1, MAX_STACK_SIZE // size)
        max_jobs = max(1, max_networks // n_members)
        for job_start in range(0, len(indices), max_jobs):
            for start in range(0, n_members, max_networks):
                yield indices[job_start : job_start + max_jobs], slice(start, start + max_networks)


def _train_stack(stack: NetworkStack, parameters: NetworkParameters) -> None:
    decay = stack.pack_layers(
        [[(_scale_decay(job, parameters), 0.0)] * len(job.initial_layers) for job in stack.jobs]
    )
    # Padding has a learning rate of zero, so its weights remain zero.
    rates = stack.pack_layers([_compute_learning_rates(job, parameters) for job in stack.jobs])
    create_optimizer = _create_adam if parameters.optimizer == "adam" else _create_sgd
    update_weights = create_optimizer(stack.weights, stack.grads, rates)
    for batch in _iterate_batches(stack, parameters.epochs):
        stack.compute_gradients(*batch)
        if parameters.decay:
            stack.grads.addcmul_(decay, stack.weights)
        update_weights()
    if not stack.weights.isfinite().all():
        raise InputError(
            f"Training diverged to non-finite weights with rate={parameters.rate}. "
            "Decrease rate, and check that the features are standardized."
        )


def _scale_decay(job: NetworkJob, parameters: NetworkParameters) -> float:
    """Scale `decay` like the gradient norm of noise, so that one value suits any n_features."""
    n_samples, n_features = job.X.shape
    return parameters.decay * math.sqrt(min(1, n_features / n_samples))


def _compute_learning_rates(
    job: NetworkJob, parameters: NetworkParameters
) -> list[tuple[float, float]]:
    """Return the learning rates of each layer's weight and bias."""
    if parameters.optimizer == "sgd":
        return [(parameters.rate, parameters.rate)] * len(job.initial_layers)
    factors = [1 / math.sqrt(layer.weight.shape[2]) for layer in job.initial_layers]
    if job.nodes is not None:
        factors[0] = GENE_RATE_FACTOR
    return [(parameters.rate * factor, parameters.rate) for factor in factors]


def _iterate_batches(stack: NetworkStack, n_epochs: int) -> Iterator[list[torch.Tensor]]:
    """Yield the batches of all epochs. Each job is shuffled separately, with its padding last."""
    samples = stack.pack_samples()
    n_batches = stack.jobs[0].n_batches
    shuffled = samples if n_batches == 1 else [torch.empty_like(tensor) for tensor in samples]
    views = (tensor.flatten(0, -3).split(stack.batch_size, 2) for tensor in shuffled)
    batches = [list(batch) for batch in zip(*views, strict=True)]
    if n_batches == 1:
        yield from batches * n_epochs
        return
    rngs = [np.random.default_rng([job.seed, 0, 1]) for job in stack.jobs]
    order = np.tile(np.arange(n_batches * stack.batch_size), (len(rngs), 1))
    indices = [
        torch.from_numpy(order).view(1, len(rngs), *[1] * (tensor.ndim - 3), -1).expand_as(tensor)
        for tensor in samples
    ]
    for _ in range(n_epochs):
        for row, job, rng in zip(order, stack.jobs, rngs, strict=True):
            row[: len(job.X)] = rng.permutation(len(job.X))
        for tensor, index, out in zip(samples, indices, shuffled, strict=True):
            torch.gather(tensor, -1, index, out=out)
        yield from batches


def _create_sgd(
    weights: torch.Tensor, grads: torch.Tensor, rates: torch.Tensor
) -> Callable[[], None]:
    def update_weights() -> None:
        weights.addcmul_(rates, grads, value=-1)

    return update_weights


def _create_adam(
    weights: torch.Tensor, grads: torch.Tensor, rates: torch.Tensor
) -> Callable[[], None]:
    """Reimplement the update of torch.optim.Adam, whose first call takes longer than 100 fits."""
    first_moment, second_moment, step_size = (torch.zeros_like(weights) for _ in range(3))
    beta1, beta2 = _ADAM_BETAS
    step_count = 0

    def update_weights() -> None:
        nonlocal step_count
        step_count += 1
        bias_correction = math.sqrt(1 - beta2**step_count)
        first_moment.lerp_(grads, 1 - beta1)
        second_moment.lerp_(grads.mul_(grads), 1 - beta2)
        # np.sqrt is faster than torch.sqrt. `denominator` shares its memory with `step_size`.
        denominator = step_size.numpy()
        np.sqrt(second_moment.numpy(), out=denominator)
        denominator += _ADAM_EPSILON * bias_correction
        torch.div(rates, step_size, out=step_size)
        weights.addcmul_(first_moment, step_size, value=-bias_correction / (1 - beta1**step_count))

    return update_weights


def _concatenate_members(layers: Sequence[Layer]) -> Layer:
    return Layer(*(np.concatenate(arrays) for arrays in zip(*layers, strict=True)))


@contextmanager
def _limit_to_one_thread() -> Iterator[None]:
    """Disable intra-op threads, which slow down small products and change their rounding."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
