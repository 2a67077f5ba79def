"""The score within each held-out site, or other large group of patients."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.serialization import JsonRecord, Key
from oncobench.stats.intervals import compute_bootstrap_scores, compute_finite_mean, nan_to_none
from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.tasks import Problem
from oncobench.tasks.folds import find_large_groups

_MAX_REPORTED_GROUPS = 50


@dataclass(frozen=True)
class GroupScore(JsonRecord):
    """The scores on one group's patients, of models that were trained without that group.

    Attributes
    ----------
    winner, candidate, comparator : float or None
        The score of the verdict's candidate of the same role. None if there is no such candidate,
        or if the metric is undefined in this group.
    """

    group: Annotated[str, Key("group")]
    n_patients: Annotated[int, Key("patients")]
    winner: Annotated[float | None, Key("winner_score")] = None
    candidate: Annotated[float | None, Key("candidate_score")] = None
    comparator: Annotated[float | None, Key("comparator_score")] = None


def get_group_names(cohort: Cohort, problem: Problem) -> dict[str, str]:
    """Get the names of the groups that `compute_group_scores` reports.

    Parameters
    ----------
    cohort : Cohort
        The data.
    problem : Problem
        The patients and their group codes.

    Returns
    -------
    dict of str to str
        The name of each code. Small groups, whose names could identify patients, are omitted.
    """
    if cohort.groups is None or problem.groups is None:
        return {}
    names = pd.Series(cohort.groups.reindex(problem.patients).to_numpy(), problem.groups).dropna()
    codes = [code for code in _find_reported_groups(problem.groups) if code in names.index]
    return {str(code): str(names.loc[[code]].mode().iloc[0]) for code in codes}


def compute_group_scores(
    problem: Problem,
    candidates: Mapping[str, CandidatePredictions],
    group_names: Mapping[str, str],
) -> tuple[GroupScore, ...]:
    """Score candidates within each large group.

    Parameters
    ----------
    problem : Problem
        The patients, outcomes and folds.
    candidates : mapping of {"winner", "candidate", "comparator"} to CandidatePredictions
        Any role may be absent.
    group_names : mapping of str to str
        The result of `get_group_names`. Groups that it lacks are numbered.

    Returns
    -------
    tuple of GroupScore
        Sorted by name. Empty unless a few large groups hold most patients.
    """
    if problem.groups is None or not (codes := _find_reported_groups(problem.groups)):
        return ()
    rows = []
    for code in codes:
        is_member, scores = problem.groups == code, {}
        for role, candidate in candidates.items():
            by_repeat = compute_bootstrap_scores(problem, candidate.results, is_member[None])[0]
            scores[role] = nan_to_none(float(compute_finite_mean(by_repeat, axis=0)))
        name = group_names.get(str(code), f"group {code + 1}")
        rows.append(GroupScore(name, int(is_member.sum()), **scores))
    return tuple(sorted(rows, key=lambda row: row.group))


def _find_reported_groups(groups: Array) -> list[int]:
    codes = find_large_groups(groups)
    return codes.tolist() if len(codes) <= _MAX_REPORTED_GROUPS else []
