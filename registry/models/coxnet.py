"""Cox regression with an elastic-net penalty, which gives sparse coefficients.

`alpha` and `l1_ratio` are defined as in scikit-survival. `coxnet:l1_ratio=1` is the lasso.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="survival")
def build(trial: Trial) -> estimators.Coxnet:
    return estimators.Coxnet(
        alpha=trial.suggest_float("alpha", 0.01, 0.5, log=True),
        l1_ratio=trial.suggest_float("l1_ratio", 0.1, 1),
    )
