"""Board ids, and the files from which a problem is restored without its dataset."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from oncobench.cohort import Dataset, Exclusion
from oncobench.errors import CorruptFileError
from oncobench.storage.files import compute_digest, write_bytes, write_json
from oncobench.storage.schema import FIXED_SPLITS, BoardInfo, ExclusionRecord
from oncobench.tasks import OuterFold, Problem


def compute_board_id(dataset: Dataset, task_name: str, problem: Problem) -> str:
    """Compute the digest of everything that a board's results share.

    Parameters
    ----------
    dataset : Dataset
        The dataset.
    task_name : str
        Key of the cohort's outcomes.
    problem : Problem
        The task's patients and folds.

    Returns
    -------
    str
    """
    parts = [dataset.name, dataset.cohort.data_hash, task_name, problem.task.to_settings()]
    parts += [problem.metric.name, problem.cv, problem.withheld]
    if problem.incomplete_blocks:
        parts.append(sorted(problem.incomplete_blocks))
    parts += [] if problem.fixed_folds is None else [FIXED_SPLITS]
    return compute_digest([*parts, _create_patient_table(dataset, task_name, problem).to_csv()])


def write_board(directory: Path, dataset: Dataset, task_name: str, problem: Problem) -> None:
    """Write a board's description, patients and covariates.

    Parameters
    ----------
    directory : Path
        The board's directory.
    dataset : Dataset
        The dataset.
    task_name : str
        Key of the cohort's outcomes.
    problem : Problem
        The task's patients and folds.
    """
    write_bytes(
        directory / "patients.parquet",
        _create_patient_table(dataset, task_name, problem).to_parquet(),
    )
    covariates = dataset.cohort.clinical.loc[problem.patients].rename_axis(None)
    write_bytes(directory / "covariates.parquet", covariates.to_parquet(index=True))
    write_json(directory / "board.json", _create_board_info(dataset, task_name, problem))


def read_problem(directory: Path, info: BoardInfo) -> Problem:
    """Restore a board's problem.

    Parameters
    ----------
    directory : Path
        The board's directory.
    info : BoardInfo
        The board's description.

    Returns
    -------
    Problem
        Its folds have no inner splits.
    """
    table, task = _read_table(directory / "patients.parquet"), info.task_settings.create_task()
    folds = []
    fold_indices = table[[f"fold-{repeat}" for repeat in range(info.cv.repeats)]].to_numpy().T
    for repeat, fold in enumerate(fold_indices):
        for index in range(info.cv.outer):
            train, test = np.flatnonzero(fold != index), np.flatnonzero(fold == index)
            folds.append(OuterFold(train, test, repeat, index))
    return Problem(
        task,
        task.get_metric(info.metric),
        table.index,
        task.encode(table),
        table["group"].to_numpy() if "group" in table else None,
        info.cv,
        tuple(folds),
        info.withheld,
        fixed_folds=fold_indices if info.splits else None,
        incomplete_blocks=info.incomplete_blocks,
    )


def read_covariates(directory: Path) -> pd.DataFrame:
    """Read a board's clinical table.

    Parameters
    ----------
    directory : Path
        The board's directory.

    Returns
    -------
    DataFrame
    """
    return _read_table(directory / "covariates.parquet")


def _create_board_info(dataset: Dataset, task_name: str, problem: Problem) -> BoardInfo:
    cohort, outcome = dataset.cohort, dataset.cohort.outcomes[task_name]
    return BoardInfo(
        dataset=dataset.name,
        task=task_name,
        description=outcome.description,
        data_hash=cohort.data_hash,
        n_patients=len(problem.patients),
        stratum_counts=tuple(np.bincount(problem.task.get_strata(problem.y)).tolist()),
        task_settings=problem.task.to_settings(),
        cv=problem.cv,
        splits=None if problem.fixed_folds is None else FIXED_SPLITS,
        metric=problem.metric.name,
        metric_title=problem.metric.title,
        higher_is_better=problem.metric.higher_is_better,
        metric_names=tuple(metric.name for metric in problem.task.metrics),
        withheld=problem.withheld,
        exclusions=_to_records((*cohort.excluded, *outcome.excluded, *problem.excluded)),
        block_exclusions=_to_records(problem.excluded),
        citation=dataset.citation,
        terms=dataset.terms,
        time_origin=outcome.time_origin,
        duplicate_counts=tuple(map(len, problem.duplicates)),
        incomplete_blocks=dict(problem.incomplete_blocks),
    )


def _to_records(exclusions: Iterable[Exclusion]) -> tuple[ExclusionRecord, ...]:
    return tuple(ExclusionRecord(exclusion.reason, exclusion.count) for exclusion in exclusions)


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(path)
    except (OSError, ValueError) as error:
        raise CorruptFileError(path) from error


def _create_patient_table(dataset: Dataset, task_name: str, problem: Problem) -> pd.DataFrame:
    table = dataset.cohort.outcomes[task_name].table.loc[problem.patients].rename_axis("patient")
    if problem.groups is not None:
        table["group"] = problem.groups
    fold = np.empty((problem.cv.repeats, len(table)), int)
    for outer in problem.folds:
        fold[outer.repeat, outer.test] = outer.index
    return table.assign(**{f"fold-{repeat}": row for repeat, row in enumerate(fold)})
