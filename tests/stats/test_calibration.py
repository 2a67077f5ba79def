import numpy as np
import pytest
from lifelines import KaplanMeierFitter
from sksurv.util import Surv

from oncobench.stats.calibration import (
    THRESHOLDS,
    compute_calibration_curve,
    compute_net_benefit,
    estimate_observed_risk,
)


def simulate_survival(size):
    """Return outcomes, and each patient's true risk of an event by time 1."""
    rng = np.random.default_rng(0)
    rate = np.exp(rng.normal(-0.5, 1, size))
    death, censoring_time = rng.exponential(1 / rate), rng.uniform(0, 3, size)
    return Surv.from_arrays(death < censoring_time, np.minimum(death, censoring_time)), 1 - np.exp(
        -rate
    )


def test_observed_risk_matches_lifelines():
    y, _ = simulate_survival(80)
    fit = KaplanMeierFitter().fit(y["time"], y["event"])
    low, high = fit.confidence_interval_.loc[:1.0].iloc[-1]
    assert estimate_observed_risk(y, 1.0) == pytest.approx(
        (1 - fit.predict(1.0), 1 - high, 1 - low)
    )


def test_observed_risk_is_nan_beyond_follow_up():
    assert np.isnan(estimate_observed_risk(Surv.from_arrays([True, False], [1, 2]), 5)).all()
    assert estimate_observed_risk(Surv.from_arrays([False, True], [1, 2]), 5)[0] == 1
    # Wilson's interval for none of curve, and for two of two.
    none, both = Surv.from_arrays([False, False], [1, 9]), Surv.from_arrays([True, True], [1, 2])
    assert estimate_observed_risk(none, 5) == pytest.approx((0, 0, 3.8415 / 4.8415), abs=1e-4)
    assert estimate_observed_risk(both, 5) == pytest.approx((1, 2 / 5.8415, 1), abs=1e-4)


def test_true_risks_are_calibrated_and_have_expected_benefit_under_censoring():
    y, risk = simulate_survival(6000)
    curve = compute_calibration_curve(risk, y, 1.0)
    assert curve.observed == pytest.approx(curve.predicted, abs=0.05)
    expected = [np.mean((risk >= t) * (risk - (1 - risk) * t / (1 - t))) for t in THRESHOLDS[:35]]
    assert compute_net_benefit(risk, y, 1.0)[:35] == pytest.approx(expected, abs=0.02)


def test_net_benefit_counts_true_and_false_positives():
    benefit = compute_net_benefit(np.array([0.9, 0.6, 0.6, 0.1]), np.array([1, 1, 0, 0]))
    by_threshold = dict(zip(THRESHOLDS, benefit, strict=True))
    assert [by_threshold[0.2], by_threshold[0.8], by_threshold[0.98]] == pytest.approx(
        [2 / 4 - 1 / 4 * 0.25, 1 / 4, 0]
    )


def test_calibration_averages_repeats_without_pooling():
    rng = np.random.default_rng(1)
    risks, y = rng.random((2, 200)), rng.integers(2, size=200)
    curves = [compute_calibration_curve(risk, y) for risk in risks]
    for field, value in vars(compute_calibration_curve(risks, y)).items():
        assert value == pytest.approx(np.mean([getattr(curve, field) for curve in curves], axis=0))
    assert compute_net_benefit(risks, y) == pytest.approx(
        np.mean([compute_net_benefit(r, y) for r in risks], 0)
    )


def test_calibration_curve_keeps_tied_risks_in_one_group():
    curve = compute_calibration_curve(np.full(200, 0.3), np.arange(200) < 50)
    assert (list(curve.predicted), list(curve.observed)) == (pytest.approx([0.3]), [0.25])
