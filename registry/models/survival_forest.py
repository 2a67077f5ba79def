"""Random survival forest with log-rank splits.

Options
-------
trees: Number of trees.
max_features: Features to consider per split: a fraction, or "sqrt" for the square root of their
    number.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="survival")
def build(
    trial: Trial, trees: int = 100, max_features: str | float = "sqrt"
) -> estimators.SurvivalForest:
    return estimators.SurvivalForest(
        n_estimators=trees,
        max_features=max_features,
        max_depth=trial.suggest_int("max_depth", 2, 16, log=True),
        min_samples_leaf=trial.suggest_int("min_samples_leaf", 3, 30, log=True),
    )
