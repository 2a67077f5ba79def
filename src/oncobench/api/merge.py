"""The union of several workspaces' records."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oncobench.api.suite_tracking import write_recorded_suites
from oncobench.errors import InputError
from oncobench.experiments.merging import Conflict, WorkspaceMerger
from oncobench.storage import Workspace
from oncobench.tracking import Tracker, open_store


@dataclass(frozen=True)
class MergeResult:
    """The outcome of `merge`.

    Parameters
    ----------
    n_boards : int
        The number of boards that the sources hold.
    n_new_folds : int
        The number of fold results that were added to the workspace.
    conflicts : list of Conflict
        Each has a stable ``code``, the ``board`` id, the ``subject`` and a ``message``.
    """

    n_boards: int
    n_new_folds: int
    conflicts: list[Conflict]


def merge(
    sources: str | Path | Sequence[str | Path],
    workspace: str | Path = "mlruns",
    *,
    tracking: bool = True,
    tracking_uri: str | None = None,
    share_patients: bool = False,
) -> MergeResult:
    """Add the results of other workspaces to a workspace, as ``oncobench merge`` does.

    No result is discarded, no source is changed, and merging again adds nothing.

    Parameters
    ----------
    sources : str, Path or sequence of str or Path
        The workspaces to read.
    workspace : str or Path, default="mlruns"
        The workspace to add to, which is created if it does not exist.
    tracking, tracking_uri, share_patients
        Whether and where to log the merged results to MLflow. See `sweep`.

    Returns
    -------
    MergeResult

    Raises
    ------
    OncobenchError
        If a source is not a workspace of this format, or is or contains `workspace`. Nothing is
        written then.
    """
    paths = [sources] if isinstance(sources, str | Path) else sources
    if not (opened := list(dict.fromkeys(map(Workspace.open, paths)))):
        raise InputError("sources must name at least one workspace.")
    for source in opened:
        if Path(workspace).expanduser().resolve().is_relative_to(source.path):
            raise InputError(
                f"workspace (--workspace) is {workspace}, which is or is inside the source "
                f"{source.path}. A source is never changed. To add to a workspace, name it only as "
                "workspace (--workspace)."
            )
    target = Workspace.open(workspace, create=True)
    merger = WorkspaceMerger(target)
    boards = merger.merge_workspaces(opened)
    if tracking:
        store = open_store(target.path, tracking_uri, share_patients)
        with Tracker(store) as tracker:
            tracker.preload_modules()
            tracker.log_boards(boards)
            tracker.submit_writes(write_recorded_suites(store, target))
    return MergeResult(len(boards), merger.n_new_folds, merger.conflicts)
