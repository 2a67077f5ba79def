"""After any failure, a sweep keeps its folds, leaves no process or RUNNING run, and reports it."""

import contextlib
import errno
import json
import os
import random
import signal
import sqlite3
import time
from pathlib import Path

import psutil
import pytest

from oncobench.errors import WorkspaceError
from tests.support import (
    QUICK_FLAGS,
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    read_results,
    run_cli_process,
    run_small_sweep,
    start_cli_process,
    stat_fold_files,
    wait_until,
    write_plugin,
)

TASK_ARGS = ["sweep", "--dataset", SMALL_DATASET, "--task", "response"]
SWEEP_ARGS = [*TASK_ARGS, *QUICK_FLAGS]
SLOW_SWEEP_ARGS = [
    *SWEEP_ARGS,
    "--models",
    "slow,svm,tree",
    "--featurizers",
    "clinical,mutated",
    "--repeats",
    "6",
]
GRID = {"task": "response", "featurizers": "clinical", "models": "logistic,tree"}


@pytest.fixture(autouse=True)
def _isolated_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    write_plugin(tmp_path, "model", "slow", create_classifier_source("time.sleep(0.003)"))


def find_child_processes():
    processes = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if (
                process.pid != os.getpid()
                and process.environ().get("TMPDIR") == os.environ["TMPDIR"]
            ):
                processes.append(process)
    return processes


def read_run_statuses(workspace="mlruns"):
    database = Path(workspace) / "mlflow.db"
    if not database.exists():
        return []
    with contextlib.closing(sqlite3.connect(database)) as connection:
        return [status for (status,) in connection.execute("select status from runs")]


def assert_no_orphans():
    wait_until(lambda: not find_child_processes())
    assert "RUNNING" not in read_run_statuses()


def test_sweep_exits_cleanly_on_sigint():
    with start_cli_process(*SLOW_SWEEP_ARGS, "--jobs", "2") as sweep:
        finished = wait_until(lambda: stat_fold_files("mlruns"))
        os.killpg(sweep.pid, signal.SIGINT)
        stderr = sweep.communicate()[1]
    assert sweep.returncode == 130
    assert "Finished folds are kept" in stderr
    assert "Traceback" not in stderr
    assert "The sweep is unfinished" in invoke_cli("leaderboard")
    assert finished.items() <= stat_fold_files("mlruns").items()
    assert_no_orphans()
    assert not list(Path("scratch").glob("oncobench-*"))


def test_sweep_results_are_invariant_to_jobs_and_sigkill():
    for jobs in ("1", "2"):
        assert (
            run_cli_process(*SLOW_SWEEP_ARGS, "--jobs", jobs, "--workspace", jobs).returncode == 0
        )
    rng, finished, kill_count = random.Random(0), {}, 0
    for iteration in range(20):
        with start_cli_process(*SLOW_SWEEP_ARGS, "--jobs", "1") as sweep:
            # Every fourth kill falls in start-up. The others follow a new fold, at any stage.
            if iteration % 4:
                target_count = len(finished) + rng.randint(1, 3)
                wait_until(
                    lambda g=target_count, s=sweep: (
                        len(stat_fold_files("mlruns")) >= g or s.poll() is not None
                    )
                )
            time.sleep(rng.uniform(0, 0.02 if iteration % 4 else 1))
            sweep.kill()
        kill_count += sweep.returncode == -signal.SIGKILL
        assert_no_orphans()
        assert finished.items() <= stat_fold_files("mlruns").items()
        finished = stat_fold_files("mlruns")
    assert kill_count >= 10
    assert run_cli_process(*SLOW_SWEEP_ARGS).returncode == 0
    assert finished.items() <= stat_fold_files("mlruns").items()
    assert read_results("mlruns") == read_results("1") == read_results("2")
    # Six candidates and both clinical comparators.
    assert read_run_statuses() == read_run_statuses("1") == ["FINISHED"] * 8
    assert not list(Path("scratch").glob("oncobench-*"))


def test_sweep_isolates_crashing_hanging_and_nan_plugins(tmp_path):
    crash = write_plugin(
        tmp_path, "model", "crash", create_classifier_source("ctypes.string_at(0)")
    )
    write_plugin(tmp_path, "model", "nan", create_classifier_source(score="X[:, 0] * np.nan"))
    write_plugin(
        tmp_path,
        "model",
        "fussy",
        create_classifier_source("print('noise'); assert self.size != 3"),
    )
    fatal = "import os\nfrom oncobench import selector\nbuild = selector()(lambda: os.abort())"
    write_plugin(tmp_path, "selector", "fatal", fatal)
    Path("grid.toml").write_text(
        '[[grid]]\nfeaturizers = "clinical"\nmodels = "crash,nan,fussy"\n'
        '[[grid]]\nfeaturizers = "mutated"\nselectors = "fatal,anova"\nmodels = "logistic"'
    )
    arguments = [*TASK_ARGS, "--outer", 2, "--inner", 2, "--trials", 12]
    process = run_cli_process(*arguments, "--config", "grid.toml", "--format", "json")
    assert process.returncode == 1
    rows = {(row["selector"], row["model"]): row for row in json.loads(process.stdout)}
    assert f"{crash}, line 9: The worker process died (Segm" in rows["none", "crash"]["error"]
    assert "gave NaN" in rows["none", "nan"]["error"]
    assert "fatal.py, line 3" in rows["fatal", "logistic"]["error"]
    assert [row["status"] for row in rows.values()] == ["ok"] * 2 + ["failed"] * 3
    assert rows["none", "fussy"]["failed_trials"] > 0
    assert "trials failed: clinical > none > fussy" in process.stderr

    hang = write_plugin(tmp_path, "model", "hang", create_classifier_source("time.sleep(600)"))
    grid = ["--models", "hang", "--featurizers", "clinical"]
    process = run_cli_process(*arguments, *grid, "--time-limit", 3)
    assert process.returncode == 1
    assert f"{hang}, line 9: The fold passed the time limit of 3 s" in process.stdout
    assert_no_orphans()


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EROFS])
def test_sweep_keeps_finished_folds_on_write_error(error_number, monkeypatch):
    write_bytes = Path.write_bytes

    def write_until_full(path, content):
        if len(stat_fold_files("w")) < 4:
            return write_bytes(path, content)
        write_bytes(path, content[:10])
        raise OSError(error_number, os.strerror(error_number))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        with pytest.raises(
            WorkspaceError, match=f"{os.strerror(error_number)}. Finished folds are kept"
        ):
            run_small_sweep("w", **GRID | {"jobs": 2})
    finished = stat_fold_files("w")
    assert len(finished) == 4
    assert not list(Path("w").rglob("*.partial"))
    assert_no_orphans()
    run_small_sweep("w", **GRID)
    run_small_sweep("fresh", **GRID)
    assert finished.items() <= stat_fold_files("w").items()
    assert read_results("w") == read_results("fresh")


@pytest.mark.parametrize(
    "name", ["fold-0-1.json", "summary.json", "candidate.json", "board.json", "patients.parquet"]
)
def test_sweep_recomputes_truncated_file(name):
    run_small_sweep("w", **GRID)
    before, finished = read_results("w"), stat_fold_files("w")
    path = next(Path("w").rglob(name))
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(WorkspaceError, match=f"{name} is missing or damaged. Run the same sweep"):
        invoke_cli("report", "--workspace", "w")
    run_small_sweep("w", **GRID)
    assert read_results("w") == before
    assert len(finished.items() - stat_fold_files("w").items()) == name.startswith("fold")


def test_cli_rejects_newer_workspace_format():
    Path("mlruns").mkdir()
    Path("mlruns/workspace.json").write_text('{"format": 99}')
    for args in (SWEEP_ARGS, ["leaderboard"]):
        process = run_cli_process(*args)
        assert process.returncode == 2
        assert "format 99, from a newer oncobench" in process.stderr
    assert [path.name for path in Path("mlruns").iterdir()] == ["workspace.json"]
