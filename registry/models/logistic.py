"""Logistic regression with a ridge penalty.

C is the inverse regularization strength. `logistic:C=inf` is unpenalized.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification")
def build(trial: Trial) -> estimators.Logistic:
    return estimators.Logistic(C=trial.suggest_float("C", 1e-3, 10, log=True))
