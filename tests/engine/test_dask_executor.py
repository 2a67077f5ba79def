"""DaskExecutor with a real scheduler and worker processes on the loopback interface."""

import itertools
import os
import pickle
import shutil
import signal
import socket
from typing import get_args

import distributed
import psutil
import pytest

from oncobench.api.config import SweepConfig
from oncobench.api.execution import load_candidate_states, run_candidates
from oncobench.api.planning import plan_sweep
from oncobench.engine.cache_key import get_library_versions
from oncobench.engine.executors.dask_worker import is_task_canceled
from oncobench.errors import InputError
from oncobench.storage import Workspace
from tests.support import (
    QUICK_FLAGS,
    SMALL_DATASET,
    create_classifier_source,
    read_results,
    run_small_sweep,
    start_cli_process,
    wait_until,
    write_plugin,
)

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
WIDE, WIDE_BYTES = "simulated:patients=90:genes=3000", 90 * 3000 * 4
GRID = {
    "task": "response",
    "featurizers": "clinical,clinical+mutated",
    "models": "mine,logistic,svm",
}


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster:
        yield cluster


def test_dask_executor_matches_local_results_without_files_after_worker_loss(cluster, tmp_path):
    write_plugin(tmp_path, "model", "mine", create_classifier_source("import shared_code"))
    write_plugin(tmp_path, "model", "shared_code", "")
    settings = GRID | {"registry": (tmp_path / "registry",)}
    run_small_sweep(tmp_path / "local", **settings)

    settings |= {"trials": 2, "outer": 3, "inner": 2, "scheduler": cluster.scheduler_address}
    plan = plan_sweep(SweepConfig(SMALL_DATASET, **settings))
    shutil.rmtree(tmp_path / "registry")
    workspace = Workspace.open(tmp_path / "cluster", create=True)
    states = load_candidate_states(plan, workspace)
    with distributed.Client(cluster, set_as_default=False) as client:
        worker_pid = next(iter(client.run(os.getpid).values()))
    fold_counter = itertools.count(1)

    def kill_worker_after_second_fold(_):
        if next(fold_counter) == 2:
            os.kill(worker_pid, signal.SIGKILL)

    config = plan.config.get_executor_config()
    run_candidates([(plan, states)], workspace, config, on_fold=kill_worker_after_second_fold)
    assert read_results(tmp_path / "cluster") == read_results(tmp_path / "local")
    assert all(summary[0] for _, summary in read_results(tmp_path / "cluster").values())


def test_dask_executor_isolates_crashing_plugin(cluster, tmp_path):
    write_plugin(tmp_path, "model", "mine", create_classifier_source("os._exit(3)"))
    settings = {"registry": (tmp_path / "registry",), "scheduler": cluster.scheduler_address}
    grid = GRID | {"featurizers": "clinical", "outer": 2}
    (board,) = run_small_sweep(tmp_path / "w", **grid, **settings)
    rows = {row["model"]: row for row in board.get_leaderboard_rows()}
    assert [rows[name]["status"] for name in ("logistic", "svm", "mine")] == ["ok", "ok", "failed"]
    assert "died (exit status 3)" in rows["mine"]["error"]


def test_dask_executor_rejects_unreachable_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr("oncobench.engine.executors.dask.CONNECT_TIMEOUT_SECONDS", 1)
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            run_small_sweep(
                tmp_path,
                models="cox",
                scheduler=f"tcp://127.0.0.1:{reserved_socket.getsockname()[1]}",
            )


def test_dask_executor_sends_cohort_once(cluster, tmp_path, monkeypatch):
    sizes, submit = [], distributed.Client.submit

    def record_message_size(client, function, *args, **options):
        sent = [arg for arg in args if not isinstance(arg, distributed.Future)]
        sizes.append(len(pickle.dumps((function, sent))))
        return submit(client, function, *args, **options)

    monkeypatch.setattr(distributed.Client, "submit", record_message_size)
    grid = {"task": "response", "featurizers": "expression", "models": "logistic"}
    (board,) = run_small_sweep(tmp_path, WIDE, **grid, scheduler=cluster.scheduler_address)
    assert board.get_leaderboard_rows()[0]["status"] == "ok"
    assert len(sizes) > 6
    assert sorted(sizes)[-2] < WIDE_BYTES / 10 < WIDE_BYTES < max(sizes)


def test_dask_executor_cancels_folds_on_sigint(cluster, tmp_path):
    pid_path = tmp_path / "pid"
    blocking = f"open({str(pid_path)!r}, 'a').write(f'{{os.getpid()}} '); time.sleep(3600)"
    write_plugin(tmp_path, "model", "blocking", create_classifier_source(blocking))
    grid = ["--task", "response", "--featurizers", "clinical", "--models", "blocking", *QUICK_FLAGS]
    scheduler_args = ["--scheduler", cluster.scheduler_address]
    with start_cli_process(
        "sweep", "--dataset", SMALL_DATASET, *grid, *scheduler_args, cwd=tmp_path
    ) as sweep:
        wait_until(lambda: pid_path.exists() and pid_path.read_text())
        sweep.send_signal(signal.SIGINT)
        stderr = sweep.communicate(timeout=180)[1]
    assert sweep.returncode == 130
    assert "Finished folds are kept" in stderr
    assert "Traceback" not in stderr
    wait_until(lambda: not any(psutil.pid_exists(int(pid)) for pid in pid_path.read_text().split()))


def test_dask_executor_warns_without_workers_and_reports_lost_cluster(tmp_path):
    grid = ["--task", "response", "--featurizers", "clinical", "--models", "logistic", *QUICK_FLAGS]
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty:
        scheduler_args = ["--scheduler", empty.scheduler_address]
        with start_cli_process(
            "sweep", "--dataset", SMALL_DATASET, *grid, *scheduler_args, cwd=tmp_path
        ) as sweep:
            assert any("has no workers. Waiting" in line for line in sweep.stderr)
            empty.close()
            stderr = sweep.communicate(timeout=180)[1]
    assert sweep.returncode == 2
    assert len(stderr.splitlines()) == 1
    assert "is gone. Finished folds are kept" in stderr


def test_dask_executor_rejects_worker_with_other_library_versions(cluster, tmp_path, monkeypatch):
    monkeypatch.setitem(get_library_versions(), "numpy", "0.1")
    with pytest.raises(InputError, match=r"worker at tcp://127\S+ has numpy \S+, and this .* 0\.1"):
        run_small_sweep(tmp_path, models="cox", scheduler=cluster.scheduler_address)


def test_is_task_canceled_finds_private_dask_worker_state(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        assert client.submit(is_task_canceled, pure=False).result() is False
    assert "cancelled" in get_args(distributed.worker_state_machine.TaskStateState)
    assert callable(distributed.utils.silence_logging_cmgr)
    assert issubclass(distributed.client.ClosedClientError, Exception)
