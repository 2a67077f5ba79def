"""The best candidate of a leaderboard, and checks that its stored score still applies."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from oncobench.api.planning import get_recorded_name
from oncobench.cohort import Dataset
from oncobench.engine.cache_key import create_candidate_config
from oncobench.errors import InputError, WorkspaceError
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.candidate import Candidate
from oncobench.plugins.datasets import DatasetSource, load_dataset
from oncobench.serialization import to_jsonable
from oncobench.storage import Board, CandidateRecord, Workspace
from oncobench.tasks import create_task
from oncobench.tasks.duplicates import find_duplicates
from oncobench.tasks.problem import encode_groups

_HINT = "Rerun the sweep, or specify the candidate with model (--model), featurizer and selector."


@dataclass(frozen=True)
class BestCandidate:
    """The top-ranked record of a board.

    Parameters
    ----------
    board : Board
        The leaderboard.
    record : CandidateRecord
        Its best candidate.
    """

    board: Board
    record: CandidateRecord

    def check_data(self, dataset: Dataset) -> None:
        """Check that the features, outcomes and groups are those of the sweep.

        Parameters
        ----------
        dataset : Dataset
            The current data, loaded with the sweep's covariates.

        Raises
        ------
        InputError
            If any of them differs.
        """
        has_same_hash = dataset.cohort.data_hash == self.board.info.data_hash
        if not (
            has_same_hash and self._has_same_outcome(dataset) and self._has_same_groups(dataset)
        ):
            raise InputError(
                f"The data of {self.board.title} has changed since it was swept, so the best "
                f"candidate's score no longer applies. {_HINT}"
            )

    def check_plugins(self, candidate: Candidate) -> None:
        """Check that the source and options of each plugin are those of the sweep.

        Parameters
        ----------
        candidate : Candidate
            The candidate, resolved from the current plugins.

        Raises
        ------
        InputError
            If a plugin differs.
        """
        steps = create_candidate_config(candidate, self.board.problem, TuningConfig()).steps
        for step, stored_step in zip(steps, self.record.config.steps, strict=True):
            if to_jsonable(step) != to_jsonable(stored_step):
                raise InputError(
                    f"The {step.kind} {step.name} has changed since the sweep, so the best "
                    f"candidate's score no longer applies. {_HINT}"
                )

    def _has_same_groups(self, dataset: Dataset) -> bool:
        problem = self.board.problem
        cohort, outcome = dataset.cohort, dataset.cohort.outcomes[self.board.info.task]
        duplicates = find_duplicates(cohort, outcome, problem.patients)
        groups = encode_groups(cohort, problem.patients, duplicates)
        return bool(to_jsonable(groups) == to_jsonable(problem.groups))

    def _has_same_outcome(self, dataset: Dataset) -> bool:
        info, problem = self.board.info, self.board.problem
        outcome = dataset.cohort.outcomes.get(info.task)
        n_labeled = info.n_patients + sum(exclusion.count for exclusion in info.block_exclusions)
        return (
            outcome is not None
            and len(outcome.table) == n_labeled
            and problem.patients.isin(outcome.patients).all()
            and outcome.withheld == problem.withheld
            and create_task(outcome, info.task_settings.horizon).to_settings() == info.task_settings
            and np.array_equal(problem.task.encode(outcome.table.loc[problem.patients]), problem.y)
        )


def get_best_candidate(
    workspace: str | Path, dataset: DatasetSource, task: str | None, board_id: str | None
) -> BestCandidate:
    """Find the best candidate of a dataset's latest sweep.

    Parameters
    ----------
    workspace : str or Path
        The workspace directory.
    dataset : str, Path, Dataset or Cohort
        The dataset that was swept.
    task : str or None
        Required if the sweep had several tasks.
    board_id : str or None
        Selects a board other than the latest.

    Returns
    -------
    BestCandidate

    Raises
    ------
    InputError
        Unless exactly one board matches and it has a scored candidate.
    """
    try:
        storage = Workspace.open(workspace)
        boards = storage.get_latest_boards(_find_swept_name(storage, dataset), task, board_id)
    except WorkspaceError as error:
        raise InputError(
            f"{error} Or specify a candidate with featurizer and model (--featurizer, --model)."
        ) from error
    if len(boards) > 1:
        tasks = ", ".join(board.info.task for board in boards)
        raise InputError(f"Choose one task with task= (--task): {tasks}.")
    if not (records := boards[0].list_scored_records()):
        raise InputError(f"No candidate of {boards[0].title} has a score. {_HINT}")
    return BestCandidate(boards[0], records[0])


def _find_swept_name(workspace: Workspace, source: DatasetSource) -> str:
    if isinstance(source, str | Path):
        return str(source)
    dataset = load_dataset(source)
    name = get_recorded_name(dataset)
    is_swept = any(board.info.dataset == name for board in workspace.list_boards())
    return name if is_swept else dataset.name
