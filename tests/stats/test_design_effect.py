"""Copies of a patient add no information, so grouped statistics must equal the originals'."""

import numpy as np
import pytest
from sksurv.util import Surv

from oncobench.stats.calibration import compute_calibration_curve
from oncobench.stats.hazard_ratios import estimate_hazard_ratio
from oncobench.stats.logrank import compute_logrank_test

RNG = np.random.default_rng(0)
SCORE = RNG.normal(size=420)
Y = Surv.from_arrays(RNG.random(420) < 0.7, RNG.exponential(np.exp(-0.15 * SCORE)))
COPIES = RNG.permutation(np.tile(np.arange(420), 3))


def test_compute_logrank_test_discounts_copies():
    tertiles = np.digitize(SCORE, [-0.43, 0.43])
    expected, _ = compute_logrank_test(Y, tertiles)
    statistic, _ = compute_logrank_test(Y[COPIES], tertiles[COPIES], COPIES)
    assert statistic == pytest.approx(expected, rel=0.1)


def test_estimate_hazard_ratio_discounts_copies():
    folds = np.arange(420) % 5
    expected = estimate_hazard_ratio(Y, SCORE, folds)
    actual = estimate_hazard_ratio(Y[COPIES], SCORE[COPIES], folds[COPIES], groups=COPIES)
    assert np.log(actual.high / actual.low) == pytest.approx(
        np.log(expected.high / expected.low), rel=0.15
    )


def test_compute_calibration_curve_discounts_copies():
    risks, labels = 1 / (1 + np.exp(-SCORE)), Y["event"].astype(int)
    expected = compute_calibration_curve(risks, labels)
    actual = compute_calibration_curve(risks[COPIES], labels[COPIES], groups=COPIES)
    np.testing.assert_allclose(actual.high - actual.low, expected.high - expected.low, rtol=0.15)
