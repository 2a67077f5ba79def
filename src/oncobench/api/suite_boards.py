"""The name of a suite, and the lookup of its datasets' boards in a workspace."""

import math
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from oncobench.plugins.discovery import normalize_plugin_name
from oncobench.storage import Board, Workspace
from oncobench.storage.workspace import resolve_source

DEFAULT_SUITE_NAME = "suite"


def get_suite_name(suite: str | Path | None) -> str:
    """Get the name under which a suite is displayed.

    Parameters
    ----------
    suite : str, Path or None
        A plugin name or a TOML file, or None for a plain list of datasets.

    Returns
    -------
    str
    """
    return normalize_plugin_name(Path(suite or DEFAULT_SUITE_NAME).name.removesuffix(".toml"))


def find_dataset_boards(
    workspace: Workspace, datasets: Sequence[str | Path]
) -> dict[str, list[Board]]:
    """Find the latest board of each task of several datasets.

    A file that was moved, or swept on another machine, is matched by the end of its path.

    Parameters
    ----------
    workspace : Workspace
    datasets : sequence of str or Path
        Names or paths.

    Returns
    -------
    dict of str to list of Board
        By dataset, in the given order. The list is empty if the dataset has no results.
    """
    sources = {str(dataset): resolve_source(dataset) for dataset in datasets}
    exact, inferred = ({name: dict[str, Board]() for name in sources} for _ in range(2))
    for board in workspace.list_boards():
        similarity = {name: _match_source(board, source) for name, source in sources.items()}
        best = max(similarity.values())
        matches = [name for name, value in similarity.items() if value == best]
        if best and len({sources[name] for name in matches}) == 1:
            latest = exact if best == math.inf else inferred
            latest[matches[0]].setdefault(board.info.task, board)
    boards_by_task = {name: exact[name] or inferred[name] for name in sources}
    return {name: [boards[t] for t in sorted(boards)] for name, boards in boards_by_task.items()}


def _match_source(board: Board, source: str) -> float:
    """Return infinity for the same dataset, or else the length of the paths' common suffix."""
    swept_source = board.latest_sweep.source
    is_file = Path(swept_source).is_absolute() or PureWindowsPath(swept_source).is_absolute()
    if swept_source == source or (not is_file and board.info.dataset == source):
        return math.inf
    if not is_file or Path(swept_source).exists() or not any(mark in source for mark in "./\\"):
        return 0
    # PureWindowsPath splits at both separators.
    parts = (reversed(PureWindowsPath(path).parts) for path in (swept_source, source))
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(*parts, strict=False))))
