"""MLflow runs and their contents, described without importing MLflow."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from oncobench.reporting.formatting import format_csv
from oncobench.storage.files import compute_digest

if TYPE_CHECKING:
    import pandas as pd

type TableRows = Sequence[Mapping[str, Any]]
type ArtifactTable = TableRows | pd.DataFrame

# Tag names and values are a stored format: users filter on them, and existing stores contain them.
KEY_TAG = "oncobench.key"
SLOT_TAG = "oncobench.slot"
CHECKSUM_TAG = "oncobench.stamp"
PATIENTS_TAG = "oncobench.patients"
STANDING_TAG = "standing"
BOARD_TAG = "board"
OWNER_TAG = "mlflow.oncobench"  # Set on the experiments that oncobench created.
WORKSPACE_TAG = "workspace"  # Set on the runs of a remote store.
ERROR_TAG = "error"
DESCRIPTION_TAG = "mlflow.note.content"
VIEW_TAG_PREFIX = "mlflow.sharedViewState."
LISTED, SUPERSEDED = "listed", "superseded"

# The record stores an exception as "[FILE, line N: ]CLASS: MESSAGE".
_STORED_EXCEPTION = re.compile(r"(?:.*?, line \d+: )?([A-Za-z]+(?:Error|Exception|Warning): )")
_REDACTED_MESSAGE = "the message is kept in the workspace."


@dataclass(frozen=True)
class DatasetInput:
    """The description of a dataset that a run read. It contains no data and no path.

    Parameters
    ----------
    name, data_hash : str
    n_patients : int
    context : str
        What the run used it for, such as "training".
    """

    name: str
    data_hash: str
    n_patients: int
    context: str

    @property
    def digest(self) -> str:
        """`data_hash`, truncated to the length that MLflow accepts."""
        return self.data_hash[:32]


@dataclass(frozen=True)
class RunPayload:
    """The data logged to one run.

    Parameters
    ----------
    params : mapping of str to object
        MLflow parameters, which are logged as strings.
    metrics : mapping of str to list of float
        The values of each metric, one per step.
    tags : mapping of str to str
    artifacts : mapping of str to bytes
        File contents by file name.
    dataset : DatasetInput, optional
    first_step : int, default=0
        The step of each series' first value. A single value is always at step 0.
    """

    params: Mapping[str, object]
    metrics: Mapping[str, list[float]] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    artifacts: Mapping[str, bytes] = field(default_factory=dict)
    dataset: DatasetInput | None = None
    first_step: int = 0


@dataclass(frozen=True)
class ExistingRun:
    """A run that is already in the store.

    Parameters
    ----------
    id : str
    status : str
        MLflow's run status.
    is_deleted : bool
    start_time_ms : int
        Milliseconds since the epoch.
    tags : mapping of str to str
    """

    id: str
    status: str
    is_deleted: bool
    start_time_ms: int
    tags: Mapping[str, str]


@dataclass(frozen=True)
class RunSpec:
    """A run that the store should contain.

    Parameters
    ----------
    name : str
        The run's display name.
    key : str
        The run's unique identifier.
    slot : str
        Shared by all versions of one candidate on one board. All but one are superseded.
    checksum : str
        Changes whenever the payload would, so an up-to-date run's payload is never built.
    standing : str
        The ``standing`` tag: "listed", "comparator", "skipped", "superseded", "analysis", "trial",
        "model" or "suite".
    build_payload : callable
        Takes whether patient-level data may be included, and returns the `RunPayload`.
    start_time : float
        Seconds since the epoch.
    duration_seconds : float, default=0.0
    failed : bool, default=False
    tags : mapping of str to str
        Tags that are set when the run is created.
    """

    name: str
    key: str
    slot: str
    checksum: str
    standing: str
    build_payload: Callable[[bool], RunPayload]
    start_time: float
    duration_seconds: float = 0.0
    failed: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """MLflow's final status for the run."""
        return "FAILED" if self.failed else "FINISHED"

    def find_match(self, runs: Iterable[ExistingRun]) -> ExistingRun | None:
        """Find the existing run that has this key.

        Parameters
        ----------
        runs : iterable of ExistingRun

        Returns
        -------
        ExistingRun or None
            The match with the lowest id, if there are several.
        """
        matches = (run for run in runs if run.tags[KEY_TAG] == self.key)
        return min(matches, key=lambda run: run.id, default=None)

    def find_outdated(self, runs: Iterable[ExistingRun]) -> list[ExistingRun]:
        """Find the runs that this one replaces.

        Parameters
        ----------
        runs : iterable of ExistingRun

        Returns
        -------
        list of ExistingRun
            The other runs in this slot that are not yet tagged as superseded.
        """
        if self.standing == SUPERSEDED:
            return []
        versions = [run for run in runs if run.tags[SLOT_TAG] == self.slot]
        match = self.find_match(versions)
        return [r for r in versions if r is not match and r.tags.get(STANDING_TAG) != SUPERSEDED]


def sanitize_name(text: str) -> str:
    """Convert text to a valid MLflow key and file name.

    Parameters
    ----------
    text : str

    Returns
    -------
    str
        `text` if it is valid. Otherwise a hash is appended, so distinct inputs stay distinct.
    """
    name = re.sub(r"[^\w\-. ]|^[. ]|[. ]$", "_", text)[:60]
    return text if name == text and text else f"{name}-{compute_digest(text)[:6]}"


def format_fold_name(repeat: int, fold: int, n_repeats: int) -> str:
    """Name a fold as in "fold-1", or "repeat-2.fold-1" if there are several repeats.

    Parameters
    ----------
    repeat, fold : int
        Zero-based indices.
    n_repeats : int

    Returns
    -------
    str
    """
    return f"repeat-{repeat + 1}." * (n_repeats > 1) + f"fold-{fold + 1}"


def encode_tables(tables: Mapping[str, ArtifactTable]) -> dict[str, bytes]:
    """Encode each non-empty table as a CSV artifact.

    Parameters
    ----------
    tables : mapping of str to DataFrame or list of dict
        Tables by file stem. A DataFrame's index is omitted.

    Returns
    -------
    dict of str to bytes
        File contents by file name.
    """

    def to_rows(table: Any) -> TableRows:
        return table if isinstance(table, Sequence) else table.to_dict("records")

    return {
        f"{sanitize_name(name)}.csv": format_csv(to_rows(table)).encode()
        for name, table in tables.items()
        if len(table)
    }


def redact_error(error: str | None, include_patients: bool) -> str:
    """Remove the message of a stored error, which can quote patient ids, values and paths.

    Whether the message is removed depends on `include_patients` only, never on its text.

    Parameters
    ----------
    error : str or None
        An error or warning as the record stores it.
    include_patients : bool
        Whether the destination may receive patient-level data. If so, nothing is removed.

    Returns
    -------
    str
        Empty if there is no error. A redacted error keeps only its exception's class name.
    """
    if not error or include_patients:
        return error or ""
    match = _STORED_EXCEPTION.match(error)
    return (match[1] if match else "") + _REDACTED_MESSAGE
