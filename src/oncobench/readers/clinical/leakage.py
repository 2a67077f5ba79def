"""Detection of covariates and matrix columns that leak an outcome."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncobench.cohort import Cohort, Outcome
from oncobench.errors import InputError
from oncobench.readers.clinical.columns import ClinicalColumn, ClinicalData
from oncobench.readers.clinical.vocabulary import OUTCOME_KEYS, guess_covariate_role
from oncobench.readers.outcome_copies import find_outcome_copies, is_outcome_copy
from oncobench.readers.spec import TaskSpec
from oncobench.readers.tabular.cells import normalize_header

_ENDPOINT = "os|dss|dfs|pfs|rfs|efs|pfi|dfi|dmfs|mfs|ttp"
_MEASURE = r"time|status|event|months?|mos?|days?|years?|yrs?|cens\w*|ind\w*"
_OUTCOME_WORD = re.compile(
    rf"({_ENDPOINT})?({_MEASURE})?|overall|vital|death|dead|surv(ival)?|fu(time|stat)|to|last"
    r"|follow(up)?|up|contact|disease|free|recurrence|relapse|progression"
)
_FOLLOW_UP = re.compile(
    rf"^({_ENDPOINT})(_?({_MEASURE}))*$|^(recurrence|relapse|progression)(_status)?$"
    r"|(^|_)(vital|death|dead|deceased|died|alive|surv|survival|censor\w*|futime|fustat)(_|$)"
    r"|follow_?up|last_(contact|known|seen|visit)|new_tumou?r|(tumou?r|neoplasm_cancer)_status"
    r"|treatment_outcome|therapy_outcome|(days|months|time)_to_(event|recurrence|relapse|progr)"
)
_TNM = r"(^|_)y?[pc]?(t|n|m|tnm)(_(status|category|class\w*))?$"
_STAGING = re.compile(rf"stage|{_TNM}|(^|_)(nodes?|nodal)(_|$)|metasta")


def is_follow_up_key(key: str) -> bool:
    """Test whether a column name suggests data that is recorded after diagnosis.

    Parameters
    ----------
    key : str
        Normalized column name.

    Returns
    -------
    bool
        True for names such as ``pfs_months`` and ``days_to_last_follow_up``.
    """
    return bool(_FOLLOW_UP.search(key))


def is_outcome_key(key: str) -> bool:
    """Test whether a feature name consists only of outcome terms.

    Parameters
    ----------
    key : str
        Normalized feature name.

    Returns
    -------
    bool
        Stricter than `is_follow_up_key`: EFS is a gene, and "cell death" may be a pathway.
    """
    has_only_outcome_words = key != "efs" and all(map(_OUTCOME_WORD.fullmatch, key.split("_")))
    return has_only_outcome_words and is_follow_up_key(key)


def collect_clinical_keys(clinical: ClinicalData, tasks: Mapping[str, TaskSpec]) -> set[str]:
    """Collect the outcome and covariate names that must not become features of a matrix.

    Parameters
    ----------
    clinical : ClinicalData
        Clinical columns.
    tasks : mapping of str to TaskSpec
        Tasks by name.

    Returns
    -------
    set of str
        Normalized column names.
    """
    task_keys = {normalize_header(name) for task in tasks.values() for name in task.columns}
    recognized_keys = {
        column.key
        for column in clinical.columns
        if guess_covariate_role(column.name) or is_follow_up_key(column.key)
    }
    return {*task_keys, *recognized_keys, *OUTCOME_KEYS}


def exclude_leaking_covariates(
    outcomes: Mapping[str, Outcome],
    tasks: Mapping[str, TaskSpec],
    clinical: ClinicalData,
    columns: Mapping[str, ClinicalColumn],
    values: pd.DataFrame,
    *,
    named: Collection[str],
) -> dict[str, Outcome]:
    """Withhold from each task the covariates that define or duplicate its outcome.

    Parameters
    ----------
    outcomes : mapping of str to Outcome
        Parsed outcomes by task name.
    tasks : mapping of str to TaskSpec
        Their specifications.
    clinical : ClinicalData
        All clinical columns.
    columns : mapping of str to ClinicalColumn
        Source column of each covariate.
    values : DataFrame of shape (n_patients, n_covariates)
        Parsed covariates.
    named : collection of str
        The covariates that the user named.

    Returns
    -------
    dict of str to Outcome
        The outcomes, with ``withheld`` set.

    Raises
    ------
    InputError
        If a `named` covariate holds follow-up data or leaks every task.
    """
    withheld: dict[str, list[str]] = {task: [] for task in outcomes}
    for name, column in columns.items():
        leaked_tasks = [
            task
            for task, outcome in outcomes.items()
            if is_outcome_leak(column, values[name], tasks[task], outcome, clinical)
        ]
        leaks_follow_up = any(tasks[task].time for task in leaked_tasks)
        is_follow_up = outcomes and (leaks_follow_up or is_follow_up_key(column.key))
        if name in named and (is_follow_up or 0 < len(leaked_tasks) == len(outcomes)):
            reason = (
                "is known only after follow-up"
                if is_follow_up
                else f'defines the task "{leaked_tasks[0]}"'
            )
            raise InputError(
                f"{column.location} {reason}, so as a covariate it leaks the outcome. Remove it "
                "from `covariates`."
            )
        for task in leaked_tasks:
            withheld[task].append(name)
    return {task: replace(outcomes[task], withheld=tuple(withheld[task])) for task in outcomes}


def is_outcome_leak(
    column: ClinicalColumn,
    values: pd.Series[Any],
    task: TaskSpec,
    outcome: Outcome,
    clinical: ClinicalData,
) -> bool:
    """Test whether a column defines or duplicates a task's outcome.

    Parameters
    ----------
    column : ClinicalColumn
        The unparsed column.
    values : Series
        Its parsed values, by patient.
    task : TaskSpec
        The task's specification.
    outcome : Outcome
        The task's parsed outcome.
    clinical : ClinicalData
        All clinical columns.

    Returns
    -------
    bool
    """
    return _is_part_of_definition(column, task, clinical) or is_outcome_copy(values, outcome)


def _is_part_of_definition(column: ClinicalColumn, task: TaskSpec, clinical: ClinicalData) -> bool:
    """Test for one of the task's columns, or for stage and TNM where the label is the other."""
    task_keys = [clinical[name].key for name in task.columns]
    if not task.label:
        return column.key in task_keys
    label_key = clinical[task.label].key
    if "stage" in label_key:
        return bool(_STAGING.search(column.key))
    return column.key == label_key or ("stage" in column.key and bool(re.search(_TNM, label_key)))


def find_leaking_features(
    features: Sequence[str], values: NDArray[np.float32], patients: pd.Index, cohort: Cohort
) -> tuple[list[str], list[str]]:
    """Find the features of an untransformed matrix that copy an outcome or a covariate.

    Normalizing each sample would change their ranks, and their values would affect its result.

    Parameters
    ----------
    features : sequence of str of length n_features
        Names as written.
    values : ndarray of shape (n_samples, n_features)
        Values as written.
    patients : Index of length n_samples
        The patient of each sample; "" for a sample that is not used.
    cohort : Cohort
        Holds the covariates and outcomes.

    Returns
    -------
    outcome_copies : list of str
        Features that leak every task.
    covariate_copies : list of str
        Features with the name and the values of a covariate.
    """
    copies = find_outcome_copies(values, patients, cohort.outcomes)
    covariate_copies = []
    for index, name in enumerate(features):
        if (key := normalize_header(name)) in cohort.clinical:
            numbers = pd.to_numeric(cohort.clinical[key], errors="coerce").reindex(patients)
            pairs = pd.DataFrame({0: numbers.to_numpy(float), 1: values[:, index]}).dropna()
            if len(pairs) and np.allclose(pairs[0], pairs[1]):
                covariate_copies.append(name)
    n_tasks = len(cohort.outcomes)
    return [features[i] for i, tasks in copies.items() if len(tasks) == n_tasks], covariate_copies
