"""Terminal output of a board's verdict."""

import json
from collections.abc import Sequence

from oncobench.errors import format_names
from oncobench.experiments.verdict import get_verdict
from oncobench.reporting.formatting import TableRow, format_value
from oncobench.reporting.terminal.leaderboard import format_board_heading
from oncobench.reporting.terminal.output import MACHINE_READABLE_FORMATS, print_rows, print_text
from oncobench.stats.added_value import ComparatorTest, Verdict
from oncobench.storage import Board
from oncobench.storage.schema import BoardInfo

_MAX_LISTED_NAMES = 12


def print_verdicts(boards: Sequence[Board], output_format: str) -> None:
    """Print each board's verdict, and the candidates that are tied with the top one.

    Parameters
    ----------
    boards : sequence of Board
        The boards.
    output_format : {"table", "markdown", "json", "csv"}
        JSON and CSV give one row per board.
    """
    if output_format in MACHINE_READABLE_FORMATS:
        rows = [build_verdict_row(board) for board in boards]
        if output_format == "csv":
            rows = [{key: _to_csv_cell(value) for key, value in row.items()} for row in rows]
        print_rows(rows, output_format)
        return
    for board in boards:
        print_text([format_board_heading(board)], output_format, bold=True)
        print_text(format_verdict(board), output_format)
        print()
        tied_names, header = get_verdict(board).tied, "statistically tied with the top candidate"
        tied_rows = [
            {header: record.name, board.info.metric: record.summary.score}
            for record in board.list_scored_records()
            if record.name in tied_names
        ]
        print_rows(tied_rows, output_format)
        if group_rows := build_group_rows(get_verdict(board)):
            print_rows(group_rows, output_format)


def format_verdict(board: Board) -> list[str]:
    """State a board's verdict.

    Parameters
    ----------
    board : Board
        The board.

    Returns
    -------
    list of str
        Paragraphs on the added value of omics and, where they apply, on the covariates, the top
        candidate, the held-out groups and low statistical power.
    """
    verdict = get_verdict(board)
    lines = [_format_added_value(verdict, board.info)]
    if verdict.tests:
        lines.append(_format_adjustment(verdict))
    if verdict.winner:
        lines.append(
            _format_top_candidate(verdict, other_count=len(board.list_scored_records()) - 1)
        )
    if verdict.groups:
        scores = [
            f"{row.group} {format_value(row.winner) or 'undefined'}" for row in verdict.groups
        ]
        lines.append(
            f"Its score in each of the {len(scores)} held-out groups: "
            f"{format_names(scores, _MAX_LISTED_NAMES)}."
        )
    if verdict.too_few_events:
        lines.append(
            f"With only {verdict.events} {board.info.task_kind.event_noun}, there are too few "
            "events to detect any but large differences between candidates."
        )
    return lines


def build_verdict_row(board: Board) -> TableRow:
    """Build a board's row of `oncobench verdict --format json`.

    Parameters
    ----------
    board : Board
        The board.

    Returns
    -------
    TableRow
    """
    info = board.info
    return {
        "task": info.task,
        "metric": info.metric,
        **get_verdict(board).to_json(),
        "board": board.id,
    }


def build_group_rows(verdict: Verdict) -> list[TableRow]:
    """Build the table of scores within each held-out group.

    Parameters
    ----------
    verdict : Verdict
        The board's verdict.

    Returns
    -------
    list of TableRow
        Empty unless a few large groups, such as sites, hold most patients.
    """
    return [
        {
            "held-out group": row.group,
            "patients": row.n_patients,
            "top candidate": row.winner,
            **({"omics": row.candidate, "clinical-only": row.comparator} if verdict.tests else {}),
        }
        for row in verdict.groups
    ]


def _to_csv_cell(value: object) -> object:
    if not isinstance(value, list):
        return value
    if all(isinstance(item, str) for item in value):
        return "; ".join(value)
    return json.dumps(value, ensure_ascii=False)


def _format_test(test: ComparatorTest, info: BoardInfo) -> str:
    change = "better" if test.difference > 0 else "worse"
    size = f"a {change} {info.metric_title}, by {abs(test.difference):.3f}"
    if not round(test.difference, 3):
        size = f"the same {info.metric_title}"
    interval = "no interval can be estimated"
    if test.low is not None and test.high is not None:
        interval = f"95% interval of the gain {test.low:+.3f} to {test.high:+.3f}"
    return f"{size} ({interval})"


def _format_adjustment(verdict: Verdict) -> str:
    line = f"Adjusted for: {', '.join(verdict.adjusted_for)}."
    if len(verdict.tests) == 1:
        line += (
            " This board has only the linear clinical model. Rerun the sweep to test against "
            "substages, missing values, non-linear terms and sites too."
        )
    if verdict.unused_predictors:
        line += (
            " Not adjusted for, but strongly predictive: "
            f"{format_names(verdict.unused_predictors, _MAX_LISTED_NAMES)}. Add any that is known "
            "at baseline to the covariates."
        )
    return line


def _format_added_value(verdict: Verdict, info: BoardInfo) -> str:
    if verdict.untested:
        return f"Added value of omics: not tested, because {verdict.untested}."
    line = f"Added value of omics: {'shown' if verdict.added_value else 'not demonstrated'}."
    subject = verdict.candidate
    for test in sorted(verdict.tests, key=lambda test: test.comparator != verdict.comparator):
        line += (
            f" Against the {test.form} clinical model ({test.comparator_score:.3f}), {subject} has "
            f"{_format_test(test, info)}."
        )
        subject = "it"
    if verdict.omics_tried > 1:
        line += f" Intervals are adjusted for {verdict.omics_tried} candidates."
    if verdict.clinical_rival:
        line += (
            f" But {verdict.clinical_rival} does as well with no omics, so the gain may come from "
            "the model."
        )
    return line


def _format_top_candidate(verdict: Verdict, other_count: int) -> str:
    line = f"Top candidate: {verdict.winner} scores {verdict.winner_score:.3f}"
    if verdict.tried > 1:
        scope = " run on these folds" if verdict.tried > other_count + 1 else ""
        line += (
            f"; corrected for being the best of {verdict.tried}{scope}, "
            f"{verdict.winner_corrected:.3f}"
        )
    tied_count = len(verdict.tied)
    if not other_count:
        return f"{line}."
    if not tied_count:
        return f"{line}. It is significantly better than every other candidate."
    if other_count == 1:
        subject = "The other candidate is"
    elif tied_count == other_count:
        subject = f"All {other_count} other candidates are"
    else:
        verb = "is" if tied_count == 1 else "are"
        subject = f"{tied_count} of the {other_count} other candidates {verb}"
    return f"{line}. {subject} statistically tied with it."
