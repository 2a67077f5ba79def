"""Base class of the networks, which converts folds to training jobs and stores the weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from sklearn.utils import check_random_state

from oncobench.algorithms.networks.layers import Layer, compute_outputs
from oncobench.algorithms.networks.losses import LossGradient
from oncobench.algorithms.networks.parameters import NetworkParameters
from oncobench.algorithms.networks.stack import NetworkJob
from oncobench.algorithms.networks.training import train_networks
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array


@dataclass(kw_only=True, eq=False, repr=False)
class BaseNetwork(NetworkParameters):
    """Base class for feed-forward networks. See `NetworkParameters` for the parameters.

    Attributes
    ----------
    weights_, biases_ : list of ndarray
        One array per layer, with the shapes that `Layer` documents.

    Notes
    -----
    If n_features > n_samples, a fully connected network is trained on all principal components of
    `X`, scaled to the mean square of the features, and its first layer is then projected back. The
    loss is constant along every other direction, so 20,000 features train as fast as 300 without
    loss of information.
    """

    def _create_job(self, fold: TrainingData, seed: int) -> NetworkJob:
        raise NotImplementedError

    def _get_node_indices(self) -> Array | None:
        """Return each feature's gene node, or None if the first layer is fully connected."""
        return None

    def _train_models(
        self, models: Sequence[Self], folds: Sequence[TrainingData], loss_gradient: LossGradient
    ) -> None:
        self._check_parameters()
        seed = int(check_random_state(self.random_state).randint(2**31))
        pairs = list(zip(models, folds, strict=True))
        wide_mask = [
            model._get_node_indices() is None and fold.X.shape[1] > len(fold.X)
            for model, fold in pairs
        ]
        jobs = [
            model._create_job(replace(fold, X=_get_components(fold)[0]) if is_wide else fold, seed)
            for (model, fold), is_wide in zip(pairs, wide_mask, strict=True)
        ]
        trained_layers = train_networks(jobs, self, loss_gradient)
        for (model, fold), is_wide, layers in zip(pairs, wide_mask, trained_layers, strict=True):
            model._set_weights(layers)
            if is_wide:
                model.weights_[0] = model.weights_[0] @ _get_components(fold)[1] @ fold.X

    def _compute_outputs(self, X: Array) -> Array:
        """Return the output layer's values, shape (n_members, n_samples, n_outputs)."""
        layers = [Layer(*pair) for pair in zip(self.weights_, self.biases_, strict=True)]
        return compute_outputs(X, layers, self._get_node_indices(), self.activation)

    def _set_weights(self, layers: Sequence[Layer]) -> None:
        self.weights_ = [layer.weight for layer in layers]
        self.biases_ = [layer.bias for layer in layers]


def _get_components(fold: TrainingData) -> tuple[Array, Array]:
    return fold.get_cached("network components", lambda: _compute_components(fold.X))


def _compute_components(X: Array) -> tuple[Array, Array]:
    """Return component scores and dual coefficients, with ``scores = X @ (dual_coef @ X).T``."""
    eigenvalues, vectors = np.linalg.eigh(X @ X.T)
    nonzero_mask = eigenvalues >= eigenvalues[-1] * 1e-9
    singular_values = np.sqrt(np.maximum(eigenvalues[nonzero_mask], 1e-30))
    vectors, rank = vectors[:, nonzero_mask], len(singular_values)
    # Normalize the sign of each eigenvector, which otherwise depends on the LAPACK build.
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(rank)])
    scale = np.sqrt(rank / X.shape[1])
    return vectors * singular_values * scale, (vectors / singular_values).T * scale
