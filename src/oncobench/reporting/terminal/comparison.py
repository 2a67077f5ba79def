"""Terminal output of a comparison across boards."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from oncobench.reporting.terminal.output import MACHINE_READABLE_FORMATS, print_rows, print_text
from oncobench.storage import Board

type _ComparisonRows = list[dict[str, Any]]


def print_comparison(
    boards: Sequence[Board], rows: _ComparisonRows, by: str, output_format: str
) -> None:
    """Print a comparison, with one table per metric.

    Parameters
    ----------
    boards : sequence of Board
        The compared boards. Tables refer to them by number.
    rows : list of dict
        The rows of `oncobench compare --format json`, grouped by metric.
    by : {"candidate", "featurizer", "selector", "model"}
        What each row stands for.
    output_format : {"table", "markdown", "json", "csv"}
        CSV has one line per row and board.
    """
    if output_format in MACHINE_READABLE_FORMATS:
        print_rows(rows if output_format == "json" else flatten_comparison(rows), output_format)
        return
    for metric, metric_rows in groupby(rows, lambda row: row["metric"]):
        group = list(metric_rows)
        metric_boards = [board for board in boards if board.info.metric == metric]
        labels = {board.id: f"[{number}]" for number, board in enumerate(metric_boards, start=1)}
        info = metric_boards[0].info
        direction = "" if info.higher_is_better else " (lower is better)"
        legend = [f"{labels[board.id]} {board.title}, board {board.id}" for board in metric_boards]
        print_text([f"Compared by {info.metric_title}{direction}"], output_format, bold=True)
        print_text(legend, output_format)
        print_rows([_build_display_row(row, by, labels) for row in group], output_format)
        print_text(list(_format_notes(group, by, len(metric_boards))), output_format)
        print()


def flatten_comparison(rows: _ComparisonRows) -> _ComparisonRows:
    """Convert a comparison to the long format of `oncobench compare --format csv`.

    Parameters
    ----------
    rows : list of dict
        The rows of `oncobench compare --format json`.

    Returns
    -------
    list of dict
        One row per input row and board.
    """
    common_keys = ("name", "metric", "mean_rank", "against")
    return [
        {key: row[key] for key in common_keys} | result for row in rows for result in row["boards"]
    ]


def _build_display_row(row: dict[str, Any], by: str, labels: dict[str, str]) -> dict[str, Any]:
    scores = dict.fromkeys(labels.values())
    for result in row["boards"]:
        scores[labels[result["board"]]] = result["score"] if result["status"] == "ok" else "failed"
    paired_columns = {"wins": f"{row['wins']}/{row['paired']}" if row["paired"] else None}
    if len(labels) == 1:
        low, high = (row["boards"][0][f"difference_{end}"] for end in ("low", "high"))
        has_interval = row["paired"] and not math.isnan(low)
        paired_columns = {"95% interval": f"{low:+.3f} to {high:+.3f}" if has_interval else None}
    return {
        by: row["name"],
        **scores,
        "mean rank": row["mean_rank"] and f"{row['mean_rank']:.1f}",
        "gain": row["difference"],
        **paired_columns,
        "seconds": row["seconds"],
    }


def _format_notes(rows: _ComparisonRows, by: str, board_count: int) -> Iterator[str]:
    yield f"Gains are over {rows[0]['against']}, on the same folds; above zero is better."
    if board_count > 1:
        yield "JSON and CSV hold each board's gain with its Nadeau–Bengio interval and p-value."
    else:
        yield "These Nadeau–Bengio intervals are not corrected for multiplicity; see `verdict`."
    if any(row["mean_rank"] is None for row in rows):
        hint = " --by model compares across featurizers." if by == "candidate" else ""
        yield f"Only rows that were run on every board are ranked.{hint}"
    if by != "candidate":
        yield f"Each score is the {by}'s best, which favors a {by} with many candidates."
