"""Tests against loopback servers: a real MLflow server, and unreachable or failing ones."""

import http.server
import socket
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from oncobench.cli.app import app
from oncobench.engine.executors import ExecutorConfig
from oncobench.errors import WorkspaceError
from oncobench.tracking import database, log_analysis
from oncobench.tracking.destination import strip_credentials
from tests.support import QUICK_FLAGS, SMALL_DATASET, invoke_cli
from tests.tracking.helpers import create_client, search_runs, start_mlflow, sync_store


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The server's URI, and the directory of its database and artifacts."""
    home = tmp_path_factory.mktemp("home")
    directory = tmp_path_factory.mktemp("server")
    database.create_database(directory / "mlflow.db")
    flags = ["--backend-store-uri", database.get_database_uri(directory)]
    with start_mlflow(["server", *flags, "--artifacts-destination", directory], home) as uri:
        yield uri, directory


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


def test_remote_store_receives_no_patient_data_unless_shared(workspace, source_workspace, server):
    uri, directory = server
    written = sync_store(workspace, uri.replace("//", "//someone:hunter2@"))
    private = {"groups": [{"patient": "PATIENT-001"}]}
    log_analysis(workspace, "subtypes", "run", patient_tables=private, uri=uri)
    assert len(search_runs(uri)) == written + 1
    assert sync_store(workspace, uri) == 0
    assert not (workspace / "mlflow.db").exists()
    (failed,) = search_runs(uri, "attributes.status = 'FAILED'")
    assert "KeyError" in failed.data.tags["error"]
    sent = read_all_files(directory)
    assert b"CMD(1)" in sent
    for secret in ("PATIENT-", "hunter2", "someone", str(source_workspace.parent), "work space"):
        assert secret.encode() not in sent

    assert sync_store(workspace, uri, share=True) == written
    assert len(search_runs(uri)) == written + 1
    assert all(b"PATIENT-059" in path.read_bytes() for path in directory.rglob("predictions.csv"))
    assert len(list(directory.rglob("predictions.csv"))) == written - 1

    # As after a kill between a run's creation and the next request.
    create_client(uri).update_run(failed.info.run_id, "RUNNING")
    assert sync_store(workspace, uri) == 1
    assert not search_runs(uri, "attributes.status = 'RUNNING'")


def test_sweep_survives_unreachable_server_and_sync_recovers(tmp_path, server, monkeypatch):
    flags = ["-d", SMALL_DATASET, "-t", "response", "--models", "baseline", "-j", "1", *QUICK_FLAGS]
    monkeypatch.setattr(
        "oncobench.api.config.SweepConfig.get_executor_config", lambda *_, **__: ExecutorConfig(1)
    )
    with socket.socket() as down:
        down.bind(("127.0.0.1", 0))  # Bound by this test, but not listening.
        address = f"127.0.0.1:{down.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://someone:hunter2@{address}")
        result = CliRunner().invoke(app, ["sweep", *flags, "--workspace", str(tmp_path)])
    assert result.exit_code == 0
    (line,) = [line for line in result.stderr.splitlines() if "MLflow" in line]
    assert "refused" in line
    assert f"`oncobench sync --workspace {tmp_path} --tracking-uri http://{address}`" in line
    assert b"hunter2" not in result.output.encode() + read_all_files(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server[0])
    invoke_cli("sync", "--workspace", tmp_path)
    assert len(search_runs(server[0], "params.model = 'baseline' and params.patients = '90'")) == 1


@pytest.mark.parametrize("status", [401, 503])
def test_http_error_is_neither_retried_nor_quoted(workspace, status, capfd):
    auth_headers = []

    class ErrorHandler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            auth_headers.append(self.headers["Authorization"])
            self.send_error(status, explain="hunter2 is wrong")

    with http.server.HTTPServer(("127.0.0.1", 0), ErrorHandler) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        try:
            with pytest.raises(WorkspaceError, match="with your credentials") as raised:
                sync_store(workspace, f"http://someone:hunter2@127.0.0.1:{mock.server_port}")
        finally:
            mock.shutdown()
    assert auth_headers == ["Basic c29tZW9uZTpodW50ZXIy"]
    assert "hunter2" not in str(raised.value) + "".join(capfd.readouterr())


def test_sync_times_out_on_unresponsive_server(workspace, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "1")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(WorkspaceError, match="request timed out"):
            sync_store(workspace, uri)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text(), st.sampled_from(["", "?token=abc", "?password=a@b"]))
def test_strip_credentials_removes_any_password(user, password, query):
    stripped = strip_credentials(f"https://{user}:{password}@host:1/path{query}")
    assert stripped == (
        "https://..." if "@" in query or "?" in user + password else "https://host:1/path"
    )
