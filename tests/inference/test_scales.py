import numpy as np
import pandas as pd
import pytest

from oncobench.inference.scales import CovariateRange


def test_covariate_range_rarely_rejects_skewed_values():
    draws = np.random.default_rng(0).lognormal(1.5, 1, (200, 1150))
    rejection_rates = [
        CovariateRange.from_values(pd.Series(sample[:150])).detect_outliers(sample[150:]).mean()
        for sample in draws
    ]
    assert np.mean(rejection_rates) < 0.0005


@pytest.mark.parametrize(("factor", "patients"), [(1 / 88.4, 1), (88.4, 1), (2.2, 30)])
def test_covariate_range_detects_different_unit(factor, patients):
    values = np.random.default_rng(0).normal(80, 18, 180)
    assert (
        CovariateRange.from_values(pd.Series(values[:150]))
        .detect_outliers(factor * values[150:][:patients])
        .mean()
        > 0.5
    )
