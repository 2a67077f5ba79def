import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from benchmarks.calibration_scenarios import simulate_sites
from oncobench.stats import intervals
from oncobench.stats.added_value import compute_verdict
from oncobench.stats.paired_bootstrap import CandidatePredictions
from oncobench.stats.summary import Summarizer
from tests.stats.factories import create_problem, create_results, simulate_candidate
from tests.support import invoke_cli, run_small_sweep

Y = np.arange(180) % 2


def test_interval_of_three_sites_matches_student_t():
    sites = np.arange(180) // 60
    problem = create_problem(Y, "accuracy", sites)
    is_correct = np.arange(180) % 60 < np.array([30, 36, 42])[sites]
    results = create_results(problem, np.where(is_correct, 1, -1) * (Y - 0.5))
    resamplings = intervals.draw_resamplings(problem)
    resampled = [
        intervals.compute_bootstrap_scores(problem, results, r.weights) for r in resamplings
    ]
    margin = intervals.Z_95 * intervals.compute_effective_error(resamplings, resampled)
    expected = stats.t.ppf(0.975, 2) * stats.sem([0.5, 0.6, 0.7])
    assert margin == pytest.approx(intervals.STANDARD_ERROR_INFLATION * expected, rel=0.06)


@pytest.mark.parametrize("n_sites", [3, 5, 10, 30])
def test_interval_covers_chance_with_site_specific_effects(n_sites):
    sites, rng = np.arange(180) // (180 // n_sites), np.random.default_rng(n_sites)
    problem = create_problem(Y, groups=sites)
    summarizer, covered = Summarizer(problem), []
    for _ in range(25):
        score = rng.normal(size=180) + rng.normal(size=n_sites)[sites] * (Y - 0.5)
        summary = summarizer.summarize(create_results(problem, score))
        covered.append(summary.low <= 0.5 <= summary.high)
    assert np.mean(covered) >= 0.92


def test_interval_of_agreeing_sites_is_no_narrower_than_without_groups():
    problem = create_problem(Y, groups=np.arange(180) // 60)
    results = create_results(problem, np.tile(np.random.default_rng(0).normal(size=60), 3))
    grouped, ungrouped = (
        Summarizer(case).summarize(results) for case in (problem, replace(problem, groups=None))
    )
    assert grouped.low == ungrouped.low < ungrouped.high == grouped.high


def test_interval_of_three_sites_is_stable_with_patients_without_site():
    widths, sites = [], np.arange(180) // 60
    for groups in (sites, np.where(np.arange(180) < 174, sites, np.arange(180))):
        problem = create_problem(Y, groups=groups)
        summary = Summarizer(problem).summarize(simulate_candidate(problem, "", 1, 0).results)
        widths.append(summary.high - summary.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_interval_of_tiny_groups_matches_no_groups():
    problem = create_problem(Y, groups=np.maximum(np.arange(180), np.arange(180) // 2 + 4))
    results = simulate_candidate(problem, "", 1, 0).results
    grouped, ungrouped = (
        Summarizer(case).summarize(results) for case in (problem, replace(problem, groups=None))
    )
    assert grouped.high - grouped.low == pytest.approx(ungrouped.high - ungrouped.low, rel=0.1)


def test_interval_of_constant_prediction_is_missing():
    problem = create_problem(Y)
    constant = CandidatePredictions(
        "constant", create_results(problem, np.zeros(180)), uses_omics=False
    )
    summary = Summarizer(problem).summarize(constant.results)
    assert (summary.score, summary.low, summary.high) == (0.5, None, None)
    perfect = CandidatePredictions("perfect", create_results(problem, Y), uses_omics=True)
    verdict = compute_verdict(problem, [constant, perfect], constant)
    assert verdict.added_value
    assert verdict.low == pytest.approx(stats.beta.ppf(0.025, 90, 1) - 0.5)


@pytest.mark.parametrize(("n_sites", "n_inner"), [(2, 5), (3, 2), (5, 4)])
def test_problem_leaves_one_site_out_despite_patients_without_site(n_sites, n_inner):
    groups = np.append(np.arange(174) * n_sites // 174, 10 + np.arange(6))
    problem = create_problem(Y, groups=groups)
    assert (problem.cv.outer, problem.cv.inner) == (n_sites, n_inner)
    for fold in problem.folds:
        assert {site for site in groups[fold.test] if site < 10} == {fold.index}
        assert len(fold.inner) == n_inner
        for split in fold.inner if n_sites > 2 else ():
            assert not set(groups[split.train]) & set(groups[split.test])


def test_summary_omits_site_with_one_class():
    problem = create_problem(np.where(np.arange(180) < 45, 0, Y), groups=np.arange(180) // 45)
    results = simulate_candidate(problem, "", 1, 0).results
    defined = [result.metrics["auc"] for result in results[1:]]
    summary = Summarizer(problem).summarize(results)
    assert summary.low < summary.score == pytest.approx(np.mean(defined))


def test_verdict_command_reports_each_site(tmp_path):
    cohort = simulate_sites("response", 0, n_sites=3, signal="gain").cohort
    options = {"featurizers": "expression", "models": "logistic", "outer": 5, "inner": 5}
    (board,) = run_small_sweep(tmp_path, cohort, **options)
    (row,) = json.loads(invoke_cli("verdict", "--workspace", tmp_path, "--format", "json"))
    expected = {}
    for fold, result in zip(board.problem.folds, board.list_scored_records()[0].folds, strict=True):
        (site,) = set(cohort.groups[board.problem.patients[fold.test]])
        expected[site] = roc_auc_score(board.problem.y[fold.test], result.prediction.score)
    assert {site["group"]: site["winner_score"] for site in row["groups"]} == pytest.approx(
        expected
    )
    assert f"site 2 {expected['site 2']:.3f}" in invoke_cli("verdict", "--workspace", tmp_path)


def test_folds_of_tiny_groups_are_stratified_and_keep_groups_whole():
    groups = np.append(np.arange(300), np.arange(100))
    y = (groups % 3 == 0) * 1
    for fold in create_problem(y, groups=groups).folds:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert np.bincount(y[fold.test]) == pytest.approx(np.bincount(y) / 5, abs=2)
