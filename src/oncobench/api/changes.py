"""Descriptions of how a sweep changes a workspace: new boards and superseded rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from oncobench.api.execution import CandidateState, get_dataset_source
from oncobench.api.planning import SweepPlan, TaskPlan
from oncobench.cohort import Dataset
from oncobench.errors import OncobenchError
from oncobench.serialization import to_jsonable
from oncobench.storage import Workspace
from oncobench.storage.schema import FIXED_SPLITS, BoardInfo, CandidateConfig

_MAX_NAMED_ROWS = 5


def describe_changes(
    plan: SweepPlan, workspace: Workspace, states: Sequence[CandidateState]
) -> Iterator[str]:
    """Describe the stored results that a sweep will displace, before it writes anything.

    Parameters
    ----------
    plan : SweepPlan
    workspace : Workspace
    states : sequence of CandidateState
        From `load_candidate_states`.

    Yields
    ------
    str
        One message per changed board, and per reason to supersede rows.
    """
    source = get_dataset_source(plan)
    if source.startswith(f"{Dataset.name}-"):
        source = Dataset.name  # Any unnamed cohort may be an earlier version of this one.
    for task in plan.tasks:
        # A workspace without results for the task, or with a corrupt file, has nothing to compare.
        with suppress(OncobenchError):
            (previous,) = workspace.get_latest_boards(source, task.name)
            if previous.id != task.board_id:
                exists = workspace.get_board(task.board_id) in workspace.list_boards()
                reasons = "; ".join(_compare_boards(previous.info, plan, task))
                yield (
                    f'Task "{task.name}" {"returns to" if exists else "starts the new"} board '
                    f"{task.board_id}: {reasons or 'the outcomes, groups or folds differ'}. The "
                    f"previous rows remain in `oncobench leaderboard --board {previous.id}`."
                )
        with suppress(OncobenchError):
            yield from _describe_superseded(workspace, task, states)


def _describe_superseded(
    workspace: Workspace, task: TaskPlan, states: Sequence[CandidateState]
) -> Iterator[str]:
    current = {r.name: r for r in workspace.get_board(task.board_id).list_current_records()}
    names_by_reason = defaultdict(list)
    for planned in (state.planned for state in states if state.task is task):
        if (record := current.get(planned.config.name)) and record.key != planned.key:
            reason = "; ".join(_compare_candidates(record.config, planned.config))
            names_by_reason[reason or "the configuration changed"].append(record.name)
    for reason, names in names_by_reason.items():
        listed, n_unnamed = ", ".join(names[:_MAX_NAMED_ROWS]), len(names[_MAX_NAMED_ROWS:])
        yield (
            f'Task "{task.name}" supersedes the stored result of {listed}'
            f"{f' and {n_unnamed} more' if n_unnamed else ''}: {reason}."
        )


def _compare_boards(previous: BoardInfo, plan: SweepPlan, task: TaskPlan) -> Iterator[str]:
    problem = task.problem
    if previous.data_hash != plan.dataset.cohort.data_hash:
        yield "the covariates or omics data differ"
    old_cv, new_cv = previous.cv.to_json(), problem.cv.to_json()
    yield from _format_changes(
        {
            "patients": (previous.n_patients, len(problem.patients)),
            "duplicated patients": (len(previous.duplicate_counts), len(problem.duplicates)),
            "blocks that some patients lack": (
                ", ".join(previous.incomplete_blocks) or None,
                ", ".join(problem.incomplete_blocks) or None,
            ),
            "splits": (previous.splits, None if problem.fixed_folds is None else FIXED_SPLITS),
            "metric": (previous.metric, problem.metric.name),
            "horizon": (previous.task_settings.horizon, problem.task.to_settings().horizon),
            **{name: (old_cv[name], new_cv[name]) for name in new_cv},
        }
    )


def _compare_candidates(old: CandidateConfig, new: CandidateConfig) -> Iterator[str]:
    yield from _format_changes(
        {
            "trials": (old.tuning.n_trials, new.tuning.n_trials),
            "max_genes": (old.tuning.max_genes, new.tuning.max_genes),
            **{name: (old.versions.get(name), version) for name, version in new.versions.items()},
        }
    )
    old_hashes = {step.source_hash for step in old.steps}
    for old_step, step in zip(old.steps, new.steps, strict=False):
        if step.source_hash not in old_hashes:
            yield f"the code or data files of the {step.kind} {step.plugin} changed"
        elif to_jsonable(old_step.options) != to_jsonable(step.options):
            yield f"a list file of the {step.kind} {step.plugin} changed"
    if old.code_hash != new.code_hash:
        yield "oncobench's code changed"


def _format_changes(values: dict[str, tuple[object, object]]) -> Iterator[str]:
    for name, pair in values.items():
        old, new = ("none" if value is None else value for value in pair)
        if old != new:
            yield f"{name} changed from {old} to {new}"
