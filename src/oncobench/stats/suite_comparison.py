"""Statistics of candidates across the cohorts of a suite. The cohort is the unit of analysis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, median

import numpy as np

from oncobench.arrays import Array
from oncobench.errors import create_unknown_name_error
from oncobench.serialization import JsonObject
from oncobench.stats import ranking
from oncobench.stats.comparison import adjust_holm, create_board_result, get_best_records
from oncobench.stats.suite_rows import SuiteRow, match_candidates
from oncobench.storage import Board, CandidateRecord

# A smaller gain is printed as 0.000, and counts as a tie.
TIE_TOLERANCE = 0.0005
SIGNIFICANCE_LEVEL = 0.05


@dataclass(frozen=True)
class SuiteComparison:
    """The comparison of candidates on boards that share a metric, one board per cohort.

    Attributes
    ----------
    boards : sequence of Board
    against : str
        The name of the row that gains are measured over.
    rows : list of dict
        The rows of ``oncobench compare --suite NAME --format csv``, best first.
    cohort_results : dict of str to list of dict
        By row name, the result on each cohort where it was run.
    ranked_boards : list of Board
        The boards that the ranks and Friedman's test cover.
    friedman_statistic, friedman_p_value : float
        NaN with fewer than two ranked boards or three ranked rows.
    pairwise_tests : list of dict
        The Wilcoxon test of each pair of ranked rows on `ranked_boards`, with Holm's correction.
    """

    boards: Sequence[Board]
    against: str
    rows: list[JsonObject]
    cohort_results: dict[str, list[JsonObject]]
    ranked_boards: list[Board]
    friedman_statistic: float
    friedman_p_value: float
    pairwise_tests: list[JsonObject]

    @property
    def task(self) -> str:
        """The distinct names of the boards' tasks."""
        return _join_task_names(self.boards)

    @property
    def mean_ranks(self) -> dict[str, float]:
        """The mean rank of each ranked row, best first."""
        return {row["name"]: row["mean_rank"] for row in self.rows if row["mean_rank"] is not None}

    @property
    def cliques(self) -> list[tuple[int, int]]:
        """The index ranges of `mean_ranks` within which no pair differs significantly."""
        indices = {name: index for index, name in enumerate(self.mean_ranks)}
        is_different = np.zeros((len(indices), len(indices)), bool)
        for test in self.pairwise_tests:
            pair = indices[test["first"]], indices[test["second"]]
            is_different[pair] = test["p_holm"] < SIGNIFICANCE_LEVEL
        return ranking.find_cliques(is_different | is_different.T)

    def to_json(self) -> JsonObject:
        """Describe the comparison.

        Returns
        -------
        dict
            One item of ``oncobench compare --suite NAME --format json``.
        """
        return {
            "task": self.task,
            "metric": self.boards[0].info.metric,
            "against": self.against,
            "rows": [row | {"boards": self.cohort_results[row["name"]]} for row in self.rows],
            "friedman": {
                "statistic": self.friedman_statistic,
                "p_value": self.friedman_p_value,
                "boards": [board.id for board in self.ranked_boards],
            },
            "pairwise": self.pairwise_tests,
        }


def compare_suite(
    boards: Sequence[Board], by: str = "candidate", against: str | None = None
) -> list[SuiteComparison]:
    """Compare candidates across cohorts.

    Parameters
    ----------
    boards : sequence of Board
        The latest boards of the cohorts. Those with no finished candidate are ignored.
    by : {"candidate", "featurizer", "selector", "model"}, default="candidate"
        Compare whole candidates, or each cohort's best candidate with each component.
    against : str, optional
        The reference's name, ignoring spaces. By default, each cohort's clinical comparator, or the
        best row if there is none.

    Returns
    -------
    list of SuiteComparison
        One per metric, or per metric and task if a cohort would otherwise count twice.

    Raises
    ------
    InputError
        If no row has the name `against`.
    """
    by_metric: dict[str, list[Board]] = {}
    for board in boards:
        if board.list_leaderboard_records():
            by_metric.setdefault(board.info.metric, []).append(board)
    groups: dict[tuple[str, str], list[Board]] = {}
    for metric, group in by_metric.items():
        is_repeated = len({board.latest_sweep.source for board in group}) < len(group)
        for board in group:
            groups.setdefault((metric, board.info.task * is_repeated), []).append(board)
    tables = [(group, *_collect_rows(group, by)) for group in groups.values()]
    if against is not None:
        names = {name.replace(" ", ""): name for _, rows, _ in tables for name in rows}
        if against.replace(" ", "") not in names:
            raise create_unknown_name_error(by, against, names.values())
        against = names[against.replace(" ", "")]
    return [
        _compare_rows(group, rows, against if against in rows else comparator)
        for group, rows, comparator in tables
    ]


def _collect_rows(boards: Sequence[Board], by: str) -> tuple[dict[str, SuiteRow], str | None]:
    """Return the rows, which include the clinical comparator, and the comparator's name."""
    comparators = [_find_comparator(board) for board in boards]
    best = [get_best_records(board, by) for board in boards]
    if by == "candidate":
        groups = zip(best, comparators, strict=True)
        rows = match_candidates(boards, [[*b.values(), *filter(None, [c])] for b, c in groups])
    else:
        rows = {name: [b.get(name) for b in best] for name in set[str]().union(*best)}
    if not (names := [record.name for record in comparators if record]):
        return rows, None
    name = max(names, key=names.count)
    other_rows = {key: row for key, row in rows.items() if key not in names}
    return other_rows | {name: comparators}, name


def _find_comparator(board: Board) -> CandidateRecord | None:
    name = board.latest_sweep.comparator
    return next((record for record in board.list_current_records() if record.name == name), None)


def _compare_rows(
    boards: Sequence[Board], records: Mapping[str, SuiteRow], against: str | None
) -> SuiteComparison:
    sign, names = boards[0].info.metric_sign, sorted(records)
    scores = {name: np.array([_get_signed_score(r, sign) for r in records[name]]) for name in names}
    matrix = np.column_stack(list(scores.values()))
    is_ranked_board, is_ranked_name = ranking.find_complete_block(~np.isnan(matrix))
    ranks = np.full(matrix.shape, np.nan)
    block = np.ix_(is_ranked_board, is_ranked_name)
    ranks[block] = ranking.rank_scores(matrix[block])
    ranks_by_name = dict(zip(names, ranks.T, strict=True))
    mean_ranks = {n: fmean(ranks_by_name[n][is_ranked_board]) for n in names}
    mean_ranks = {name: rank for name, rank in mean_ranks.items() if not math.isnan(rank)}
    means = {name: ranking.compute_mean_interval(scores[name])[0] for name in names}
    names.sort(key=lambda n: (mean_ranks.get(n, math.inf), -np.nan_to_num(means[n], nan=-np.inf)))
    against = against or names[0]
    gains = _summarize_gains(scores, against)
    rows, cohort_results = [], {}
    for name in names:
        cells = zip(boards, records[name], ranks_by_name[name], records[against], strict=True)
        results = cohort_results[name] = [
            create_board_result(board, record, None if np.isnan(rank) else float(rank), reference)
            for board, record, rank, reference in cells
            if record
        ]
        rows.append(
            {
                "task": _join_task_names(boards),
                "metric": boards[0].info.metric,
                "name": name,
                "cohorts": len(results),
                "failed": sum(result["status"] != "ok" for result in results),
                "mean_score": sign * means[name],
                "mean_rank": mean_ranks.get(name),
                "against": against,
                **gains.get(name, dict.fromkeys(_GAIN_KEYS)),
                # A worker's first fold includes imports and compilation, which would bias a mean.
                "seconds": median(result["seconds"] for result in results),
            }
        )
    return SuiteComparison(
        boards,
        against,
        rows,
        cohort_results,
        [board for board, is_ranked in zip(boards, is_ranked_board, strict=True) if is_ranked],
        *ranking.compute_friedman_test(ranks[block]),
        _test_pairs({name: scores[name][is_ranked_board] for name in names if name in mean_ranks}),
    )


_GAIN_KEYS = ("gain", "gain_low", "gain_high", "wins", "ties", "losses", "p_value", "p_holm")


def _summarize_gains(scores: Mapping[str, Array], against: str) -> dict[str, JsonObject]:
    """Return the values of `_GAIN_KEYS` for each row that shares a cohort with `against`."""
    differences = {
        name: values
        for name in scores
        if name != against
        and len(values := ranking.compute_differences(scores[name], scores[against]))
    }
    p_values = [ranking.compute_wilcoxon_p_value(values) for values in differences.values()]
    adjusted, summaries = adjust_holm(np.array(p_values)).tolist(), {}
    for (name, values), p_value, p_holm in zip(
        differences.items(), p_values, adjusted, strict=True
    ):
        wins, losses = int((values >= TIE_TOLERANCE).sum()), int((values <= -TIE_TOLERANCE).sum())
        counts = wins, len(values) - wins - losses, losses
        summary = *ranking.compute_mean_interval(values), *counts, p_value, p_holm
        summaries[name] = dict(zip(_GAIN_KEYS, summary, strict=True))
    return summaries


def _test_pairs(scores: Mapping[str, Array]) -> list[JsonObject]:
    pairs = list(combinations(scores, 2))
    p_values = [
        ranking.compute_wilcoxon_p_value(ranking.compute_differences(scores[first], scores[second]))
        for first, second in pairs
    ]
    return [
        {"first": first, "second": second, "p_value": p_value, "p_holm": p_holm}
        for (first, second), p_value, p_holm in zip(
            pairs, p_values, adjust_holm(np.array(p_values)).tolist(), strict=True
        )
    ]


def _get_signed_score(record: CandidateRecord | None, sign: int) -> float:
    """Return a score for which higher is better: NaN if it was not run, and -inf if it failed."""
    if record is None:
        return math.nan
    return -math.inf if record.summary.score is None else sign * record.summary.score


def _join_task_names(boards: Sequence[Board]) -> str:
    return ", ".join(dict.fromkeys(board.info.task for board in boards))
