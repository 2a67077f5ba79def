"""The table of a comparison across the cohorts of a suite, and its notes."""

import math
from collections.abc import Iterator, Sequence

from oncobench.errors import format_names
from oncobench.reporting.formatting import TableRow, format_p_value
from oncobench.reporting.terminal.output import print_json, print_rows, print_rows_with_notes
from oncobench.serialization import JsonObject, to_jsonable
from oncobench.stats.suite_comparison import SIGNIFICANCE_LEVEL, SuiteComparison
from oncobench.storage import Board

_MAX_NAMED_COHORTS = 6


def print_suite_comparisons(
    name: str, comparisons: Sequence[SuiteComparison], by: str, output_format: str
) -> None:
    """Print one table per comparison.

    Parameters
    ----------
    name : str
        The suite's name.
    comparisons : sequence of SuiteComparison
    by : {"candidate", "featurizer", "selector", "model"}
        What each row stands for.
    output_format : {"table", "markdown", "latex", "json", "csv"}
        JSON also holds each cohort's results and the test of each pair.
    """
    if output_format == "json":
        print_json([comparison.to_json() for comparison in comparisons])
    elif output_format == "csv":
        print_rows([row for comparison in comparisons for row in comparison.rows], output_format)
    else:
        for comparison in comparisons:
            title = format_suite_heading(name, comparison)
            notes = list(format_suite_notes(comparison, by))
            print_rows_with_notes(build_suite_table(comparison, by), output_format, title, notes)


def format_suite_heading(name: str, comparison: SuiteComparison) -> str:
    """Describe a comparison in one line.

    Parameters
    ----------
    name : str
        The suite's name.
    comparison : SuiteComparison

    Returns
    -------
    str
    """
    info, n_cohorts = comparison.boards[0].info, len(comparison.boards)
    n_patients = sum(board.info.n_patients for board in comparison.boards)
    return (
        f"{name} / {comparison.task}: {n_cohorts} cohort{'s' * (n_cohorts != 1)}, {n_patients:,} "
        f"patients, by {info.metric_title}{'' if info.higher_is_better else ' (lower is better)'}"
    )


def build_suite_table(comparison: SuiteComparison, by: str = "candidate") -> list[TableRow]:
    """Select and format the columns that people read.

    Parameters
    ----------
    comparison : SuiteComparison
    by : str, default="candidate"
        The heading of the first column.

    Returns
    -------
    list of TableRow
    """
    n_cohorts = len(comparison.boards)
    is_incomplete = any(row["cohorts"] - row["failed"] < n_cohorts for row in comparison.rows)

    def build_row(row: JsonObject) -> TableRow:
        low, high, is_paired = row["gain_low"], row["gain_high"], row["wins"] is not None
        return {
            by: row["name"],
            **({"cohorts": row["cohorts"] - row["failed"]} if is_incomplete else {}),
            "score": row["mean_score"],
            "rank": row["mean_rank"],
            "gain": row["gain"],
            "95% interval": None if low is None else f"{low:+.3f} to {high:+.3f}",
            "W/T/L": f"{row['wins']}/{row['ties']}/{row['losses']}" if is_paired else None,
            "p": row["p_holm"],
            "seconds": row["seconds"],
        }

    return [build_row(to_jsonable(row)) for row in comparison.rows]


def format_suite_notes(comparison: SuiteComparison, by: str = "candidate") -> Iterator[str]:
    """Explain the table, and state Friedman's test and every exception.

    Parameters
    ----------
    comparison : SuiteComparison
    by : str, default="candidate"
        What each row stands for.

    Yields
    ------
    str
    """
    boards, ranked_boards = comparison.boards, comparison.ranked_boards
    yield (
        "Means over cohorts, and median seconds. Gain, wins/ties/losses and p (Wilcoxon, "
        f"Holm-corrected) are against {comparison.against}, on the same folds; above zero is "
        "better."
    )
    if not math.isnan(comparison.friedman_p_value):
        p_value = format_p_value(comparison.friedman_p_value)
        n_different = sum(test["p_holm"] < SIGNIFICANCE_LEVEL for test in comparison.pairwise_tests)
        yield (
            f"Friedman test: chi-squared {comparison.friedman_statistic:.1f}, "
            f"{len(comparison.mean_ranks) - 1} degrees of freedom, "
            f"p {p_value if p_value.startswith('<') else f'= {p_value}'}. Pairs that differ "
            f"(Wilcoxon, Holm-corrected): {n_different} of {len(comparison.pairwise_tests)}."
        )
    n_tests = max(1, len(comparison.rows) - 1)
    if n_tests * 2 ** (1 - len(boards)) >= SIGNIFICANCE_LEVEL:
        yield f"There are too few cohorts for a Wilcoxon p below {SIGNIFICANCE_LEVEL}."
    if unranked := [board for board in boards if board not in ranked_boards]:
        yield f"Ranks omit the cohorts that lack a ranked row: {_format_cohorts(unranked)}."
    if len(comparison.mean_ranks) < len(comparison.rows):
        yield "A row with no rank was not run on every ranked cohort."
    if any(row["failed"] for row in comparison.rows):
        yield "A failure ranks last and counts as a loss. Mean scores and gains omit it."
    if by == "candidate":
        reduced = {
            result["board"]
            for name, results in comparison.cohort_results.items()
            for result in results
            if result["candidate"] != name != comparison.against
        }
        if lacking := [board for board in boards if board.id in reduced]:
            yield f"Rows omit the blocks that a cohort lacks: {_format_cohorts(lacking)}."
    else:
        yield f"Each cohort's score is the {by}'s best, which favors a {by} with many candidates."
    if uneven := [board for board in boards if board.list_varying_budgets()]:
        yield f"Rows differ in trials or max_genes on {_format_cohorts(uneven)}."
    if unfinished := [board for board in boards if board.count_unfinished()]:
        yield f"The sweep is unfinished on {_format_cohorts(unfinished)}. Run it again to resume."


def _format_cohorts(boards: Sequence[Board]) -> str:
    return format_names([board.info.dataset for board in boards], _MAX_NAMED_COHORTS)
