"""A candidate's scores within sex and age subgroups. No model is refitted."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.errors import InputError
from oncobench.serialization import JsonObject
from oncobench.stats import intervals
from oncobench.storage.fold import FoldResult
from oncobench.tasks import Problem

MIN_SUBGROUP_EVENTS = 10
_DEFAULT_AGE_CUTOFF = 65
_MAX_SEX_LEVELS = 4


def define_subgroups(covariates: pd.DataFrame) -> dict[str, Array]:
    """Define subgroups from the covariates whose names contain "sex", "gender" or "age".

    Age is split at 65, or near its median if that would leave under 20% of patients on one side.

    Parameters
    ----------
    covariates : DataFrame of shape (n_patients, n_covariates)
        The clinical table.

    Returns
    -------
    dict of str to ndarray of bool, shape (n_patients,)
        Membership masks. A patient with a missing value is in no subgroup of that covariate.
    """
    groups = {}
    for name in _find_columns(covariates, "sex", "gender"):
        levels = sorted(covariates[name].dropna().unique())
        if 2 <= len(levels) <= _MAX_SEX_LEVELS:
            for level in levels:
                label = f"{level:g}" if isinstance(level, float) else level
                groups[f"{name}: {label}"] = (covariates[name] == level).to_numpy()
            break
    for name in _find_columns(covariates.select_dtypes("number"), "age"):
        age = covariates[name].dropna()
        if age.nunique() > 2:
            is_balanced = 0.2 <= (age < _DEFAULT_AGE_CUTOFF).mean() <= 0.8
            cutoff = _DEFAULT_AGE_CUTOFF if is_balanced else float(f"{age.median():.2g}")
            groups[f"{name} < {cutoff:g}"] = (covariates[name] < cutoff).to_numpy()
            groups[f"{name} ≥ {cutoff:g}"] = (covariates[name] >= cutoff).to_numpy()
            break
    return groups


def compute_subgroup_scores(
    problem: Problem, results: Sequence[FoldResult], groups: dict[str, Array]
) -> list[JsonObject]:
    """Compute the score and 95% interval of each subgroup, as the leaderboard does.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    results : sequence of FoldResult
        One candidate's results, in the order of `problem.folds`.
    groups : dict of str to ndarray of bool
        Membership masks.

    Returns
    -------
    list of dict
        Rows with the keys "group", "patients", "score", "low" and "high". The last three are
        None below `MIN_SUBGROUP_EVENTS` events, or patients in any class.
    """
    resamplings = intervals.draw_resamplings(problem)
    rows = []
    for name, is_member in groups.items():
        score, low, high = _score_subgroup(problem, results, is_member, resamplings)
        n_patients = int(is_member.sum())
        rows.append(
            {"group": name, "patients": n_patients, "score": score, "low": low, "high": high}
        )
    return rows


def _score_subgroup(
    problem: Problem,
    results: Sequence[FoldResult],
    is_member: Array,
    resamplings: Sequence[intervals.Resampling],
) -> tuple[float | None, ...]:
    try:
        problem.task.check_size(problem.y[is_member], MIN_SUBGROUP_EVENTS, "")
    except InputError:
        return None, None, None
    score = float(intervals.compute_bootstrap_scores(problem, results, is_member[None]).mean())
    if np.isnan(score):
        return None, None, None
    resampled = [
        intervals.compute_bootstrap_scores(problem, results, resampling.weights * is_member)
        for resampling in resamplings
    ]
    error = intervals.compute_effective_error(resamplings, resampled)
    limits = intervals.compute_confidence_interval(score, error, problem.metric)
    return score, *map(intervals.nan_to_none, limits)


def _find_columns(table: pd.DataFrame, *words: str) -> list[str]:
    """Return the columns whose name contains one of `words`, shortest first."""
    names = [name for name in table if {*re.split(r"[^a-z]+", str(name).lower())} & {*words}]
    return sorted(map(str, names), key=len)
