"""Detection and correction of a cohort's shift in location or spread."""

import numpy as np
import pandas as pd
import pytest

from oncobench.errors import InputError
from oncobench.inference.shift import FeatureDistribution
from tests.inference.factories import fit_model, load_cohort_pair, replace_block, subset_cohort

NEW = load_cohort_pair()[1]
VALUES = NEW.blocks["expression"].values


def draw_genes(rng, n_patients, correlation):
    factor, noise = rng.normal(size=(n_patients, 1)), rng.standard_t(5, (n_patients, 50))
    values = np.sqrt(correlation) * factor + np.sqrt(1 - correlation) * noise
    values[:, :10] = np.exp(values[:, :10] / 2)
    return np.where(rng.random(values.shape) < 0.02, np.nan, values)


@pytest.mark.parametrize("correlation", [0, 0.3, 0.8])
def test_measure_shift_rarely_flags_same_population(correlation):
    rng, results = np.random.default_rng(0), []
    for _ in range(25):
        distribution = FeatureDistribution.from_frame(
            pd.DataFrame(draw_genes(rng, 80, correlation))
        )
        for n_patients in (1, 2, 3, 5, 10, 30, 100, 1000):
            shift = distribution.measure_shift("rna", draw_genes(rng, n_patients, correlation))
            results.append(shift.is_significant)
    assert np.mean(results) <= 0.01


def test_measure_shift_accepts_identical_discrete_profiles():
    calls = np.random.default_rng(0).choice([-1.0, 0, 0, 0, 1], (100, 30))
    distribution = FeatureDistribution.from_frame(pd.DataFrame(calls))
    assert not distribution.measure_shift("copy-number", np.zeros((2, 30))).is_significant


@pytest.mark.parametrize(("offset", "factor"), [(1, 1), (0, np.log(2)), (0, 1 / np.log(2))])
def test_measure_shift_recovers_planted_offset_and_factor(offset, factor):
    rng = np.random.default_rng(0)
    distribution = FeatureDistribution.from_frame(pd.DataFrame(rng.normal(size=(300, 100))))
    shift = distribution.measure_shift("rna", offset + factor * rng.normal(size=(200, 100)))
    assert shift.is_significant
    assert (shift.location, shift.spread) == pytest.approx((offset, factor), abs=0.15)


@pytest.mark.parametrize("n_stds", [1, 6])
def test_validate_scores_and_reports_shift_that_predict_rejects(n_stds):
    shifted = replace_block(NEW, "expression", values=VALUES + n_stds * VALUES.std(axis=0))
    with pytest.raises(InputError, match=r"beyond sampling.*--align"):
        fit_model().predict(shifted)
    validation = fit_model().validate(shifted)
    assert (validation.n_patients, validation.to_json()["shift"][0]["shifted"]) == (150, True)
    assert "beyond sampling" in " ".join(validation.notes)
    assert not fit_model().validate(NEW).shifts[0].is_significant


def test_align_recovers_training_predictions_after_affine_batch_effect():
    training, rng = load_cohort_pair()[0], np.random.default_rng(0)
    values = training.blocks["expression"].values * rng.uniform(0.3, 3, 40) + rng.normal(size=40)
    batch = replace_block(training, "expression", values=values.astype(np.float32))
    aligned = fit_model().predict(batch, align=True)
    np.testing.assert_allclose(aligned["risk"], fit_model().predict(training)["risk"], atol=1e-4)
    assert aligned["warning"].str.contains("aligned within this cohort").all()
    with pytest.raises(InputError, match="at least 10 patients"):
        fit_model().predict(subset_cohort(batch, batch.patients[:9]), align=True)
