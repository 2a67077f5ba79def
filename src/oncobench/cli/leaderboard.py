"""The ``oncobench leaderboard`` command."""

from oncobench.cli import options


def run(
    dataset: options.SweptDatasetOption = None,
    task: options.TaskOption = None,
    board: options.BoardOption = None,
    workspace: options.WorkspaceOption = options.DEFAULT_WORKSPACE,
    format: options.FormatOption = "table",
) -> None:
    """Print the ranking of a sweep, with 95% intervals.

    JSON and CSV also hold every other metric and the run time.

    \b
    Examples:
      oncobench leaderboard --dataset kirc
      oncobench leaderboard --dataset kirc --task survival --format csv > kirc.csv
    """
    from oncobench.reporting.terminal.leaderboard import print_leaderboards
    from oncobench.storage import Workspace

    print_leaderboards(Workspace.open(workspace).get_latest_boards(dataset, task, board), format)
