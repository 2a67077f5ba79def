"""Checks on the patient data that a saved model would disclose."""

import re
from collections.abc import Sequence

import cloudpickle
import pandas as pd

from oncobench.arrays import Array
from oncobench.errors import InputError, PluginError
from oncobench.persistence.builtin_classes import is_builtin
from oncobench.persistence.plugin_state import FittedComponent

_N_SEARCHED_IDS = 20
# A shorter id, such as "17", occurs in any serialized object by chance.
_MIN_ID_LENGTH = 4
MIN_LEVEL_PATIENTS = 5
_SHARING_HINT = "Share the model only as you would share the data."


def find_disclosures(
    components: Sequence[FittedComponent], X_train: Array, patients: pd.Index
) -> list[str]:
    """Describe each component that embeds training rows, or may.

    Parameters
    ----------
    components : sequence of FittedComponent
        The fitted objects of a pipeline.
    X_train : ndarray of shape (n_patients, n_features)
        The estimator's training matrix.
    patients : Index of shape (n_patients,)
        The training patients' ids.

    Returns
    -------
    list of str
        One warning per such component.

    Raises
    ------
    PluginError
        If a third-party component stores patient ids.
    """
    disclosures = []
    for component in components:
        instance, name = component.instance, component.step.name
        declaration = getattr(instance, "embeds_patients", None)
        # With one principal component per patient, every training row lies in their span.
        embeds_rows = declaration or len(getattr(instance, "components_", ())) >= len(X_train) - 1
        if not is_builtin(instance):
            pickled = cloudpickle.dumps(instance)
            _check_state_for_ids(name, pickled, patients[:_N_SEARCHED_IDS])
            nonzero_rows = X_train[X_train.all(axis=1)]
            embeds_rows = embeds_rows or any(row.tobytes() in pickled for row in nonzero_rows)
        if embeds_rows:
            disclosures.append(
                f"{name} embeds rows of the training patients, without their ids. {_SHARING_HINT}"
            )
        elif declaration is None and not is_builtin(instance):
            disclosures.append(
                f"{name} is not built in, and may embed training rows. {_SHARING_HINT}"
            )
    return disclosures


def check_levels_for_ids(covariates: pd.DataFrame) -> None:
    """Check that no categorical level contains a patient id.

    Parameters
    ----------
    covariates : DataFrame of shape (n_patients, n_covariates)
        The training covariates, indexed by patient id.

    Raises
    ------
    InputError
        If a level, or a word of one, is a patient id.
    """
    ids = {
        patient.casefold()
        for patient in covariates.index
        if len(patient) >= _MIN_ID_LENGTH and not patient.isdigit()
    }
    for name in covariates.select_dtypes(exclude=["number", "bool"]):
        for level in map(str, covariates[name].dropna().unique()):
            if ids & {level.casefold(), *re.split(r"[\s,;()]+", level.casefold())}:
                raise InputError(
                    f'The covariate "{name}" names a patient ("{level}"), and a saved model must '
                    "not contain patient ids. Recode it, or omit it from covariates (--covariates)."
                )


def redact_rare_levels(covariates: pd.DataFrame, patients: pd.Index) -> pd.DataFrame:
    """Make missing each text level that fewer than `MIN_LEVEL_PATIENTS` training patients hold.

    Parameters
    ----------
    covariates : DataFrame of shape (n_patients, n_covariates)
        It is not modified.
    patients : Index
        The training patients.

    Returns
    -------
    DataFrame
    """
    redacted = covariates.copy()
    for name in covariates.select_dtypes(exclude=["number", "bool"]):
        values = covariates[name].astype(object)
        counts = values.loc[patients].value_counts()
        redacted[name] = values.where(values.isin(counts.index[counts >= MIN_LEVEL_PATIENTS]))
    return redacted


def _check_state_for_ids(step_name: str, pickled: bytes, patients: pd.Index) -> None:
    def is_stored(patient: str) -> bool:
        return any(patient.encode(encoding) in pickled for encoding in ("utf-8", "utf-32-le"))

    if max(map(len, patients)) >= _MIN_ID_LENGTH and all(map(is_stored, patients)):
        raise PluginError(
            f"{step_name} stores the training patients' ids, which a saved model must not contain. "
            "Make its `fit` store only what `transform` needs."
        )
