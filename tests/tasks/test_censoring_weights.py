"""Censoring-weighted metrics against the uncensored truth, with whole-year times.

Each patient is repeated with every censoring time, so censoring is exactly independent and a
correctly weighted metric equals its uncensored value.
"""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from oncobench.algorithms.survival import make_survival_array
from oncobench.stats.calibration import estimate_observed_risk
from oncobench.stats.curves import compute_precision_recall_curve, compute_roc_curve
from oncobench.tasks import Prediction, SurvivalTask

CENSORING_TIMES = np.array([1, 1, 2, 3, 4, 5, 5, 6, 8])


@pytest.fixture(params=[(0, 5.0), (1, 3.0), (2, 4.5)])
def cohort(request):
    """The task, true event times, risks, and the censored outcomes and risks of all copies."""
    seed, horizon = request.param
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=80).round(1)
    time = np.ceil(rng.exponential(4 * np.exp(-risk)))
    event_time, censoring_time = time.repeat(len(CENSORING_TIMES)), np.tile(CENSORING_TIMES, 80)
    y = make_survival_array(event_time <= censoring_time, np.minimum(event_time, censoring_time))
    return SurvivalTask("years", horizon), time, risk, y, risk.repeat(len(CENSORING_TIMES))


def predict_true_curves(task, risk):
    return np.exp(-np.outer(np.exp(risk), np.floor(task.times)) / 4)


def compute_metrics(task, y, risk):
    return task.compute_metrics(y, y, Prediction(risk, risk, predict_true_curves(task, risk)))


def test_weighted_metrics_equal_uncensored_truth(cohort):
    task, time, risk, y, repeated_risk = cohort
    brier = (((time[:, None] > task.times) - predict_true_curves(task, risk)) ** 2).mean(axis=0)
    is_comparable = (time[:, None] < time) & (time[:, None] < task.horizon)
    concordance = (np.sign(risk[:, None] - risk) + 1) / 2
    scores = compute_metrics(task, y, repeated_risk)
    assert scores["ibs"] == pytest.approx(np.trapezoid(brier, task.times) / np.ptp(task.times))
    assert scores["uno-c"] == pytest.approx(concordance[is_comparable].mean())
    assert scores["td-auc"] == pytest.approx(roc_auc_score(time <= task.horizon, risk))


def test_curves_at_horizon_equal_uncensored_truth(cohort):
    task, time, risk, y, repeated_risk = cohort
    scores, is_case = task.to_binary_scores(y, y, repeated_risk, 1), time <= task.horizon
    assert compute_roc_curve(scores).area == pytest.approx(roc_auc_score(is_case, risk))
    assert compute_precision_recall_curve(scores).area == pytest.approx(
        average_precision_score(is_case, risk)
    )


def test_observed_risk_equals_uncensored_truth(cohort):
    task, time, _, y, _ = cohort
    assert estimate_observed_risk(y, task.horizon)[0] == pytest.approx(
        np.mean(time <= task.horizon)
    )


def test_survival_metrics_are_invariant_to_row_order(cohort):
    task, _, _, y, risk = cohort
    order = np.random.default_rng(0).permutation(len(y))
    expected = compute_metrics(task, y, risk)
    assert compute_metrics(task, y[order], risk[order]) == pytest.approx(expected, rel=1e-12)


def test_concordance_is_one_half_for_unit_hazard_ratio(cohort):
    task, _, _, y, _ = cohort
    scores = compute_metrics(task, np.tile(y, 2), np.repeat([0.0, 1.0], len(y)))
    assert [scores[name] for name in ("c-index", "uno-c", "td-auc")] == pytest.approx([0.5] * 3)
