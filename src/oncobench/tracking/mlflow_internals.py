"""Every use of MLflow's private modules, environment variables and database schema.

None has a public equivalent. tests/tracking/test_mlflow_internals.py checks each.
"""

import json
import logging
import os
import sqlite3
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oncobench.tracking.payload import KEY_TAG, OWNER_TAG, ExistingRun

type AsgiApp = Callable[[Any, Any, Any], Awaitable[None]]

REVISION_TABLE = "alembic_version"
REVISION_QUERY = f"SELECT version_num FROM {REVISION_TABLE}"
OFFLINE_ENV = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
}
# By default MLflow retries for minutes, and a retried request can create a run twice.
_NO_RETRY_ENV = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_RUNS_QUERY = """
SELECT run_uuid, status, lifecycle_stage != 'active', start_time,
    (SELECT json_group_object(key, value) FROM tags WHERE run_uuid = runs.run_uuid)
FROM runs JOIN tags USING (run_uuid) WHERE experiment_id = ? AND key = ? AND value = ?
"""
_EXPERIMENTS_QUERY = """
SELECT experiment_id,
    (SELECT json_group_object(key, value) FROM experiment_tags
        WHERE experiment_id = e.experiment_id)
FROM experiments e JOIN experiment_tags USING (experiment_id)
WHERE key = ? AND lifecycle_stage = 'active' ORDER BY experiment_id
"""
_ARTIFACT_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}


def import_mlflow() -> Any:
    """Import MLflow with telemetry disabled.

    Call this before any other import from MLflow, which configures telemetry at import time.

    Returns
    -------
    module
    """
    os.environ.update(OFFLINE_ENV)
    import mlflow

    return mlflow


def import_sql_store() -> None:
    """Import the backend that MLflow otherwise imports on a client's first request."""
    import_mlflow()
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


@contextmanager
def disable_retries() -> Iterator[None]:
    """Temporarily disable MLflow's retries and log output.

    The previous settings are restored on exit, for a notebook that uses MLflow itself.
    """
    import_mlflow()  # The import sets the logger's level.
    logger = logging.getLogger("mlflow")
    added_env = {name: value for name, value in _NO_RETRY_ENV.items() if name not in os.environ}
    previous_level = logger.level
    os.environ.update(added_env)
    logger.setLevel(logging.CRITICAL)  # Its warnings can quote the URI, including the password.
    try:
        yield
    finally:
        logger.setLevel(previous_level)
        for name in added_env:
            os.environ.pop(name, None)


def delete_default_experiment(connection: sqlite3.Connection) -> None:
    """Delete the experiment whose artifact path is under the working directory.

    MLflow creates it again when it opens the database.

    Parameters
    ----------
    connection : sqlite3.Connection
    """
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("DELETE FROM experiments")


def is_foreign_database(connection: sqlite3.Connection) -> bool:
    """Check whether a database is in use, but has no experiment that oncobench created.

    Parameters
    ----------
    connection : sqlite3.Connection

    Returns
    -------
    bool
    """
    query = (
        "SELECT (EXISTS (SELECT 1 FROM runs) OR EXISTS (SELECT 1 FROM experiments WHERE "
        "experiment_id != 0)) AND NOT EXISTS (SELECT 1 FROM experiment_tags WHERE key = ?)"
    )
    return bool(connection.execute(query, (OWNER_TAG,)).fetchone()[0])


def close_connections(client: Any) -> None:
    """Close a client's pooled connections, which MLflow keeps even if the file is replaced.

    Parameters
    ----------
    client : mlflow.MlflowClient
        A client of a SQL store. It remains usable.
    """
    client._tracking_client.store.engine.dispose()


@contextmanager
def override_new_run(key: str, *, status: str, artifact_uri: str) -> Iterator[None]:
    """Temporarily modify one run's row before a SQL store inserts it.

    MLflow's API can set neither field when it creates a run.

    Parameters
    ----------
    key : str
        The value of the run's key tag.
    status : str
        The initial status, instead of "RUNNING".
    artifact_uri : str
        The artifact location, instead of one derived from the run id.
    """
    import_mlflow()
    from mlflow.store.tracking.dbmodels.models import SqlRun
    from sqlalchemy import event

    def update_row(mapper: object, connection: object, row: Any) -> None:
        if any((tag.key, tag.value) == (KEY_TAG, key) for tag in row.tags):
            row.status, row.artifact_uri = status, artifact_uri

    event.listen(SqlRun, "before_insert", update_row)
    try:
        yield
    finally:
        event.remove(SqlRun, "before_insert", update_row)


def check_schema(connection: sqlite3.Connection) -> None:
    """Check that a database has MLflow's table of runs.

    Parameters
    ----------
    connection : sqlite3.Connection

    Raises
    ------
    sqlite3.DatabaseError
        If the table cannot be read.
    """
    connection.execute("SELECT 1 FROM runs LIMIT 1")


def query_runs(
    connection: sqlite3.Connection, experiment_id: str, tag: str, value: str
) -> list[ExistingRun]:
    """Read the runs that have a tag value, without importing MLflow.

    Parameters
    ----------
    connection : sqlite3.Connection
    experiment_id : str
    tag, value : str

    Returns
    -------
    list of ExistingRun
        Deleted runs are included.
    """
    rows = connection.execute(_RUNS_QUERY, (int(experiment_id), tag, value))
    return [
        ExistingRun(run_id, status, bool(is_deleted), start_time_ms, json.loads(tags))
        for run_id, status, is_deleted, start_time_ms, tags in rows
    ]


def query_experiments(connection: sqlite3.Connection, tag: str) -> list[tuple[str, dict[str, str]]]:
    """Read the active experiments that have a tag, without importing MLflow.

    Parameters
    ----------
    connection : sqlite3.Connection
    tag : str
        The tag's key.

    Returns
    -------
    list of (str, dict)
        Each experiment's id and tags, oldest first.
    """
    rows = connection.execute(_EXPERIMENTS_QUERY, (tag,))
    return [(str(experiment_id), json.loads(tags)) for experiment_id, tags in rows]


def relocate_artifacts(connection: sqlite3.Connection, artifact_location: str) -> None:
    """Update the absolute artifact paths of oncobench's experiments after a workspace has moved.

    Parameters
    ----------
    connection : sqlite3.Connection
    artifact_location : str
        The URI of the current artifact directory.
    """
    moved_experiments = connection.execute(
        "SELECT experiment_id, artifact_location FROM experiments JOIN experiment_tags "
        "USING (experiment_id) WHERE key = ? AND artifact_location != ?",
        (OWNER_TAG, artifact_location),
    ).fetchall()
    for experiment_id, old_location in moved_experiments:
        for table, column in _ARTIFACT_COLUMNS.items():
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE experiment_id = :id AND substr({column}, 1, length(:old)) = :old",
                {"new": artifact_location, "old": old_location, "id": experiment_id},
            )
        for column in ("source", "storage_location"):
            connection.execute(
                f"UPDATE model_versions SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"new": artifact_location, "old": old_location},
            )


def configure_server(store_uri: str, artifact_location: str) -> None:
    """Replace this process's MLflow environment variables with those of the UI server.

    Parameters
    ----------
    store_uri : str
        The SQLAlchemy URI of the database.
    artifact_location : str
        The URI of the artifact directory.
    """
    # Inherited variables are meant for another server, and could disable this one's protections.
    for name in [name for name in os.environ if name.startswith(("MLFLOW_", "_MLFLOW_"))]:
        del os.environ[name]
    os.environ.update(
        _MLFLOW_SERVER_FILE_STORE=store_uri,
        _MLFLOW_SERVER_REGISTRY_STORE=store_uri,
        _MLFLOW_SERVER_ARTIFACT_ROOT=artifact_location,
        MLFLOW_SQLALCHEMYSTORE_POOLCLASS="NullPool",  # Each request reopens a rebuilt database.
        MLFLOW_ENABLE_AI_GATEWAY="false",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    import_mlflow()


def create_server_app() -> AsgiApp:
    """Create MLflow's ASGI application, whose page runs ui_defaults.js. This clears ``PATH``.

    Returns
    -------
    callable
        It must be served through `restrict_access`.
    """
    index_path = Path(import_mlflow().__file__).parent / "server/js/build/index.html"
    os.environ["PATH"] = ""  # MLflow's server contacts Docker if the executable is on PATH.
    logging.getLogger("mlflow").setLevel(logging.ERROR)
    # The UI requests a presigned URL for every artifact, and falls back to a direct download.
    # MLflow logs each refusal as an error, with the handler's name and no other identifier.
    logging.getLogger("mlflow.server.handlers").addFilter(
        lambda record: "presigned" not in record.getMessage()
    )
    warnings.filterwarnings("ignore", module="mlflow")
    from mlflow.server.fastapi_app import app
    from starlette.responses import HTMLResponse

    script = Path(__file__).with_name("ui_defaults.js").read_text("utf-8")
    html = index_path.read_text("utf-8").replace("<head>", f"<head><script>{script}</script>", 1)
    index_page = HTMLResponse(html)

    async def route_request(scope: Any, receive: Any, send: Any) -> None:
        await (index_page if scope["path"] == "/" else app)(scope, receive, send)

    return route_request
