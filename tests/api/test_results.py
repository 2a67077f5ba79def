"""`open_workspace`, `compare` and `describe` return what their commands print."""

import io
import json

import pandas as pd
import pytest

import oncobench
from oncobench.errors import InputError, WorkspaceError
from tests.support import SMALL_DATASET, invoke_cli, stat_fold_files

OTHER_DATASET = f"{SMALL_DATASET}:seed=1"
OPTIONS = {"task": "response", "featurizers": "clinical", "models": "logistic,baseline", "jobs": 1}
OPTIONS |= {"trials": 2, "outer": 3, "inner": 2, "tracking": False}


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    """A workspace, and the results of its two sweeps."""
    path = tmp_path_factory.mktemp("workspace")
    return path, [
        oncobench.sweep(d, workspace=path, **OPTIONS) for d in (SMALL_DATASET, OTHER_DATASET)
    ]


def test_open_workspace_matches_sweep_results(sweeps):
    path, (first, latest) = sweeps
    stored_folds = stat_fold_files(path)
    for filters, expected in [
        ({}, latest),
        ({"dataset": SMALL_DATASET, "task": "response"}, first),
        ({"board": first.boards[0].id[:6]}, first),
    ]:
        results = oncobench.open_workspace(path, **filters)
        assert isinstance(results, oncobench.Sweep)
        pd.testing.assert_frame_equal(results.leaderboard, expected.leaderboard)
        pd.testing.assert_frame_equal(results.predictions(), expected.predictions())
    assert stat_fold_files(path) == stored_folds


def test_open_workspace_writes_report(sweeps, tmp_path):
    page = oncobench.open_workspace(sweeps[0]).report(tmp_path / "report.html")
    assert "logistic" in page.read_text(encoding="utf-8")


def test_open_workspace_rejects_missing_directory(tmp_path):
    with pytest.raises(WorkspaceError):
        oncobench.open_workspace(tmp_path / "missing")
    assert not list(tmp_path.iterdir())


def test_compare_matches_csv_output(sweeps):
    table = oncobench.compare(sweeps[0], by="model", against="baseline")
    flags = ["--by", "model", "--against", "baseline", "--format", "csv"]
    expected = pd.read_csv(
        io.StringIO(invoke_cli("compare", "--workspace", sweeps[0], *flags)), dtype={"board": str}
    )
    pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    assert sorted(table["name"]) == ["baseline", "baseline", "logistic", "logistic"]


def test_compare_accepts_string_or_list(sweeps):
    path, (first, _) = sweeps
    for dataset in (SMALL_DATASET, [SMALL_DATASET]):
        assert set(oncobench.compare(path, dataset=dataset)["board"]) == {first.boards[0].id}


@pytest.mark.parametrize("argument", ["by", "against", "task"])
def test_compare_rejects_unknown_name(sweeps, argument):
    with pytest.raises(InputError, match="misspelled"):
        oncobench.compare(sweeps[0], **{argument: "misspelled"})


def test_describe_matches_json_output():
    description = oncobench.describe(SMALL_DATASET, covariates=["age"])
    expected = json.loads(
        invoke_cli("describe", "-d", SMALL_DATASET, "--covariates", "age", "--format", "json")
    )
    assert description.to_json() == expected
    assert description.tasks.loc["survival", "events"] == expected["tasks"]["survival"]["events"]
    assert list(description.tasks.query("default").index) == expected["default_tasks"]
    assert description.blocks.loc["expression", "features"] == 20
    assert set(description.covariates["covariate"]) == {"age"}
    assert description.notes == expected["notes"]
    assert "90 patients" in repr(description)


def test_describe_returns_empty_tables_for_clinical_only_cohort():
    description = oncobench.describe(oncobench.Cohort(pd.DataFrame({"age": [1.0]}, ["a"]), {}, {}))
    assert description.tasks.empty
    assert description.blocks.empty
    assert list(description.excluded) == ["of", "reason", "count"]
    assert "age" in repr(description)
