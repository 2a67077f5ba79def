"""Regression snapshots of the board ids and scores of small seeded sweeps.

A refactoring must leave ``snapshots.json`` unchanged. After an intended change of results, run
``python -m tests.test_snapshots`` and describe the change in CHANGELOG.md.
"""

import json
import tempfile
from pathlib import Path

import pytest

from tests.support import invoke_cli

SNAPSHOT_PATH = Path(__file__).with_name("snapshots.json")
COMMON_ARGUMENTS = (
    "sweep --dataset simulated:patients=90:genes=20 --trials 3 --outer 3 --inner 2 --jobs 1 "
    "--featurizers clinical,mutated,clinical+expression --format json"
)
SWEEP_ARGUMENTS = {
    "binary": "--task response --selectors anova,pca --models baseline,logistic,svm,naive-bayes",
    "multiclass": "--task subtype --selectors mrmr --models logistic,tree",
    "survival": "--task survival --models baseline,cox,coxnet,clinical-first,survival-forest",
}


def run_snapshot_sweep(name, workspace):
    arguments = f"{COMMON_ARGUMENTS} {SWEEP_ARGUMENTS[name]}".split()
    rows = json.loads(invoke_cli(*arguments, "--workspace", workspace))
    scores = {
        f"{row['featurizer']} > {row['selector']} > {row['model']}": [
            row[key] for key in ("score", "low", "high")
        ]
        for row in rows
    }
    return {"board": rows[0]["board"], "scores": dict(sorted(scores.items()))}


@pytest.mark.parametrize("name", SWEEP_ARGUMENTS)
def test_sweep_matches_snapshot(name, tmp_path):
    expected = json.loads(SNAPSHOT_PATH.read_text())[name]
    actual = run_snapshot_sweep(name, tmp_path)
    assert actual["board"] == expected["board"]
    assert actual["scores"].keys() == expected["scores"].keys()
    for candidate, scores in expected["scores"].items():
        assert actual["scores"][candidate] == pytest.approx(scores, abs=1e-9), candidate


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        snapshots = {
            name: run_snapshot_sweep(name, Path(directory, name)) for name in SWEEP_ARGUMENTS
        }
    SNAPSHOT_PATH.write_text(json.dumps(snapshots, indent=1) + "\n")
