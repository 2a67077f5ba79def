import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from oncobench.stats.hazard_ratios import create_adjustment_terms, estimate_hazard_ratio


def censor_times(rng, death):
    censoring_time = rng.uniform(0, 6, len(death))
    return Surv.from_arrays(death < censoring_time, np.minimum(death, censoring_time))


def test_adjustment_removes_confounded_hazard_ratio():
    rng = np.random.default_rng(0)
    stage = rng.normal(size=400)
    score, y = stage + rng.normal(size=400), censor_times(rng, rng.exponential(np.exp(-stage)))
    terms, one_fold = (
        create_adjustment_terms(pd.DataFrame({"time": stage}), y["event"]),
        np.zeros(400),
    )
    unadjusted, adjusted = (
        estimate_hazard_ratio(y, score, one_fold),
        estimate_hazard_ratio(y, score, one_fold, terms),
    )
    assert adjusted.low < 1 < adjusted.high < unadjusted.low
    reference = CoxPHSurvivalAnalysis().fit(np.column_stack([score, stage]), y)
    assert adjusted.ratio == pytest.approx(np.exp(reference.coef_[0]), rel=1e-3)


def test_hazard_ratio_is_invariant_to_fold_shifts():
    rng = np.random.default_rng(1)
    score, fold = rng.normal(size=150), np.arange(150) % 3
    y = censor_times(rng, rng.exponential(np.exp(-score)))
    shifted = estimate_hazard_ratio(y, score + 2 * fold, fold)
    assert shifted.ratio == pytest.approx(estimate_hazard_ratio(y, score, fold).ratio, rel=1e-3)


def test_proportionality_test_detects_only_crossing_hazards():
    rng = np.random.default_rng(2)
    proportional_score, crossing = rng.normal(size=400), rng.integers(2, size=400) * 1.0
    death = (rng.exponential(size=400) * np.exp(-0.5 * proportional_score)) ** np.where(
        crossing, 0.4, 1.6
    )
    y, fold = censor_times(rng, death), np.arange(400) % 5
    assert estimate_hazard_ratio(y, crossing, fold).proportionality_p_value < 0.001
    assert estimate_hazard_ratio(
        y, proportional_score, fold, pd.DataFrame({"arm": crossing})
    ).nonproportional_covariates == ("arm",)
    y_proportional = censor_times(rng, rng.exponential(np.exp(-proportional_score)))
    assert (
        estimate_hazard_ratio(y_proportional, proportional_score, fold).proportionality_p_value
        > 0.05
    )


def test_adjustment_terms_omit_degenerate_covariates():
    age = np.random.default_rng(3).normal(60, 9, 40)
    covariates = pd.DataFrame({"age": age, "months": age * 12, "same": 1.0, "empty": np.nan})
    covariates["sex"] = ["f", "m", "m", None] * 10
    covariates["barcode"] = [f"B{number}" for number in range(40)]
    terms = create_adjustment_terms(covariates, np.ones(40, bool))
    assert list(terms.columns) == ["age", "sex"]
    assert np.isfinite(terms.to_numpy()).all()


def test_hazard_ratio_is_none_for_constant_or_perfect_score():
    y, fold = Surv.from_arrays(np.ones(30, bool), np.arange(1, 31)), np.zeros(30)
    assert estimate_hazard_ratio(y, np.zeros(30), fold) is None
    assert estimate_hazard_ratio(y, -np.arange(30.0), fold) is None
