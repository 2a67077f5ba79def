import importlib
import json
import subprocess
import sys

import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sksurv.linear_model import CoxPHSurvivalAnalysis

import oncobench
from oncobench.errors import InputError
from tests.support import SMALL_DATASET, invoke_cli

QUICK = {"trials": 2, "outer": 3, "inner": 2, "quiet": True, "tracking": False}

# No `if __name__ == "__main__"`, and nothing that a worker could import.
NOTEBOOK = """
import numpy as np
import oncobench
from sklearn.ensemble import ExtraTreesClassifier

class Noisy(ExtraTreesClassifier):
    def predict_proba(self, X):
        return super().predict_proba(X + np.random.normal(0, SPREAD, X.shape))

SPREAD = 0.1

@oncobench.model(task="classification")
def noisy(trial):
    return Noisy(5, max_depth=trial.suggest_int("depth", 1, 4))

for jobs in (1, 2):
    results = oncobench.sweep({dataset!r}, task="response", featurizers="expression", jobs=jobs,
        models=[noisy, ExtraTreesClassifier(5)], workspace=str(jobs), **{quick!r})
    print(results.leaderboard[["model", "status", "score"]].to_json(orient="records"))
"""


def test_sweep_scores_notebook_objects_identically_in_workers(tmp_path):
    script = tmp_path / "notebook.py"
    script.write_text(NOTEBOOK.format(dataset=SMALL_DATASET, quick=QUICK))
    serial, parallel = subprocess.check_output([sys.executable, script], cwd=tmp_path).splitlines()
    assert serial == parallel
    rows = {row["model"]: row["status"] for row in json.loads(serial)}
    assert rows == {"noisy": "ok", "ExtraTreesClassifier": "ok"}


def test_sweep_tables_and_figures_match_cli(tmp_path):
    grid = {"featurizers": "clinical+expression", "selectors": SelectKBest(k=3)}
    models = {"ridge": LogisticRegression(), "hazards": CoxPHSurvivalAnalysis(1)}
    dataset = oncobench.load_dataset(SMALL_DATASET)
    results = oncobench.sweep(
        dataset,
        task="response",
        models=models,
        workspace=tmp_path,
        jobs=1,
        **grid,
        **QUICK,
    )
    assert list(results.leaderboard["model"]) == ["ridge"]
    cli_rows = json.loads(invoke_cli("leaderboard", "--workspace", tmp_path, "--format", "json"))
    assert list(results.leaderboard["score"]) == [row["score"] for row in cli_rows]
    folds = results.predictions().groupby("fold")
    scores = [roc_auc_score(fold["label"], fold["score"]) for _, fold in folds]
    assert sum(scores) / 3 == pytest.approx(cli_rows[0]["score"])
    assert "EXP1" in set(results.genes()["gene"])
    assert results.verdict["winner_score"][0] == cli_rows[0]["score"]
    assert "SelectKBest > ridge" in results.plot().axes[0].get_yticklabels()[0].get_text()
    assert f"{cli_rows[0]['score']:.3f}".rstrip("0") in repr(results)


def test_sweep_rejects_duplicate_object_names(tmp_path):
    models = [LogisticRegression(C=1), LogisticRegression(C=2)]
    with pytest.raises(InputError, match="Name yours"):
        oncobench.sweep(SMALL_DATASET, task="response", models=models, workspace=tmp_path, **QUICK)


def test_sweep_recomputes_after_imported_module_changes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lab_settings.py").write_text("DEPTH = 1")
    notebook = {"__name__": "__main__"}
    cell = "import lab_settings\nfrom sklearn.tree import DecisionTreeClassifier as Tree\n"
    exec(cell + "def mine(trial): return Tree(max_depth=lab_settings.DEPTH)", notebook)
    grid = {"task": "response", "featurizers": "expression", "models": notebook["mine"], "jobs": 1}
    counts = [
        len(oncobench.sweep(SMALL_DATASET, **grid, **QUICK).boards[0].list_records())
        for _ in range(2)
    ]
    (tmp_path / "lab_settings.py").write_text("DEPTH = 10")
    importlib.reload(notebook["lab_settings"])
    counts.append(len(oncobench.sweep(SMALL_DATASET, **grid, **QUICK).boards[0].list_records()))
    del sys.modules["lab_settings"]
    assert counts == [3, 3, 4]  # With both comparators.


def test_sweep_detects_mutated_class_and_cohort(tmp_path):
    cell = {"__name__": "__main__", "Base": LogisticRegression, "SIGN": 1}
    source = "class Mine(Base):\n def decision_function(self, X): return SIGN * X[:, 0]"
    exec(source, cell)
    dataset = oncobench.load_dataset(SMALL_DATASET)

    def get_leaderboard():
        grid = {"task": "response", "featurizers": "clinical", "models": {"mine": cell["Mine"]()}}
        return oncobench.sweep(dataset, workspace=tmp_path, jobs=1, **grid, **QUICK).leaderboard

    first = get_leaderboard().loc[0, "score"]
    cell["SIGN"] = -1
    assert get_leaderboard().loc[0, "score"] == pytest.approx(1 - first)
    dataset.cohort.clinical["age"] *= -1
    assert get_leaderboard().loc[0, "score"] == pytest.approx(first)


def test_sweep_logs_notes_unless_quiet(tmp_path, capsys):
    options = {"task": "response", "models": "baseline", "workspace": tmp_path, "jobs": 1}
    oncobench.sweep(SMALL_DATASET, **options, **QUICK)
    assert capsys.readouterr().err == ""
    oncobench.sweep(SMALL_DATASET, **options, **QUICK | {"quiet": False})
    assert "90 patients; 1 candidate × 3 folds" in capsys.readouterr().err
