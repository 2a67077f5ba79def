"""The ``oncobench compare`` command."""

from typing import Annotated, Literal

from typer import Option

from oncobench.cli import options


def run(
    suite: Annotated[
        str | None,
        Option(metavar="NAME|FILE.toml", help="Compute statistics across this suite's cohorts."),
    ] = None,
    dataset: Annotated[
        list[str] | None,
        Option("--dataset", "-d", metavar="A,B", help="Repeatable.  [default: every one swept]"),
    ] = None,
    task: Annotated[
        str | None, Option("--task", "-t", metavar="A,B", help="[default: every one swept]")
    ] = None,
    board: Annotated[
        list[str] | None, Option(metavar="ID,ID", help="These boards. Repeatable.")
    ] = None,
    by: Annotated[
        Literal["candidate", "model", "selector", "featurizer"],
        Option(help="Compare whole candidates, or the best row of each model and so on."),
    ] = "candidate",
    against: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Measure gains over this.  [default: the best; in a suite, the clinical model]",
        ),
    ] = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    registry: options.RegistryOption = None,
    format: Annotated[
        Literal["table", "json", "csv", "markdown", "latex"],
        Option("--format", case_sensitive=False, help="The output format."),
    ] = "table",
) -> None:
    """Compare candidates across boards and datasets.

    Gives each one's scores, mean rank, paired gain and the seconds spent tuning and fitting it.

    \b
    Examples:
      oncobench compare
      oncobench compare --suite tcga --format latex > table.tex
      oncobench compare --dataset kirc,luad --task survival --by model --against cox
      oncobench compare --board 5e41,42e2 --format csv > comparison.csv
    """
    from oncobench.api.compare import compute_comparison, select_boards, select_suite_boards
    from oncobench.api.suite_boards import get_suite_name
    from oncobench.reporting.terminal.comparison import print_comparison
    from oncobench.reporting.terminal.suite import print_suite_comparisons
    from oncobench.stats.suite_comparison import compare_suite
    from oncobench.storage import Workspace

    if suite is not None:
        boards = select_suite_boards(workspace, suite, dataset, task, board, registry or ())
        comparisons = compare_suite(boards, by, against)
        print_suite_comparisons(get_suite_name(suite), comparisons, by, format)
        return
    boards = select_boards(Workspace.open(workspace), dataset, task, board)
    print_comparison(boards, compute_comparison(boards, by, against), by, format)
