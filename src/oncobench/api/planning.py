"""Resolution and validation of a sweep's tasks and candidates, before any model is fitted."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace

from oncobench.api.config import SweepConfig
from oncobench.api.splits import resolve_splits
from oncobench.cohort import CLINICAL, Cohort, Dataset
from oncobench.engine.cache_key import compute_candidate_key, create_candidate_config
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.datasets import load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid, GridExpansion, get_matrix_names
from oncobench.plugins.resolver import PluginResolver
from oncobench.plugins.specs import split_specs
from oncobench.reporting.terminal.leaderboard import format_duplicates
from oncobench.storage.board_files import compute_board_id
from oncobench.storage.files import compute_digest
from oncobench.storage.schema import CandidateConfig
from oncobench.tasks import Problem, define_problem
from oncobench.tasks.kinds import create_task

logger = logging.getLogger(__name__)

_MAX_NAMED_DUPLICATES = 10


@dataclass(frozen=True, eq=False)
class PlannedCandidate:
    """A candidate and its identity in the record.

    Parameters
    ----------
    candidate : Candidate
    config : CandidateConfig
        Everything that its results depend on, as it is stored.
    key : str
        The hash of `config` and the board id.
    listed : bool
        False for a comparator that is run only for the verdict.
    """

    candidate: Candidate
    config: CandidateConfig
    key: str
    listed: bool


@dataclass(frozen=True, eq=False)
class TaskPlan:
    """The candidates of one task, which share a board.

    Parameters
    ----------
    name : str
    problem : Problem
    board_id : str
    expansion : GridExpansion
        Includes the skipped pairings and the plugins that failed to load.
    candidates : list of PlannedCandidate
    comparator, flexible_comparator : str or None
        The names of the verdict's linear and additive clinical-only candidates.
    adjustments : tuple of str
        The columns of `Cohort.adjustments` that the task may use.
    """

    name: str
    problem: Problem
    board_id: str
    expansion: GridExpansion
    candidates: list[PlannedCandidate]
    comparator: str | None
    flexible_comparator: str | None
    adjustments: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class SweepPlan:
    """Everything that a sweep will run.

    Parameters
    ----------
    config : SweepConfig
    dataset : Dataset
    tasks : list of TaskPlan
    skipped_tasks : dict of str to str
        For each requested task that has no candidate, the reason.
    """

    config: SweepConfig
    dataset: Dataset
    tasks: list[TaskPlan]
    skipped_tasks: dict[str, str]


def plan_sweep(config: SweepConfig, *, drop_absent: bool = False) -> SweepPlan:
    """Load the dataset, expand the grids and draw the folds of each task.

    Parameters
    ----------
    config : SweepConfig
    drop_absent : bool, default=False
        Whether candidates run without a named featurizer whose block the dataset lacks, and
        ``config.splits`` may list patients that it lacks, as in one cohort of a suite.

    Returns
    -------
    SweepPlan

    Raises
    ------
    InputError
        If an option is invalid, or no task has a candidate.
    """
    dataset, resolver = open_dataset(config)
    tasks, skipped_tasks = [], {}
    for name in resolve_task_names(dataset, config):
        grid = CandidateGrid(resolver, dataset, name, drop_absent=drop_absent)
        expansion = grid.expand_grids(config.grids)
        if expansion.candidates or expansion.broken:
            tasks.append(_plan_task(config, dataset, name, expansion, grid, drop_absent))
        else:
            reasons = (f"{pairing}: {reason}" for pairing, reason in expansion.skipped.items())
            skipped_tasks[name] = "; ".join(reasons) or "it has no covariate and no omics block"
    if not tasks:
        reasons = (f'Task "{k}" has nothing to run ({v}).' for k, v in skipped_tasks.items())
        raise InputError(
            f"{' '.join(reasons)} The tasks are: {', '.join(dataset.cohort.outcomes)}."
        )
    if isinstance(config.dataset, Dataset | Cohort):
        source = dataset if config.covariates is None else load_dataset(config.dataset)
        dataset = replace(dataset, name=get_recorded_name(source))
    return SweepPlan(config, dataset, tasks, skipped_tasks)


def get_recorded_name(dataset: Dataset) -> str:
    """Get the name under which the results of an in-memory dataset are recorded.

    Parameters
    ----------
    dataset : Dataset
        With all of its covariates.

    Returns
    -------
    str
        Its name, or for the default name, "cohort-" and a digest of the data and outcomes.
    """
    if dataset.name != Dataset.name:
        return dataset.name
    outcomes = {name: o.table.sort_index().to_csv() for name, o in dataset.cohort.outcomes.items()}
    return f"{Dataset.name}-{compute_digest([dataset.cohort.data_hash, outcomes])[:6]}"


def plan_candidate(config: SweepConfig) -> tuple[Dataset, str, Problem, Candidate]:
    """Resolve a configuration that specifies one candidate on one task.

    Parameters
    ----------
    config : SweepConfig

    Returns
    -------
    dataset : Dataset
    task_name : str
    problem : Problem
    candidate : Candidate

    Raises
    ------
    InputError
        If `config` matches several tasks or candidates.
    """
    dataset, resolver = open_dataset(config)
    names = resolve_task_names(dataset, config)
    if len(names) > 1:
        raise InputError(f"Choose one task with --task or task=: {', '.join(names)}.")
    (name,) = names
    grid = CandidateGrid(resolver, dataset, name)
    candidate = grid.get_candidate(config.featurizers, config.selectors, config.models)
    return dataset, name, _create_problem(config, dataset, name, [candidate]), candidate


def open_dataset(config: SweepConfig) -> tuple[Dataset, PluginResolver]:
    """Load a configuration's dataset and discover its plugins.

    Parameters
    ----------
    config : SweepConfig

    Returns
    -------
    dataset : Dataset
        With the `missing_blocks` of `config`, if it has one.
    resolver : PluginResolver
        Also resolves the dataset's matrix names as featurizers.
    """
    catalog = discover_plugins(config.registry)
    dataset = load_dataset(config.dataset, covariates=config.covariates, registry=config.registry)
    if config.missing_blocks is not None:
        dataset = replace(dataset, missing_blocks=config.missing_blocks)
    return dataset, PluginResolver(catalog, get_matrix_names(dataset))


def resolve_task_names(dataset: Dataset, config: SweepConfig) -> list[str]:
    """Match ``config.task`` to a dataset's tasks, ignoring case.

    Parameters
    ----------
    dataset : Dataset
    config : SweepConfig

    Returns
    -------
    list of str
        For "all" or None, all tasks or the default ones, preferring those that support the metric.

    Raises
    ------
    InputError
        If the dataset has no task, or a name is unknown.
    """
    outcomes, requested = dataset.cohort.outcomes, config.task
    if not outcomes:
        raise InputError(f"{dataset.name} has no task. Add a [tasks.NAME] table to its TOML file.")
    if not requested or requested == "all":
        names = list(outcomes if requested else dataset.default_tasks or outcomes)
        return [
            name for name in names if create_task(outcomes[name]).has_metric(config.metric)
        ] or names
    if isinstance(requested, str):
        # A task's name may itself contain a comma.
        requested = [requested] if requested in outcomes else split_specs(requested)
    names_by_casefold = {name.casefold(): name for name in outcomes}
    for name in map(str, requested):
        if name.casefold() not in names_by_casefold:
            raise create_unknown_name_error("task", name, outcomes)
    return list(dict.fromkeys(names_by_casefold[str(name).casefold()] for name in requested))


def log_duplicates(task_name: str, problem: Problem) -> None:
    """Warn about the patients who have several ids, if any.

    Parameters
    ----------
    task_name : str
    problem : Problem
    """
    if problem.duplicates:
        named = [" = ".join(ids) for ids in problem.duplicates[:_MAX_NAMED_DUPLICATES]]
        n_unnamed = len(problem.duplicates) - len(named)
        logger.warning(
            'Task "%s": %s They are: %s%s.',
            task_name,
            format_duplicates([len(ids) for ids in problem.duplicates]),
            "; ".join(named),
            f"; and {n_unnamed} more" if n_unnamed else "",
        )


def _plan_task(
    config: SweepConfig,
    dataset: Dataset,
    name: str,
    expansion: GridExpansion,
    grid: CandidateGrid,
    drop_absent: bool,
) -> TaskPlan:
    candidates = dict(expansion.candidates)
    comparator, flexible = grid.get_comparator(), grid.get_flexible_comparator()
    has_omics = any(candidate.omics for candidate in candidates.values())
    if comparator and has_omics:
        candidates.setdefault(comparator.name, comparator)
    problem = _create_problem(config, dataset, name, candidates.values(), drop_absent)
    board = compute_board_id(dataset, name, problem)
    planned = []
    for candidate in candidates.values():
        stored_config = create_candidate_config(candidate, problem, config.tuning_config)
        key, listed = (
            compute_candidate_key(board, stored_config),
            candidate.name in expansion.candidates,
        )
        planned.append(PlannedCandidate(candidate, stored_config, key, listed))
    adjustments = dataset.cohort.view(problem.patients, [CLINICAL], problem.withheld).adjustments
    if flexible and has_omics:
        # It runs no trial, so the sweep's budget is no part of its key.
        stored_config = replace(
            create_candidate_config(flexible, problem, TuningConfig(trials=1)),
            adjustments_hash=None if adjustments is None else compute_digest(adjustments.to_csv()),
        )
        key = compute_candidate_key(board, stored_config)
        planned.append(PlannedCandidate(flexible, stored_config, key, listed=False))
    return TaskPlan(
        name,
        problem,
        board,
        expansion,
        planned,
        comparator=comparator.name if comparator else None,
        flexible_comparator=flexible.name if flexible else None,
        adjustments=() if adjustments is None else tuple(adjustments.columns),
    )


def _create_problem(
    config: SweepConfig,
    dataset: Dataset,
    name: str,
    candidates: Iterable[Candidate],
    drop_absent: bool = False,
) -> Problem:
    kind = dataset.cohort.outcomes[name].kind
    blocks = {block for candidate in candidates for block in candidate.get_blocks(kind)}
    problem = define_problem(
        dataset.cohort,
        name,
        blocks,
        config.cv_config,
        config.metric,
        config.horizon,
        dataset.missing_blocks,
        splits=resolve_splits(config.splits, dataset, config.cv_config, ignore_unknown=drop_absent),
    )
    log_duplicates(name, problem)
    return problem
