import shutil
from pathlib import Path

import pytest

import oncobench
from oncobench.engine import cache_key
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.datasets import load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid
from oncobench.plugins.resolver import PluginResolver
from oncobench.tasks import CVConfig, define_problem
from tests.support import SMALL_DATASET


def test_code_fingerprint_rejects_missing_package():
    with pytest.raises(ModuleNotFoundError, match="'methods'"):
        cache_key.compute_code_fingerprint(("engine", "methods"))


@pytest.mark.parametrize("module", ["pipeline/fitted.py", "engine/executors/base.py"])
def test_code_fingerprint_changes_after_source_edit(module, tmp_path, monkeypatch):
    expected, root = cache_key.compute_code_fingerprint(), tmp_path / "oncobench"
    shutil.copytree(
        Path(oncobench.__file__).parent, root, ignore=shutil.ignore_patterns("*cache__")
    )
    monkeypatch.setattr(cache_key, "__file__", str(root / "engine" / "cache_key.py"))
    compute_uncached = cache_key.compute_code_fingerprint.__wrapped__
    assert compute_uncached() == expected
    with (root / module).open("a") as file:
        file.write("# Edited.\n")
    assert compute_uncached() != expected


def test_candidate_config_keeps_stored_keys():
    dataset = load_dataset(SMALL_DATASET)
    grid = CandidateGrid(PluginResolver(discover_plugins()), dataset, "response")
    candidate = grid.get_candidate("mutated+clinical", "anova:k=3", "logistic")
    problem = define_problem(dataset.cohort, "response", (), CVConfig(outer=2, inner=2))
    tuning = TuningConfig(trials=7, max_genes=5)
    stored = cache_key.create_candidate_config(candidate, problem, tuning).to_json()
    expected_keys = "name featurizer selector model omics steps search folds code versions"
    assert " ".join(stored) == expected_keys
    assert stored["name"] == "clinical+mutated > anova:k=3 > logistic"
    assert stored["search"] == tuning.to_json() == {"trials": 7, "max_genes": 5}
    plugins = [step["plugin"] for step in stored["steps"]]
    assert plugins == ["clinical", "mutated", "anova", "logistic"]
    assert " ".join(stored["steps"][2]) == "kind plugin name options source"
