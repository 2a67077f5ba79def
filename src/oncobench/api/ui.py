"""MLflow's UI for a workspace."""

import logging
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path

from oncobench.errors import WorkspaceError
from oncobench.storage import Board, CandidateRecord, Workspace
from oncobench.tracking import server, sync_boards
from oncobench.tracking.access import can_identify_peers
from oncobench.tracking.local_store import LocalStore
from oncobench.tracking.saved_views import get_view_path
from oncobench.tracking.trials import find_tuned_records, get_trials_path

logger = logging.getLogger(__name__)


def serve_ui(
    path: str | Path,
    dataset: str | None = None,
    task: str | None = None,
    board: str | None = None,
    *,
    port: int | None = None,
    trials_of: str | None = None,
    on_start: Callable[[dict[str, str]], None],
) -> None:
    """Synchronize a workspace's MLflow database, and serve it on loopback until Ctrl-C.

    Parameters
    ----------
    path : str or Path
        The workspace directory.
    dataset, task, board : str, optional
        The boards whose URLs come first. Every board is served.
    port : int, optional
        Defaults to 5000, or to any free port if that one is in use.
    trials_of : str, optional
        A candidate's name, or "best". Its trials are logged as runs, and their URL comes first.
    on_start : callable
        Called with a dict from each board's title to its URL, once the socket is listening.
    """
    workspace = Workspace.open(path)
    boards = workspace.list_boards()
    if dataset or task or board:
        boards = list(dict.fromkeys([*workspace.get_latest_boards(dataset, task, board), *boards]))
    tuned = []
    if trials_of:
        tuned = find_tuned_records(workspace.get_latest_boards(dataset, task, board), trials_of)
    with server.create_listener(port) as listener:
        store, token = _open_synced_store(workspace, boards, tuned), secrets.token_urlsafe(24)
        address = f"http://{server.HOST}:{listener.getsockname()[1]}"
        login_url = f"{address}/?token={token}"
        requires_token = not can_identify_peers(listener)
        urls = {
            title: login_url + path.removeprefix("/") if requires_token else address + path
            for title, path in _get_view_paths(store, boards, tuned).items()
        }
        if not requires_token:
            urls["If the browser is refused, open this first"] = login_url
        server.run_server(store, listener, token, lambda: on_start(urls))


def _open_synced_store(
    workspace: Workspace, boards: Sequence[Board], tuned: Sequence[tuple[Board, CandidateRecord]]
) -> LocalStore:
    """Synchronize the store. A read-only store only causes a warning, since it can be served."""
    store = LocalStore(workspace.path)
    try:
        sync_boards(store, boards, tuned)
    except WorkspaceError as error:
        if not store.is_readable():
            raise
        logger.warning("%s", error)
    return store


def _get_view_paths(
    store: LocalStore, boards: Sequence[Board], tuned: Sequence[tuple[Board, CandidateRecord]]
) -> dict[str, str]:
    trial_paths = {
        f"{board.title}, trials of {record.name}": get_trials_path(experiment, record.key)
        for board, record in tuned
        if (experiment := store.find_experiment(f"{board.title} / trials", record.key))
    }
    board_paths = {
        f"{board.title}, board {board.id}": get_view_path(experiment, board.id)
        for board in boards
        if (experiment := store.find_experiment(board.title, board.id))
    }
    return trial_paths | board_paths or {"MLflow": "/#/experiments?workflowType=machine_learning"}
