import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.calibration_scenarios import CLINICAL_CAUSES, simulate_restated
from oncobench import cohort_from_frames
from oncobench.experiments.verdict import get_verdict
from oncobench.plugins.datasets import load_dataset
from oncobench.reporting.terminal.verdict import build_verdict_row, format_verdict
from oncobench.stats.added_value import compute_verdict
from oncobench.stats.unused_predictors import find_unused_predictors
from oncobench.storage import Board
from oncobench.tasks import CVConfig, define_problem
from tests.stats.factories import create_problem, simulate_candidate
from tests.support import run_small_sweep

MODELS = {"response": "logistic", "survival": "cox"}
FLEXIBLE = "clinical-flexible > none > additive"


def sweep_expression(workspace, dataset, task="response", **settings):
    options = {"task": task, "featurizers": "expression", "models": MODELS[task]} | settings
    (board,) = run_small_sweep(workspace, dataset, **options)
    return board


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("cause", CLINICAL_CAUSES)
def test_verdict_rejects_genes_that_restate_clinical_column(tmp_path, task, cause):
    cohort = simulate_restated(task, 0, cause=cause, n_genes=10).cohort
    verdict = get_verdict(sweep_expression(tmp_path, cohort, task))
    linear, flexible = verdict.tests
    assert not verdict.added_value
    assert flexible.comparator_score > linear.comparator_score
    assert flexible.difference < 0.03
    assert verdict.comparator == FLEXIBLE
    assert {"age", "sex", "stage"} | ({cause} & {"site", "substage"}) <= set(verdict.adjusted_for)


@pytest.mark.parametrize("separations", [(0, 2), (2, 0)])
def test_verdict_needs_lead_over_both_comparators(separations):
    problem = create_problem(np.arange(300) % 2)
    linear, flexible = (
        simulate_candidate(problem, str(separation), separation, seed, omics=False)
        for seed, separation in enumerate(separations)
    )
    omics = simulate_candidate(problem, "omics", 2, 5)
    verdict = compute_verdict(problem, [linear, omics], linear, flexible)
    assert (verdict.added_value, verdict.comparator, verdict.tried) == (False, "2", 2)
    assert [test.is_beaten for test in verdict.tests] == [value == 0 for value in separations]
    assert verdict.low < 0 < verdict.high


def test_verdict_of_linear_only_board_names_its_comparator(tmp_path):
    board = sweep_expression(tmp_path, simulate_restated("response", 0, cause="site").cohort)
    path = board.directory / "sweep.json"
    sweep = json.loads(path.read_text())
    for key in ("flexible_comparator", "adjustments"):
        del sweep[key]
    path.write_text(json.dumps(sweep))
    added_value, adjustment, *_ = format_verdict(Board(board.directory))
    assert "shown. Against the linear clinical model" in added_value
    assert adjustment.startswith("Adjusted for: age, sex, stage. This board has only the linear")


def test_verdict_reports_worse_score_and_dropped_covariate(tmp_path):
    dataset = load_dataset("simulated:patients=200:genes=5:clinical=3:omics=0", covariates=["age"])
    board = sweep_expression(tmp_path, dataset, metric="brier")
    text = " ".join(format_verdict(board))
    assert "has a worse Brier score, by 0.0" in text
    assert "Adjusted for: age. Not adjusted for, but strongly predictive: stage." in text
    row = build_verdict_row(board)
    assert (row["adjusted_for"], row["unused_predictors"]) == (["age"], ["stage"])


def test_flexible_comparator_reruns_for_new_sites_but_not_new_budget(tmp_path):
    def list_keys(**settings):
        board = sweep_expression(tmp_path, cohort, **settings)
        return [record.key for record in board.list_records() if record.name == FLEXIBLE]

    cohort = simulate_restated("response", 0, cause="site", n_patients=90, n_genes=6).cohort
    assert list_keys() == list_keys(trials=1)
    cohort.adjustments["site"] = cohort.adjustments["site"].to_numpy()[::-1]
    assert len(list_keys()) == 2


def test_find_unused_predictors_names_only_strong_baseline_columns():
    rng = np.random.default_rng(0)
    risk, nonlinear = rng.normal(size=(2, 500))
    time = rng.exponential(size=500) / np.exp(risk + nonlinear**2)
    table = pd.DataFrame(
        {
            "age": rng.integers(40, 80, 500),
            "ecog": np.where(risk > 0, "poor", "good"),
            "bmi": nonlinear,
            "years": time,
            "died": rng.random(500) < 0.8,
            "pfs_months": time * 6,
            "note": [f"text {number}" for number in range(500)],
            **{f"noise_{number}": rng.normal(size=500) for number in range(20)},
        }
    )
    cohort = cohort_from_frames(table, tasks={"os": {"time": "years", "event": "died"}})
    problem = define_problem(cohort, "os", (), CVConfig())
    assert sorted(find_unused_predictors(cohort, problem)) == ["bmi", "ecog"]
