"""Helpers that read MLflow through its client and start the UI on loopback."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import requests

from oncobench.storage import Workspace
from oncobench.tracking import open_store, sync_boards
from oncobench.tracking.database import get_database_uri
from oncobench.tracking.mlflow_internals import close_connections, import_mlflow
from tests.support import CLI_COMMAND, wait_until


def sync_store(workspace, uri=None, share=False):
    """Synchronize every board, and return the number of runs written."""
    return sync_boards(open_store(workspace, uri, share), Workspace.open(workspace).list_boards())


def create_client(location):
    client = import_mlflow().MlflowClient(
        location if isinstance(location, str) else get_database_uri(location)
    )
    if not isinstance(location, str):
        close_connections(client)  # The file may have been replaced.
    return client


def search_runs(location, query=""):
    client = create_client(location)
    return client.search_runs(
        [experiment.experiment_id for experiment in client.search_experiments()], query
    )


def read_statuses(database):
    with closing(sqlite3.connect(database)) as connection:
        return [status for (status,) in connection.execute("SELECT status FROM runs")]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_healthy(uri):
    with suppress(requests.ConnectionError):
        return requests.get(f"{uri}/health", proxies={"http": ""}).ok
    return False


@contextmanager
def start_mlflow(arguments, directory, **env):
    """Start an MLflow command that serves on loopback, and yield its URI."""
    port = find_free_port()
    # With docker on its PATH, the server would contact it. `models serve` needs bash and uvicorn.
    programs = directory / "bin"
    programs.mkdir()
    (programs / "bash").symlink_to(shutil.which("bash"))
    (programs / "uvicorn").symlink_to(Path(sys.executable).with_name("uvicorn"))
    env |= {"PATH": str(programs), "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    env = os.environ | env | {"HOME": str(programs), "TMPDIR": str(programs)}
    flags = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command, uri = [sys.executable, "-m", "mlflow", *arguments, *flags], f"http://127.0.0.1:{port}"
    with subprocess.Popen(command, cwd=directory, env=env, start_new_session=True) as process:
        try:
            wait_until(lambda: time.sleep(0.2) or process.poll() is not None or is_healthy(uri))
            yield uri
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


@contextmanager
def start_ui(workspace, *flags, env=None):
    """Start `oncobench ui`, and yield the process and its first URL."""
    command = [*CLI_COMMAND, "ui", "--workspace", workspace, "--port", "0", *flags]
    env = (env or os.environ) | {"PATH": ""}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process, next(line.strip() for line in process.stdout if "http://" in line)
        finally:
            process.kill()
