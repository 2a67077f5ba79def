"""Creation and integrity checks of a workspace's SQLite file."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from oncobench.cache_paths import get_cache_path
from oncobench.errors import WorkspaceError
from oncobench.storage.files import write_bytes
from oncobench.tracking import mlflow_internals

DATABASE_FILE = "mlflow.db"
_BUSY_TIMEOUT_SECONDS = 20
# SQLITE_ERROR is the code of a missing table, as in a file truncated to zero bytes.
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def get_database_uri(workspace: Path) -> str:
    """Return the SQLAlchemy URI of a workspace's database.

    Parameters
    ----------
    workspace : Path
        The workspace directory.
    """
    path = (workspace / DATABASE_FILE).as_posix()
    return "sqlite:///" + "".join(quote(char) if char in "%?" else char for char in path)


@contextmanager
def open_transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a connection that commits and closes on exit.

    Parameters
    ----------
    path : Path
        The absolute path of an existing database.

    Yields
    ------
    sqlite3.Connection
    """
    uri = f"{path.as_uri()}?mode=rw"
    connection = sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_SECONDS, uri=True)
    with closing(connection), connection:
        yield connection


def is_corrupt(path: Path) -> bool:
    """Check whether a database fails SQLite's integrity check or lacks MLflow's schema.

    Parameters
    ----------
    path : Path
        The absolute path of an existing database.

    Returns
    -------
    bool

    Raises
    ------
    sqlite3.DatabaseError
        For any other failure, such as a lock or a missing permission.
    """
    try:
        with open_transaction(path) as connection:
            mlflow_internals.check_schema(connection)
            return connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in _CORRUPTION_CODES:
            return True
        raise


def create_database(path: Path, content: bytes | None = None) -> None:
    """Write an MLflow database atomically, since an interrupted migration is unrecoverable.

    Parameters
    ----------
    path : Path
    content : bytes, optional
        The contents of the file. Defaults to an empty database.
    """
    # SQLite would replay a previous database's journal into the new file.
    for suffix in ("-journal", "-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)
    write_bytes(path, content or load_empty_database())


def load_empty_database() -> bytes:
    """Return an empty database, cached per MLflow version because the migrations take a second."""
    cache_path = get_cache_path(f"mlflow-{version('mlflow')}-empty.db")
    with suppress(sqlite3.Error, OSError):
        if not is_corrupt(cache_path.absolute()):
            return cache_path.read_bytes()
    with tempfile.TemporaryDirectory() as directory, mlflow_internals.disable_retries():
        client = mlflow_internals.import_mlflow().MlflowClient(get_database_uri(Path(directory)))
        mlflow_internals.close_connections(client)
        with open_transaction(Path(directory, DATABASE_FILE)) as connection:
            mlflow_internals.delete_default_experiment(connection)
        content = Path(directory, DATABASE_FILE).read_bytes()
    with suppress(WorkspaceError):
        write_bytes(cache_path, content)
    return content
