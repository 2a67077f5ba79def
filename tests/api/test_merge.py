"""Merging of workspaces."""

import json
import shutil

import pytest

import oncobench
from oncobench.errors import InputError, WorkspaceError
from oncobench.experiments.verdict import get_verdict
from oncobench.stats.multiplicity import collect_evaluated_candidates
from oncobench.storage import Workspace
from tests.support import invoke_cli, read_results, run_small_sweep

GRID = {"task": "survival", "models": "cox", "trials": 1}
FIRST, SECOND = "clinical+expression", "clinical+mutated"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    root = tmp_path_factory.mktemp("workspaces")
    run_small_sweep(root / "first", featurizers=FIRST, **GRID)
    run_small_sweep(root / "second", featurizers=SECOND, **GRID)
    shutil.copytree(root / "first", root / "both")
    run_small_sweep(root / "both", featurizers=SECOND, **GRID)
    return root


@pytest.fixture
def root(originals, tmp_path):
    return shutil.copytree(originals, tmp_path / "root")


def merge(root, *names):
    return oncobench.merge([root / name for name in names], root / "out", tracking=False)


def get_board(workspace):
    return Workspace.open(workspace).get_latest_boards()[0]


def get_record(workspace, featurizer=FIRST):
    return get_board(workspace).list_scored_records(featurizer)[0]


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def count_evaluated(workspace):
    return sum(map(len, collect_evaluated_candidates(get_board(workspace), [])))


def test_merge_equals_sweep_of_all_candidates(root):
    sources = read_files(root)
    result = merge(root, "first", "second")
    assert (result.n_boards, result.n_new_folds, result.conflicts) == (1, 4 * 3, [])
    assert sources.items() <= read_files(root).items()
    assert {path for path in read_files(root) if not path.is_relative_to(root / "out")} == {
        *sources
    }
    assert read_results(root / "out") == read_results(root / "both")
    merged, swept = (get_verdict(get_board(root / name)) for name in ("out", "both"))
    assert json.dumps(merged.to_json()) == json.dumps(swept.to_json())
    files = read_files(root / "out")
    assert merge(root, "second", "first").n_new_folds == 0
    assert read_files(root / "out") == files


def test_merge_completes_record_from_partial_jobs(root):
    shutil.copytree(root / "first", root / "job")
    shutil.copytree(root / "first", root / "other-job")
    for name, folds in (("job", [0]), ("other-job", [1, 2])):
        record = get_record(root / name)
        for path in (
            record.directory / "summary.json",
            *(record.get_fold_path(0, i) for i in folds),
        ):
            path.unlink()
    merge(root, "job")
    assert get_board(root / "out").count_unfinished() == 1
    merge(root, "other-job")
    assert read_results(root / "out") == read_results(root / "first")


def test_merge_keeps_and_counts_conflicting_predictions(root):
    shutil.copytree(root / "first", root / "other")
    path = get_record(root / "other").get_fold_path(0, 1)
    fold = json.loads(path.read_text())
    fold["prediction"]["score"][0] += 1
    path.write_text(json.dumps(fold))
    for _ in range(2):
        assert [conflict.code for conflict in merge(root, "first", "other").conflicts] == [
            "predictions"
        ]
        assert read_results(root / "out") == read_results(root / "first")
        assert count_evaluated(root / "out") == count_evaluated(root / "first") + 1


def test_merge_prefers_result_to_failure(root):
    shutil.copytree(root / "first", root / "crashed")
    record = get_record(root / "crashed")
    for path in (record.get_fold_path(0, 1), record.directory / "summary.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"status": "failed"}))
    assert merge(root, "crashed", "first").conflicts == []
    assert read_results(root / "out") == read_results(root / "first")


def test_merge_reports_versions_boards_and_files(root):
    run_small_sweep(root / "second", featurizers=["clinical", FIRST], **GRID | {"trials": 2})
    run_small_sweep(root / "first", featurizers=FIRST, **GRID)
    run_small_sweep(root / "seeded", featurizers="clinical", seed=1, **GRID)
    for name in ("first", "second"):
        (root / name / "audit").mkdir()
        (root / name / "audit" / "result.png").write_text(name)
    codes = {conflict.code for conflict in merge(root, "first", "second", "seeded").conflicts}
    assert codes == {"versions", "boards", "file"}
    assert sorted(read_files(root / "out" / "audit").values()) == [b"first", b"second"]
    board = Workspace.open(root / "out").get_board(get_board(root / "first").id)
    trials = {row["featurizer"]: row["trials"] for row in board.get_leaderboard_rows()}
    # The newer, unrequested comparator does not replace the requested clinical row.
    assert trials == {"clinical": 2, FIRST: 1, SECOND: 1}
    assert len(board.list_records()) == len(get_board(root / "second").list_records()) + 1


def test_merge_reports_damaged_fold(root):
    get_record(root / "first").get_fold_path(0, 0).write_text("{")
    assert [conflict.code for conflict in merge(root, "first", "second").conflicts] == ["damaged"]
    assert [row["featurizer"] for row in get_board(root / "out").get_leaderboard_rows()] == [SECOND]


def test_merge_rejects_invalid_paths(root):
    with pytest.raises(InputError, match="never changed"):
        invoke_cli("merge", root / "first", root / "second", "--workspace", root / "first")
    with pytest.raises(WorkspaceError, match="holds no results"):
        merge(root, "first", "absent")
    assert not (root / "out").exists()
