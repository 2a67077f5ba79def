"""Unpenalized clinical terms, plus omics only where they lower the loss.

Logistic or Cox regression. Each omics block has a separate ridge penalty, and enters in full or as
its top-ranked genes only if it lowers the cross-validated loss on the training set by more than two
standard errors. Otherwise the model uses only the clinical terms. It selects genes internally, so
use it with the selector `none`.
"""

from typing import TYPE_CHECKING

from oncobench import estimators, model

if TYPE_CHECKING:
    from optuna import Trial


@model(task="classification", needs=("clinical", "omics"), selector="none")
def build_classifier(trial: Trial) -> estimators.ClinicalFirst:
    return estimators.ClinicalFirst()


@model(task="survival", needs=("clinical", "omics"), selector="none")
def build_survival(trial: Trial) -> estimators.ClinicalFirstCox:
    return estimators.ClinicalFirstCox()
