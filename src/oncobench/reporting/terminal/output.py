"""Printing of tables and text to standard output in each `--format`."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oncobench.reporting.formatting import (
    TableRow,
    escape_markdown,
    format_csv,
    format_latex,
    format_markdown,
    format_value,
    is_numeric_column,
)
from oncobench.serialization import to_jsonable

if TYPE_CHECKING:
    from rich.console import Console

MACHINE_READABLE_FORMATS = ("json", "csv")
# Wide enough that a piped row stays on one line for grep and awk.
_PIPE_WIDTH = 10_000


def print_rows(rows: Sequence[TableRow], output_format: str, *, title: str = "") -> None:
    """Print a table.

    Parameters
    ----------
    rows : sequence of TableRow
        The table.
    output_format : {"table", "markdown", "latex", "json", "csv"}
        Output format.
    title : str, default=""
        Heading, omitted from JSON and CSV.
    """
    if output_format == "json":
        print_json(rows)
    elif output_format == "csv":
        sys.stdout.write(format_csv(rows))
    else:
        print_text([title], output_format, bold=True)
        if output_format == "markdown":
            print(format_markdown(rows))
        elif output_format == "latex":
            sys.stdout.write(format_latex(rows))
        else:
            _print_rich_table(rows)


def print_rows_with_notes(
    rows: Sequence[TableRow], output_format: str, title: str, notes: Sequence[str]
) -> None:
    """Print a table and its notes. With JSON or CSV, the title and notes go to standard error.

    Parameters
    ----------
    rows : sequence of TableRow
        The table.
    output_format : {"table", "markdown", "json", "csv"}
        Output format.
    title : str
        Heading.
    notes : sequence of str
        Paragraphs to print below the table.
    """
    print_rows(rows, output_format, title=title)
    if output_format in MACHINE_READABLE_FORMATS:
        print(*map(format_value, [title, *notes]), sep="\n", file=sys.stderr)
    else:
        print_text(notes, output_format)


def print_text(lines: Sequence[str], output_format: str, *, bold: bool = False) -> None:
    """Print paragraphs, wrapped to the terminal width.

    Parameters
    ----------
    lines : sequence of str
        Paragraphs. Empty strings are skipped.
    output_format : {"table", "markdown", "latex"}
        Output format. In LaTeX, the paragraphs are comments.
    bold : bool, default=False
        Whether to print in bold.
    """
    for line in filter(None, map(format_value, lines)):
        if output_format == "markdown":
            print(f"**{escape_markdown(line)}**\n" if bold else f"{escape_markdown(line)}\n")
        elif output_format == "latex":
            print(f"% {line}")
        else:
            _create_console().print(line, style="bold" if bold else None, markup=False, emoji=False)


def print_json(value: object) -> None:
    """Print a value as indented JSON.

    Parameters
    ----------
    value : object
        Nested Python or NumPy values. NaN is written as null.
    """
    print(json.dumps(to_jsonable(value), indent=2, ensure_ascii=False))


def _create_console() -> Console:
    from rich.console import Console

    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH, highlight=False)


def _print_rich_table(rows: Sequence[TableRow]) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in rows[0]:
        is_numeric = is_numeric_column(rows, column)
        table.add_column(
            Text(format_value(column)),
            justify="right" if is_numeric else "left",
            no_wrap=is_numeric,
            overflow="fold",
        )
    for row in rows:
        table.add_row(*(Text(format_value(value)) for value in row.values()))
    _create_console().print(table)
    print()
