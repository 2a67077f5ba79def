"""Background logging during a sweep, and synchronization afterwards."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from oncobench.errors import CorruptFileError, WorkspaceError
from oncobench.storage import Board
from oncobench.storage.candidate import CandidateRecord
from oncobench.tracking.boards import write_board_runs, write_candidate_run
from oncobench.tracking.destination import format_tracking_error
from oncobench.tracking.local_store import LocalStore
from oncobench.tracking.mlflow_internals import import_sql_store
from oncobench.tracking.payload import RunSpec
from oncobench.tracking.store import TrackingStore
from oncobench.tracking.trials import write_trial_runs

logger = logging.getLogger(__name__)


class Tracker:
    """A context manager that logs runs in a background thread.

    Workers never wait for MLflow, and Ctrl-C never interrupts a write. Logging stops at the first
    failure of the store. On exit, the tracker waits for pending writes and reports the failure.

    Parameters
    ----------
    store : TrackingStore
        Closed on exit.
    strict : bool, default=False
        Whether a failure raises `WorkspaceError` instead of logging a warning.
    hint : str, default=""
        The remedy for runs that ``oncobench sync`` cannot recreate.

    Attributes
    ----------
    written_count : int
        The number of runs created or updated.
    """

    def __init__(self, store: TrackingStore, *, strict: bool = False, hint: str = "") -> None:
        self.written_count = 0
        self._store, self._strict, self._hint = store, strict, hint
        self._executor = ThreadPoolExecutor(1, "mlflow")
        self._error: Exception | None = None
        self._is_stopped = False

    def preload_modules(self) -> None:
        """Import MLflow in the calling thread: concurrent imports can see a partial module."""
        self._run_guarded(_import_modules)

    def log_candidate(self, board: Board, record: CandidateRecord) -> None:
        """Queue the run of a candidate that has just finished.

        Parameters
        ----------
        board : Board
        record : CandidateRecord
        """
        self.preload_modules()
        self.submit_writes(write_candidate_run(self._store, board, record))

    def log_boards(self, boards: Iterable[Board]) -> None:
        """Queue every missing or stale run. If there is none, a local store imports no MLflow.

        Parameters
        ----------
        boards : iterable of Board
        """
        for board in boards:
            self.submit_writes(write_board_runs(self._store, board))

    def submit_writes(self, writes: Iterator[RunSpec]) -> None:
        """Queue a generator for the background thread, which can stop between its items.

        Parameters
        ----------
        writes : iterator of RunSpec
            Writes one run to the store per item.
        """

        def consume_writes() -> None:
            while not self._is_stopped and next(writes, None):
                self.written_count += 1

        self._executor.submit(self._run_guarded, consume_writes)

    def _run_guarded(self, function: Callable[[], None]) -> None:
        try:
            if not self._is_stopped:
                function()
        except CorruptFileError as error:
            self._error = error  # The other boards can still be logged.
        except Exception as error:
            self._error, self._is_stopped = error, True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        try:
            if exception_type is None:
                # Wait on a no-op: after Ctrl-C interrupts a join, a second join returns at once.
                self._executor.submit(int).result()
        finally:
            self._is_stopped = True
            self._executor.shutdown()
            self._store.close()
        if self._error and exception_type is None:
            message = format_tracking_error(self._store, self._error, self._hint)
            if self._strict:
                raise WorkspaceError(message) from None
            logger.warning(message)


def sync_boards(
    store: TrackingStore,
    boards: Sequence[Board],
    trials_of: Iterable[tuple[Board, CandidateRecord]] = (),
    other_writes: Iterable[RunSpec] = (),
) -> int:
    """Write every missing or stale run, rebuilding a corrupt local database first.

    Parameters
    ----------
    store : TrackingStore
    boards : sequence of Board
        Newest first.
    trials_of : iterable of (Board, CandidateRecord), default=()
        The candidates whose trials are also written as runs.
    other_writes : iterable of RunSpec, default=()
        Consumed last, as by `Tracker.submit_writes`.

    Returns
    -------
    int
        The number of runs created or updated.

    Raises
    ------
    WorkspaceError
        If the store cannot be written or the record is corrupt.
    """

    def repair_database() -> Iterator[RunSpec]:
        if isinstance(store, LocalStore) and (backup := store.quarantine_corrupt_database()):
            logger.warning("Rebuilding the damaged MLflow database. The old file is %s.", backup)
        yield from ()

    with Tracker(store, strict=True) as tracker:
        tracker.submit_writes(repair_database())
        tracker.log_boards(reversed(boards))
        for board, record in trials_of:
            tracker.submit_writes(write_trial_runs(store, board, record))
        tracker.submit_writes(iter(other_writes))
    return tracker.written_count


def _import_modules() -> None:
    import_sql_store()
    import oncobench.tracking.candidates  # noqa: F401
