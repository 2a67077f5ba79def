import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from oncobench.stats import intervals
from oncobench.stats.summary import Summarizer
from tests.stats.factories import create_problem, create_results, simulate_candidate


def compute_uninflated_error(problem, results):
    weights = intervals.draw_bootstrap_weights(problem)
    resampled = intervals.compute_bootstrap_scores(problem, results, weights)
    return intervals.compute_standard_error(resampled) / intervals.STANDARD_ERROR_INFLATION


@pytest.mark.parametrize("repeats", [1, 3])
def test_standard_error_of_null_auc_matches_mann_whitney(repeats):
    problem = create_problem(np.arange(400) % 2, repeats=repeats)
    exact = np.sqrt((40 + 40 + 1) / (12 * 40 * 40) / 5)
    assert compute_uninflated_error(
        problem, simulate_candidate(problem, "", 0, 1).results
    ) == pytest.approx(exact, rel=0.1)


def test_standard_error_of_constant_prediction_is_binomial():
    problem = create_problem((np.arange(200) < 60) * 1, "accuracy")
    error = compute_uninflated_error(problem, create_results(problem, np.full(200, -1)))
    assert error == pytest.approx(np.sqrt(0.3 * 0.7 / 200), rel=0.1)


def test_standard_error_ignores_duplicates_within_group():
    y, score = np.arange(100) % 2, np.random.default_rng(0).normal(size=100)
    single = create_problem(y)
    grouped = create_problem(y.repeat(4), groups=np.arange(100).repeat(4))
    expected = compute_uninflated_error(single, create_results(single, score))
    assert compute_uninflated_error(
        grouped, create_results(grouped, score.repeat(4))
    ) == pytest.approx(expected, 0.15)


def test_standard_error_with_one_group_per_fold_is_between_group_deviation():
    y, site = np.arange(200) % 2, np.arange(5).repeat(40)
    problem = create_problem(y, groups=site, inner=4)
    results = create_results(problem, np.where(site < 3, y, -y))
    assert compute_uninflated_error(problem, results) == pytest.approx(
        np.std([1, 1, 1, 0, 0]) / 5**0.5, rel=0.1
    )


def test_summary_averages_folds_without_pooling():
    problem = create_problem(np.arange(100) % 2)
    score = problem.y.astype(float)
    for fold in problem.folds:
        score[fold.test] += 3 * fold.index
    assert Summarizer(problem).summarize(create_results(problem, score)).score == 1


def test_perfect_score_has_exact_binomial_limit():
    problem = create_problem((np.arange(72) < 22) * 1)
    summary = Summarizer(problem).summarize(create_results(problem, problem.y))
    assert summary.low == pytest.approx(stats.binomtest(22, 22).proportion_ci().low)
    assert summary.high == 1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(0.001, 0.999), st.floats(1e-6, 2), st.sampled_from(["auc", "mcc", "log-loss"]))
def test_confidence_interval_contains_score_within_metric_limits(score, error, name):
    metric = create_problem(np.arange(20) % 2).task.get_metric(name)
    low, high = intervals.compute_confidence_interval(score, error, metric)
    assert metric.limits[0] <= low < score < high <= metric.limits[1]
