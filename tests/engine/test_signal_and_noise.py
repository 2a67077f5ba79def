import numpy as np
import pytest

from oncobench.plugins.discovery import discover_plugins
from tests.support import run_small_sweep

NOISE = "simulated:patients=200:genes=10000:clinical=0:omics=0"
SELECTORS = [file.name for file in discover_plugins().list_files("selector")]


@pytest.mark.parametrize("selector", SELECTORS)
def test_selector_scores_at_chance_on_10000_noise_genes(selector, tmp_path):
    task, model = ("survival", "cox") if selector == "cox-score" else ("response", "logistic")
    grid = {"featurizers": "mutated", "selectors": selector, "models": model}
    boards = [
        run_small_sweep(tmp_path, f"{NOISE}:seed={seed}", task=task, **grid)[0] for seed in range(3)
    ]
    # One cohort's score has a standard deviation near 0.057, so this is three standard errors.
    assert np.mean([board.get_leaderboard_rows()[0]["score"] for board in boards]) == pytest.approx(
        0.5, abs=0.1
    )


@pytest.mark.parametrize("task", ["survival", "response", "subtype"])
def test_models_detect_planted_genes_with_correct_direction(task, tmp_path):
    dataset = "simulated:patients=300:genes=30:clinical=0:omics=3"
    (board,) = run_small_sweep(
        tmp_path, dataset, task=task, featurizers="clinical+expression", trials=5
    )
    records = {record.config.model: record for record in board.list_leaderboard_records()}
    assert len(records) >= 7
    assert records.pop("baseline").summary.score == 0.5
    for name, record in records.items():
        assert record.summary.score > 0.6, name
        assert not any(fold.warnings for fold in record.folds), name
        # Probabilities and curves: finite, within [0, 1] and not constant.
        assert np.isfinite(list(record.summary.metrics.values())).all(), name
        for fold in record.folds:
            probability = fold.prediction.probability
            assert 0 <= probability.min() < probability.max() <= 1, name
            if task == "survival":
                assert (np.diff(probability, axis=1) <= 1e-12).all(), name
            else:
                assert probability.sum(axis=1) == pytest.approx(1, abs=1e-5), name
            directions = {gene.gene: gene.direction for gene in fold.genes}
            assert name == "clinical-first" or directions.keys() & {"EXP1", "EXP2"}, name
            assert (directions.get("EXP1", 1), directions.get("EXP2", -1)) == (1, -1), name
