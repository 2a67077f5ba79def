"""The ``oncobench audit`` command."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from oncobench.cli import options

logger = logging.getLogger(__name__)


@options.add_config_options()
def run(
    *,
    dataset: options.DatasetOption,
    task: options.TaskOption = None,
    featurizer: Annotated[str, Option(metavar="A|A+B", help="+ joins two.")],
    selector: Annotated[
        str | None, Option(metavar="A|A/B", help="/ chains two.  [default: anova, or cox-score]")
    ] = None,
    model: Annotated[str, Option(metavar="NAME", help="With any options, as in svm:C=5.")],
    permutations: Annotated[
        int, Option(min=0, help="Nested runs on shuffled outcomes, for the p-value.")
    ] = 100,
    shuffles: Annotated[
        int | None,
        Option(min=0, help="Selected-first runs on shuffled outcomes.  [default: --permutations]"),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The figure, as .png or .svg.  [default: in the workspace]"),
    ] = None,
    overrides: dict[str, Any],
    tracking_uri: options.TrackingUriOption = None,
    experiment: options.ExperimentOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Show how much of a candidate's score is selection bias.

    Scores it with genes selected on all patients first, and nested as a sweep does; then both again
    on shuffled outcomes, where only bias can beat the baseline. Nothing enters a leaderboard.

    \b
    Examples:
      oncobench audit -d kirc -t vital-status --featurizer mutated --model logistic
      oncobench audit -d kirc -t vital-status --featurizer mutated --selector forward-nb \\
          --model naive-bayes --metric accuracy --out audit.png
    """
    from oncobench.api.audit import run_audit, save_audit
    from oncobench.api.config import build_sweep_config
    from oncobench.api.output import check_figure_path
    from oncobench.reporting.terminal.audit import build_audit_rows
    from oncobench.reporting.terminal.output import print_rows_with_notes
    from oncobench.storage import Workspace

    check_figure_path(out)
    storage = Workspace.open(workspace, create=True)
    candidate = {"featurizers": featurizer, "selectors": selector, "models": model}
    config = build_sweep_config(None, {"dataset": dataset, "task": task, **candidate, **overrides})
    result = run_audit(config, permutations, shuffles, isolated=True)
    data: Any = result.to_json() if format == "json" else build_audit_rows(result)
    print_rows_with_notes(data, format, result.title, result.notes)
    figure_path = save_audit(result, storage, out, tracking_uri, experiment)
    logger.info("Figure: %s", figure_path)
    raise typer.Exit(int(bool(result.failures)))
