"""Several users of one store: an MLflow server with login, and a PostgreSQL database."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests
import sqlalchemy

import oncobench
from oncobench.errors import WorkspaceError
from oncobench.tracking import database
from tests.support import SMALL_DATASET, invoke_cli, run_small_sweep
from tests.tracking.helpers import (
    create_client,
    find_free_port,
    search_runs,
    start_mlflow,
    sync_store,
)

PASSWORD = "password-of-test"


@pytest.fixture(scope="module")
def login_server(tmp_path_factory):
    """Each user's URI, and the directory of the server's files."""
    directory = tmp_path_factory.mktemp("login")
    database.create_database(directory / "mlflow.db")
    (directory / "auth.ini").write_text(
        "[mlflow]\ndefault_permission = READ\ndatabase_uri = sqlite:///auth.db\n"
        f"admin_username = admin\nadmin_password = {PASSWORD}\nauth_cache_ttl_seconds = 600\n"
    )
    arguments = ["server", "--app-name", "basic-auth", "--backend-store-uri", "sqlite:///mlflow.db"]
    env = {"MLFLOW_AUTH_CONFIG_PATH": "auth.ini", "MLFLOW_FLASK_SERVER_SECRET_KEY": "test"}
    with start_mlflow(arguments, directory, **env) as uri:
        uris = {user: uri.replace("//", f"//{user}:{PASSWORD}@") for user in ("admin", "bob")}
        url, user = (
            f"{uris['admin']}/api/2.0/mlflow/users/create",
            {"username": "bob", "password": PASSWORD},
        )
        requests.post(url, json=user, proxies={"http": ""}).raise_for_status()
        yield uris, directory


@pytest.fixture
def postgres_uri(require):
    programs = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    require(programs, "PostgreSQL is not installed")
    port, user = find_free_port(), "nobody" if os.geteuid() == 0 else None  # It refuses root.
    with tempfile.TemporaryDirectory() as directory:
        if user:
            shutil.chown(directory, user)

        def run_program(name, *arguments):
            command = [Path(programs).with_name(name), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=directory, check=True)

        Path(directory, "password").write_text(PASSWORD)
        run_program(
            "initdb",
            "-U",
            "test",
            "-A",
            "scram-sha-256",
            "--pwfile=password",
            "--no-sync",
            "-E",
            "UTF8",
            "--locale=C",
        )
        options = f"-h 127.0.0.1 -p {port} -k {directory} -F"
        run_program("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        try:
            yield f"postgresql+psycopg://test:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run_program("pg_ctl", "stop", "-w", "-m", "immediate")


@pytest.fixture
def workspaces(tmp_path):
    """Two workspaces with one board, on which the same candidate has different budgets."""
    options = {"task": "response", "featurizers": "clinical", "models": "logistic"}
    for trials in (2, 1):
        run_small_sweep(tmp_path / f"trials-{trials}", trials=trials, **options)
    return tmp_path / "trials-2", tmp_path / "trials-1"


def list_listed_budgets(uri, experiment_id):
    runs = create_client(uri).search_runs([experiment_id], "tags.standing = 'listed'")
    return sorted(run.data.params["trials"] for run in runs)


def test_second_user_changes_nothing_of_first(login_server, workspaces):
    (uris, _), (first, second) = login_server, workspaces
    sync_store(first, uris["admin"])
    client, title = create_client(uris["admin"]), oncobench.open_workspace(first).boards[0].title
    before = client.get_experiment_by_name(title)
    assert sync_store(second, uris["bob"]) > 0
    assert sync_store(second, uris["bob"]) == 0
    assert client.get_experiment_by_name(title).tags == before.tags
    assert list_listed_budgets(uris["admin"], before.experiment_id) == ["2"]
    assert len(search_runs(uris["bob"], "tags.standing = 'listed'")) == 2
    with pytest.raises(WorkspaceError, match=r"--experiment NAME.*you may edit"):
        invoke_cli(
            "sync", "--workspace", second, "--tracking-uri", uris["bob"], "--experiment", title
        )


def test_fit_sends_model_to_server_only_on_request(login_server, tmp_path):
    uris, directory = login_server
    options = {"task": "response", "featurizer": "clinical", "model": "logistic", "jobs": 1}
    options |= {"trials": 1, "outer": 2, "inner": 2, "workspace": tmp_path}
    oncobench.fit(SMALL_DATASET, tracking_uri=uris["bob"], **options)
    assert len(search_runs(uris["bob"], "tags.standing = 'model'")) == 1
    assert not list(directory.rglob("model.json"))
    oncobench.fit(SMALL_DATASET, tracking_uri=uris["bob"], register="shared", **options)
    assert len(list(directory.rglob("model.json"))) == 1
    assert create_client(uris["bob"]).get_model_version("shared", "1").status == "READY"


def test_postgres_keeps_workspaces_apart_and_is_never_migrated(
    postgres_uri, workspaces, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # MLflow keeps a database's artifacts under the working directory.
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    assert all([sync_store(workspace, postgres_uri) for workspace in workspaces])  # noqa: C419
    assert sync_store(workspaces[0], postgres_uri) == 0
    experiment = create_client(postgres_uri).get_experiment_by_name("team")
    assert list_listed_budgets(postgres_uri, experiment.experiment_id) == ["1", "2"]
    assert sum(tag.startswith("verdict.") for tag in experiment.tags) == 2
    views = [json.loads(v) for k, v in experiment.tags.items() if "sharedViewState" in k]
    assert len({view["name"] for view in views}) == 2
    for view in views:
        (run,) = search_runs(postgres_uri, json.loads(view["state"])["searchFilter"])
        assert run.data.tags["workspace"] in view["name"]
        assert run.data.tags["workspace"] in run.data.tags["mlflow.note.content"]

    engine = sqlalchemy.create_engine(postgres_uri, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'older'")
        connection.exec_driver_sql("DROP TABLE logged_model_tags")
    with pytest.raises(WorkspaceError, match=r"version is older.*nothing was changed") as raised:
        sync_store(workspaces[0], postgres_uri)
    assert PASSWORD not in str(raised.value)
    assert not sqlalchemy.inspect(engine).has_table("logged_model_tags")
