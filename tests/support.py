"""Helpers that run oncobench in tests."""

import json
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from typer.testing import CliRunner

from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep
from oncobench.api.sweep import run_sweep
from oncobench.cli.app import app
from oncobench.storage import Workspace

CLI_COMMAND = [sys.executable, "-m", "oncobench"]
SMALL_DATASET = "simulated:patients=90:genes=20"
QUICK_FLAGS = ["--trials", "2", "--outer", "3", "--inner", "2"]


def run_small_sweep(workspace, dataset=SMALL_DATASET, **settings):
    """Run a small sweep in process, without MLflow, and return its boards."""
    settings = {"trials": 2, "outer": 3, "inner": 2, "jobs": 1} | settings
    plan = plan_sweep(SweepConfig(dataset, **settings))
    return run_sweep(plan, workspace, tracking=False, quiet=True).boards


def run_cli_process(*args, cwd=None, **kwargs):
    """Run the CLI in a subprocess."""
    command = [*CLI_COMMAND, *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600, **kwargs)


@contextmanager
def start_cli_process(*args, cwd=None):
    """Start the CLI in a subprocess with piped stderr, and kill it when the block exits."""
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "cwd": cwd}
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen(
            [*CLI_COMMAND, *args], text=True, start_new_session=True, **options
        )
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    with process:
        try:
            yield process
        finally:
            process.kill()


def invoke_cli(*args):
    """Run a command in this process and return what it printed. Errors are raised."""
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False).stdout


def write_plugin(directory, kind, name, source):
    path = Path(directory) / "registry" / f"{kind}s" / f"{name}.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip(), encoding="utf-8")
    return path


def create_classifier_source(body="pass", score="X[:, 0]"):
    """Return the source of a model plugin whose fit runs `body`, on line 9."""
    return f"""
        import ctypes, os, time
        import numpy as np
        from oncobench import model

        class Simple:
            def __init__(self, size):
                self.size = size
            def fit(self, X, y):
                {body}
            def predict_proba(self, X):
                p = 1 / (1 + np.exp(-({score})))
                return np.column_stack([1 - p, p])
            def predict(self, X):
                return (X[:, 0] > 0).astype(int)

        @model(task="classification")
        def build(trial):
            return Simple(trial.suggest_int("size", 1, 4))
    """


def get_expression_frame(cohort):
    block = cohort.matrix("expression")
    return pd.DataFrame(block.values, block.patients, block.features)


def read_results(workspace):
    """Return every result in a workspace, without timings."""
    results = {}
    for board in Workspace.open(workspace).list_boards():
        for entry in board.list_current_records():
            folds = [
                json.loads(path.read_text()) for path in sorted(entry.directory.glob("fold-*"))
            ]
            kept = [{k: v for k, v in fold.items() if not k.endswith("seconds")} for fold in folds]
            results[board.id, entry.name] = (
                kept,
                [entry.summary.to_json()[k] for k in ("score", "low", "high")],
            )
    return results


def stat_fold_files(workspace):
    """Map each fold file to its inode and modification time."""
    paths = Path(workspace).glob("record/*/*/fold-*.json")
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


def wait_until(condition, timeout=180):
    """Poll `condition` until it is truthy. `timeout`, in seconds, only prevents a hang."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition not met within {timeout} s"
        time.sleep(0.01)
    return result
