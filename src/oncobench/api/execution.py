"""Execution of a sweep plan: stored folds are reused, and new ones are stored as they finish."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, starmap
from pathlib import Path

from oncobench.api.planning import PlannedCandidate, SweepPlan, TaskPlan
from oncobench.cohort import CLINICAL
from oncobench.engine.cache_key import compute_candidate_key, compute_code_fingerprint
from oncobench.engine.cross_validation import Evaluation, cross_validate_batches
from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import CorruptFileError
from oncobench.pipeline.config import TuningConfig
from oncobench.stats.group_scores import get_group_names
from oncobench.stats.summary import Summarizer
from oncobench.stats.unused_predictors import find_unused_predictors
from oncobench.storage import Board, Workspace
from oncobench.storage.candidate import CandidateRecord
from oncobench.storage.fold import FoldResult
from oncobench.storage.schema import BrokenPluginRecord, CandidateSummary, ScoreSummary, SweepInfo
from oncobench.storage.workspace import resolve_source

type _Batch = dict[Evaluation, list[FoldResult]]


@dataclass(eq=False)
class CandidateState:
    """The progress of one candidate during a sweep.

    Parameters
    ----------
    task : TaskPlan
    planned : PlannedCandidate
    board : Board
    folds : dict of (int, int) to FoldResult
        The finished folds, by repeat and fold index.
    has_new_folds : bool, default=False
        Whether this sweep has computed any of `folds`.
    """

    task: TaskPlan
    planned: PlannedCandidate
    board: Board
    folds: dict[tuple[int, int], FoldResult] = field(default_factory=dict)
    has_new_folds: bool = False

    @property
    def record(self) -> CandidateRecord:
        """The candidate's stored record."""
        return self.board.get_record(self.planned.key)

    @property
    def n_pending_folds(self) -> int:
        """The number of outer folds that have no result."""
        return len(self.task.problem.folds) - len(self.folds)


def load_candidate_states(plan: SweepPlan, workspace: Workspace) -> list[CandidateState]:
    """Read each planned candidate's reusable folds, without writing anything.

    Parameters
    ----------
    plan : SweepPlan
    workspace : Workspace

    Returns
    -------
    list of CandidateState
    """
    states = []
    for task in plan.tasks:
        board = workspace.get_board(task.board_id)
        for requested in task.candidates:
            planned = requested if requested.listed else _keep_stored_budget(board, requested)
            record = board.get_record(planned.key)
            stored = (
                record.read_reusable_fold(fold.repeat, fold.index) for fold in task.problem.folds
            )
            folds = {(result.repeat, result.fold): result for result in stored if result}
            states.append(CandidateState(task, planned, board, folds))
    return states


def run_candidates(
    sweeps: Iterable[tuple[SweepPlan, Sequence[CandidateState]]],
    workspace: Workspace,
    executor_config: ExecutorConfig,
    *,
    on_start: Callable[[], None] | None = None,
    on_fold: Callable[[CandidateState], None] | None = None,
    on_candidate: Callable[[CandidateState], None] | None = None,
) -> None:
    """Compute and store the pending folds and each candidate's summary.

    Parameters
    ----------
    sweeps : iterable of (SweepPlan, sequence of CandidateState)
        Each plan with its states from `load_candidate_states`, which are updated in place. The next
        plan is read when the workers need more calls, and its cohort is released afterwards.
    workspace : Workspace
    executor_config : ExecutorConfig
        All plans share one executor. None is started if no fold is pending.
    on_start : callable, optional
        Called while the workers start.
    on_fold : callable, optional
        Called with a candidate's state after each new fold is stored.
    on_candidate : callable, optional
        Called with each candidate's state once its summary is stored, even if no fold was new.
    """
    pending: dict[Evaluation, tuple[CandidateState, Summarizer, float]] = {}

    def finish_candidate(state: CandidateState, summarizer: Summarizer, start_time: float) -> None:
        _write_summary(state, summarizer, start_time)
        if on_candidate:
            on_candidate(state)

    def start_sweep(plan: SweepPlan, states: Sequence[CandidateState]) -> _Batch:
        start_time, batch = time.time(), {}
        _write_boards(plan, workspace, states, start_time)
        summarizers = {task: Summarizer(task.problem) for task in plan.tasks}
        for state in states:
            planned, problem = state.planned, state.task.problem
            state.record.write_config(planned.config)
            if not state.n_pending_folds:
                finish_candidate(state, summarizers[state.task], start_time)
                continue
            tuning = TuningConfig(planned.config.tuning.n_trials, plan.config.max_genes)
            evaluation = Evaluation(plan.dataset.cohort, problem, planned.candidate, tuning)
            pending[evaluation] = state, summarizers[state.task], start_time
            batch[evaluation] = list(state.folds.values())
        return batch

    def store_fold(evaluation: Evaluation, result: FoldResult) -> None:
        state = pending[evaluation][0]
        state.record.write_fold(result)
        state.folds[result.repeat, result.fold], state.has_new_folds = result, True
        if on_fold:
            on_fold(state)

    batches = filter(None, starmap(start_sweep, sweeps))
    if not (first_batches := list(islice(batches, 1))):
        return

    def iter_batches() -> Iterator[_Batch]:
        yield first_batches.pop()  # Unlike `chain`, this keeps no reference to the first cohort.
        yield from batches

    with executor_config.create_executor() as executor:
        if on_start:
            on_start()
        for result in cross_validate_batches(iter_batches(), executor, on_fold=store_fold):
            finish_candidate(*pending.pop(result.evaluation))


def get_dataset_source(plan: SweepPlan) -> str:
    """Get the identifier under which a plan's boards are recorded.

    Parameters
    ----------
    plan : SweepPlan

    Returns
    -------
    str
        The dataset's name or absolute path.
    """
    dataset = plan.config.dataset
    return resolve_source(dataset) if isinstance(dataset, str | Path) else plan.dataset.name


def _keep_stored_budget(board: Board, planned: PlannedCandidate) -> PlannedCandidate:
    """Plan an unrequested comparator so that it neither replaces a listed row nor gets weaker."""
    with suppress(CorruptFileError):
        for record in board.list_current_records():
            if record.name == planned.config.name and (
                record.summary.is_listed
                or record.config.tuning.n_trials > planned.config.tuning.n_trials
            ):
                config = replace(planned.config, tuning=record.config.tuning)
                return replace(planned, config=config, key=compute_candidate_key(board.id, config))
    return planned


def _write_boards(
    plan: SweepPlan, workspace: Workspace, states: Sequence[CandidateState], start_time: float
) -> None:
    covariates = plan.config.covariates
    for task in plan.tasks:
        board = workspace.get_board(task.board_id)
        board.write_problem(plan.dataset, task.name, task.problem)
        sweep_info = SweepInfo(
            start_time=start_time,
            source=get_dataset_source(plan),
            covariates=None if covariates is None else tuple(covariates),
            notes=tuple(map(str, plan.dataset.cohort.notes)),
            missing_blocks=plan.dataset.missing_blocks,
            comparator=task.comparator,
            flexible_comparator=task.flexible_comparator,
            adjustments=task.adjustments,
            unused_predictors=tuple(find_unused_predictors(plan.dataset.cohort, task.problem)),
            group_names=get_group_names(plan.dataset.cohort, task.problem),
            blocks=(*([CLINICAL] if task.comparator else []), *plan.dataset.cohort.blocks),
            planned_keys=tuple(state.planned.key for state in states if state.task is task),
            skipped=task.expansion.skipped,
            broken_plugins=tuple(
                BrokenPluginRecord(kind, name, error)
                for (kind, name), error in task.expansion.broken.items()
            ),
        )
        board.write_sweep(sweep_info)


def _write_summary(state: CandidateState, summarizer: Summarizer, start_time: float) -> None:
    """Store the summary, recomputing its scores only if the folds or the statistics changed."""
    record, stats_hash, stored = state.record, compute_code_fingerprint(("stats",)), None
    with suppress(CorruptFileError):
        stored = record.summary
    is_listed = state.planned.listed or bool(stored and stored.is_listed) or _was_listed(state)
    scores: ScoreSummary
    if stored and stored.stats_hash == stats_hash and not state.has_new_folds:
        scores = stored
    else:
        scores = summarizer.summarize([state.folds[i] for i in sorted(state.folds)])
    summary = CandidateSummary.from_scores(
        scores, stats_hash=stats_hash, last_used_time=start_time, is_listed=is_listed
    )
    record.write_summary(summary)


def _was_listed(state: CandidateState) -> bool:
    """Return whether any sweep has requested this comparator, which then stays listed."""
    with suppress(CorruptFileError):
        name, records = state.planned.candidate.name, state.board.list_records()
        return any(record.name == name and record.summary.is_listed for record in records)
    return False
