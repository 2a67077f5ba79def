"""Synchronization of MLflow with a workspace's record."""

from dataclasses import dataclass
from pathlib import Path

from oncobench.api.suite_tracking import write_recorded_suites
from oncobench.storage import Workspace
from oncobench.tracking import open_store, sync_boards
from oncobench.tracking.destination import format_location
from oncobench.tracking.trials import find_tuned_records


@dataclass(frozen=True)
class SyncResult:
    """The outcome of `sync_workspace`.

    Parameters
    ----------
    location : str
        The database's path, or the server's URI without credentials.
    written_count : int
        The number of runs created or updated.
    """

    location: str
    written_count: int


def sync_workspace(
    path: str | Path,
    dataset: str | None = None,
    tracking_uri: str | None = None,
    share_patients: bool = False,
    experiment: str | None = None,
    trials_of: str | None = None,
) -> SyncResult:
    """Write the runs that MLflow lacks, without computing any fold.

    Parameters
    ----------
    path : str or Path
        The workspace directory.
    dataset : str, optional
        Synchronize only this dataset's latest boards, instead of every board.
    tracking_uri : str, optional
        An MLflow server to use instead of the workspace's database.
    share_patients : bool, default=False
        Whether that server receives patient-level tables and ids.
    experiment : str, optional
        The MLflow experiment, instead of one per dataset and task.
    trials_of : str, optional
        A candidate's name, or "best". Its trials on the latest boards are also written as runs.

    Returns
    -------
    SyncResult
    """
    workspace = Workspace.open(path)
    store = open_store(workspace.path, tracking_uri, share_patients, experiment)
    boards = workspace.get_latest_boards(dataset) if dataset else workspace.list_boards()
    tuned = find_tuned_records(workspace.get_latest_boards(dataset), trials_of) if trials_of else []
    suite_writes = () if dataset else write_recorded_suites(store, workspace)
    return SyncResult(format_location(store), sync_boards(store, boards, tuned, suite_writes))
