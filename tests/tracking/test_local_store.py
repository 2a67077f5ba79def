import json
import math
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import confusion_matrix, roc_auc_score

from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.api.sweep import run_sweep
from oncobench.errors import WorkspaceError
from oncobench.experiments.verdict import get_verdict
from oncobench.storage import Workspace
from oncobench.tracking import Tracker, database, log_analysis, open_store
from oncobench.tracking.candidates import build_candidate_payload
from oncobench.tracking.payload import sanitize_name
from tests.support import (
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    wait_until,
    write_plugin,
)
from tests.tracking.helpers import create_client, read_statuses, search_runs, sync_store

BEST = "expression > anova > logistic"


def run_tracked_sweep(workspace, **options):
    quick = {"trials": 2, "outer": 3, "inner": 2, "jobs": 1, "featurizers": "clinical"}
    plan = plan_sweep(
        SweepConfig(SMALL_DATASET, **quick | {"task": "response", "models": "logistic"} | options)
    )
    return run_sweep(plan, workspace, quiet=True)


def get_run(workspace, name):
    (run,) = [run for run in search_runs(workspace) if run.info.run_name == name]
    return run


def download_artifacts(workspace, run, tmp_path):
    return Path(create_client(workspace).download_artifacts(run.info.run_id, "", str(tmp_path)))


def count_records(workspace):
    return sum(len(board.list_records()) for board in Workspace.open(workspace).list_boards())


def test_run_metrics_match_logged_predictions(workspace, tmp_path):
    assert sync_store(workspace) == count_records(workspace)
    run, (board,) = (
        get_run(workspace, BEST),
        Workspace.open(workspace).get_latest_boards(task="response"),
    )
    directory = download_artifacts(workspace, run, tmp_path)
    table = pd.read_csv(directory / "predictions.csv")
    positive = table["label"].str.lstrip("'") == board.info.task_settings.classes[1]
    aucs = [roc_auc_score(positive[f.index], f["score"]) for _, f in table.groupby("fold")]
    assert [run.data.metrics[f"fold-{number}.auc"] for number in (1, 2, 3)] == pytest.approx(aucs)
    assert run.data.metrics["auc"] == pytest.approx(sum(aucs) / 3)
    assert run.data.metrics["ci-low"] <= run.data.metrics["auc"] <= run.data.metrics["ci-high"]
    assert set(board.info.metric_names) <= set(run.data.metrics)
    assert run.data.params["data_hash"] == board.info.data_hash
    assert run.data.params["version.pandas"] == pd.__version__
    counts = pd.read_csv(directory / "confusion-matrix.csv", index_col=0)
    assert (
        counts == confusion_matrix(table["label"], table["predicted"], labels=counts.index)
    ).all(axis=None)
    assert (directory / "confusion-matrix.png").read_bytes().startswith(b"\x89PNG")
    trials, chosen = (
        pd.read_csv(directory / f"{name}.csv") for name in ("trials", "chosen-parameters")
    )
    assert len(trials) == 3 * 2
    assert list(trials[trials["chosen"]].groupby("fold")["params.C"].first()) == list(chosen["C"])
    top = pd.read_csv(directory / "gene-frequency.csv").iloc[0]
    assert (top["gene"], top["folds"]) == ("'=CMD(1)", 3)
    assert set(pd.read_csv(directory / "genes-per-fold.csv")["fold"]) == {1, 2, 3}


def test_sync_logs_survival_curves_and_verdicts(workspace, tmp_path):
    sync_store(workspace)
    directory = download_artifacts(
        workspace, get_run(workspace, "expression > cox-score > cox"), tmp_path
    )
    assert (directory / "kaplan-meier.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(directory / "risk-groups.csv")["patients"].sum() == 60
    for board in Workspace.open(workspace).list_boards():
        tags = create_client(workspace).get_experiment_by_name(board.title).tags
        assert (
            json.loads(tags[f"verdict.{board.id}"])["difference"] == get_verdict(board).difference
        )


def test_saved_view_matches_leaderboard_order(workspace):
    sync_store(workspace)
    client = create_client(workspace)
    for board in Workspace.open(workspace).list_boards():
        experiment = client.get_experiment_by_name(board.title)
        view = json.loads(
            json.loads(experiment.tags[f"mlflow.sharedViewState.{board.id}"])["state"]
        )
        order = f"{view['orderByKey']} {'ASC' if view['orderByAsc'] else 'DESC'}"
        runs = client.search_runs(
            [experiment.experiment_id], view["searchFilter"], order_by=[order]
        )
        assert [run.info.run_name for run in runs] == [
            record.name for record in board.list_leaderboard_records()
        ]
    assert len(search_runs(workspace, "tags.standing = 'comparator'")) == 4


def test_noop_sync_imports_neither_mlflow_nor_matplotlib(workspace):
    sync_store(workspace)
    code = (
        "import sys; from oncobench.api.sync import sync_workspace as s; "
        "print(s(sys.argv[1]).written_count, {'mlflow', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, workspace], text=True)
    assert printed == "0 set()\n"


def test_failed_run_is_updated_after_success(tmp_path):
    flag, workspace = tmp_path / "mended", tmp_path / "w"
    write_plugin(tmp_path, "model", "flaky", create_classifier_source(f"os.stat({str(flag)!r})"))
    broken = write_plugin(tmp_path, "model", "broken", "import no_such_module")
    options = {"models": "flaky,broken", "registry": (tmp_path / "registry",)}
    run_tracked_sweep(workspace, **options)
    failed, unloaded = get_run(workspace, "clinical > none > flaky"), get_run(workspace, "broken")
    assert (failed.info.status, unloaded.info.status) == ("FAILED", "FAILED")
    assert "FileNotFoundError" in failed.data.tags["error"]
    assert "no_such_module" in unloaded.data.tags["error"]
    assert math.isnan(failed.data.metrics["auc"])
    flag.touch()
    broken.unlink()
    run_tracked_sweep(workspace, **options | {"models": "flaky"})
    repaired = get_run(workspace, "clinical > none > flaky")
    assert (repaired.info.run_id, repaired.info.status) == (failed.info.run_id, "FINISHED")
    assert "error" not in repaired.data.tags
    assert 0 < repaired.data.metrics["auc"] < 1
    assert get_run(workspace, "broken").data.tags["standing"] == "superseded"


def test_latest_requested_version_is_listed(tmp_path):
    for trials in (2, 3, 2):
        run_tracked_sweep(tmp_path, trials=trials)
        (listed,) = search_runs(tmp_path, "tags.standing = 'listed' and params.model = 'logistic'")
        assert listed.data.params["trials"] == str(trials)
    assert len(search_runs(tmp_path, "params.model = 'logistic'")) == 2


@pytest.mark.parametrize("target", ["run", "experiment", "database", "artifacts"])
def test_sweep_restores_deleted_mlflow_data(tmp_path, capsys, target):
    run_tracked_sweep(tmp_path)
    before = search_runs(tmp_path)
    {
        "run": lambda: create_client(tmp_path).delete_run(before[0].info.run_id),
        "experiment": lambda: create_client(tmp_path).delete_experiment(
            before[0].info.experiment_id
        ),
        "database": (tmp_path / "mlflow.db").unlink,
        "artifacts": lambda: shutil.rmtree(tmp_path / "artifacts"),
    }[target]()
    run_tracked_sweep(tmp_path)
    assert "sync" not in capsys.readouterr().err
    assert [run.info.status for run in search_runs(tmp_path)] == ["FINISHED"] * len(before)
    assert len(list(tmp_path.glob("artifacts/*/predictions.csv"))) == len(before)


@pytest.mark.parametrize("size", [0, 50, 200_000])
def test_sync_rebuilds_truncated_database(tmp_path, capsys, size):
    run_tracked_sweep(tmp_path)
    path, count = tmp_path / "mlflow.db", len(search_runs(tmp_path))
    path.write_bytes(path.read_bytes()[:size])
    assert not run_tracked_sweep(tmp_path).failed
    assert re.fullmatch(r".*damaged.*`oncobench sync --workspace .*\n", capsys.readouterr().err)
    assert f"Runs written: {count}." in invoke_cli("sync", "--workspace", tmp_path)
    assert read_statuses(path) == ["FINISHED"] * count
    assert (tmp_path / "mlflow.db.damaged").stat().st_size == size


def test_quarantine_corrupt_database_keeps_earlier_files(tmp_path):
    store, contents = open_store(tmp_path), [b"first" * 100, b"second" * 100, b"third" * 100]
    backups = []
    for content in contents:
        store.database_path.write_bytes(content)
        backups.append(store.quarantine_corrupt_database())
    assert [backup.read_bytes() for backup in backups] == contents


@pytest.mark.parametrize(
    ("pragma", "message"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "readonly")]
)
def test_sync_reports_unwritable_database(workspace, pragma, message):
    def apply_pragma(connection, _):
        connection.execute(f"PRAGMA {pragma}")

    log_analysis(workspace, "first", "run")
    sqlalchemy.event.listen(sqlalchemy.Engine, "connect", apply_pragma)
    try:
        with pytest.raises(WorkspaceError, match=f"{message}.*No result is lost.*oncobench sync"):
            sync_store(workspace)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "connect", apply_pragma)
    assert "RUNNING" not in read_statuses(workspace / "mlflow.db")
    sync_store(workspace)
    assert len(search_runs(workspace)) == count_records(workspace) + 1


def test_sync_logs_other_runs_despite_corrupt_fold(workspace):
    record = Workspace.open(workspace).list_boards()[-1].list_leaderboard_records()[0]
    (record.directory / "fold-0-0.json").write_text("{")
    with pytest.raises(WorkspaceError, match=r"fold-0-0\.json is missing or damaged"):
        sync_store(workspace)
    assert len(search_runs(workspace)) == count_records(workspace) - 1


def test_tracker_finishes_current_run_on_interrupt(workspace):
    store, upload_started = open_store(workspace), threading.Event()
    tracker, upload = Tracker(store), store._upload_artifacts

    def upload_slowly(*args):
        upload_started.set()
        wait_until(lambda: tracker._is_stopped)
        upload(*args)

    store._upload_artifacts = upload_slowly
    with suppress(KeyboardInterrupt), tracker:
        tracker.log_boards(Workspace.open(workspace).get_latest_boards(task="survival"))
        assert upload_started.wait(180)
        raise KeyboardInterrupt
    assert read_statuses(workspace / "mlflow.db") == ["FINISHED"]


def test_payload_omits_model_tables_unless_shared(workspace):
    (board,) = Workspace.open(workspace).get_latest_boards(task="survival")
    record = board.list_leaderboard_records()[0]
    record.write_fold(replace(record.read_fold(0, 1), details={"a/b": [{"row": "PATIENT-001"}]}))
    local, remote = (
        build_candidate_payload(board, record, include_patients).artifacts
        for include_patients in (True, False)
    )
    name = f"{sanitize_name('details-a/b')}.csv"
    assert local[name] == b"repeat,fold,row\n1,2,PATIENT-001\n"
    assert local.keys() - remote.keys() == {name, "predictions.csv"}


def test_local_store_never_commits_running_status(tmp_path):
    """Resume from every committed state, which is what a killed process can leave."""
    path, states = tmp_path / "mlflow.db", {}

    def save_state(_):
        if path.exists():
            with closing(sqlite3.connect(path)) as connection:
                states[connection.serialize()] = None

    sqlalchemy.event.listen(sqlalchemy.Engine, "commit", save_state)
    try:
        run_tracked_sweep(tmp_path)
    finally:
        sqlalchemy.event.remove(sqlalchemy.Engine, "commit", save_state)
    expected_metrics, seen_statuses = [run.data.metrics for run in search_runs(tmp_path)], set()
    for state in states:
        path.write_bytes(state)
        seen_statuses |= set(read_statuses(path))
        sync_store(tmp_path)
        assert read_statuses(path) == ["FINISHED"] * len(expected_metrics)
        assert all(run.data.metrics in expected_metrics for run in search_runs(tmp_path))
    assert seen_statuses == {"KILLED", "FINISHED"}


def test_concurrent_syncs_create_no_duplicates(workspace):
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(sync_store, [workspace] * 3))
    assert len(read_statuses(workspace / "mlflow.db")) == count_records(workspace)


def test_create_database_replaces_truncated_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ONCOBENCH_CACHE", str(tmp_path / "cache"))
    database.create_database(tmp_path / "first.db")
    (cached,) = (tmp_path / "cache").iterdir()
    cached.write_bytes(cached.read_bytes()[:100_000])
    database.create_database(tmp_path / "second.db")
    assert read_statuses(tmp_path / "second.db") == []


def test_log_analysis_is_idempotent(tmp_path):
    for value in (0.9, 0.9, 0.4):
        metrics = {"p (<5%)": value, "none": None, "shuffled": [0.5, 0.6]}
        tables = {"../up": pd.DataFrame({"gene": ["=A"]})}
        log_analysis(tmp_path, "a'b / audit", "audit", {"k": 3}, metrics, tables)
    (run,) = search_runs(tmp_path)
    assert sorted(run.data.metrics.values()) == [0.4, 0.6]
    assert [path.read_text() for path in tmp_path.glob("artifacts/*/*")] == ["gene\n'=A\n"]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(), st.text())
def test_sanitize_name_is_valid_and_injective(first, second):
    from mlflow.utils.validation import _validate_metric_name

    _validate_metric_name(sanitize_name(first))
    assert Path("directory", sanitize_name(first)).parts == ("directory", sanitize_name(first))
    assert (sanitize_name(first) == sanitize_name(second)) == (first == second)
