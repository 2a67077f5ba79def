"""Outer folds that a user or a dataset supplies, checked against a task's patients and groups."""

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.errors import InputError

_MAX_NAMED_PATIENTS = 5


def assign_fixed_folds(
    splits: pd.DataFrame, patients: pd.Index, groups: Array | None, patient_codes: Array | None
) -> Array:
    """Look up each patient's test fold.

    Parameters
    ----------
    splits : DataFrame
        From `read_splits`. Rows of other patients are ignored.
    patients : Index of shape (n_patients,)
        The task's patients.
    groups, patient_codes : ndarray of int, shape (n_patients,), or None
        See `create_nested_folds`.

    Returns
    -------
    ndarray of int, shape (n_repeats, n_patients)

    Raises
    ------
    InputError
        If a patient has no fold, a fold has no patient, or a group spans several folds.
    """
    table = splits.pivot(index="patient", columns="repeat", values="fold").reindex(patients)
    if len(missing := patients[table.isna().any(axis=1)]):
        raise InputError(
            f"The splits give no fold{' in some repeat' * (table.shape[1] > 1)} to {len(missing)} "
            f"of the patients: {_format_ids(missing)}. Add their rows, or exclude them from the "
            "cohort with `where`."
        )
    folds, n_folds = table.to_numpy(np.intp).T, splits["fold"].nunique()
    for row in folds:
        if (n_used := len(np.unique(row))) < n_folds:
            raise InputError(
                f"Only {n_used} of the splits' {n_folds} folds have a patient of this task. "
                "Remove the other folds' rows."
            )
        _check_unseparated(row, patients, patient_codes, "are duplicates of one patient")
        _check_unseparated(row, patients, groups, "are in one group")
    return folds


def _check_unseparated(
    folds: Array, patients: pd.Index, codes: Array | None, relation: str
) -> None:
    if codes is None:
        return
    members = pd.DataFrame({"code": codes, "fold": folds}, patients).drop_duplicates()
    separated = members["code"][members["code"].duplicated(keep=False)]
    if len(separated):
        n_others = separated.nunique() - 1
        raise InputError(
            f"The splits separate {_format_ids(separated.index[separated == separated.iloc[0]])}, "
            f"which {relation}{f', and {n_others} more such sets' if n_others else ''}. That leaks "
            "test outcomes into training: put each set in one fold."
        )


def _format_ids(ids: pd.Index) -> str:
    named = ", ".join(f'"{name}"' for name in ids[:_MAX_NAMED_PATIENTS])
    n_unnamed = len(ids[_MAX_NAMED_PATIENTS:])
    return f"{named} and {n_unnamed} more" if n_unnamed else named
