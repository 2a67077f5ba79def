"""The ``oncobench merge`` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from oncobench.cli import options


def run(
    sources: Annotated[
        list[Path], Argument(metavar="WORKSPACE...", help="The workspaces to read.")
    ],
    tracking_uri: options.TrackingUriOption = None,
    share_patients: options.SharePatientsOption = False,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Add the results of other workspaces to --workspace, and report conflicts.

    No result is discarded and no source is changed. The verdict counts everything merged.

    \b
    Examples:
      oncobench merge ana/mlruns ben/mlruns --workspace merged
      oncobench merge jobs/*
    """
    from dataclasses import asdict

    from oncobench.api.merge import merge
    from oncobench.reporting.terminal.output import (
        MACHINE_READABLE_FORMATS,
        print_rows_with_notes,
        print_text,
    )

    result = merge(sources, workspace, tracking_uri=tracking_uri, share_patients=share_patients)
    title = (
        f"Merged into {workspace}. Boards: {result.n_boards}. New folds: {result.n_new_folds}. "
        f"Conflicts: {len(result.conflicts)}."
    )
    if format in MACHINE_READABLE_FORMATS:
        print_rows_with_notes(list(map(asdict, result.conflicts)), format, title, ())
    else:
        print_text([title], format, bold=True)
        print_text([f"{item.subject}: {item.message}" for item in result.conflicts], format)
