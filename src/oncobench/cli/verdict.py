"""The ``oncobench verdict`` command."""

from typing import Annotated

from typer import Option

from oncobench.cli import options


def run(
    dataset: options.SweptDatasetOption = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    pairs: Annotated[
        bool,
        Option("--pairs", help="Print a Nadeau–Bengio test of every pair, with Holm's correction."),
    ] = False,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Test whether omics adds to the clinical model.

    Also corrects the top row's score for selection bias, and lists the rows that are statistically
    tied with it. Both corrections count every candidate that was ever run on these folds.

    \b
    Examples:
      oncobench verdict --dataset kirc
      oncobench verdict --dataset kirc --task survival --format json
      oncobench verdict --dataset kirc --pairs --format csv > pairs.csv
    """
    from oncobench.reporting.terminal.output import print_rows
    from oncobench.reporting.terminal.verdict import print_verdicts
    from oncobench.storage import Workspace

    boards = Workspace.open(workspace).get_latest_boards(dataset, task, board)
    if pairs:
        from oncobench.stats.comparison import compute_pairwise_tests

        print_rows([row for match in boards for row in compute_pairwise_tests(match)], format)
    else:
        print_verdicts(boards, format)
