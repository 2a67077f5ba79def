"""Comparison of candidates across boards and datasets."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from oncobench.api.config import build_sweep_config
from oncobench.api.suite_boards import find_dataset_boards
from oncobench.errors import InputError, create_unknown_name_error
from oncobench.plugins.specs import split_specs
from oncobench.reporting.terminal.comparison import flatten_comparison
from oncobench.stats.comparison import compare_boards, get_best_records
from oncobench.stats.suite_comparison import compare_suite
from oncobench.storage import Board, Workspace
from oncobench.storage.candidate import CandidateRecord

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

type Names = str | Path | Sequence[str | Path] | None
Grouping = Literal["candidate", "model", "selector", "featurizer"]


def compare(
    workspace: str | Path = "mlruns",
    *,
    suite: str | Path | None = None,
    dataset: Names = None,
    task: Names = None,
    board: Names = None,
    by: Grouping = "candidate",
    against: str | None = None,
    registry: Sequence[str | Path] = (),
) -> "pd.DataFrame":  # noqa: UP037
    """Compare stored candidates across boards and datasets, as ``oncobench compare`` does.

    Parameters
    ----------
    workspace : str or Path, default="mlruns"
        The workspace directory.
    suite : str or Path, optional
        Compute statistics across the cohorts of this suite, or across those of them in `dataset`.
    dataset, task : str or sequence of str, optional
        Compare the latest boards of these datasets and tasks. Each defaults to all that were swept.
    board : str or sequence of str, optional
        Board ids or unique prefixes, to compare instead of or in addition to `dataset`.
    by : {"candidate", "model", "selector", "featurizer"}, default="candidate"
        Compare whole candidates, or the best candidate of each model, selector or featurizer.
    against : str, optional
        The reference for the paired differences. Defaults to the best by mean rank, or in a suite
        to the clinical comparator.
    registry : sequence of str or Path, default=()
        Additional plugin directories, in which to find `suite`.

    Returns
    -------
    DataFrame
        One row per name and board, best first within each metric, with the columns of
        ``oncobench compare --format csv``. A positive ``difference`` is better than the reference.
        With `suite`, one row per name, as in `SuiteSweep.summary`.

    Raises
    ------
    OncobenchError
        If the workspace has no results, or a name is unknown.
    """
    import pandas as pd

    if by not in get_args(Grouping):
        raise create_unknown_name_error("value of by", by, get_args(Grouping))
    if suite is not None:
        boards = select_suite_boards(workspace, suite, dataset, task, board, registry)
        return pd.DataFrame([row for c in compare_suite(boards, by, against) for row in c.rows])
    boards = select_boards(Workspace.open(workspace), dataset, task, board)
    return pd.DataFrame(flatten_comparison(compute_comparison(boards, by, against)))


def select_boards(
    workspace: Workspace, dataset: Names = None, task: Names = None, board: Names = None
) -> list[Board]:
    """Select the boards to compare.

    Parameters
    ----------
    workspace : Workspace
    dataset, task, board : str or sequence of str, optional
        See `compare`. A string may be a comma-separated list.

    Returns
    -------
    list of Board
    """
    datasets, tasks, board_ids = map(_parse_names, (dataset, task, board))
    boards = [
        match for board_id in board_ids for match in workspace.get_latest_boards(board=board_id)
    ]
    boards += [match for name in datasets for match in workspace.get_latest_boards(name)]
    if not (datasets or board_ids):
        all_boards = (
            workspace.list_boards() or workspace.get_latest_boards()
        )  # The second raises if there is none.
        newest = {(b.latest_sweep.source, b.info.task): b for b in reversed(all_boards)}
        boards = sorted(newest.values(), key=lambda match: match.title)
    return _filter_by_task(boards, tasks)


def select_suite_boards(
    workspace: str | Path,
    suite: str | Path,
    dataset: Names = None,
    task: Names = None,
    board: Names = None,
    registry: Sequence[str | Path] = (),
) -> list[Board]:
    """Select the latest boards of a suite's datasets, and warn about those that have none.

    Parameters
    ----------
    workspace, suite, dataset, task, board, registry
        See `compare`.

    Returns
    -------
    list of Board
        In the suite's order.

    Raises
    ------
    InputError
        If `board` is given, or no dataset of the suite has results.
    """
    if board:
        raise InputError("Give suite (--suite) or board (--board), not both.")
    options = {"suite": suite, "dataset": _parse_names(dataset) or None, "registry": registry}
    datasets = build_sweep_config(None, options).dataset
    boards_by_dataset = find_dataset_boards(Workspace.open(workspace), datasets)
    boards = [match for matches in boards_by_dataset.values() for match in matches]
    if not any(match.list_leaderboard_records() for match in boards):
        raise InputError(
            f'{workspace} has no results for the suite "{suite}". Run `oncobench sweep --suite '
            f"{suite}` first, or set workspace (--workspace) to another directory."
        )
    if absent := [name for name, matches in boards_by_dataset.items() if not matches]:
        logger.warning(
            f"{len(absent)} of the suite's {len(boards_by_dataset)} datasets have no results and "
            f"are left out: {', '.join(absent)}."
        )
    return _filter_by_task(boards, _parse_names(task))


def compute_comparison(
    boards: Sequence[Board], by: Grouping = "candidate", against: str | None = None
) -> list[dict[str, Any]]:
    """Rank candidates across boards, separately for each metric.

    Parameters
    ----------
    boards : sequence of Board
    by : {"candidate", "model", "selector", "featurizer"}, default="candidate"
    against : str, optional
        The reference's name, ignoring spaces. Defaults to the best by mean rank.

    Returns
    -------
    list of dict
        The rows of `compare_boards`, concatenated over metrics.
    """
    groups: dict[str, dict[Board, dict[str, CandidateRecord]]] = {}
    for board in boards:
        groups.setdefault(board.info.metric, {})[board] = get_best_records(board, by)
    names = {metric: set[str]().union(*group.values()) for metric, group in groups.items()}
    if against is not None:
        all_names = {name.replace(" ", ""): name for name in set[str]().union(*names.values())}
        if against.replace(" ", "") not in all_names:
            raise create_unknown_name_error(by, against, all_names.values())
        against = all_names[against.replace(" ", "")]
    return [
        row
        for metric, group in groups.items()
        for row in compare_boards(group, against if against in names[metric] else None)
    ]


def _filter_by_task(boards: Sequence[Board], tasks: Sequence[str]) -> list[Board]:
    swept_tasks = {match.info.task for match in boards}
    for name in set(tasks) - swept_tasks:
        raise create_unknown_name_error("swept task", name, swept_tasks)
    return [match for match in dict.fromkeys(boards) if not tasks or match.info.task in tasks]


def _parse_names(names: Names) -> list[str]:
    items = [names] if isinstance(names, str | Path) else names or ()
    return [
        name
        for item in items
        for name in (split_specs(item) if isinstance(item, str) else [str(item)])
    ]
