"""The ``oncobench genes`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from oncobench.cli import options

logger = logging.getLogger(__name__)

_ComponentOption = Annotated[
    str | None, Option(metavar="NAME", help="[default: that of the best row]")
]


def run(
    dataset: options.SweptDatasetOption = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    featurizer: _ComponentOption = None,
    selector: _ComponentOption = None,
    model: _ComponentOption = None,
    top: Annotated[int, Option(min=1, help="How many genes a table shows.")] = 25,
    agreement: Annotated[
        bool, Option("--agreement", help="Compare the genes of the board's selectors.")
    ] = False,
    panel_curve: Annotated[
        bool, Option("--panel-curve", help="Score each panel size, beside random panels.")
    ] = False,
    sizes: Annotated[
        str | None, Option(metavar="1,5,20", help="The curve's sizes.  [default: 1 to 100]")
    ] = None,
    panels: Annotated[int, Option(min=1, help="Random panels of each size.")] = 10,
    out: Annotated[
        Path | None,
        Option(metavar="FILE.png|svg", help="The curve's figure.  [default: in the workspace]"),
    ] = None,
    jobs: options.JobsOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    registry: options.RegistryOption = None,
    format: options.FormatOption = "table",
) -> None:
    """Show the selected genes, and the score at each panel size.

    Lists how often the outer folds chose each gene, its direction and its carriers, for the best
    row that selects genes or the one you name.

    \b
    Examples:
      oncobench genes --dataset kirc --task survival
      oncobench genes --dataset luad --selector mrmr --format csv > genes.csv
      oncobench genes --dataset luad --agreement
      oncobench genes --dataset breast --panel-curve --out panel.svg
    """
    if agreement and (panel_curve or selector):
        raise BadParameter("--agreement cannot be combined with --panel-curve or --selector.")
    if (sizes or out) and not panel_curve:
        raise BadParameter("--sizes and --out require --panel-curve.")
    size_texts = options.split_names(sizes) or ()
    if not all(text.isdecimal() for text in size_texts):
        raise BadParameter(f"--sizes takes integers, such as 1,5,20, got {sizes}.")

    from oncobench.api.genes import (
        compute_panel_curve,
        find_selecting_records,
        get_selector_gene_lists,
    )
    from oncobench.engine.executors import ExecutorConfig
    from oncobench.errors import InputError
    from oncobench.reporting.terminal.genes import print_agreement, print_genes, print_panel_curve
    from oncobench.storage import Workspace

    boards = Workspace.open(workspace).get_latest_boards(dataset, task, board)
    if len(boards) > 1:
        raise InputError(f"Choose one task with --task: {', '.join(b.info.task for b in boards)}.")
    records = find_selecting_records(boards[0], featurizer, selector, model)
    if agreement:
        print_agreement(boards[0], *get_selector_gene_lists(records), top, format)
    elif panel_curve:
        from oncobench.api.output import check_figure_path, save_figure
        from oncobench.reporting.figures.panel_curve import plot_panel_curve

        check_figure_path(out)
        curve = compute_panel_curve(
            boards[0],
            records[0],
            map(int, size_texts) if sizes else None,
            panels,
            executor_config=ExecutorConfig(jobs, isolated=True),
            registry=registry or (),
        )
        print_panel_curve(boards[0], curve, format)
        figure_path = out or workspace / "panel-curves" / f"{records[0].key}.png"
        save_figure(plot_panel_curve(curve), figure_path)
        logger.info("Figure: %s", figure_path)
    else:
        print_genes(boards[0], records[0], top, format)
