"""The candidates evaluated on a board's folds, all of which count toward multiplicity."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from oncobench.errors import CorruptFileError
from oncobench.stats.intervals import compute_mean_score
from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.storage import Board, CandidateRecord
from oncobench.tasks import Problem


def collect_evaluated_candidates(
    board: Board, similar_boards: Sequence[Board]
) -> tuple[list[CandidatePredictions], list[CandidatePredictions]]:
    """Collect every distinct candidate that was scored on a board's folds.

    A rerun with the same name and identical predictions counts once.

    Parameters
    ----------
    board : Board
        The board.
    similar_boards : sequence of Board
        The result of `Board.list_similar_boards`.

    Returns
    -------
    current : list of CandidatePredictions
        The board's current candidates.
    previous : list of CandidatePredictions
        Superseded candidates, and those of `similar_boards` with the same folds.
    """
    problem = board.problem
    scored = [record for record in board.list_current_records() if record.summary.status == "ok"]
    current = [_to_predictions(record, listed=record.summary.is_listed) for record in scored]
    distinct = {_get_prediction_key(problem, candidate): candidate for candidate in current}
    for record in _iter_other_records(board, similar_boards, {record.key for record in scored}):
        # No sweep recomputes a superseded record, so a corrupt one must not block the verdict.
        with contextlib.suppress(CorruptFileError):
            candidate = _to_predictions(record, listed=False)
            if not math.isnan(compute_mean_score(problem, candidate.results, problem.metric.name)):
                distinct.setdefault(_get_prediction_key(problem, candidate), candidate)
    return current, list(distinct.values())[len(current) :]


def _iter_other_records(
    board: Board, similar_boards: Sequence[Board], current_keys: set[str]
) -> Iterator[CandidateRecord]:
    for source in (board, *similar_boards):
        with contextlib.suppress(CorruptFileError):
            if _is_comparable(board.problem, source.problem):
                finished = (
                    record for record in source.list_records() if record.summary.status == "ok"
                )
                yield from (record for record in finished if record.key not in current_keys)


def _is_comparable(problem: Problem, other: Problem) -> bool:
    """Check whether predictions for `other` can be scored as predictions for `problem`."""
    needs_horizon = problem.metric is not problem.task.metrics[0]
    return (
        problem.patients.equals(other.patients)
        and problem.task.kind == other.task.kind
        and np.array_equal(problem.y, other.y)
        and [f.test.tolist() for f in problem.folds] == [f.test.tolist() for f in other.folds]
        and (not needs_horizon or problem.task.to_settings() == other.task.to_settings())
    )


def _to_predictions(record: CandidateRecord, *, listed: bool) -> CandidatePredictions:
    return CandidatePredictions(record.name, record.folds, record.config.uses_omics, listed)


def _get_prediction_key(problem: Problem, candidate: CandidatePredictions) -> tuple[str, bytes]:
    outputs = [
        getattr(result.prediction, problem.metric.output_name) for result in candidate.results
    ]
    return candidate.name, np.concatenate(outputs).tobytes()
