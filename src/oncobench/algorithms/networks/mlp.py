"""A multilayer perceptron classifier, optionally an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from oncobench.algorithms.models.base import BaseClassifier
from oncobench.algorithms.networks.base import BaseNetwork
from oncobench.algorithms.networks.layers import initialize_layers
from oncobench.algorithms.networks.losses import (
    compute_cross_entropy_gradient,
    encode_class_targets,
)
from oncobench.algorithms.networks.stack import NetworkJob
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array


@dataclass(kw_only=True, eq=False, repr=False)
class MLP(BaseNetwork, BaseClassifier):
    """Fully connected classifier with a softmax output, trained on the cross-entropy.

    The ensemble has ``max(1, bootstrap) * restarts`` members, which share one batch order.

    Parameters
    ----------
    batch : int, default=0
        Mini-batch size, or 0 for full-batch training. Samples are shuffled in each epoch. The loss
        is divided by `batch`, so an incomplete last batch has a proportionally smaller gradient.
    bootstrap : int, default=0
        Number of bootstrap resamples to train on, or 0 to use the training set unchanged.
    restarts : int, default=1
        Number of independent initializations per resample.
    hidden, layers, activation, decay, optimizer, rate, epochs, init, precision, random_state
        See `NetworkParameters`.
    """

    batch: int = 0
    bootstrap: int = 0
    restarts: int = 1

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict class probabilities, averaged over the ensemble members.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self.predict_member_proba(X).mean(axis=0)

    def predict_member_proba(self, X: ArrayLike) -> Array:
        """Predict class probabilities with each ensemble member.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.

        Returns
        -------
        ndarray of shape (n_members, n_samples, n_classes)
        """
        return softmax(self._compute_outputs(self._validate_input(X)), axis=2)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        self._check_integers(batch=0, bootstrap=0, restarts=1)

    def _fit_many(self, models: Sequence[Self], folds: Sequence[TrainingData]) -> None:
        self._train_models(models, folds, compute_cross_entropy_gradient)

    def _create_job(self, fold: TrainingData, seed: int) -> NetworkJob:
        (n_samples, n_features), nodes = fold.X.shape, self._get_node_indices()
        batch_size = min(self.batch or n_samples, n_samples)
        counts = np.repeat(self._draw_bootstrap_counts(n_samples, seed), self.restarts, axis=0)
        log_prior = np.log(np.bincount(fold.y) / n_samples)
        initial_layers = initialize_layers(self, n_features, nodes, log_prior, len(counts), seed)
        targets = encode_class_targets(fold.y, len(log_prior), counts / batch_size)
        return NetworkJob(fold.X, nodes, initial_layers, targets, batch_size, seed)

    def _draw_bootstrap_counts(self, n_samples: int, seed: int) -> Array:
        """Return sample multiplicities per resample. As loss weights, they avoid copies of `X`."""
        if not self.bootstrap:
            return np.ones((1, n_samples))
        rng = np.random.default_rng([seed, 0, 2])
        return rng.multinomial(n_samples, np.full(n_samples, 1 / n_samples), size=self.bootstrap)
