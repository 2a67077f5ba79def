"""Tests that a sweep replaces, hides and exposes no result silently."""

import logging
import stat
from pathlib import Path

import pytest

import oncobench
from oncobench.storage import Workspace
from oncobench.testing.scaffold import write_plugin

DATASET = "simulated:patients=60:genes=10"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "oncobench")


def run_sweep(dataset=DATASET, **options):
    defaults = {"task": "response", "featurizers": "expression", "models": "logistic", "trials": 2}
    return oncobench.sweep(dataset, outer=2, inner=2, jobs=1, tracking=False, **defaults | options)


def get_budgets(results):
    return {r.name: r.config.tuning.n_trials for r in results.boards[0].list_current_records()}


@pytest.mark.parametrize("trials", [1, 6])
def test_sweep_keeps_listed_comparator_and_shows_budgets(trials, caplog):
    before = run_sweep(featurizers="clinical,expression", trials=4)
    keys = {record.key for record in before.boards[0].list_leaderboard_records()}
    assert "trials" not in repr(before)
    after = run_sweep(models="naive-bayes", trials=trials)
    assert keys < {record.key for record in after.boards[0].list_leaderboard_records()}
    assert sorted(after.leaderboard["trials"]) == sorted([4, 4, trials])
    assert "trials" in repr(after)
    assert after.boards[0].count_unfinished() == 0


def test_sweep_gives_unlisted_comparator_largest_budget():
    budgets = [get_budgets(run_sweep(trials=n))["clinical > none > logistic"] for n in (2, 4, 1)]
    assert budgets == [2, 4, 4]


def test_sweep_explains_superseded_rows_and_new_boards(caplog):
    first = run_sweep().boards[0].id
    run_sweep()
    assert "supersedes" not in caplog.text
    assert "board" not in caplog.text
    run_sweep(trials=1)
    assert "of expression > anova > logistic: trials changed from 2 to 1." in caplog.text
    second = run_sweep(seed=1).boards[0].id
    assert f"starts the new board {second}: seed changed from 0 to 1." in caplog.text
    run_sweep()
    assert f"returns to board {first}" in caplog.text


def test_compare_shows_every_unnamed_cohort():
    cohorts = [oncobench.load_dataset(f"{DATASET}:seed={seed}").cohort for seed in (1, 2)]
    boards = [run_sweep(cohort, covariates=["age"]).boards[0] for cohort in cohorts]
    assert oncobench.compare()["dataset"].nunique() == 2
    assert oncobench.open_workspace(dataset="cohort").boards == boards[1:]
    model = oncobench.fit(cohorts[0], jobs=1)
    assert model.contents.info.data_hash == boards[0].info.data_hash


def test_unedited_template_runs_only_if_named_and_as_described(caplog):
    write_plugin("model", "knn", Path("registry"))
    write_plugin("featurizer", "pathways", Path("registry"))
    results = run_sweep(task="survival", models="knn,baseline", featurizers="all")
    assert list(results.leaderboard["model"]) == ["baseline"]
    assert '"knn" is still the template of `oncobench new`: k-nearest neighbors' in caplog.text
    assert "pathways" not in caplog.text


def test_sweep_recomputes_candidate_after_data_file_changes(caplog):
    Path("registry/models/data").mkdir(parents=True)
    Path("registry/models/smoothed.py").write_text(
        "from pathlib import Path\n"
        "from sklearn.naive_bayes import GaussianNB\n"
        "from oncobench import model\n"
        "@model(task='classification')\n"
        "def build(trial):\n"
        "    Path('calls.log').write_text(str(id(trial)))\n"
        "    path = Path(__file__).parent / 'data' / 'smoothing.dat'\n"
        "    return GaussianNB(var_smoothing=float(path.read_text()))\n"
    )
    scores = []
    for smoothing in ("1e-9", "1e-9", "100"):
        assert "supersedes" not in caplog.text
        Path("registry/models/data/smoothing.dat").write_text(smoothing)
        scores.append(run_sweep(models="smoothed").leaderboard["brier"].item())
    assert scores[0] == scores[1] != scores[2]
    assert "the code or data files of the model smoothed changed" in caplog.text


def get_mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_workspace_is_private_until_shared_with_group():
    Path("mlruns").mkdir(mode=0o755)
    Path("mlruns/README.md").touch()
    for name in ("mlruns", "new/runs"):
        assert get_mode(Workspace.open(name, create=True).path) == 0o700
    for mode, expected in ((0o755, 0o700), (0o750, 0o750)):
        Path("mlruns").chmod(mode)
        assert get_mode(Workspace.open("mlruns", create=True).path) == expected


def test_workspace_among_other_files_protects_only_own_directories():
    Path("thesis.tex").touch()
    Path().chmod(0o755)
    run_sweep(workspace=".")
    assert [get_mode(name) for name in (".", "record", "artifacts")] == [0o755, 0o700, 0o700]
