"""Multilayer perceptron (torch).

`hidden` (units per layer) and `decay` (L2 penalty) are tuned unless they are set as options.

The lung study's 3-layer network, with hidden=15 or 50, is
mlp:activation=sigmoid:hidden=15:batch=50:epochs=500:rate=0.1:optimizer=sgd:decay=0

Options
-------
layers: Number of hidden layers.
activation: "relu", "sigmoid" or "tanh".
optimizer: "adam" or "sgd".
rate: Learning rate.
epochs: Number of passes over the training set.
batch: Mini-batch size, or 0 for full-batch training.
init: "scaled" for small initial weights, or "normal" for standard normal ones.
bootstrap: Number of networks to average, each trained on a bootstrap resample; 0 trains one on all
    patients.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification")
def build(
    trial: Trial,
    layers: int = 1,
    activation: str = "relu",
    optimizer: str = "adam",
    rate: float = 0.1,
    epochs: int = 60,
    batch: int = 0,
    init: str = "scaled",
    bootstrap: int = 0,
) -> estimators.MLP:
    return estimators.MLP(
        hidden=trial.suggest_int("hidden", 4, 32, log=True),
        decay=trial.suggest_float("decay", 0.15, 0.8, log=True),
        layers=layers,
        activation=activation,
        optimizer=optimizer,
        rate=rate,
        epochs=epochs,
        batch=batch,
        init=init,
        bootstrap=bootstrap,
    )
