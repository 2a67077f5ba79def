"""The ``oncobench report`` command."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from oncobench.cli import options
from oncobench.errors import InputError

logger = logging.getLogger(__name__)

_ComponentOption = Annotated[
    str | None, Option(metavar="NAME", help="Show the best row that has it, not the top row.")
]


def run(
    dataset: options.SweptDatasetOption = None,
    suite: Annotated[
        str | None,
        Option(metavar="NAME|FILE.toml", help="Report the statistics across this suite's cohorts."),
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="NAME", help="In a suite, measure gains over this.  [default: clinical]"),
    ] = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE.html", help="[default: DATASET-report.html]"),
    ] = None,
    featurizer: _ComponentOption = None,
    selector: _ComponentOption = None,
    model: _ComponentOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    registry: options.RegistryOption = None,
) -> None:
    """Write a sweep's report as one HTML file, with its figures as SVG beside it.

    The page opens offline, prints well and holds no patient id.

    \b
    Examples:
      oncobench report --dataset kirc
      oncobench report --suite tcga
      oncobench report --dataset kirc --task survival --model coxnet --out paper/kirc.html
    """
    if suite is None and against is not None:
        raise InputError("--against applies only with --suite.")
    if suite is not None and (featurizer or selector or model):
        raise InputError("--featurizer, --selector and --model do not apply with --suite.")

    from oncobench.api.compare import select_suite_boards
    from oncobench.api.report import get_figure_directory, write_report, write_suite_report
    from oncobench.api.suite_boards import get_suite_name
    from oncobench.storage import Workspace

    if suite is not None:
        boards = select_suite_boards(workspace, suite, dataset, task, board, registry or ())
        page = write_suite_report(get_suite_name(suite), boards, out, against=against)
    else:
        boards = Workspace.open(workspace).get_latest_boards(dataset, task, board)
        components = {"featurizer": featurizer, "selector": selector, "model": model}
        page = write_report(boards, out, **components, registry=registry or (), cohort=None)
    logger.info("Wrote the report, and its figures in %s.", get_figure_directory(page))
    print(page)
