"""Selection of the tracking store, and error messages that never contain its credentials."""

import os
import re
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from filelock import Timeout

from oncobench.diagnostics import Diagnostic
from oncobench.errors import OncobenchError
from oncobench.tracking import database
from oncobench.tracking.local_store import LocalStore
from oncobench.tracking.schema_version import SchemaVersionError
from oncobench.tracking.store import TrackingStore

_CORRUPT_DATABASE = "corrupt-database"
_MAX_MESSAGE_LENGTH = 300


def open_store(
    workspace: Path,
    uri: str | None = None,
    share_patients: bool = False,
    experiment: str | None = None,
) -> TrackingStore:
    """Create the tracking store of a workspace, without connecting.

    Parameters
    ----------
    workspace : Path
        The absolute path of the workspace directory.
    uri : str, optional
        The tracking URI. Defaults to ``MLFLOW_TRACKING_URI``, then to the workspace's database. Any
        other destination is treated as remote, including another local file.
    share_patients : bool, default=False
        Whether a remote store receives patient-level data.
    experiment : str, optional
        The experiment for every run. Defaults to ``MLFLOW_EXPERIMENT_NAME``, then to one per
        dataset and task.

    Returns
    -------
    TrackingStore
    """
    uri = uri or os.getenv("MLFLOW_TRACKING_URI")
    experiment = experiment or os.getenv("MLFLOW_EXPERIMENT_NAME") or None
    local_path = (workspace / database.DATABASE_FILE).resolve()
    if not uri or Path(unquote(uri.removeprefix("sqlite:///"))).resolve() == local_path:
        return LocalStore(workspace, experiment)
    return TrackingStore(workspace, uri, share_patients, experiment)


def strip_credentials(uri: str) -> str:
    """Remove the user information and the query from a URI.

    Parameters
    ----------
    uri : str
        Its password may contain any character, so everything up to the last "@" is removed.

    Returns
    -------
    str
    """
    if re.search(r"(?s)\?.*@", uri):  # The secret may be on either side of this "@".
        return re.sub(r"(?s)^([\w+.-]+://)?.*", r"\1...", uri)
    return re.sub(r"(?s)^([\w+.-]+://)?.*@", r"\1", uri).partition("?")[0]


def format_location(store: TrackingStore) -> str:
    """Return a store's database path, or its URI without credentials.

    Parameters
    ----------
    store : TrackingStore
    """
    if isinstance(store, LocalStore):
        return str(store.database_path)
    return strip_credentials(store.uri)


def format_tracking_error(store: TrackingStore, error: BaseException, hint: str = "") -> str:
    """Describe a logging failure and its remedy in one line.

    Parameters
    ----------
    store : TrackingStore
    error : BaseException
    hint : str, default=""
        The remedy for a run that ``oncobench sync`` cannot recreate. The default is that command.

    Returns
    -------
    str
    """
    command = ["oncobench", "sync", "--workspace", str(store.workspace)]
    location, has_credentials = format_location(store), False
    if not isinstance(store, LocalStore):
        command += ["--tracking-uri", location, *["--share-patients"] * store.include_patients]
        has_credentials = location != store.uri
    if isinstance(error, SchemaVersionError):
        return f"Nothing was logged to MLflow at {location}. {error} No result is lost."
    is_denied = getattr(error, "error_code", None) == "PERMISSION_DENIED"
    if store.experiment_name:
        command += ["--experiment", "NAME" if is_denied else store.experiment_name]
    cause, sync_hint = (
        _diagnose_error(store, error, has_credentials),
        f"run `{shlex.join(command)}`",
    )
    if not hint:
        hint = sync_hint + (", with your credentials" if has_credentials else "")
        if is_denied and store.experiment_name:
            hint += ", where NAME is a new experiment or one that you may edit"
    elif cause.code == _CORRUPT_DATABASE:
        hint = f"{sync_hint}, then {hint}"
    return (
        f"MLflow at {location} is not up to date: {cause.message.rstrip('.')}. "
        f"No result is lost. To update it, {hint}."
    )


def _diagnose_error(
    store: TrackingStore, error: BaseException, has_credentials: bool
) -> Diagnostic:
    for cause in _iterate_causes(error):
        match cause:
            case OncobenchError() if not isinstance(cause.__cause__, OSError):
                return Diagnostic("workspace-error", str(cause))
            case Timeout():
                return Diagnostic("lock-timeout", "another oncobench process holds its lock")
            case TimeoutError():
                return Diagnostic("request-timeout", "the request timed out")
            case OSError(strerror=str(reason)):
                return Diagnostic("os-error", reason)
            case sqlite3.Error() if _is_corruption_error(store, cause):
                return Diagnostic(_CORRUPT_DATABASE, "the file is damaged")
            case sqlite3.Error():
                return Diagnostic("database-error", str(cause))
            case ModuleNotFoundError(name=str(name)):
                return Diagnostic("missing-module", f"the module {name} is not installed")
    # A library's message may quote all or part of the URI.
    if has_credentials:
        return Diagnostic("client-error", str(getattr(error, "error_code", type(error).__name__)))
    message = " ".join(str(error).split())[:_MAX_MESSAGE_LENGTH]
    return Diagnostic("client-error", f"{type(error).__name__}: {message}")


def _is_corruption_error(store: TrackingStore, error: sqlite3.Error) -> bool:
    primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if primary_code == sqlite3.SQLITE_ERROR and isinstance(store, LocalStore):
        # This generic code includes a missing table, so the file itself is checked.
        with suppress(sqlite3.Error):
            return database.is_corrupt(store.database_path)
    return primary_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _iterate_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
