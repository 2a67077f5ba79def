"""Gradient-boosted trees on the Cox partial likelihood (XGBoost).

Trees are shallow, which suits a few hundred patients, and each feature is quantized into 32 bins.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="survival")
def build(trial: Trial) -> estimators.XGBoostCox:
    return estimators.XGBoostCox(
        n_estimators=trial.suggest_int("n_estimators", 20, 150, log=True),
        learning_rate=trial.suggest_float("learning_rate", 0.03, 0.3, log=True),
        max_depth=trial.suggest_int("max_depth", 1, 4),
        min_child_weight=trial.suggest_float("min_child_weight", 0.3, 10, log=True),
        colsample_bytree=trial.suggest_float("colsample_bytree", 0.2, 1),
    )
