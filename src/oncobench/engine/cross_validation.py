"""Nested cross-validation of any number of candidates, problems and cohorts on one executor."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from oncobench.cohort import Cohort
from oncobench.engine.executors import Executor
from oncobench.engine.scheduler import TUNE_FUNCTION, FoldJob, run_fold_jobs
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.branches import resolve_branches
from oncobench.plugins.candidate import Branch, Candidate
from oncobench.storage.fold import FoldResult
from oncobench.tasks import OuterFold, Problem


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One candidate to cross-validate. Evaluations are hashed by identity.

    Evaluations that hold the same `cohort` and `problem` objects share their featurization and
    feature selection.

    Parameters
    ----------
    cohort : Cohort
    problem : Problem
        The patients, outcomes and folds.
    candidate : Candidate
    tuning : TuningConfig
    """

    cohort: Cohort
    problem: Problem
    candidate: Candidate
    tuning: TuningConfig

    # "module:name" of the second stage. Only the deliberately leaky protocol overrides it.
    tune_function: ClassVar[str] = TUNE_FUNCTION

    @cached_property
    def branches(self) -> tuple[Branch, ...]:
        """The branches to fit, including the availability indicators, in column order."""
        return resolve_branches(
            self.candidate,
            self.problem.task.kind,
            self.tuning.max_genes,
            with_availability=bool(self.problem.incomplete_blocks),
        )

    def get_preparation_fold(self, fold: OuterFold) -> OuterFold:
        """Choose the fold that the featurizers and selectors are fitted on.

        Parameters
        ----------
        fold : OuterFold
            The fold that is scored.

        Returns
        -------
        OuterFold
            `fold` itself. Only the deliberately leaky protocol overrides this.
        """
        return fold


@dataclass(frozen=True, eq=False)
class CVResult:
    """The results of one evaluation.

    Parameters
    ----------
    evaluation : Evaluation
    folds : list of FoldResult
        In the order of `evaluation.problem.folds`, including failed and skipped folds.
    """

    evaluation: Evaluation
    folds: list[FoldResult]

    @property
    def error(self) -> str | None:
        """The message of the first fold that failed or was skipped, if any."""
        return next((str(fold.error) for fold in self.folds if fold.status != "ok"), None)


def cross_validate(
    evaluations: Iterable[Evaluation],
    executor: Executor,
    *,
    completed_folds: Mapping[Evaluation, Iterable[FoldResult]] | None = None,
    on_fold: Callable[[Evaluation, FoldResult], None] | None = None,
) -> Iterator[CVResult]:
    """Run nested cross-validation.

    A result depends neither on the other evaluations nor on the executor. A plugin's error is
    recorded in its folds and stops nothing else. Each cohort is sent to the workers when it is
    first needed, and released after its last fold.

    Parameters
    ----------
    evaluations : iterable of Evaluation
    executor : Executor
    completed_folds : mapping of Evaluation to iterable of FoldResult, optional
        Results to reuse. Only the other folds are computed.
    on_fold : callable, optional
        Called in this thread with the evaluation and the result of each computed fold, before
        that evaluation is yielded. An exception that it raises ends the run.

    Yields
    ------
    CVResult
        One per evaluation, in order of completion.
    """
    batch = {}
    for evaluation in dict.fromkeys(evaluations):
        reusable = list((completed_folds or {}).get(evaluation, ()))
        results = _index_results(evaluation, reusable).values()
        if all(results):
            yield CVResult(evaluation, list(filter(None, results)))
        else:
            batch[evaluation] = reusable
    yield from cross_validate_batches([batch], executor, on_fold=on_fold)


def cross_validate_batches(
    batches: Iterable[Mapping[Evaluation, Iterable[FoldResult]]],
    executor: Executor,
    *,
    on_fold: Callable[[Evaluation, FoldResult], None] | None = None,
) -> Iterator[CVResult]:
    """Run `cross_validate` on evaluations that are created on demand, such as a suite's.

    Parameters
    ----------
    batches : iterable of mapping of Evaluation to iterable of FoldResult
        Evaluations that lack at least one fold, each with its results to reuse. The next batch is
        read when the workers would otherwise run out of calls. A finished one is not referenced.
    executor, on_fold
        See `cross_validate`.

    Yields
    ------
    CVResult
        One per evaluation, in order of completion.
    """
    results: dict[Evaluation, dict[tuple[int, int], FoldResult | None]] = {}

    def create_jobs(batch: Mapping[Evaluation, Iterable[FoldResult]]) -> Iterator[FoldJob]:
        for evaluation, reusable in batch.items():
            results[evaluation] = _index_results(evaluation, reusable)
            for fold in evaluation.problem.folds:
                if results[evaluation][fold.repeat, fold.index] is None:
                    yield FoldJob(evaluation, fold)

    for job, result in run_fold_jobs(map(create_jobs, batches), executor):
        if on_fold is not None:
            on_fold(job.evaluation, result)
        results[job.evaluation][result.repeat, result.fold] = result
        if all(results[job.evaluation].values()):
            yield CVResult(job.evaluation, list(filter(None, results.pop(job.evaluation).values())))


def _index_results(
    evaluation: Evaluation, results: Iterable[FoldResult]
) -> dict[tuple[int, int], FoldResult | None]:
    """Map the repeat and index of each outer fold to its result, or None."""
    completed = {(result.repeat, result.fold): result for result in results}
    keys = ((fold.repeat, fold.index) for fold in evaluation.problem.folds)
    return {key: completed.get(key) for key in keys}
