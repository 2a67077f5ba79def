"""Scheduling of the prepare and tune stages, so that each preparation is computed once."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from oncobench.engine.executors.base import Executor, RemoteCall, ValueHandle
from oncobench.engine.executors.dispatch import dispatch_calls
from oncobench.engine.failures import Failure
from oncobench.plugins.candidate import Branch
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.storage.fold import FoldResult
from oncobench.tasks import OuterFold

if TYPE_CHECKING:
    from oncobench.engine.cross_validation import Evaluation

# Named in strings, so that only the workers import Optuna and scikit-learn.
PREPARE_FUNCTION = "oncobench.engine.stages:run_prepare_stage"
TUNE_FUNCTION = "oncobench.engine.stages:run_tune_stage"


@dataclass(frozen=True, eq=False)
class FoldJob:
    """One evaluation on one outer fold.

    Parameters
    ----------
    evaluation : Evaluation
    fold : OuterFold
    """

    evaluation: Evaluation
    fold: OuterFold


@dataclass(eq=False)
class _PrepareTask:
    """One set of featurizers on one outer fold, with the selector chain of each consumer."""

    evaluation: Evaluation
    fold: OuterFold
    featurizers: tuple[ConfiguredPlugin, ...]
    consumers: dict[_TuneTask, Branch] = field(default_factory=dict)
    is_started: bool = False
    outcome: ValueHandle | Failure | None = None


@dataclass(eq=False)
class _TuneTask:
    job: FoldJob
    dependencies: list[_PrepareTask] = field(default_factory=list)


def run_fold_jobs(
    batches: Iterable[Iterable[FoldJob]], executor: Executor
) -> Iterator[tuple[FoldJob, FoldResult]]:
    """Run jobs on an executor.

    Parameters
    ----------
    batches : iterable of iterable of FoldJob
        The next batch is read only when the executor has capacity and no earlier job can start.
        Preparations are shared within a batch.
    executor : Executor

    Yields
    ------
    job : FoldJob
        In order of completion.
    result : FoldResult
        Independent of the other jobs and of their order.
    """
    yield from _Scheduler(executor, filter(None, map(_plan_tasks, batches))).run_tasks()


def _plan_tasks(jobs: Iterable[FoldJob]) -> list[_TuneTask]:
    """Link jobs to shared preparations, and group them by cohort and omics featurizers.

    The grouping limits how many cohorts and preparations the workers hold at once.
    """
    preparations: dict[Hashable, _PrepareTask] = {}
    groups_by_cohort: dict[int, dict[Hashable, list[_TuneTask]]] = {}
    for job in jobs:
        task, evaluation = _TuneTask(job), job.evaluation
        cohort_id, fold = id(evaluation.cohort), evaluation.get_preparation_fold(job.fold)
        for branch in evaluation.branches:
            key = cohort_id, evaluation.problem, evaluation.tuning, fold, branch.featurizer_name
            if key not in preparations:
                preparations[key] = _PrepareTask(evaluation, fold, branch.featurizers)
            preparations[key].consumers[task] = branch
            task.dependencies.append(preparations[key])
        group_key = evaluation.problem, tuple(step.name for step in evaluation.candidate.omics)
        groups_by_cohort.setdefault(cohort_id, {}).setdefault(group_key, []).append(task)
    groups = (group for groups in groups_by_cohort.values() for group in groups.values())
    return [task for group in groups for task in group]


class _Scheduler:
    def __init__(self, executor: Executor, batches: Iterator[list[_TuneTask]]) -> None:
        self._executor, self._batches, self._waiting = executor, batches, deque[_TuneTask]()
        # Both are keyed by id(cohort). The tasks keep the cohorts alive.
        self._cohort_handles: dict[int, ValueHandle] = {}
        self._remaining_counts = Counter[int]()

    def run_tasks(self) -> Iterator[tuple[FoldJob, FoldResult]]:
        """Yield each job with its result, in order of completion."""
        for task, outcome in dispatch_calls(self._executor, self._get_next_call):
            if isinstance(task, _PrepareTask):
                self._finish_preparation(task, outcome)
                continue
            self._release_inputs(task)
            if isinstance(outcome, Failure):
                fold = task.job.fold
                outcome = FoldResult(fold.repeat, fold.index, outcome.status, outcome.cause)
            yield task.job, outcome

    def _get_next_call(self) -> tuple[_PrepareTask | _TuneTask, RemoteCall] | None:
        """Return the earliest task that can start, so that candidates finish in sequence."""
        for task in self._waiting:
            pending = [dependency for dependency in task.dependencies if dependency.outcome is None]
            if not pending:
                self._waiting.remove(task)
                return task, self._create_tune_call(task)
            for dependency in pending:
                if not dependency.is_started:
                    dependency.is_started = True
                    return dependency, self._create_prepare_call(dependency)
        if tasks := next(self._batches, None):
            self._waiting += tasks
            self._remaining_counts.update(id(task.job.evaluation.cohort) for task in tasks)
            return self._get_next_call()
        return None

    def _create_prepare_call(self, task: _PrepareTask) -> RemoteCall:
        requests: dict[str, tuple[tuple[ConfiguredPlugin, ...], list[ConfiguredPlugin]]] = {}
        for consumer, branch in task.consumers.items():
            _, models = requests.setdefault(branch.selector_name, (branch.selectors, []))
            models.append(consumer.job.evaluation.candidate.model)
        evaluation, cohort_id = task.evaluation, id(task.evaluation.cohort)
        if cohort_id not in self._cohort_handles:
            self._cohort_handles[cohort_id] = self._executor.share_value(evaluation.cohort)
        args = evaluation.problem, task.fold, task.featurizers, requests, evaluation.tuning
        cohort = self._cohort_handles[cohort_id]
        return RemoteCall(PREPARE_FUNCTION, (cohort, *args), keep_result=True)

    def _create_tune_call(self, task: _TuneTask) -> RemoteCall:
        evaluation = task.job.evaluation
        args = evaluation.problem, task.job.fold, evaluation.candidate.model, evaluation.tuning
        chain_names = [branch.selector_name for branch in evaluation.branches]
        preparations = (dependency.outcome for dependency in task.dependencies)
        return RemoteCall(evaluation.tune_function, (*args, chain_names, *preparations))

    def _finish_preparation(self, task: _PrepareTask, outcome: ValueHandle | Failure) -> None:
        chain_names = {branch.selector_name for branch in task.consumers.values()}
        if isinstance(outcome, ValueHandle) or len(chain_names) == 1:
            task.outcome = outcome
            return
        # The worker crashed or timed out. Retry each chain separately, to isolate the cause.
        retries = {name: replace(task, consumers={}, is_started=False) for name in chain_names}
        for consumer, branch in task.consumers.items():
            retry = retries[branch.selector_name]
            retry.consumers[consumer] = branch
            consumer.dependencies[consumer.dependencies.index(task)] = retry

    def _release_inputs(self, task: _TuneTask) -> None:
        """Release the preparations and the cohort that no unfinished task needs."""
        for dependency in task.dependencies:
            del dependency.consumers[task]
            if not dependency.consumers and isinstance(dependency.outcome, ValueHandle):
                self._executor.release_value(dependency.outcome)
        cohort_id = id(task.job.evaluation.cohort)
        self._remaining_counts[cohort_id] -= 1
        if not self._remaining_counts[cohort_id] and cohort_id in self._cohort_handles:
            self._executor.release_value(self._cohort_handles.pop(cohort_id))
