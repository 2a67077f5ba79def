"""DeepSurv: a Cox model whose log hazard ratio is a neural network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from oncobench.algorithms.models.base import ProportionalHazardsModel
from oncobench.algorithms.networks.base import BaseNetwork
from oncobench.algorithms.networks.layers import initialize_layers
from oncobench.algorithms.networks.losses import compute_cox_gradient, encode_cox_targets
from oncobench.algorithms.networks.stack import NetworkJob
from oncobench.algorithms.survival import argsort_survival_samples
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array


@dataclass(kw_only=True, eq=False, repr=False)
class DeepSurv(BaseNetwork, ProportionalHazardsModel):
    """Fully connected network that is trained on Breslow's partial likelihood.

    Training is full-batch, so the risk sets are exact.

    Parameters
    ----------
    hidden, layers, activation, decay, optimizer, rate, epochs, init, precision, random_state
        See `NetworkParameters`.

    References
    ----------
    Katzman et al. (2018).
    """

    def predict(self, X: ArrayLike) -> Array:
        """Predict the log hazard ratio.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Standardized features.

        Returns
        -------
        ndarray of shape (n_samples,)
            Risk scores. A higher score means a higher hazard.
        """
        return self._compute_outputs(self._validate_input(X))[0, :, 0]

    def _fit_many(self, models: Sequence[Self], folds: Sequence[TrainingData]) -> None:
        self._train_models(models, folds, compute_cox_gradient)
        for model, fold in zip(models, folds, strict=True):
            model._fit_baseline(fold, model._compute_outputs(fold.X)[0, :, 0])

    def _create_job(self, fold: TrainingData, seed: int) -> NetworkJob:
        # Adam amplifies the rounding errors in the output bias, which the loss does not determine.
        descending_time = argsort_survival_samples(fold.X, fold.y)
        X, y = fold.X[descending_time], fold.y[descending_time]
        initial_layers = initialize_layers(self, X.shape[1], None, np.zeros(1), 1, seed)
        return NetworkJob(X, None, initial_layers, encode_cox_targets(y), len(X), seed)
