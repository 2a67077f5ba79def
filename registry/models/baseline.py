"""No features: the class priors, or the Kaplan–Meier curve.

The prediction is the same for every patient, so its score is the chance level.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification", featureless=True)
def build_classifier(trial: Trial) -> estimators.ClassShares:
    return estimators.ClassShares()


@model(task="survival", featureless=True)
def build_survival(trial: Trial) -> estimators.KaplanMeier:
    return estimators.KaplanMeier()
