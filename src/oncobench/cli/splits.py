"""The ``oncobench splits`` command."""

from pathlib import Path
from typing import Annotated

from typer import Option

from oncobench.cli import options
from oncobench.errors import InputError


def run(
    dataset: options.SweptDatasetOption = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    out: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write this CSV file instead of printing.")
    ] = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "csv",
) -> None:
    """Export a board's outer folds, for --splits or for another tool.

    \b
    Examples:
      oncobench splits --dataset breast --out folds.csv
      oncobench splits --dataset kirc --task survival > folds.csv
    """
    from oncobench.api.splits import create_split_table
    from oncobench.reporting.files import write_output
    from oncobench.reporting.formatting import format_csv
    from oncobench.reporting.terminal.output import print_rows
    from oncobench.storage import Workspace

    boards = Workspace.open(workspace).get_latest_boards(dataset, task, board)
    if len(boards) > 1:
        names = ", ".join(each.info.task for each in boards)
        raise InputError(f"Each task has its own folds. Choose one with --task: {names}.")
    table = create_split_table(boards[0])
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.itertuples(index=False)]
    if out:
        write_output(out, format_csv(rows), private=True)
    else:
        print_rows(rows, format)
