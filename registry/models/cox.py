"""Cox regression with a ridge penalty.

The tuned parameter is `relative_alpha`, the penalty divided by the number of features, so that one
range suits any number of genes.

Options
-------
alpha: Fixed penalty, as defined by scikit-survival. 0 gives unpenalized Cox regression.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="survival")
def build(trial: Trial, alpha: float | None = None) -> estimators.Cox:
    if alpha is not None:
        return estimators.Cox(alpha=alpha)
    relative_alpha = trial.suggest_float("relative_alpha", 0.03, 30, log=True)
    return estimators.Cox(alpha=relative_alpha, per_column=True)
