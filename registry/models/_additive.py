"""The model of the flexible clinical comparator. It tunes itself, so it runs no trial.

The underscore keeps this file out of plugin discovery, and so out of `--models all`.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification", raw=True)
def build_classifier(trial: Trial) -> estimators.AdditiveLogistic:
    return estimators.AdditiveLogistic()


@model(task="survival", raw=True)
def build_survival(trial: Trial) -> estimators.AdditiveCox:
    return estimators.AdditiveCox()
