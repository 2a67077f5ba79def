"""Output, files and MLflow runs of `oncobench audit` and `oncobench subtypes`."""

import csv
import json
import sqlite3
from contextlib import closing

import pytest

import oncobench
from oncobench.errors import InputError
from oncobench.storage import Workspace
from tests.support import QUICK_FLAGS, SMALL_DATASET, invoke_cli
from tests.tracking.helpers import search_runs

CANDIDATE = {"task": "response", "featurizer": "expression", "model": "logistic"}
AUDIT = [
    "audit",
    "-d",
    SMALL_DATASET,
    *(f"--{key}={value}" for key, value in CANDIDATE.items()),
    *QUICK_FLAGS,
]


def read_logged_metrics(workspace):
    with closing(sqlite3.connect(workspace / "mlflow.db")) as database:
        return dict(database.execute("select key, value from latest_metrics"))


def test_audit_command_matches_api_and_creates_no_board(tmp_path):
    flags = ["--permutations", 2, "--jobs", 2, "--out", tmp_path / "audit.svg", "--format", "json"]
    printed = json.loads(invoke_cli(*AUDIT, *flags, "--workspace", tmp_path))
    result = oncobench.audit(
        SMALL_DATASET, **CANDIDATE, permutations=2, trials=2, outer=3, inner=2, jobs=1
    )
    for key in ("selected_first", "nested", "baseline", "p_value"):
        assert printed[key] == getattr(result, key) == read_logged_metrics(tmp_path)[key]
    assert printed["selected_first_shuffled"] == list(result.selected_first_shuffled)
    assert printed["nested_shuffled"] == list(result.nested_shuffled)
    assert "when selected first" in (tmp_path / "audit.svg").read_text(encoding="utf-8")
    assert Workspace.open(tmp_path).list_boards() == []
    assert " ".join(printed) == (
        "dataset task candidate patients metric selected_first selected_first_shuffled nested low "
        "high nested_shuffled baseline failures unchanged bias p_value settings"
    )
    assert " ".join(printed["settings"]) == (
        "board outer inner repeats seed trials max_genes horizon permutations shuffles"
    )
    assert set(read_logged_metrics(tmp_path)) == {
        "selected_first",
        "nested",
        "baseline",
        "bias",
        "p_value",
    }
    (run,) = search_runs(tmp_path)
    assert set(run.data.params) == {"candidate", "metric", *printed["settings"]}


def test_audit_command_rejects_invalid_figure_path(tmp_path):
    with pytest.raises(InputError, match=r"\.png or \.svg"):
        invoke_cli(*AUDIT, "--out", tmp_path / "audit.csv", "--workspace", tmp_path)


def test_subtypes_command_prints_writes_and_logs(tmp_path):
    flags = ["-k", 2, "--resamples", 2, "--permutations", 50, "--featurizer", "mutated"]
    output_flags = ["--out", tmp_path / "out", "--workspace", tmp_path]
    rows = json.loads(
        invoke_cli("subtypes", "-d", SMALL_DATASET, *flags, *output_flags, "--format", "json")
    )
    assert [row["method"] for row in rows] == ["k-means", "pca/k-means", "nmf"]
    assert read_logged_metrics(tmp_path)["nmf-k2.p_corrected"] == rows[2]["p_corrected"]
    with (tmp_path / "out" / "assignments.csv").open() as file:
        clusters = [row["nmf, k = 2"] for row in csv.DictReader(file)]
    assert f"{clusters.count('1')} / {clusters.count('2')}" == rows[2]["sizes"]
    assert clusters.count("") == rows[2]["untested"]
    for name in ("pca.png", "kaplan-meier-nmf-k2.png"):
        assert (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG")
