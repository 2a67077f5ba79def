"""The ``oncobench sweep`` command."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from oncobench.cli import options

if TYPE_CHECKING:
    from oncobench.api.suite_planning import SuitePlan
    from oncobench.storage import Board

logger = logging.getLogger(__name__)


@options.add_config_options()
def run(
    *,
    dataset: Annotated[
        list[str] | None,
        Option(
            "--dataset",
            "-d",
            metavar="NAME|PATH",
            help="A dataset's name, a .toml file, a cBioPortal study directory or tarball, or "
            "cbioportal:STUDY_ID. Repeatable.",
        ),
    ] = None,
    suite: Annotated[
        str | None,
        Option(metavar="NAME|FILE.toml", help="A list of datasets, which --dataset replaces."),
    ] = None,
    task: Annotated[
        str | None,
        Option("--task", "-t", metavar="A,B|all", help="[default: the dataset's main tasks]"),
    ] = None,
    models: Annotated[str | None, Option(metavar="A,B|all", help="[default: all]")] = None,
    featurizers: Annotated[
        str | None,
        Option(metavar="A,B+C|all", help="+ joins two.  [default: clinical, omics and both]"),
    ] = None,
    selectors: Annotated[
        str | None,
        Option(metavar="A,B/C|all", help="/ chains two.  [default: anova, or cox-score]"),
    ] = None,
    overrides: dict[str, Any],
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Read these settings from a file.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the plan and the number of fits, and stop.")
    ] = False,
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    share_patients: options.SharePatientsOption = False,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Score many candidates under nested cross-validation.

    Every candidate gets the same folds, and is tuned on training patients only. Run the same
    command again to resume: finished folds are reused. Flags override --config.

    \b
    Examples:
      oncobench sweep --dataset breast
      oncobench sweep --dataset kirc --models all
      oncobench sweep --suite tcga --models cox,clinical-first
      oncobench sweep --dataset luad --models logistic,svm:C=5 --selectors all
      oncobench sweep --dataset cohort.toml --task survival --max-genes 20
    """
    from oncobench.api.config import build_sweep_config
    from oncobench.api.suite_planning import SuitePlan
    from oncobench.api.sweep import create_plan, estimate_pending_work, run_sweep
    from oncobench.reporting.terminal.leaderboard import format_board_warnings, print_leaderboards
    from oncobench.reporting.terminal.output import print_rows
    from oncobench.reporting.terminal.verdict import format_verdict

    grid = {"featurizers": featurizers, "selectors": selectors, "models": models}
    overrides |= {"dataset": _parse_datasets(dataset or []), "suite": suite, "task": task, **grid}
    plan = create_plan(build_sweep_config(config, overrides))
    if dry_run:
        rows = estimate_pending_work(plan, workspace)
        print_rows(rows, format)
        logger.info(
            f"At most {sum(row['fits'] for row in rows):,} model fits remain: per fold, one for "
            "each trial and inner fold, and a refit. Selectors, and what a model does inside its "
            "own fit, are not counted. Nothing was run."
        )
        raise typer.Exit(int(isinstance(plan, SuitePlan) and bool(plan.failures)))
    try:
        status = run_sweep(
            plan,
            workspace,
            tracking_uri=tracking_uri,
            share_patients=share_patients,
            experiment=experiment,
            isolated=True,
        )
    except KeyboardInterrupt:
        logger.warning("Interrupted. Finished folds are kept: run the same command to resume.")
        raise
    if isinstance(plan, SuitePlan):
        _print_suite(plan, status.boards, format)
        raise typer.Exit(int(status.failed))
    print_leaderboards(status.boards, format, format_footer=format_verdict)
    if format in ("json", "csv"):
        for board in status.boards:
            for line in (*format_board_warnings(board), *format_verdict(board)):
                logger.info(line)
    raise typer.Exit(int(status.failed))


def _parse_datasets(values: list[str]) -> str | list[str] | None:
    """Split at commas, except in an existing path or a URL. One dataset is not a list."""
    from oncobench.plugins.specs import split_specs

    names = [
        name
        for value in values
        for name in ([value] if "://" in value or Path(value).exists() else split_specs(value))
    ]
    names = list(dict.fromkeys(names))
    return names[0] if len(names) == 1 else names or None


def _print_suite(plan: SuitePlan, boards: list[Board], output_format: str) -> None:
    from oncobench.api.suite_boards import get_suite_name
    from oncobench.reporting.terminal.leaderboard import format_board_warnings
    from oncobench.reporting.terminal.suite import print_suite_comparisons
    from oncobench.stats.suite_comparison import compare_suite

    name = get_suite_name(plan.config.suite)
    print_suite_comparisons(name, compare_suite(boards), "candidate", output_format)
    for board in boards:
        if any(row["status"] == "failed" for row in board.get_leaderboard_rows()):
            for line in format_board_warnings(board):
                logger.warning("%s: %s", board.title, line)
    for dataset, message in plan.failures.items():
        logger.warning("%s failed: %s", dataset, message)
