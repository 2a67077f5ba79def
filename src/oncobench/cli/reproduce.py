"""The ``oncobench reproduce`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from oncobench.cli import options
from oncobench.errors import InputError

logger = logging.getLogger(__name__)


def run(
    study: Annotated[str, Argument(metavar="luad|kirc", help="The lung or the kidney study.")],
    *,
    quick: Annotated[
        bool, Option("--quick", help="Fewer restarts, folds and shuffles, on all the genes.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The page.  [default: in the workspace]")
    ] = None,
    seed: options.SeedOption = 0,
    jobs: options.JobsOption = None,
    scheduler: options.SchedulerOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Rerun a published study, by its own protocol and nested.

    Prints each published value beside ours, and writes a page with the study's tables and figures.
    It takes a few minutes, or under one with --quick. Nothing enters a leaderboard.

    \b
    Examples:
      oncobench reproduce kirc --quick
      oncobench reproduce luad --out lung.html
    """
    from oncobench.engine.executors import ExecutorConfig
    from oncobench.reporting.files import write_output
    from oncobench.reporting.terminal.output import print_rows_with_notes
    from oncobench.storage import Workspace
    from oncobench.studies.reproduction import reproduce_study

    if out is not None and out.is_dir():
        raise InputError(f"--out must name a file, such as {out / 'study.html'}, not a directory.")
    # A quick run must not overwrite the page of a full run.
    name = study + "-quick" * quick + f"-seed-{seed}" * bool(seed)
    out = out or Workspace.open(workspace, create=True).path / "reproduce" / f"{name}.html"
    result = reproduce_study(study, ExecutorConfig(jobs, scheduler), quick=quick, seed=seed)
    is_machine_readable = format in ("json", "csv")
    rows = [
        comparison.to_json() if is_machine_readable else comparison.to_display_row()
        for comparison in result.comparisons
    ]
    print_rows_with_notes(rows, format, result.title, result.notes)
    write_output(out, result.html)
    logger.info("Page: %s", out)
