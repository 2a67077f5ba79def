import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, roc_auc_score
from sksurv.metrics import cumulative_dynamic_auc
from sksurv.util import Surv

from oncobench.stats.curves import average_curves, compute_precision_recall_curve, compute_roc_curve
from oncobench.tasks import SurvivalTask
from oncobench.tasks.base import BinaryScores


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 30))
def test_curve_area_matches_sklearn_and_coordinates(seed, levels):
    rng = np.random.default_rng(seed)
    case, weight = np.arange(30) < rng.integers(1, 29), rng.uniform(0.5, 2, 30)
    score = rng.integers(levels, size=30)
    for compute_curve, reference in (
        (compute_roc_curve, roc_auc_score),
        (compute_precision_recall_curve, average_precision_score),
    ):
        curve = compute_curve(BinaryScores(case, score, weight))
        assert curve.area == pytest.approx(reference(case, score, sample_weight=weight))
        assert np.trapezoid(curve.y, curve.x) == pytest.approx(curve.area)
        mean = average_curves([curve])
        assert np.trapezoid(mean.y, mean.x) == pytest.approx(curve.area, abs=0.005)


def test_average_curves_does_not_pool_folds():
    case = np.array([False, False, True, True])
    folds = [compute_roc_curve(BinaryScores(case, np.arange(4) + shift)) for shift in (0, 100)]
    mean = average_curves(folds)
    assert mean.area == 1
    assert (mean.y[1:] == 1).all()


def test_roc_curve_at_horizon_matches_sksurv():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=300)
    death, censoring_time = rng.exponential(np.exp(-risk)), rng.uniform(0, 3, 300)
    y = Surv.from_arrays(death < censoring_time, np.minimum(death, censoring_time))
    test = np.flatnonzero(y["time"] < 2)[:80]
    [expected], _ = cumulative_dynamic_auc(y, y[test], risk[test], [1.0])
    scores = SurvivalTask(horizon=1.0).to_binary_scores(y, y[test], risk[test], 1)
    assert compute_roc_curve(scores).area == pytest.approx(expected)
