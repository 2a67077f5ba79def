"""Comparisons of candidates within and across boards: ranks and paired tests of fold scores."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import fmean

import numpy as np
from scipy.special import stdtr, stdtrit

from oncobench.arrays import Array
from oncobench.serialization import JsonObject
from oncobench.storage import Board, CandidateRecord


def get_best_records(board: Board, by: str) -> dict[str, CandidateRecord]:
    """Get the best leaderboard record of each candidate or component.

    Parameters
    ----------
    board : Board
        The board.
    by : {"candidate", "featurizer", "selector", "model"}
        What to group by.

    Returns
    -------
    dict of str to CandidateRecord
    """
    best: dict[str, CandidateRecord] = {}
    for record in board.list_leaderboard_records():
        best.setdefault(record.name if by == "candidate" else record.config.components[by], record)
    return best


def compare_boards(
    boards: Mapping[Board, Mapping[str, CandidateRecord]], against: str | None = None
) -> list[JsonObject]:
    """Compare candidates or components across boards.

    Only names that occur on every board are ranked, so that ranks are comparable. A failure ranks
    last.

    Parameters
    ----------
    boards : mapping of Board to mapping of str to CandidateRecord
        The result of `get_best_records` for boards that share a metric.
    against : str, optional
        The reference of "difference". By default, the best name.

    Returns
    -------
    list of dict
        The rows of ``oncobench compare --format json``, best first.
    """
    names = sorted({name for records in boards.values() for name in records})
    common_names = [name for name in names if all(name in records for records in boards.values())]
    ranks = {
        board: _rank_records(board, records, common_names) for board, records in boards.items()
    }
    mean_rank = {
        name: fmean(board_ranks[name] for board_ranks in ranks.values()) for name in common_names
    }

    def get_sort_key(name: str) -> tuple[float, int, float]:
        signed_scores = [
            _get_signed_score(board, records[name])
            for board, records in boards.items()
            if name in records
        ]
        return mean_rank.get(name, math.inf), -len(signed_scores), -fmean(signed_scores)

    names.sort(key=get_sort_key)
    reference, rows = against or next(iter(names), ""), []
    for name in names:
        results = [
            create_board_result(
                board, records[name], ranks[board].get(name), records.get(reference)
            )
            for board, records in boards.items()
            if name in records
        ]
        gains = [result["difference"] for result in results if result["difference"] is not None]
        rows.append(
            {
                "name": name,
                "metric": next(iter(boards)).info.metric,
                "mean_rank": mean_rank.get(name),
                "against": reference,
                "difference": fmean(gains) if gains else None,
                "wins": sum(gain > 0 for gain in gains),
                "paired": len(gains),
                "seconds": sum(result["seconds"] for result in results),
                "boards": results,
            }
        )
    return rows


def _get_signed_score(board: Board, record: CandidateRecord) -> float:
    if record.summary.score is None:
        return -math.inf
    return record.summary.score * board.info.metric_sign


def _rank_records(
    board: Board, records: Mapping[str, CandidateRecord], names: Sequence[str]
) -> dict[str, float]:
    from scipy.stats import rankdata

    ranks = rankdata([-_get_signed_score(board, records[name]) for name in names])
    return dict(zip(names, ranks.tolist(), strict=True))


def create_board_result(
    board: Board, record: CandidateRecord, rank: float | None, reference: CandidateRecord | None
) -> JsonObject:
    """Describe a record's score, and its paired difference from a reference.

    Parameters
    ----------
    board : Board
    record : CandidateRecord
    rank : float or None
        The record's rank on `board`.
    reference : CandidateRecord or None

    Returns
    -------
    dict
        An item of "boards" in ``oncobench compare --format json``.
    """
    test: Mapping[str, float] = {}
    if (
        reference
        and reference != record
        and {r.summary.status for r in (record, reference)} == {"ok"}
    ):
        test = compute_paired_test(board, record, reference)
    return {
        "board": board.id,
        "dataset": board.info.dataset,
        "task": board.info.task,
        "candidate": record.name,
        "status": record.summary.status,
        "score": record.summary.score,
        "low": record.summary.low,
        "high": record.summary.high,
        "seconds": record.summary.seconds,
        "rank": rank,
        "difference": test.get("difference"),
        "difference_low": test.get("low"),
        "difference_high": test.get("high"),
        "p_value": test.get("p_value"),
    }


def compute_pairwise_tests(board: Board) -> list[JsonObject]:
    """Test every pair of scored candidates, with Holm's correction.

    Parameters
    ----------
    board : Board
        The board.

    Returns
    -------
    list of dict
        One row per pair, with the better candidate as "first".
    """
    rows = [
        {"task": board.info.task, "first": first.name, "second": second.name}
        | compute_paired_test(board, first, second)
        for first, second in combinations(board.list_scored_records(), 2)
    ]
    adjusted = adjust_holm(np.array([row["p_value"] for row in rows]))
    return [row | {"p_holm": float(p)} for row, p in zip(rows, adjusted, strict=True)]


def compute_paired_test(
    board: Board, first: CandidateRecord, second: CandidateRecord
) -> dict[str, float]:
    """Test the difference between two candidates' fold scores.

    Parameters
    ----------
    board : Board
        The board.
    first, second : CandidateRecord
        The candidates. The difference is positive if `first` is better.

    Returns
    -------
    dict
        "difference", its 95% limits "low" and "high", and "p_value".
    """
    metric, sign = board.info.metric, board.info.metric_sign
    first_scores, second_scores = (
        np.array([f.metrics[metric] for f in r.folds]) for r in (first, second)
    )
    return compute_corrected_t_test(
        sign * (first_scores - second_scores), 1 / (board.info.cv.outer - 1)
    )


def compute_corrected_t_test(differences: Array, test_train_ratio: float) -> dict[str, float]:
    """Run Nadeau and Bengio's two-sided t-test, corrected for overlapping training sets.

    Parameters
    ----------
    differences : ndarray of shape (n_folds,)
        Score differences. Non-finite values are ignored.
    test_train_ratio : float
        Test-set size divided by training-set size.

    Returns
    -------
    dict
        "difference", its 95% limits "low" and "high", and "p_value". All are NaN with fewer
        than two folds, and the limits also if every fold has the same difference.
    """
    finite = differences[np.isfinite(differences)]
    n_folds = len(finite)
    if n_folds < 2:
        return dict.fromkeys(("difference", "low", "high", "p_value"), np.nan)
    mean = float(finite.mean())
    error = float(np.sqrt((1 / n_folds + test_train_ratio) * finite.var(ddof=1)))
    margin = float(stdtrit(n_folds - 1, 0.975)) * error or math.nan
    p = 2 * float(stdtr(n_folds - 1, -abs(mean) / error)) if error else float(mean == 0)
    return {"difference": mean, "low": mean - margin, "high": mean + margin, "p_value": p}


def adjust_holm(p_values: Array) -> Array:
    """Adjust p-values by Holm's step-down procedure.

    Parameters
    ----------
    p_values : ndarray of shape (n_tests,)
        Unadjusted p-values.

    Returns
    -------
    ndarray of shape (n_tests,)
    """
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
