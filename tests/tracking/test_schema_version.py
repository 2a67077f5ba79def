import sqlite3
from contextlib import closing

import pytest
import sqlalchemy
from alembic import command
from alembic.script import ScriptDirectory

from oncobench.errors import WorkspaceError
from oncobench.tracking import database
from oncobench.tracking.mlflow_internals import disable_retries
from oncobench.tracking.payload import OWNER_TAG
from tests.tracking.helpers import create_client, search_runs, sync_store


@pytest.fixture(scope="module")
def older_database():
    """A database as an MLflow three migrations ago left it, with one experiment."""
    with disable_retries():
        from mlflow.store.db.utils import InitialBase, _get_alembic_config

        config, engine = _get_alembic_config("sqlite://"), sqlalchemy.create_engine("sqlite://")
        revision = list(ScriptDirectory.from_config(config).walk_revisions())[3].revision
        InitialBase.metadata.create_all(engine)
        with engine.begin() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
            connection.exec_driver_sql(
                "INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage) "
                "VALUES (7, 'notes', 'file:///notes', 'active')"
            )
    with engine.connect() as connection:
        content = connection.connection.serialize()
    engine.dispose()
    return content


def execute_sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


@pytest.mark.parametrize("location", ["tracking URI", "workspace"])
def test_sync_leaves_foreign_database_untouched(workspace, tmp_path, older_database, location):
    directory = workspace if location == "workspace" else tmp_path
    (directory / "mlflow.db").write_bytes(older_database)
    with pytest.raises(WorkspaceError, match=r"nothing was changed.*mlflow db upgrade") as raised:
        sync_store(workspace, database.get_database_uri(directory))
    assert "oncobench sync" not in str(raised.value)
    assert (directory / "mlflow.db").read_bytes() == older_database


def test_sync_migrates_own_older_database_after_backup(workspace, older_database):
    path = workspace / "mlflow.db"
    path.write_bytes(older_database)
    execute_sql(path, f"INSERT INTO experiment_tags VALUES ('{OWNER_TAG}', 'true', 7)")
    content = path.read_bytes()
    assert sync_store(workspace) == len(search_runs(workspace)) > 0
    assert create_client(workspace).get_experiment("7").name == "notes"
    assert (workspace / "mlflow.db.backup-1").read_bytes() == content


def test_sync_rebuilds_own_newer_database_after_backup(workspace):
    run_count, path = sync_store(workspace), workspace / "mlflow.db"
    execute_sql(path, "UPDATE alembic_version SET version_num = 'future'")
    content = path.read_bytes()
    (workspace / "mlflow.db.backup-1").write_text("earlier backup")
    assert sync_store(workspace) == len(search_runs(workspace)) == run_count
    assert (workspace / "mlflow.db.backup-1").read_text() == "earlier backup"
    assert (workspace / "mlflow.db.backup-2").read_bytes() == content
