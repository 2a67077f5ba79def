import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oncobench.storage import Workspace
from oncobench.tracking.descriptions import escape_markdown
from tests.support import invoke_cli, run_small_sweep
from tests.tracking.helpers import create_client, search_runs, sync_store

NOTE = "mlflow.note.content"


def sweep_and_sync(workspace, **settings):
    options = {"task": "response", "featurizers": "expression", "models": "baseline"} | settings
    (board,) = run_small_sweep(workspace, **options)
    sync_store(workspace)
    return board, create_client(workspace).get_experiment_by_name(board.title).tags


def test_verdict_appears_only_with_own_board(tmp_path):
    first, tags = sweep_and_sync(tmp_path)
    assert tags[NOTE].startswith("Added value of omics")
    second, tags = sweep_and_sync(tmp_path, seed=1)
    assert "Added value" not in tags[NOTE]
    names = [json.loads(tags[f"mlflow.sharedViewState.{b.id}"])["name"] for b in (first, second)]
    assert names == [f"Leaderboard: auc, 90 patients, seed {seed}" for seed in (0, 1)]

    second, tags = sweep_and_sync(tmp_path, seed=1, models="logistic")
    described = {run.info.run_id: run for run in search_runs(tmp_path) if NOTE in run.data.tags}
    assert set(re.findall(r"/runs/(\w+)", tags[NOTE])) == set(described)
    assert {run.data.tags["oncobench.key"] for run in described.values()} == {
        board.list_scored_records()[0].key for board in (first, second)
    }


def test_sync_follows_renamed_experiment_and_keeps_note(workspace):
    run_count, client = sync_store(workspace), create_client(workspace)
    for board in Workspace.open(workspace).list_boards():
        experiment_id = client.get_experiment_by_name(board.title).experiment_id
        client.rename_experiment(experiment_id, f"renamed {board.info.task}")
        client.set_experiment_tag(experiment_id, NOTE, "mine")
    assert sync_store(workspace) == 0
    assert len(search_runs(workspace)) == run_count
    assert client.get_experiment_by_name("renamed survival").tags[NOTE] == "mine"


@pytest.mark.parametrize("flags", [[], ["--experiment", "it's mine"]])
def test_sync_honors_experiment_name(workspace, monkeypatch, flags):
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "other" if flags else "it's mine")
    invoke_cli("sync", "--workspace", workspace, *flags)
    monkeypatch.delenv("MLFLOW_EXPERIMENT_NAME")
    assert sync_store(workspace) == 0
    experiments = create_client(workspace).search_experiments()
    assert {experiment.name for experiment in experiments} == {"Default", "it's mine"}


@settings(derandomize=True, deadline=None)
@given(st.text("a_*[]()<>`&#;!\\-+ \n", min_size=1).filter(str.strip))
def test_escape_markdown_renders_as_literal_text(text):
    _, inline, _ = MarkdownIt().parse(escape_markdown(text))
    assert [(t.type, t.content) for t in inline.children] == [("text", " ".join(text.split()))]
