"""Hyperparameters that all networks share."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from oncobench.errors import InputError, create_unknown_name_error

type RandomStateLike = int | np.random.RandomState | None

_CHOICES = {
    "activation": ("relu", "sigmoid", "tanh"),
    "optimizer": ("adam", "sgd"),
    "init": ("scaled", "normal"),
    "precision": ("float32", "float64"),
}


@dataclass(kw_only=True, eq=False, repr=False)
class NetworkParameters:
    """Architecture and training hyperparameters. The defaults assume standardized features.

    Parameters
    ----------
    hidden : int, default=16
        Number of units in each fully connected hidden layer.
    layers : int, default=1
        Number of fully connected hidden layers.
    activation : {"relu", "sigmoid", "tanh"}, default="relu"
        Activation function of the hidden layers.
    decay : float, default=0.4
        L2 penalty on weights, excluding biases. PyTorch's `weight_decay` equals
        ``decay * sqrt(min(1, n_features / n_samples))``.
    optimizer : {"adam", "sgd"}, default="adam"
        "sgd" is gradient descent without momentum. "adam" divides the learning rate of a layer's
        weights by the square root of its fan-in, so that one `rate` suits any number of features.
    rate : float, default=0.1
        Learning rate.
    epochs : int, default=60
        Number of passes over the training set.
    init : {"scaled", "normal"}, default="scaled"
        Distribution of the initial weights: normal with a standard deviation of
        ``0.3 / sqrt(fan_in)``, or standard normal.
    precision : {"float32", "float64"}, default="float32"
        Floating-point type for training. Prediction always uses float64.
    random_state : int, RandomState or None, default=0
        Seed of the initial weights, the bootstrap resamples and the batch order.
    """

    hidden: int = 16
    layers: int = 1
    activation: str = "relu"
    decay: float = 0.4
    optimizer: str = "adam"
    rate: float = 0.1
    epochs: int = 60
    init: str = "scaled"
    precision: str = "float32"
    random_state: RandomStateLike = 0

    def _check_parameters(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise create_unknown_name_error(name, str(getattr(self, name)), choices)
        self._check_integers(hidden=1, layers=1, epochs=1)
        if not (isinstance(self.rate, Real) and self.rate > 0):
            raise InputError(f"rate must be a number > 0, got rate={self.rate!r}.")
        if not (isinstance(self.decay, Real) and self.decay >= 0):
            raise InputError(f"decay must be a number >= 0, got decay={self.decay!r}.")

    def _check_integers(self, **minimums: int) -> None:
        for name, minimum in minimums.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < minimum:
                raise InputError(f"{name} must be an integer >= {minimum}, got {name}={value!r}.")
