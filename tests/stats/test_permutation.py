"""Permutations, permutation p-values and the vectorized log-rank test."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from oncobench.stats.logrank import (
    compute_corrected_p_values,
    compute_logrank_statistics,
    compute_logrank_test,
)
from oncobench.stats.permutation import compute_permutation_p_value, draw_permutation
from oncobench.tasks import CVConfig, Problem, SurvivalTask

HYPOTHESIS_SETTINGS = settings(max_examples=30, derandomize=True, deadline=None)


def create_problem(y, groups=None, seed=0):
    task = SurvivalTask()
    return Problem(task, task.metrics[0], pd.RangeIndex(len(y)), y, groups, CVConfig(seed=seed))


def create_outcomes(time, event):
    return np.array(list(zip(event, time, strict=True)), [("event", bool), ("time", float)])


@HYPOTHESIS_SETTINGS
@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.integers(0, 99))
def test_permutation_exchanges_whole_groups_of_equal_size(groups, index):
    groups = np.array(groups)
    order = draw_permutation(create_problem(groups, groups), index)
    assert sorted(order) == list(range(len(groups)))
    for group in set(groups):
        (source,) = set(groups[order][groups == group])
        assert (groups == source).sum() == (groups == group).sum()


def test_permutation_reaches_every_allowed_order():
    groups = np.array([0, 1, 0, 1, 2])
    assert (
        len({tuple(draw_permutation(create_problem(groups, groups), n)) for n in range(100)})
        == 2 * 2 * 2
    )


def test_p_value_counts_ties_and_failures_conservatively():
    assert compute_permutation_p_value(0.7, np.array([0.5, 0.6, 0.6])) == 1 / 4
    assert compute_permutation_p_value(0.1 + 0.2, np.array([0.3, np.nan, 0.1, 0.9])) == 4 / 5


@HYPOTHESIS_SETTINGS
@given(st.integers(0, 10_000), st.integers(2, 5), st.integers(2, 60), st.booleans())
def test_logrank_statistic_matches_lifelines(seed, k, distinct_times, has_unassigned):
    rng = np.random.default_rng(seed)
    y = create_outcomes(rng.integers(0, distinct_times, 50), rng.random(50) < 0.6)
    grouping = np.arange(50) % (k + has_unassigned) - has_unassigned
    groupings = np.array([rng.permutation(grouping) for _ in range(2)])
    assume(y["event"].any())
    expected = [compute_logrank_test(y, labels)[0] for labels in groupings]
    assert compute_logrank_statistics(y, groupings) == pytest.approx(expected, abs=1e-9)


def test_correction_penalizes_distinct_groupings_only():
    rng = np.random.default_rng(0)
    y = create_outcomes(rng.exponential(size=120), rng.random(120) < 0.7)
    groupings = [rng.integers(0, k, 120) for k in (2, 3, 4, 2)]
    uncorrected = np.array([compute_logrank_test(y, labels)[1] for labels in groupings])
    single = compute_corrected_p_values(create_problem(y), groupings[:1], 1500)
    assert single[0] == pytest.approx(uncorrected[0], abs=0.04)
    assert compute_corrected_p_values(create_problem(y), groupings[:1] * 3, 1500) == single * 3
    # These groupings are independent, which is when Sidak's correction is exact.
    sidak = 1 - (1 - uncorrected) ** 4
    assert compute_corrected_p_values(create_problem(y), groupings, 1500) == pytest.approx(
        sidak, abs=0.04
    )
