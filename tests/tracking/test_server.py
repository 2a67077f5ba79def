"""Tests of `oncobench ui`, without the pytest and CI variables that disable MLflow's telemetry."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from oncobench.errors import InputError
from oncobench.storage import Workspace
from oncobench.tracking import server
from oncobench.tracking.store import Experiment
from oncobench.tracking.trials import get_trials_path
from tests.support import QUICK_FLAGS, SMALL_DATASET, invoke_cli, run_cli_process, wait_until
from tests.tracking.helpers import create_client, read_statuses, search_runs, start_ui, sync_store

GUARD = """
import os, sys

def log_event(line):
    with open(os.environ["GUARD_LOG"], "a") as log:
        print(line, file=log)

def check_event(event, args):
    host = None
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg", "socket.bind"):
        host = args[1][0] if isinstance(args[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = args[0]
    elif event == "import" and args[0] == "mlflow":
        log_event(f"telemetry off: {os.getenv('MLFLOW_DISABLE_TELEMETRY')}")
    if host not in (None, "127.0.0.1", "::1", "localhost"):
        log_event(f"BLOCKED {event} {host}")
        raise PermissionError(host)

sys.addaudithook(check_event)
log_event("guarded " + ("program" if "oncobench" in sys.orig_argv else "other"))
"""


@pytest.fixture(scope="module")
def network_guard(tmp_path_factory):
    """An environment in which every Python process logs and blocks non-loopback traffic."""
    directory = tmp_path_factory.mktemp("guard")
    (directory / "sitecustomize.py").write_text(GUARD)
    inherited_names = (
        "HOME",
        "ONCOBENCH_CACHE",
        "ONCOBENCH_MIRROR",
        "NUMBA_CACHE_DIR",
        "LD_LIBRARY_PATH",
    )
    guard_env = {
        "PYTHONPATH": str(directory),
        "GUARD_LOG": str(directory / "log"),
        "PYTHONUTF8": "1",
    }
    return {
        name: os.environ[name] for name in inherited_names if name in os.environ
    } | guard_env, directory / "log"


@pytest.fixture(scope="module")
def running_ui(source_workspace, network_guard, tmp_path_factory):
    """The UI of a workspace that was logged, then moved. Its browser writes the link to a file."""
    directory = tmp_path_factory.mktemp("ui")
    sync_store(shutil.copytree(source_workspace, directory / "cluster"))
    workspace, browser = (
        (directory / "cluster").rename(directory / "laptop é"),
        directory / "browser",
    )
    browser.write_text(f'#!/bin/sh\necho "$1" > {directory}/opened\n')
    browser.chmod(0o755)
    with start_ui(workspace, env=network_guard[0] | {"BROWSER": str(browser)}) as (process, url):
        yield workspace, process, url


def fetch_url(url, path):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        url.partition("/#")[0] + path
    ) as response:
        return response.read()


def test_ui_shows_top_row_in_chromium(running_ui, page):
    workspace, _, url = running_ui
    (board,) = Workspace.open(workspace).get_latest_boards(task="response")
    top = board.list_leaderboard_records()[0]
    page.goto(url, timeout=180_000)
    score = page.locator('[row-index="0"] [col-id="metrics.`auc`"]').inner_text(timeout=180_000)
    assert float(score) == pytest.approx(top.summary.score)
    assert page.locator('[row-index="0"] [col-id*="Run Name"] a').inner_text() == top.name
    assert page.get_by_text("3 matching runs").is_visible()
    assert not page.get_by_text("Welcome to MLflow Assistant").count()


def read_table(page, metric):
    """Return each row's visible cells, once the table shows `metric`."""
    page.locator(f'[row-index="0"] [col-id="metrics.`{metric}`"]').wait_for()
    cells = page.locator("[row-index] [col-id]").evaluate_all(
        """cells => cells.filter(cell => cell.getBoundingClientRect().right <= innerWidth).map(
            cell => [cell.parentElement.getAttribute("row-index"), cell.getAttribute("col-id"),
                (cell.querySelector("a") ?? cell).innerText])"""
    )
    rows = {}
    for index, column, text in cells:
        rows.setdefault(int(index), {})[column.partition("`")[2].rstrip("`")] = text
    return [rows[index] for index in sorted(rows)]


def test_ui_keeps_leaderboard_on_every_route(running_ui, page):
    workspace, _, url = running_ui
    page.set_default_timeout(180_000)

    def check_leaderboard(task, metric):
        (board,) = Workspace.open(workspace).get_latest_boards(task=task)
        records, rows = board.list_leaderboard_records(), read_table(page, metric)
        assert [row["Run Name"] for row in rows] == [record.name for record in records]
        assert float(rows[0][metric]) == pytest.approx(records[0].summary.score)
        assert rows[0].items() >= (records[0].config.components | {"standing": "listed"}).items()
        assert not page.get_by_text("Request Failed").count()

    page.goto(url)
    check_leaderboard("response", "auc")
    page.reload()
    check_leaderboard("response", "auc")
    page.locator('[row-index="0"] [col-id*="Run Name"] a').click()
    page.get_by_text("About this run").wait_for()
    page.go_back()
    check_leaderboard("response", "auc")

    for index in (0, 1):
        page.locator(f'[row-index="{index}"] input.ag-checkbox-input').first.check()
    page.get_by_role("button", name="Compare", exact=True).click()
    page.get_by_role("row").filter(has_text="tuned.fold-1.C").first.wait_for(state="attached")
    page.go_back()
    check_leaderboard("response", "auc")

    page.goto(url.partition("#")[0] + "#/experiments")
    link = page.get_by_role("link", name="/ survival").first
    link.wait_for()
    assert not re.search(r"verdict\.|\]\(|&#", page.locator("body").inner_text())
    link.click()
    check_leaderboard("survival", "c-index")
    search_box = page.get_by_test_id("search-box")
    search_box.fill("params.patients = '60'")
    search_box.press("Enter")
    page.locator('[col-id="tags.`standing`"]', has_text="comparator").first.wait_for()


def test_ui_charts_trials_in_parallel_coordinates(running_ui, page):
    workspace, _, url = running_ui
    invoke_cli("sync", "--workspace", workspace, "--trials-of", "expression>anova>logistic")
    trials = search_runs(workspace, "tags.standing = 'trial'")
    assert len(trials) == 3 * 2
    try:
        experiment = Experiment(trials[0].info.experiment_id, {})
        page.set_default_timeout(180_000)
        page.goto(
            url.partition("/#")[0] + get_trials_path(experiment, trials[0].data.tags["candidate"])
        )
        page.locator(".parcoords .dimension").first.wait_for()
        labels = page.locator(".parcoords .dimension text.label").all_text_contents()
        assert {"C", "inner-auc"} <= set(labels)
    finally:
        create_client(workspace).delete_experiment(trials[0].info.experiment_id)


def test_ui_opens_url_in_browser(running_ui):
    opened = running_ui[0].parent / "opened"
    assert wait_until(lambda: opened.exists() and opened.read_text()).strip() == running_ui[2]


def test_ui_serves_artifacts_of_moved_workspace(running_ui):
    workspace, _, url = running_ui
    runs = search_runs(workspace, "attributes.status = 'FINISHED'")
    tables = [
        fetch_url(url, f"/get-artifact?run_uuid={r.info.run_id}&path=predictions.csv") for r in runs
    ]
    assert {table[:8] for table in tables} == {b"patient,"}
    assert not (workspace.parent / "cluster").exists()


def test_ui_blocks_assistant(running_ui):
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch_url(running_ui[2], "/ajax-api/3.0/mlflow/assistant/config")


def test_concurrent_sweeps_and_ui_use_only_loopback(running_ui, network_guard):
    (workspace, _, url), (env, log) = running_ui, network_guard
    flags = [
        "-d",
        SMALL_DATASET,
        "-t",
        "response",
        "--models",
        "baseline,naive-bayes",
        "-j",
        "1",
        *QUICK_FLAGS,
    ]
    worker_count = log.read_text().count("guarded other")
    with ThreadPoolExecutor(2) as threads:
        arguments = ["sweep", *flags, "--workspace", workspace]
        sweeps = [threads.submit(run_cli_process, *arguments, env=env) for _ in range(2)]
        while not all(sweep.done() for sweep in sweeps):
            assert b"experiments" in fetch_url(
                url, "/api/2.0/mlflow/experiments/search?max_results=9"
            )
            wait(sweeps, 0.5)
    for sweep in sweeps:
        assert sweep.result().returncode == 0, sweep.result().stderr
        assert "MLflow" not in sweep.result().stderr
    keys = [
        record.key
        for board in Workspace.open(workspace).list_boards()
        for record in board.list_records()
    ]
    assert sorted(run.data.tags["oncobench.key"] for run in search_runs(workspace)) == sorted(keys)
    assert set(read_statuses(workspace / "mlflow.db")) == {"FINISHED", "FAILED"}
    log_text = log.read_text()
    assert set(log_text.splitlines()) == {"guarded program", "guarded other", "telemetry off: true"}
    assert log_text.count("guarded other") > worker_count  # The workers.


def test_network_guard_blocks_external_host(network_guard, tmp_path):
    """The event alone is raised: no socket is made and no name is looked up."""
    code = "import sys; sys.audit('socket.connect', None, ('example.invalid', 443))"
    env = network_guard[0] | {"GUARD_LOG": str(tmp_path / "log")}
    assert subprocess.run([sys.executable, "-c", code], env=env, capture_output=True).returncode
    assert "BLOCKED socket.connect example.invalid" in (tmp_path / "log").read_text()


def test_listener_reports_or_avoids_busy_port(workspace, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy_socket:
        port = busy_socket.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}.*in use.*--port"):
            invoke_cli("ui", "--workspace", workspace, "--port", port, "--no-browser")
        monkeypatch.setattr(server, "DEFAULT_PORT", port)
        with server.create_listener(None) as other:
            assert other.getsockname()[0] == "127.0.0.1"
            assert other.getsockname()[1] != port


def test_ui_exits_and_frees_port_on_sigint(running_ui):
    """This must run last, since the other tests share the server."""
    _, process, url = running_ui
    assert fetch_url(url, "/health") == b"OK"
    process.send_signal(signal.SIGINT)
    assert process.wait(120) == 0
    server.create_listener(urllib.parse.urlsplit(url).port).close()
