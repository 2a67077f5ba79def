"""Logging of the suites that a workspace has recorded."""

from collections.abc import Iterator

from oncobench.api.suite_boards import find_dataset_boards
from oncobench.storage import Workspace
from oncobench.storage.suites import list_suites
from oncobench.tracking.payload import RunSpec
from oncobench.tracking.store import TrackingStore
from oncobench.tracking.suites import write_suite_runs


def write_recorded_suites(
    store: TrackingStore, workspace: Workspace, name: str | None = None
) -> Iterator[RunSpec]:
    """Bring the MLflow experiments of suites up to date, for `Tracker.submit_writes`.

    Parameters
    ----------
    store : TrackingStore
    workspace : Workspace
    name : str, optional
        The suite. By default, every suite that was swept in `workspace`.

    Yields
    ------
    RunSpec
        Each run after it is written.
    """
    for suite in list_suites(workspace):
        if name in (None, suite.name):
            groups = find_dataset_boards(workspace, suite.sources).values()
            yield from write_suite_runs(store, suite.name, [b for group in groups for b in group])
