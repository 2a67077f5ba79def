"""Checks of a database's schema version, which MLflow would otherwise migrate in place."""

import itertools
import logging
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from oncobench.errors import WorkspaceError
from oncobench.storage.files import write_bytes
from oncobench.tracking import database, mlflow_internals

logger = logging.getLogger(__name__)

_DATABASE_SCHEMES = ("sqlite", "postgresql", "mysql", "mssql")
_CONNECT_TIMEOUT_SECONDS = 10


class SchemaVersionError(WorkspaceError):
    """A database that oncobench did not create has another schema than the installed MLflow's.

    Parameters
    ----------
    revision : str or None
        The database's Alembic revision.
    """

    def __init__(self, revision: str | None) -> None:
        super().__init__(
            f"Its schema version is {revision or 'unknown'}, and the installed MLflow requires "
            f"{_read_expected_schema()[0]}. oncobench migrates only a database that it created, so "
            "nothing was changed. Set --tracking-uri to the http(s) address of that database's "
            "MLflow server, or ask its owner to back it up and run `mlflow db upgrade`."
        )


def check_external_database(uri: str) -> None:
    """Check that MLflow can open a tracking URI without migrating it.

    Parameters
    ----------
    uri : str
        A server's address passes, as does a database that has none of MLflow's tables.

    Raises
    ------
    SchemaVersionError
    """
    scheme = uri.partition(":")[0].partition("+")[0].lower()
    if scheme not in _DATABASE_SCHEMES:
        return
    import sqlalchemy

    url = sqlalchemy.make_url(uri)
    if scheme == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        return
    has_timeout = url.get_driver_name().startswith("psycopg") and "connect_timeout" not in url.query
    options = {"connect_timeout": _CONNECT_TIMEOUT_SECONDS} if has_timeout else {}
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=options)
    with engine.connect() as connection:
        tables, revision = set(sqlalchemy.inspect(connection).get_table_names()), None
        if mlflow_internals.REVISION_TABLE in tables:
            revision = connection.exec_driver_sql(mlflow_internals.REVISION_QUERY).scalar()
    expected_revision, expected_tables = _read_expected_schema()
    if tables & expected_tables and (revision != expected_revision or expected_tables - tables):
        raise SchemaVersionError(revision)


def has_current_schema(path: Path) -> bool:
    """Check whether a SQLite database has the installed MLflow's schema version.

    Parameters
    ----------
    path : Path
        The absolute path of an existing database.

    Returns
    -------
    bool
    """
    with database.open_transaction(path) as connection:
        return _read_revision(connection) == _read_expected_schema()[0]


def upgrade_database(path: Path) -> None:
    """Back up a workspace's database, then migrate it, or empty it if it cannot be migrated.

    Parameters
    ----------
    path : Path
        The absolute path of the database. The caller holds the workspace's lock.

    Raises
    ------
    SchemaVersionError
        If the database has experiments, and oncobench created none of them.
    """
    with database.open_transaction(path) as connection:
        if mlflow_internals.is_foreign_database(connection):
            raise SchemaVersionError(_read_revision(connection))
        content = connection.serialize()
    names = (f"{path.name}.backup-{number}" for number in itertools.count(1))
    backup = next(path.with_name(name) for name in names if not path.with_name(name).exists())
    write_bytes(backup, content)
    backup.chmod(0o600)
    migrated = _migrate_copy(content)
    database.create_database(path, migrated)
    logger.warning(
        "%s had another version of MLflow's schema, and %s. The old file is %s.",
        path.name,
        "was migrated" if migrated else "is rebuilt from the record",
        backup,
    )


def _migrate_copy(content: bytes) -> bytes | None:
    """Return the migrated database, or None if MLflow cannot migrate it, as when it is newer."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, database.DATABASE_FILE)
        path.write_bytes(content)
        uri = database.get_database_uri(path.parent)
        process = subprocess.run(
            [sys.executable, "-m", "mlflow", "db", "upgrade", uri],
            cwd=directory,
            env=os.environ | mlflow_internals.OFFLINE_ENV,
            capture_output=True,
        )
        return path.read_bytes() if not process.returncode and has_current_schema(path) else None


def _read_revision(connection: sqlite3.Connection) -> str | None:
    return next((row[0] for row in connection.execute(mlflow_internals.REVISION_QUERY)), None)


def _read_expected_schema() -> tuple[str | None, set[str]]:
    """Return the revision and the table names of a database that the installed MLflow creates."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.deserialize(database.load_empty_database())
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        return _read_revision(connection), {n for (n,) in tables if not n.startswith("sqlite_")}
