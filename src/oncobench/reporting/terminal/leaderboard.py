"""Terminal output of leaderboards and of the list of boards."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from oncobench.reporting.formatting import TableRow, format_value
from oncobench.reporting.terminal.output import MACHINE_READABLE_FORMATS, print_rows, print_text
from oncobench.storage import Board

# Of every task kind's default metric.
_CHANCE_LEVEL = 0.5


def print_leaderboards(
    boards: Sequence[Board],
    output_format: str,
    format_footer: Callable[[Board], Sequence[str]] = lambda _: (),
) -> None:
    """Print each board's ranking and warnings.

    Parameters
    ----------
    boards : sequence of Board
        The boards.
    output_format : {"table", "markdown", "json", "csv"}
        JSON and CSV give a single table of all boards, with every metric.
    format_footer : callable, optional
        Returns extra lines to print below a board's table.
    """
    if output_format in MACHINE_READABLE_FORMATS:
        rows = [row for board in boards for row in board.get_leaderboard_rows()]
        if rows and output_format == "csv":
            metric_names = (name for board in boards for name in board.info.metric_names)
            empty_row = dict.fromkeys([*rows[0], *metric_names])
            rows = [empty_row | row for row in rows]
        print_rows(rows, output_format)
        return
    for board in boards:
        print_text([format_board_heading(board)], output_format, bold=True)
        print_text([board.info.description], output_format)
        print_rows(list(_build_display_rows(board)), output_format)
        print_text([*format_board_warnings(board), *format_footer(board)], output_format)
        print()


def format_board_heading(board: Board) -> str:
    """Describe a board's metric, patients and cross-validation in one line.

    Parameters
    ----------
    board : Board
        The board.

    Returns
    -------
    str
    """
    info, cv, settings = board.info, board.info.cv, board.info.task_settings
    repeats = f", repeated {cv.repeats} times" if cv.repeats > 1 else ""
    splits = ", on fixed splits" if info.splits else ""
    metric = info.metric_title + ("" if info.higher_is_better else " (lower is better)")
    if settings.horizon and not info.uses_default_metric:
        metric += f" at {settings.horizon:g} {settings.unit or 'time units'}"
    return (
        f"{board.title}: {metric} in {info.n_patients} patients ({info.outcome_counts}), "
        f"{cv.outer} × {cv.inner} nested folds{repeats}{splits}. Board {board.id}"
    )


def format_board_warnings(board: Board) -> Iterator[str]:
    """Describe a board's duplicates and its unfinished, failed, below-chance and skipped rows.

    Parameters
    ----------
    board : Board
        The board.

    Yields
    ------
    str
        One warning.
    """
    if board.info.duplicate_counts:
        yield format_duplicates(board.info.duplicate_counts)
    if pending_count := board.count_unfinished():
        yield f"The sweep is unfinished. Pending candidates: {pending_count}. Rerun it to resume."
    for plugin in board.latest_sweep.broken_plugins:
        yield f"Failed to load the {plugin.kind} {plugin.name}: {plugin.error}"
    for record in board.list_leaderboard_records():
        summary = record.summary
        if summary.error:
            yield f"Failed: {record.name}: {summary.error}"
        elif summary.n_failed_trials:
            yield f"{summary.n_failed_trials} trials failed: {record.name}: {summary.trial_error}"
        if board.info.uses_default_metric and (summary.high or 1) < _CHANCE_LEVEL:
            yield f"Below chance: {record.name}. If it is your plugin, try `oncobench check`."
    names_by_reason = defaultdict(list)
    for name, reason in board.get_skip_reasons().items():
        names_by_reason[reason.rstrip(".")].append(name)
    for reason, names in names_by_reason.items():
        yield f"Skipped {', '.join(names)}: {reason}."


def format_duplicates(id_counts: Sequence[int]) -> str:
    """Describe the patients who have several ids, without naming them.

    Parameters
    ----------
    id_counts : sequence of int
        The number of ids of each such patient.

    Returns
    -------
    str
    """
    return (
        f"{sum(id_counts)} ids appear to be {len(id_counts)} patient{'s' * (len(id_counts) > 1)}, "
        "judging by near-identical omics. Each patient's ids are kept in one fold, and are "
        "resampled together."
    )


def build_board_rows(boards: Sequence[Board]) -> list[TableRow]:
    """Build the table of `oncobench list boards`.

    Parameters
    ----------
    boards : sequence of Board
        The boards.

    Returns
    -------
    list of TableRow
        One row per board, with the settings that identify it.
    """
    return [
        {
            "board": board.id,
            "dataset": board.info.dataset,
            "task": board.info.task,
            "metric": board.info.metric,
            "patients": board.info.n_patients,
            "folds": f"{board.info.cv.outer}×{board.info.cv.inner}×{board.info.cv.repeats}",
            "seed": board.info.cv.seed,
            "rows": len(board.list_leaderboard_records()),
        }
        for board in boards
    ]


def _build_display_rows(board: Board) -> Iterator[TableRow]:
    budgets = board.list_varying_budgets()
    for rank, row in enumerate(board.get_leaderboard_rows(), start=1):
        is_scored = row["status"] == "ok"
        interval = f"{format_value(row['low'])}–{format_value(row['high'])}".strip("–")
        yield {
            "#": rank if is_scored else None,
            **{kind: row[kind] for kind in ("featurizer", "selector", "model")},
            board.info.metric: row["score"],
            "95% interval": interval if is_scored else "failed",
            **{name.replace("_", " "): row[name] for name in budgets},
        }
