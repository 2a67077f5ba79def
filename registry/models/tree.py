"""Decision tree with Gini impurity splits."""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification")
def build(trial: Trial) -> estimators.Tree:
    return estimators.Tree(
        max_depth=trial.suggest_int("max_depth", 1, 12, log=True),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 1, 30, log=True),
    )
