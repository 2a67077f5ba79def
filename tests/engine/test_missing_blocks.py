"""Sweeps that keep the patients who lack a block."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.calibration_scenarios import simulate_availability
from oncobench import Dataset, audit, load_dataset
from oncobench.api.config import SweepConfig, build_sweep_config, read_sweep_options
from oncobench.api.planning import plan_candidate, plan_sweep
from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.refit import fit_pipeline
from oncobench.errors import InputError
from oncobench.experiments.verdict import get_verdict
from tests.engine.factories import create_incomplete_cohort
from tests.support import SMALL_DATASET, read_results, run_small_sweep

MODELS = {"response": "logistic", "survival": "cox"}


def test_keep_policy_retains_patients_and_is_recorded(tmp_path):
    cohort, grid = create_incomplete_cohort(), {"task": "response", "models": "logistic"}
    grid["featurizers"] = "clinical+expression+mutated"
    (dropped,) = run_small_sweep(tmp_path, cohort, **grid)
    (kept,) = run_small_sweep(tmp_path, Dataset(cohort, missing_blocks="keep"), **grid)
    assert (dropped.info.n_patients, dropped.info.incomplete_blocks) == (60, {})
    assert (kept.info.n_patients, kept.info.block_exclusions) == (120, ())
    assert kept.problem.incomplete_blocks == {"expression": 40, "mutations": 30}
    (record,) = kept.list_scored_records()
    (task,) = plan_sweep(SweepConfig(cohort, **read_sweep_options(kept, record))).tasks
    assert task.candidates[0].config.name == record.name
    assert task.problem.incomplete_blocks == kept.problem.incomplete_blocks


def test_board_id_depends_on_indicator_blocks():
    def get_board_id(featurizers):
        config = SweepConfig(cohort, "response", featurizers, missing_blocks="keep")
        return plan_sweep(replace(config, models="logistic")).tasks[0].board_id

    cohort = create_incomplete_cohort()
    assert len({get_board_id(name) for name in ("clinical", "expression", "mutated")}) == 3
    assert get_board_id("expression") == get_board_id("clinical+expression")


def test_keep_policy_leaves_complete_cohort_unchanged(tmp_path):
    for policy in ("keep", "drop"):
        grid = {"task": "survival", "featurizers": "clinical+expression", "models": "cox"}
        run_small_sweep(tmp_path / policy, missing_blocks=policy, **grid)
    assert read_results(tmp_path / "keep") == read_results(tmp_path / "drop")


def test_policy_is_read_from_config_and_cohort_files(tmp_path):
    (tmp_path / "c.csv").write_text("id,age,label\nA,50,x\nB,60,y\n")
    toml = 'missing_blocks = "keep"\n[clinical]\npath = "c.csv"\n[tasks.t]\nlabel = "label"\n'
    (tmp_path / "c.toml").write_text(toml)
    (tmp_path / "sweep.toml").write_text('dataset = "c.toml"\nmissing-blocks = "drop"\n')
    assert load_dataset(tmp_path / "c.toml").missing_blocks == "keep"
    assert build_sweep_config(tmp_path / "sweep.toml", {}).missing_blocks == "drop"
    with pytest.raises(InputError, match="got missing_blocks='impute'"):
        SweepConfig(SMALL_DATASET, missing_blocks="impute")


@pytest.mark.parametrize("selector", ["anova:k=3", "pca:k=3"])
def test_block_steps_equal_those_fitted_on_patients_who_have_block(selector):
    def fit_candidate(policy):
        config = SweepConfig(
            cohort, "response", "expression", selector, "logistic:C=1", missing_blocks=policy
        )
        _, _, problem, candidate = plan_candidate(config)
        return fit_pipeline(Evaluation(cohort, problem, candidate, config.tuning_config)).X_train

    cohort = create_incomplete_cohort()
    has_block = cohort.patients.sort_values().isin(cohort.blocks["expression"].patients)
    kept = fit_candidate("keep")
    assert np.array_equal(kept[:, 0] > 0, has_block)
    assert kept[has_block, 1:] == pytest.approx(fit_candidate("drop"), abs=1e-4)
    assert kept[~has_block, 1:] == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("n_assayed", [0, 1, 18])
def test_sweep_scores_block_that_few_patients_have(tmp_path, task, n_assayed):
    cohort = create_incomplete_cohort()
    blocks = {
        name: block.subset(block.patients[:n_assayed]) for name, block in cohort.blocks.items()
    }
    (board,) = run_small_sweep(
        tmp_path,
        replace(cohort, blocks=blocks),
        task=task,
        featurizers="expression,clinical+expression+mutated",
        models=MODELS[task],
        missing_blocks="keep",
    )
    assert [record.summary.status for record in board.list_current_records()] == ["ok"] * 4


@pytest.mark.parametrize("task", MODELS)
@pytest.mark.parametrize("interacts", [False, True])
def test_verdict_rejects_informative_availability(tmp_path, task, interacts):
    cohort = simulate_availability(task, 0, interacts=interacts, n_genes=5).cohort
    (board,) = run_small_sweep(
        tmp_path,
        cohort,
        featurizers="clinical+expression",
        selectors="none",
        models={"response": "xgboost", "survival": "xgboost-cox"}[task],
        missing_blocks="keep",
    )
    verdict = get_verdict(board)
    linear, flexible = verdict.tests
    assert not verdict.added_value
    assert min(linear.comparator_score, flexible.comparator_score) > 0.6
    assert flexible.difference < 0.02
    assert "expression availability" in verdict.adjusted_for


@pytest.mark.parametrize("task", MODELS)
def test_clinical_first_finds_signal_in_incomplete_block(tmp_path, task):
    cohort = create_incomplete_cohort("simulated:patients=400:genes=10:omics=2.5")
    grid = {"featurizers": "clinical+expression+mutated", "models": "clinical-first"}
    (board,) = run_small_sweep(tmp_path, cohort, task=task, missing_blocks="keep", **grid)
    assert get_verdict(board).added_value


def test_audit_follows_policy():
    candidate = {"featurizer": "expression", "model": "logistic", "task": "response"}
    options = {"permutations": 1, "trials": 1, "outer": 2, "inner": 2, "jobs": 1, "quiet": True}
    result = audit(create_incomplete_cohort(), missing_blocks="keep", **candidate, **options)
    assert (result.n_patients, result.failures) == (120, ())
