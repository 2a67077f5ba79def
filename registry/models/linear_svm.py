"""Linear support vector machine with the hinge loss.

A smaller C gives a wider margin.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification")
def build(trial: Trial) -> estimators.LinearSVM:
    return estimators.LinearSVM(C=trial.suggest_float("C", 1e-4, 1, log=True))
