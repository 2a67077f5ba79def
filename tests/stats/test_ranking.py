"""Rank-based tests across cohorts, against exhaustive and independent answers."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from oncobench.stats import ranking
from oncobench.stats.comparison import adjust_holm

SCORES = np.random.default_rng(0).normal([0, 0.2, 1, 2], 0.6, (12, 4))


def test_friedman_matches_closed_form():
    ranks = ranking.rank_scores(SCORES)
    assert (ranks.argmin(axis=1) == SCORES.argmax(axis=1)).all()
    expected = 12 * 12 / (4 * 5) * ((ranks.mean(axis=0) ** 2).sum() - 4 * 5**2 / 4)
    assert ranking.compute_friedman_test(ranks) == pytest.approx(
        (expected, stats.chi2.sf(expected, 3))
    )
    assert ranking.compute_friedman_test(ranking.rank_scores(np.ones((5, 3)))) == (0, 1)


def test_holm_wilcoxon_matches_scikit_posthocs():
    # scikit_posthocs.posthoc_wilcoxon(SCORES.T, p_adjust="holm"), above the diagonal.
    expected = [0.01611328125, 0.0029296875, 0.0029296875, 0.0068359375, 0.0029296875, 0.0029296875]
    p_values = [
        ranking.compute_wilcoxon_p_value(ranking.compute_differences(first, second))
        for first, second in combinations(SCORES.T, 2)
    ]
    assert adjust_holm(np.array(p_values)) == pytest.approx(expected)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([-np.inf, -2, -1, 0, 1, 2, 3]), max_size=6))
def test_wilcoxon_matches_enumeration_with_ties_and_failures(values):
    differences = np.array(values, float)
    nonzero = differences[differences != 0]
    ranks = stats.rankdata(abs(nonzero))
    sums = np.array([ranks @ signs for signs in product((-1, 1), repeat=len(ranks))])
    expected = np.mean(abs(sums) >= abs(ranks @ np.sign(nonzero)))
    assert ranking.compute_wilcoxon_p_value(differences) == pytest.approx(expected)


def test_differences_distinguish_failures_from_absences():
    first, second = np.array([[1, np.nan, -np.inf, -np.inf, 0.1 + 0.2], [0, 1, 1, -np.inf, 0.3]])
    assert ranking.compute_differences(first, second).tolist() == [1, -np.inf, 0, 0]


def test_mean_interval_matches_scipy():
    interval = stats.ttest_1samp(SCORES[:, 0], 0).confidence_interval()
    actual = ranking.compute_mean_interval(np.append(SCORES[:, 0], -np.inf))
    assert actual == pytest.approx((SCORES[:, 0].mean(), *interval))


@pytest.mark.parametrize(("n_present", "shape"), [(18, (18, 4)), (3, (20, 3))])
def test_complete_block_keeps_most_results(n_present, shape):
    is_present = np.ones((20, 4), bool)
    is_present[n_present:, 1] = False
    assert tuple(mask.sum() for mask in ranking.find_complete_block(is_present)) == shape


def test_cliques_are_maximal_and_contain_no_different_pair():
    is_different = np.zeros((5, 5), bool)
    is_different[0, 3] = is_different[1, 3] = is_different[:4, 4] = True
    assert ranking.find_cliques(is_different | is_different.T) == [(0, 2), (2, 3)]
