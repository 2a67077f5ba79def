"""A cohort's task with its folds, on which every candidate of a board is scored."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Exclusion
from oncobench.cohort.availability import MissingBlockPolicy
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.tasks.base import Metric, Task
from oncobench.tasks.config import CVConfig
from oncobench.tasks.duplicates import DuplicateSets, find_duplicates, label_components
from oncobench.tasks.fixed_splits import assign_fixed_folds
from oncobench.tasks.folds import OuterFold, Split, create_nested_folds, limit_split_count
from oncobench.tasks.kinds import create_task

_FEWER_FOLDS = "fewer outer and inner folds (--outer, --inner)"
_OTHER_SPLITS = "other splits or fewer inner folds (--splits, --inner)"


@dataclass(frozen=True, eq=False)
class Problem:
    """The patients, outcomes, folds and metric of one task.

    Parameters
    ----------
    task : Task
        The prediction task.
    metric : Metric
        The metric to tune and rank by.
    patients : Index
        Sorted patient ids.
    y : ndarray of shape (n_patients,)
        Encoded outcomes.
    groups : ndarray of int, shape (n_patients,), or None
        Patients with the same code stay in one fold.
    cv : CVConfig
        Fold counts and seed.
    folds : tuple of OuterFold, default=()
        The splits.
    withheld : tuple of str, default=()
        Covariates that the task may not use.
    excluded : tuple of Exclusion, default=()
        Counts of patients who have the outcome but lack a block.
    duplicates : tuple of tuple of str, default=()
        The ids of each patient who has several. `groups` keeps them together.
    incomplete_blocks : mapping of str to int, optional
        For each required block that some of `patients` lack, the number who lack it.
    fixed_folds : ndarray of int, shape (n_repeats, n_patients), optional
        Each patient's test fold, if the outer folds are given instead of drawn.
    """

    task: Task
    metric: Metric
    patients: pd.Index
    y: Array
    groups: Array | None
    cv: CVConfig
    folds: tuple[OuterFold, ...] = ()
    withheld: tuple[str, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    duplicates: DuplicateSets = ()
    incomplete_blocks: Mapping[str, int] = field(default_factory=dict)
    fixed_folds: Array | None = None

    @property
    def patient_codes(self) -> Array | None:
        """Codes that are equal for the ids of one patient. None without duplicates."""
        codes = np.arange(len(self.patients))
        return _merge_duplicates(codes, self.patients, self.duplicates) if self.duplicates else None

    def replace_outcome(self, y: Array) -> Self:
        """Create a problem with the same patients, other outcomes and new folds, unless fixed.

        Parameters
        ----------
        y : ndarray of shape (n_patients,)
            Encoded outcomes.

        Returns
        -------
        Problem
            With fewer large groups than folds, `cv` has one fold per group.

        Raises
        ------
        InputError
            If a training set, or over half of the test sets, would lack a class or any event.
        """
        outer, inner = self.cv.outer, self.cv.inner
        if self.fixed_folds is None:
            outer = limit_split_count(self.groups, outer)
        if outer < 2:
            raise InputError(
                "One group holds most of the patients, and a group stays within one fold. Remove "
                "`group`, or set it to a finer column."
                + (
                    " Groups that share a duplicate patient are merged: keep one id of each."
                    if self.duplicates
                    else ""
                )
            )
        if outer > 2 and limit_split_count(self.groups, outer + 1) == outer:
            inner = min(inner, outer - 1)
        cv = replace(self.cv, outer=outer, inner=inner)
        min_count = max(outer, math.ceil(inner * outer / (outer - 1)))
        remedy = _FEWER_FOLDS if self.fixed_folds is None else _OTHER_SPLITS
        self.task.check_size(y, min_count, f"They need {min_count}: use {remedy}")
        folds = create_nested_folds(
            self.task.get_strata(y), self.groups, cv, self.patient_codes, self.fixed_folds
        )
        for splits in (folds, *(fold.inner for fold in folds)):
            _check_splits(self.task, y, splits, remedy)
        task = self.task.resolve_for_folds(y, folds, self.metric)
        return replace(self, y=y, cv=cv, folds=folds, task=task)


def _check_splits(task: Task, y: Array, splits: Sequence[Split], remedy: str) -> None:
    """Tolerate a minority of test sets without a score, such as small sites without an event."""

    def find_error(indices: Array) -> str | None:
        try:
            task.check_size(y[indices], 1, f"Use {remedy}")
        except InputError as error:
            return f"In one fold, with each group kept whole: {error}"
        return None

    errors = [error for split in splits if (error := find_error(split.test))]
    if 2 * len(errors) <= len(splits) and all(len(split.test) for split in splits):
        errors = [error for split in splits if (error := find_error(split.train))]
    if errors:
        raise InputError(errors[0])


def define_problem(
    cohort: Cohort,
    task_name: str,
    blocks: Collection[str],
    cv: CVConfig,
    metric: str | None = None,
    horizon: float | None = None,
    missing_blocks: MissingBlockPolicy = "drop",
    splits: pd.DataFrame | None = None,
) -> Problem:
    """Select the patients who have an outcome, and split them.

    Parameters
    ----------
    cohort : Cohort
        The data.
    task_name : str
        Key of `cohort.outcomes`.
    blocks : collection of str
        The blocks that the candidates read.
    cv : CVConfig
        Fold counts and seed.
    metric : str, optional
        Metric name. By default, the task's first metric.
    horizon : float, optional
        Evaluation time. By default, it is chosen to suit the folds.
    missing_blocks : {"keep", "drop"}, default="drop"
        Whether the patients who lack one of `blocks` are kept.
    splits : DataFrame, optional
        Fixed outer folds from `read_splits`, which replace the outer and repeat counts of `cv`.

    Returns
    -------
    Problem

    Raises
    ------
    InputError
        If a name is unknown, `splits` does not fit the patients, or the outcome is too rare for
        these folds.
    """
    unsplit = define_unsplit_problem(cohort, task_name, blocks, cv, metric, horizon, missing_blocks)
    try:
        if splits is not None:
            folds = assign_fixed_folds(
                splits, unsplit.patients, unsplit.groups, unsplit.patient_codes
            )
            cv = replace(cv, outer=int(folds.max()) + 1, repeats=len(folds))
            unsplit = replace(unsplit, cv=cv, fixed_folds=folds)
        return unsplit.replace_outcome(unsplit.y)
    except InputError as error:
        raise InputError(f'Task "{task_name}", {len(unsplit.y)} patients: {error}') from None


def define_unsplit_problem(
    cohort: Cohort,
    task_name: str,
    blocks: Collection[str],
    cv: CVConfig,
    metric: str | None = None,
    horizon: float | None = None,
    missing_blocks: MissingBlockPolicy = "drop",
) -> Problem:
    """Select patients as `define_problem` does, without creating folds.

    Parameters
    ----------
    cohort, task_name, blocks, cv, metric, horizon, missing_blocks
        See `define_problem`.

    Returns
    -------
    Problem
    """
    if task_name not in cohort.outcomes:
        raise create_unknown_name_error("task", task_name, cohort.outcomes)
    outcome = cohort.outcomes[task_name]
    patients, excluded, incomplete_blocks = outcome.patients.sort_values(), [], {}
    for name in sorted(set(blocks) & set(cohort.blocks)):
        has_block = patients.isin(cohort.blocks[name].patients)
        if missing_blocks == "drop":
            excluded += cohort.count_absent(name, patients, f"no {name} data")
            patients = patients[has_block]
        elif not has_block.all():
            incomplete_blocks[name] = int((~has_block).sum())
    task = create_task(outcome, horizon)
    y = task.encode(outcome.table.loc[patients])
    duplicates = find_duplicates(cohort, outcome, patients)
    return Problem(
        task,
        task.get_metric(metric),
        patients,
        y,
        encode_groups(cohort, patients, duplicates),
        cv,
        withheld=outcome.withheld,
        excluded=tuple(excluded),
        duplicates=duplicates,
        incomplete_blocks=incomplete_blocks,
    )


def encode_groups(
    cohort: Cohort, patients: pd.Index, duplicates: DuplicateSets = ()
) -> Array | None:
    """Encode the patients' groups as integers.

    Parameters
    ----------
    cohort : Cohort
        The data.
    patients : Index
        Patient ids.
    duplicates : tuple of tuple of str, default=()
        From `find_duplicates`. The groups of one patient's ids are merged.

    Returns
    -------
    ndarray of int, shape (n_patients,), or None
        None without groups and duplicates. A patient without a group gets a unique code.
    """
    if cohort.groups is not None:
        codes = pd.factorize(cohort.groups.reindex(patients))[0]
        codes = np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)
    elif duplicates:
        codes = np.arange(len(patients))
    else:
        return None
    return _merge_duplicates(codes, patients, duplicates) if duplicates else codes


def _merge_duplicates(codes: Array, patients: pd.Index, duplicates: DuplicateSets) -> Array:
    code_by_id = dict(zip(patients, codes.tolist(), strict=True))
    edges = [(code_by_id[ids[0]], code_by_id[other]) for ids in duplicates for other in ids[1:]]
    return label_components(codes.max() + 1, edges)[codes]
