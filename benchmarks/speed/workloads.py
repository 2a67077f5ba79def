"""oncobench's in-process workloads, and readers for the scores of its command-line sweeps."""

from collections.abc import Iterator
from pathlib import Path

import oncobench
from benchmarks.speed.export import format_label
from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput
from oncobench import selectors
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_candidate
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.stats.summary import Summarizer
from oncobench.storage import Board, CandidateRecord, Workspace


def create_nested_cv_workload(job: JobSpec) -> Workload:
    """Create a workload that scores one candidate with its interval. `job` has sweep options."""
    options: JobSpec = {**job, "dataset": oncobench.load_dataset(job["dataset"]), "jobs": 1}
    config = SweepConfig(**options)

    def run_workload() -> WorkloadOutput:
        dataset, task, problem, candidate = plan_candidate(config)
        evaluation = Evaluation(dataset.cohort, problem, candidate, config.tuning_config)
        with config.get_executor_config().create_executor() as executor:
            (result,) = cross_validate([evaluation], executor)
        if error := Summarizer(problem).summarize(result.folds).error:
            raise RuntimeError(error)
        scores = {fold.fold: fold.metrics[problem.metric.name] for fold in result.folds}
        return {"scores": {format_label(task, candidate.name): scores}}

    return run_workload


def create_selection_workload(job: JobSpec) -> Workload:
    """Create a workload that fits the selector class named ``job["selector"]``."""

    def run_workload() -> WorkloadOutput:
        selector = getattr(selectors, job["selector"])(k=job["k"]).fit(job["X"], job["y"])
        selected = getattr(selector, "steps_", selector.order_)
        return {"selected": selected.tolist(), "parameters": selector.get_params()}

    return run_workload


def create_audit_workload(job: JobSpec) -> Workload:
    """Create a workload that calls `oncobench.audit` with the options in `job`."""
    options: JobSpec = {**job, "dataset": oncobench.load_dataset(job["dataset"]), "quiet": True}

    def run_workload() -> WorkloadOutput:
        audit = oncobench.audit(**options)
        if audit.failures:
            raise RuntimeError(audit.failures[0])
        return {"scores": {"nested": {0: audit.nested}, "non_nested": {0: audit.selected_first}}}

    return run_workload


def iterate_records(workspace: Path) -> Iterator[tuple[Board, CandidateRecord]]:
    """Yield every current candidate record of a workspace, with its board."""
    for board in Workspace.open(workspace).list_boards():
        for record in board.list_current_records():
            yield board, record


def read_scores(workspace: Path) -> WorkloadOutput:
    """Return the outer-fold scores of a workspace in the format of a workload's output."""
    scores = {
        format_label(board.info.task, record.name): {
            str(fold.fold): fold.metrics[board.info.metric] for fold in record.folds
        }
        for board, record in iterate_records(workspace)
    }
    return {"scores": scores}
