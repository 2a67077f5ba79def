"""DeepSurv: a Cox model whose log hazard ratio is a neural network (torch).

It is trained with full-batch Adam. `hidden` (units per layer) and `decay` (L2 penalty) are tuned
unless they are set as options.

Options
-------
layers: Number of hidden layers.
activation: "relu", "sigmoid" or "tanh".
rate: Learning rate.
epochs: Number of passes over the training set.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="survival")
def build(
    trial: Trial, layers: int = 1, activation: str = "relu", rate: float = 0.1, epochs: int = 60
) -> estimators.DeepSurv:
    return estimators.DeepSurv(
        hidden=trial.suggest_int("hidden", 4, 32, log=True),
        decay=trial.suggest_float("decay", 0.2, 0.6, log=True),
        layers=layers,
        activation=activation,
        rate=rate,
        epochs=epochs,
    )
