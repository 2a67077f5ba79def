"""One test per private MLflow interface, so that an upgrade names what it breaks."""

import logging
import os
import subprocess
import sys
from pathlib import Path

import pytest

from oncobench.tracking import mlflow_internals
from oncobench.tracking.database import (
    get_database_uri,
    is_corrupt,
    load_empty_database,
    open_transaction,
)
from oncobench.tracking.payload import KEY_TAG, OWNER_TAG, ExistingRun


@pytest.fixture(scope="module")
def empty_database():
    return load_empty_database()


@pytest.fixture
def database_path(tmp_path, empty_database):
    (tmp_path / "mlflow.db").write_bytes(empty_database)
    return tmp_path / "mlflow.db"


@pytest.fixture
def client(database_path):
    client = mlflow_internals.import_mlflow().MlflowClient(get_database_uri(database_path.parent))
    yield client
    mlflow_internals.close_connections(client)


def run_server_script(database_path, source):
    """Run `source` in a subprocess that is configured as the UI server, but opens no socket."""
    setup = (
        "import sys\nfrom oncobench.tracking.mlflow_internals import *\n"
        "configure_server(sys.argv[1], sys.argv[2])\n"
    )
    arguments = [get_database_uri(database_path.parent), database_path.parent.as_uri()]
    return subprocess.run(
        [sys.executable, "-c", setup + source, *arguments],
        env=os.environ | {"PATH": ""},
        cwd=database_path.parent,
        capture_output=True,
        text=True,
    )


def test_empty_database_has_current_schema(client, database_path):
    assert not is_corrupt(database_path)
    assert client.get_experiment(client.create_experiment("name")).name == "name"
    assert client.get_experiment("0").name == "Default"


def test_disable_retries_sets_and_restores_settings():
    mlflow = mlflow_internals.import_mlflow()

    def get_settings():
        return (
            mlflow.environment_variables.MLFLOW_HTTP_REQUEST_MAX_RETRIES.get(),
            logging.getLogger("mlflow").level,
        )

    previous = get_settings()
    with mlflow_internals.disable_retries():
        assert get_settings() == (0, logging.CRITICAL)
    assert get_settings() == previous


def test_close_connections_reopens_replaced_file(client, database_path, empty_database):
    client.create_experiment("name")
    database_path.unlink()
    database_path.write_bytes(empty_database)
    mlflow_internals.close_connections(client)
    assert client.get_experiment_by_name("name") is None


def test_override_new_run_changes_only_matching_run(client):
    experiment_id = client.create_experiment("name")
    with mlflow_internals.override_new_run("a", status="KILLED", artifact_uri="file:///a"):
        runs = [client.create_run(experiment_id, tags={KEY_TAG: key}) for key in "ab"]
    match, other = (client.get_run(run.info.run_id).info for run in runs)
    assert (match.status, match.artifact_uri, other.status) == ("KILLED", "file:///a", "RUNNING")


def test_queries_match_client(client, database_path):
    experiment_id = client.create_experiment("name", tags={"tag": "value"})
    run = client.create_run(experiment_id, 123, {KEY_TAG: "a"})
    client.create_run(experiment_id, tags={KEY_TAG: "b"})
    client.delete_run(run.info.run_id)
    with open_transaction(database_path) as connection:
        (experiment,) = mlflow_internals.query_experiments(connection, "tag")
        runs = mlflow_internals.query_runs(connection, experiment_id, KEY_TAG, "a")
    assert experiment == (experiment_id, {"tag": "value"})
    assert runs == [ExistingRun(run.info.run_id, "RUNNING", True, 123, run.data.tags)]


def test_relocate_artifacts_moves_only_owned_experiments(client, database_path):
    owned = client.create_experiment("owned", "file:///old", {OWNER_TAG: "true"})
    foreign = client.create_experiment("foreign", "file:///old")
    run_id = client.create_run(owned).info.run_id
    with open_transaction(database_path) as connection:
        mlflow_internals.relocate_artifacts(connection, "file:///new")
    assert client.get_run(run_id).info.artifact_uri.startswith("file:///new/")
    assert client.get_experiment(owned).artifact_location == "file:///new"
    assert client.get_experiment(foreign).artifact_location == "file:///old"


def test_configure_server_selects_store(client, database_path):
    client.create_experiment("name")
    source = (
        "from mlflow.server.handlers import _get_tracking_store, _create_presigned_download_url\n"
        "store = _get_tracking_store()\n"
        "assert store.get_experiment_by_name('name') and store.artifact_root_uri == sys.argv[2]"
    )
    process = run_server_script(database_path, source)
    assert process.returncode == 0, process.stderr


def test_import_sql_store_loads_backend():
    mlflow_internals.import_sql_store()
    assert "mlflow.store.tracking.sqlalchemy_store" in sys.modules


def test_environment_variables_exist_in_mlflow():
    source = Path(mlflow_internals.import_mlflow().environment_variables.__file__).read_text()
    names = mlflow_internals.OFFLINE_ENV | mlflow_internals._NO_RETRY_ENV
    assert [name for name in names if f'"{name}"' not in source] == []


def test_ui_bundle_reads_local_storage_keys():
    build = Path(mlflow_internals.import_mlflow().__file__).parent / "server/js/build"
    scripts = [path.read_bytes() for path in build.rglob("*.js")]
    for key in (
        b"mlflow.assistant.fab.autoOpenedOnFirstLoad",
        b"mlflow.workflowType",
        b"MLflowLocalStorage",
        b"ReactComponentState",
    ):
        assert any(key in script for script in scripts), key
