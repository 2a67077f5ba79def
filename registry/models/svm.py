"""Support vector machine with an RBF kernel.

The tuned parameters are `C` and `relative_gamma`, which is gamma times the number of features, so
that one range suits any number of genes. `svm:C=5:gamma=0.04` fixes both.

Options
-------
gamma: Fixed kernel coefficient, as defined by scikit-learn.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification")
def build(trial: Trial, gamma: float | None = None) -> estimators.SVM:
    C = trial.suggest_float("C", 0.01, 100, log=True)
    if gamma is not None:
        return estimators.SVM(C=C, gamma=gamma, per_column=False)
    relative_gamma = trial.suggest_float("relative_gamma", 0.01, 10, log=True)
    return estimators.SVM(C=C, gamma=relative_gamma, per_column=True)
