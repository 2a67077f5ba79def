"""Workspaces of every released format remain readable.

format-1.zip was created by this command, and must never be regenerated:
oncobench sweep -d simulated:patients=60:genes=5 -t survival,subtype --outer 2 --inner 2 --trials 2
    --featurizers clinical+mutated --models baseline,cox,svm
It holds the stored results, without MLflow's files, and the leaderboard that the command printed.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oncobench.errors import CorruptFileError
from oncobench.serialization import to_jsonable
from oncobench.storage import Workspace
from oncobench.storage.files import compute_digest
from oncobench.storage.fold import FoldResult
from oncobench.storage.schema import (
    FORMAT_VERSION,
    BoardInfo,
    CandidateConfig,
    CandidateSummary,
    SweepInfo,
)
from tests.support import invoke_cli


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def released(request, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path)
    return tmp_path


def test_released_leaderboard_is_unchanged_and_matches_predictions(released):
    printed = json.loads(invoke_cli("leaderboard", "--workspace", released, "--format", "json"))
    for row, expected in zip(
        printed, json.loads((released / "printed.json").read_text()), strict=True
    ):
        assert row.items() >= expected.items()
    for board in Workspace.open(released).list_boards():
        task, y = board.problem.task, board.problem.y
        for record in board.list_current_records():
            for fold, result in zip(board.problem.folds, record.folds, strict=True):
                scores = task.compute_metrics(y[fold.train], y[fold.test], result.prediction)
                assert scores == pytest.approx(result.metrics, nan_ok=True)


def test_commands_read_released_workspace(released):
    arguments = ["--workspace", released]
    assert len(json.loads(invoke_cli("verdict", *arguments, "--format", "json"))) == 2
    assert "MUT" in invoke_cli("genes", *arguments, "--task", "survival")
    assert "Runs written: 6" in invoke_cli("sync", *arguments)
    invoke_cli("report", *arguments, "--out", released / "report.html")
    assert "Kaplan" in (released / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("pattern", "record_class"),
    [
        ("board.json", BoardInfo),
        ("sweep.json", SweepInfo),
        ("candidate.json", CandidateConfig),
        ("summary.json", CandidateSummary),
        ("fold-*.json", FoldResult),
    ],
)
def test_records_round_trip_released_files_exactly(released, pattern, record_class):
    paths = list(released.rglob(pattern))
    assert paths
    for path in paths:
        data = json.loads(path.read_bytes())
        assert json.dumps(to_jsonable(record_class.from_json(data))) == json.dumps(data)


def test_candidate_keys_follow_from_released_configs(released):
    for board in Workspace.open(released).list_boards():
        for record in board.list_records():
            assert compute_digest([board.id, record.config]) == record.key


@pytest.mark.parametrize("content", ["{}", "[]", "null", '{"dataset": "cut sh'])
def test_board_info_rejects_file_that_violates_schema(released, content):
    board = Workspace.open(released).list_boards()[0]
    path = board.directory / "board.json"
    path.write_text(content)
    with pytest.raises(CorruptFileError, match=r"board\.json"):
        Workspace.open(released).get_board(board.id).get_leaderboard_rows()


def test_reading_leaderboard_imports_no_heavy_library(released):
    script = f"""
import sys
from oncobench.storage import Workspace
for board in Workspace.open({str(released)!r}).get_latest_boards():
    assert board.get_leaderboard_rows() and board.info.outcome_counts
assert not {{"numpy", "pandas", "pydantic"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)
