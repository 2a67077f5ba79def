"""Neural network whose first layer has one node per gene (torch).

A gene's features connect only to that gene's node. The strongest paths are logged with each run.
`hidden` (units per layer) and `decay` (L2 penalty) are tuned unless they are set as options.

The lung study's 4-layer network is gene-net:init=normal followed by
:activation=sigmoid:hidden=15:batch=50:epochs=500:rate=0.1:optimizer=sgd:decay=0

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


@model(task="classification", needs=("omics",))
def build(
    trial: Trial,
    layers: int = 1,
    activation: str = "tanh",
    optimizer: str = "adam",
    rate: float = 0.1,
    epochs: int = 60,
    batch: int = 0,
    init: str = "scaled",
    bootstrap: int = 0,
) -> estimators.GeneNet:
    return estimators.GeneNet(
        hidden=trial.suggest_int("hidden", 4, 16, log=True),
        decay=trial.suggest_float("decay", 0.03, 0.1, log=True),
        layers=layers,
        activation=activation,
        optimizer=optimizer,
        rate=rate,
        epochs=epochs,
        batch=batch,
        init=init,
        bootstrap=bootstrap,
    )
