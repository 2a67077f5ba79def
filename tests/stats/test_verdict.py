import json
import shutil

import numpy as np
import pytest
from scipy import stats

from oncobench.errors import WorkspaceError
from oncobench.experiments import verdict as verdict_module
from oncobench.experiments.verdict import get_verdict
from oncobench.plugins.datasets import load_dataset
from oncobench.reporting.terminal.verdict import format_verdict
from oncobench.stats import intervals
from oncobench.stats.added_value import compute_verdict
from oncobench.stats.paired_bootstrap import CandidatePredictions, PairedBootstrap
from oncobench.storage import Board
from tests.stats.factories import create_problem, simulate_candidate
from tests.support import (
    SMALL_DATASET,
    create_classifier_source,
    invoke_cli,
    run_small_sweep,
    write_plugin,
)

Y = np.arange(300) % 2
OMICS = {"task": "response", "featurizers": "expression", "models": "logistic"}


@pytest.mark.parametrize(("metric", "repeats"), [("auc", 1), ("auc", 2), ("log-loss", 1)])
def test_verdict_detects_planted_gain_in_either_metric_direction(metric, repeats):
    problem = create_problem(Y, metric, repeats=repeats)
    clinical = simulate_candidate(problem, "clinical", 0.5, 0, omics=False)
    candidates = [
        simulate_candidate(problem, "noise", 0, 1),
        clinical,
        simulate_candidate(problem, "good", 2, 2),
    ]
    verdict = compute_verdict(problem, candidates, clinical)
    assert (verdict.added_value, verdict.candidate, verdict.winner) == (True, "good", "good")
    assert 0 < verdict.low < verdict.difference < verdict.high
    assert verdict.difference == pytest.approx(abs(verdict.winner_score - verdict.comparator_score))
    assert verdict.winner_corrected == pytest.approx(verdict.winner_score)
    assert (verdict.tied, verdict.too_few_events, verdict.clinical_rival) == ((), False, None)
    if metric == "auc":
        truth = stats.norm.cdf(2 / 2**0.5) - stats.norm.cdf(0.5 / 2**0.5)
        assert verdict.low < truth < verdict.high


def test_verdict_corrects_best_noise_candidate_toward_chance():
    verdicts = []
    for seed in range(6):
        problem = create_problem(Y[:80], seed=seed)
        clinical = simulate_candidate(problem, "clinical", 0, [seed, 99], omics=False)
        candidates = [simulate_candidate(problem, f"noise {n}", 0, [seed, n]) for n in range(20)]
        verdicts.append(compute_verdict(problem, [clinical, *candidates], clinical))
    assert np.mean([verdict.winner_score for verdict in verdicts]) > 0.6
    assert np.mean([verdict.winner_corrected for verdict in verdicts]) == pytest.approx(
        0.5, abs=0.05
    )
    assert not any(verdict.added_value for verdict in verdicts)
    assert all(verdict.too_few_events and len(verdict.tied) >= 15 for verdict in verdicts)


def test_critical_value_matches_dunnett_and_ignores_copies():
    problem = create_problem(Y)
    base, *others = (simulate_candidate(problem, str(n), 0, n) for n in range(10))
    copies = [CandidatePredictions("copy", others[0].results, True) for _ in range(9)]
    bootstrap = PairedBootstrap(problem, [base, *others, *copies])

    def compute_critical_value(family):
        gain = bootstrap.compute_gains(family, base)[family[0]]
        single_gain = bootstrap.compute_gains(family[:1], base)[family[0]]
        return intervals.Z_95 * (gain.high - gain.low) / (single_gain.high - single_gain.low)

    assert compute_critical_value(copies) == pytest.approx(intervals.Z_95)
    # Dunnett's one-sided 5% point for nine comparisons with one control.
    assert compute_critical_value(others) == pytest.approx(2.42, abs=0.12)


def test_verdict_ignores_superseded_leak_in_winner_and_correction():
    problem = create_problem(Y[:80])
    clinical = simulate_candidate(problem, "clinical", 0, 99, omics=False)
    candidates = [clinical, *(simulate_candidate(problem, str(n), 0, n) for n in range(10))]
    before = compute_verdict(problem, candidates, clinical)
    after = compute_verdict(
        problem, [*candidates, simulate_candidate(problem, "leak", 9, 0, listed=False)], clinical
    )
    assert (after.added_value, after.winner, after.tried) == (False, before.winner, 12)
    assert after.winner_corrected == before.winner_corrected < before.winner_score


def test_verdict_flags_gain_matched_by_clinical_model():
    problem = create_problem(Y)
    clinical = simulate_candidate(problem, "linear", 0, 0, omics=False)
    candidates = [
        clinical,
        simulate_candidate(problem, "omics", 1.5, 1),
        simulate_candidate(problem, "tree", 3, 2, omics=False),
    ]
    verdict = compute_verdict(problem, candidates, clinical)
    assert (verdict.added_value, verdict.clinical_rival) == (True, "tree")


def test_verdict_finds_no_gain_for_copy_of_comparator():
    problem = create_problem(Y)
    clinical = simulate_candidate(problem, "clinical", 1, 0, omics=False)
    verdict = compute_verdict(
        problem, [clinical, CandidatePredictions("copy", clinical.results, True)], clinical
    )
    assert (verdict.added_value, verdict.low, verdict.high) == (False, None, None)
    assert verdict.tied == ("copy",)


def test_verdict_counts_each_evaluated_candidate_once(tmp_path):
    (board,) = run_small_sweep(tmp_path, **OMICS)
    first = get_verdict(board)
    assert (first.tried, first.omics_tried) == (2, 1)
    assert [test.comparator for test in first.tests] == [
        "clinical > none > logistic",
        "clinical-flexible > none > additive",
    ]
    assert first.winner == "expression > anova > logistic"
    record = board.list_scored_records()[0]
    shutil.copytree(record.directory, record.directory.with_name("rerun"))
    assert get_verdict(board) == first
    run_small_sweep(tmp_path, **OMICS, seed=1)
    run_small_sweep(tmp_path, "simulated:patients=90:genes=21", **OMICS)
    assert get_verdict(board) == first
    run_small_sweep(tmp_path, **OMICS, max_genes=1)
    assert get_verdict(board).omics_tried == 2
    run_small_sweep(tmp_path, **OMICS | {"models": "naive-bayes"}, metric="brier")
    assert get_verdict(board).omics_tried == 3
    assert len(board.list_scored_records()) == 1


def test_verdict_is_cached_and_tolerates_read_only_workspace(tmp_path, monkeypatch):
    def raise_workspace_error(*args):
        raise WorkspaceError("read-only")

    (board,) = run_small_sweep(tmp_path, **OMICS)
    with monkeypatch.context() as patch:
        patch.setattr("oncobench.storage.board.write_json", raise_workspace_error)
        expected = get_verdict(board)
    (board.directory / "verdict.json").write_text('{"key": "cut sh')
    assert get_verdict(board) == expected
    monkeypatch.setattr(verdict_module, "compute_verdict", raise_workspace_error)
    assert get_verdict(Board(board.directory)) == expected


def test_verdict_explains_untested_added_value(tmp_path):
    write_plugin(tmp_path, "model", "broken", create_classifier_source("raise ValueError('no')"))
    broken = {"models": "broken", "registry": (tmp_path / "registry",)}
    cases = {
        "no clinical covariates": (load_dataset(SMALL_DATASET, covariates=[]), {}),
        "no candidate that uses omics": (SMALL_DATASET, {"featurizers": "clinical"}),
        "no candidate has a score": (SMALL_DATASET, broken),
    }
    for reason, (dataset, settings) in cases.items():
        (board,) = run_small_sweep(tmp_path / reason, dataset, **OMICS | settings)
        verdict = get_verdict(board)
        assert (verdict.added_value, verdict.difference) == (False, None)
        assert reason in format_verdict(board)[0]


def test_verdict_command_reports_planted_survival_gain(tmp_path):
    dataset = "simulated:patients=400:genes=10:omics=3"
    settings = {"featurizers": "clinical,clinical+expression", "models": "cox,baseline"}
    (board,) = run_small_sweep(tmp_path, dataset, **settings)
    (row,) = json.loads(invoke_cli("verdict", "--workspace", tmp_path, "--format", "json"))
    best, clinical, _ = board.get_leaderboard_rows()
    assert (row["task"], row["added_value"], row["winner_score"]) == (
        "survival",
        True,
        best["score"],
    )
    linear_gain, flexible_gain = (test["difference"] for test in row["tests"])
    assert linear_gain == pytest.approx(best["score"] - clinical["score"])
    assert row["difference"] == min(linear_gain, flexible_gain)
    text = invoke_cli("verdict", "--workspace", tmp_path)
    assert "Added value of omics: shown" in text
    assert "too few events" not in text
    pairs = json.loads(
        invoke_cli("verdict", "--workspace", tmp_path, "--pairs", "--format", "json")
    )
    assert len(pairs) == 3
    assert " ".join(pairs[0]) == "task first second difference low high p_value p_holm"
    assert " ".join(row) == (
        "task metric added_value difference low high candidate comparator comparator_score "
        "omics_tried untested clinical_rival winner winner_score winner_corrected tried tied "
        "events too_few_events tests adjusted_for unused_predictors groups board"
    )
    assert pairs[0]["difference"] == pytest.approx(linear_gain)
