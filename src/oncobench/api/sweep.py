"""A sweep, from its options to the stored record, the progress display and MLflow."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, overload

from oncobench._logging import suppress_info
from oncobench.api.changes import describe_changes
from oncobench.api.config import SweepConfig, build_sweep_config, collect_options
from oncobench.api.execution import CandidateState, load_candidate_states, run_candidates
from oncobench.api.gene_lists import check_gene_lists
from oncobench.api.planning import SweepPlan, plan_sweep
from oncobench.api.results import Sweep
from oncobench.api.suite_boards import get_suite_name
from oncobench.api.suite_planning import SuitePlan
from oncobench.api.suite_results import SuiteSweep
from oncobench.api.suite_tracking import write_recorded_suites
from oncobench.pipeline.config import TuningConfig, has_tunable_size
from oncobench.plugins.datasets import DatasetSource
from oncobench.plugins.grid import PluginSpecs
from oncobench.readers.splits import SplitsSource
from oncobench.reporting.terminal.leaderboard import format_board_warnings
from oncobench.reporting.terminal.progress import ProgressBar
from oncobench.storage import Board, Workspace
from oncobench.storage.suites import write_suite
from oncobench.tracking import Tracker, open_store

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SweepStatus:
    """The outcome of `run_sweep`.

    Parameters
    ----------
    boards : list of Board
        One per dataset and task.
    failed : bool
        Whether a candidate or a dataset of this sweep failed, or a plugin could not be loaded.
    """

    boards: list[Board]
    failed: bool


@overload
def sweep(dataset: DatasetSource, *, suite: None = None, **options: Any) -> Sweep: ...
@overload
def sweep(dataset: list[Any] | tuple[Any, ...], **options: Any) -> SuiteSweep: ...
@overload
def sweep(dataset: Any = None, *, suite: str | Path, **options: Any) -> SuiteSweep: ...
@overload
def sweep(*, config: str | Path, **options: Any) -> Any: ...
def sweep(  # type: ignore[misc]  # The overloads abbreviate the options.
    dataset: DatasetSource | Sequence[DatasetSource] | None = None,
    *,
    suite: str | Path | None = None,
    task: str | Sequence[str] | None = None,
    models: PluginSpecs = None,
    featurizers: PluginSpecs = None,
    selectors: PluginSpecs = None,
    covariates: Sequence[str] | None = None,
    missing_blocks: Literal["keep", "drop"] | None = None,
    metric: str | None = None,
    horizon: float | None = None,
    max_genes: int | None = None,
    trials: int | None = None,
    outer: int | None = None,
    inner: int | None = None,
    repeats: int | None = None,
    splits: SplitsSource | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    registry: Sequence[str | Path] | None = None,
    config: str | Path | None = None,
    workspace: str | Path = "mlruns",
    tracking: bool = True,
    tracking_uri: str | None = None,
    share_patients: bool = False,
    experiment: str | None = None,
    quiet: bool = False,
) -> Sweep | SuiteSweep:
    """Score candidates under nested cross-validation, as ``oncobench sweep`` does.

    Folds that `workspace` already holds are reused. An argument that is None takes its value from
    `config`, or else its default.

    Parameters
    ----------
    dataset : str, Path, Dataset, Cohort or list of these, optional
        Anything that `load_dataset` accepts. Required unless `suite` or `config` specifies it.
    suite : str or Path, optional
        A suite's name or TOML file, which gives a list of datasets and the defaults of the other
        options. `dataset` replaces that list.
    task : str or sequence of str, optional
        Task names, or "all". Defaults to the dataset's main tasks.
    models, featurizers, selectors : str, object, sequence or dict, optional
        Plugin names with any options, such as "svm:C=5", or "all"; decorated plugin functions; or,
        for models and selectors, scikit-learn estimators. A dict assigns names. The defaults are
        every model; clinical, omics and both; and the task's default selector.
    covariates : sequence of str, optional
        The clinical columns to use instead of the dataset's defaults.
    missing_blocks : {"keep", "drop"}, optional
        Whether to keep the patients who lack an omics block. Defaults to the dataset's policy.
    metric : str, optional
        The metric to tune and rank by. Defaults to "auc", or "c-index" for survival.
    horizon : float, optional
        The time limit of "uno-c", "ibs" and "td-auc", in the data's unit. Defaults to five years,
        or less if a fold's follow-up is shorter.
    max_genes : int, optional
        The maximum number of genes that a candidate may use.
    trials : int, optional
        The number of Optuna trials per candidate and outer fold. Defaults to 25.
    outer, inner : int, optional
        The numbers of outer (scoring) and inner (tuning) folds. Each defaults to 5.
    repeats : int, optional
        The number of repeats of the outer split. Defaults to 1.
    splits : str, Path or DataFrame, optional
        Fixed outer folds: a table with the columns ``patient``, ``fold`` and optionally ``repeat``.
        Defaults to the dataset's own, if it has any; "none" draws folds in any case.
    seed : int, optional
        The seed from which all random states derive. Defaults to 0.
    jobs : int, optional
        The number of worker processes. Defaults to one per core; 1 runs in this process.
    scheduler : str, optional
        The address of a Dask scheduler, to which the cohort is sent.
    time_limit : float, optional
        The timeout of one candidate on one fold, in seconds. Defaults to 3600 in a worker.
    registry : sequence of str or Path, optional
        Additional plugin directories.
    config : str or Path, optional
        A TOML file with any of the options above.
    workspace : str or Path, default="mlruns"
        The directory of results and MLflow files.
    tracking : bool, default=True
        Whether to log to MLflow.
    tracking_uri : str, optional
        An MLflow server to use instead of the workspace's database. Defaults to
        ``MLFLOW_TRACKING_URI``.
    share_patients : bool, default=False
        Whether that server receives patient-level tables and ids.
    experiment : str, optional
        The MLflow experiment. Defaults to ``MLFLOW_EXPERIMENT_NAME``, then to one per dataset and
        task.
    quiet : bool, default=False
        Whether to hide notes and progress. Warnings are still logged.

    Returns
    -------
    Sweep or SuiteSweep
        The leaderboard, verdict, predictions and selected genes. For a suite or a list of datasets,
        the statistics across cohorts, each dataset's `Sweep`, and the datasets that failed.

    Raises
    ------
    OncobenchError
        If an argument or the data is invalid, or the workspace cannot be written. A candidate that
        fails is reported in the leaderboard instead.
    """
    options = collect_options(
        locals(),
        exclude=(
            "config",
            "workspace",
            "tracking",
            "tracking_uri",
            "share_patients",
            "experiment",
            "quiet",
        ),
    )
    plan = create_plan(build_sweep_config(config, options))
    status = run_sweep(
        plan,
        workspace,
        tracking=tracking,
        tracking_uri=tracking_uri,
        share_patients=share_patients,
        experiment=experiment,
        quiet=quiet,
    )
    if status.failed:
        for board in status.boards:
            for message in format_board_warnings(board):
                logger.warning(message)
    if isinstance(plan, SuitePlan):
        name = get_suite_name(plan.config.suite)
        return SuiteSweep(name, status.boards, plan.failures, plan.config.registry)
    return Sweep(status.boards, plan.dataset.cohort)


def create_plan(config: SweepConfig) -> SweepPlan | SuitePlan:
    """Plan the sweep of one dataset, or of a list of datasets.

    Parameters
    ----------
    config : SweepConfig

    Returns
    -------
    SweepPlan or SuitePlan
    """
    return SuitePlan(config) if config.is_suite else plan_sweep(config)


def run_sweep(
    plan: SweepPlan | SuitePlan,
    workspace: str | Path,
    *,
    tracking: bool = True,
    tracking_uri: str | None = None,
    share_patients: bool = False,
    experiment: str | None = None,
    isolated: bool = False,
    quiet: bool = False,
) -> SweepStatus:
    """Execute a plan, showing progress and logging each finished candidate to MLflow.

    Parameters
    ----------
    plan : SweepPlan or SuitePlan
        The datasets of a suite share one executor and one progress bar.
    workspace, tracking, tracking_uri, share_patients, experiment, quiet
        See `sweep`.
    isolated : bool, default=False
        Whether to use a worker process even if ``jobs=1``.

    Returns
    -------
    SweepStatus
    """
    storage = Workspace.open(workspace, create=True)
    if suite := plan.suite if isinstance(plan, SuitePlan) else None:
        write_suite(storage, suite)
    store = open_store(storage.path, tracking_uri, share_patients, experiment)
    tracker, progress = Tracker(store), ProgressBar("Folds", 0, quiet=quiet)
    boards: list[Board] = []
    failures: list[bool] = []
    unfinished_counts = Counter[Board]()

    def iter_sweeps() -> Iterator[tuple[SweepPlan, list[CandidateState]]]:
        n_pending, fold_counts = 0, []
        for dataset_plan in plan if isinstance(plan, SuitePlan) else [plan]:
            states = load_candidate_states(dataset_plan, storage)
            with suppress_info(quiet):
                _log_plan(dataset_plan, storage, states, in_suite=isinstance(plan, SuitePlan))
            boards.extend(storage.get_board(task.board_id) for task in dataset_plan.tasks)
            failures.extend(bool(task.expansion.broken) for task in dataset_plan.tasks)
            unfinished_counts.update(state.board for state in states if state.n_pending_folds)
            # A dataset that is not loaded yet counts as the mean of those that had pending folds.
            if count := sum(state.n_pending_folds for state in states):
                n_pending += count
                fold_counts.append(count)
            n_remaining = plan.n_remaining if isinstance(plan, SuitePlan) else 0
            n_estimated = round(n_remaining * fmean(fold_counts or [0]))
            progress.set_total(n_pending + n_estimated, is_estimate=n_remaining > 0)
            yield dataset_plan, states

    def show_fold(state: CandidateState) -> None:
        title = state.board.title if isinstance(plan, SuitePlan) else state.task.name
        progress.advance(f"{title}: {state.planned.candidate.name}")

    def finish_candidate(state: CandidateState) -> None:
        failures.append(state.record.summary.status == "failed")
        if tracking and state.has_new_folds:
            tracker.log_candidate(state.board, state.record)
            unfinished_counts[state.board] -= 1
            # A finished task's verdict is computed while the other tasks still run.
            if not unfinished_counts[state.board]:
                tracker.log_boards([state.board])

    with tracker, progress:
        run_candidates(
            iter_sweeps(),
            storage,
            plan.config.get_executor_config(isolated=isolated),
            on_start=tracker.preload_modules if tracking else None,
            on_fold=show_fold,
            on_candidate=finish_candidate,
        )
        if tracking:
            tracker.log_boards(boards)
            if suite:
                tracker.submit_writes(write_recorded_suites(store, storage, suite.name))
    has_failed_dataset = isinstance(plan, SuitePlan) and bool(plan.failures)
    return SweepStatus(boards, any(failures) or has_failed_dataset)


def estimate_pending_work(
    plan: SweepPlan | SuitePlan, workspace: str | Path
) -> list[dict[str, Any]]:
    """Count the folds and model fits that a sweep would compute, without writing anything.

    Parameters
    ----------
    plan : SweepPlan or SuitePlan
    workspace : str or Path
        The workspace directory, which need not exist.

    Returns
    -------
    list of dict
        One row per candidate, with the keys of ``oncobench sweep --dry-run --format json``.
        "fits" is an upper bound. A suite's rows start with "dataset".
    """
    if not isinstance(plan, SuitePlan):
        return _estimate_dataset(plan, workspace, in_suite=False)
    return [
        {"dataset": dataset_plan.dataset.name, **row}
        for dataset_plan in plan
        for row in _estimate_dataset(dataset_plan, workspace, in_suite=True)
    ]


def _estimate_dataset(
    plan: SweepPlan, workspace: str | Path, *, in_suite: bool
) -> list[dict[str, Any]]:
    exists = (Path(workspace) / "workspace.json").exists()
    storage = Workspace.open(workspace) if exists else Workspace(Path(workspace))
    states = load_candidate_states(plan, storage)
    _log_plan(plan, storage, states, in_suite=in_suite)
    return [
        {
            "task": state.task.name,
            "featurizer": state.planned.candidate.featurizer,
            "selector": state.planned.candidate.selector,
            "model": state.planned.candidate.model.name,
            "folds": state.n_pending_folds,
            "fits": state.n_pending_folds * _count_fits_per_fold(plan, state),
            "role": "candidate" if state.planned.listed else "comparator",
        }
        for state in states
    ]


def _log_plan(
    plan: SweepPlan, workspace: Workspace, states: Sequence[CandidateState], *, in_suite: bool
) -> None:
    prefix = f"{plan.dataset.name}: " if in_suite else ""
    cohort, candidates = plan.dataset.cohort, (state.planned.candidate for state in states)
    for note in (*cohort.notes, *check_gene_lists(cohort, candidates)):
        logger.info("%s%s", prefix, note)
    for name, reason in plan.skipped_tasks.items():
        logger.info('%sTask "%s" is left out (%s).', prefix, name, reason)
    for task in plan.tasks:
        problem, n_candidates = task.problem, len(task.candidates)
        n_reused = sum(len(state.folds) for state in states if state.task is task)
        exclusions = "".join(f", {e.count} left out with {e.reason}" for e in problem.excluded)
        exclusions += "".join(
            f", {n} kept without {b}" for b, n in problem.incomplete_blocks.items()
        )
        logger.info(
            f"{plan.dataset.name} / {task.name}: {len(problem.patients)} patients{exclusions}; "
            f"{n_candidates} candidate{'s' * (n_candidates != 1)} × {len(problem.folds)} folds"
            + (f", {n_reused} already done." if n_reused else ".")
        )
    for message in describe_changes(plan, workspace, states):
        logger.info("%s%s", prefix, message)


def _count_fits_per_fold(plan: SweepPlan, state: CandidateState) -> int:
    """Count one refit, plus one fit per inner fold for each trial and for any calibration."""
    candidate, task = state.planned.candidate, state.task.problem.task
    model_factory = candidate.model.create_model_factory(task.kind)
    try:
        estimator, is_tuned = model_factory.probe_model()
        if candidate.selectors:
            is_tuned = is_tuned or has_tunable_size(
                candidate.selectors[-1].create_instance(task.kind)
            )
    except Exception:
        return 0  # The plugin cannot be instantiated, which the sweep will report.
    tuning = TuningConfig(state.planned.config.tuning.n_trials)
    n_trials = tuning.get_trial_count(model_factory.factory.budget) if is_tuned else 0
    return 1 + plan.config.inner * (n_trials + task.needs_calibration(estimator))
