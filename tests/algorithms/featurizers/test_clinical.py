import numpy as np
import pandas as pd
import pytest
from numpy import nan

from oncobench import featurizers
from oncobench.cohort import Cohort
from oncobench.errors import InputError

TRAINING = Cohort(
    pd.DataFrame({"age": [61.5, nan, 70], "site": ["left", "right", nan], "smoker": [0.0, 1, 1]})
)


def test_clinical_passes_numbers_and_encodes_training_levels():
    fitted = featurizers.Clinical().fit(TRAINING, None)
    test_covariates = pd.DataFrame(
        {"site": ["right", "both", nan], "extra": 1.0, "age": [50, nan, 40]}
    )
    features = fitted.transform(Cohort(test_covariates))
    assert list(features.columns.name) == ["age", "site=left", "site=right", "smoker"]
    assert list(features.columns.kind) == ["continuous", "binary", "binary", "binary"]
    np.testing.assert_array_equal(
        features.values, [[50, 0, 1, nan], [nan] * 4, [40, nan, nan, nan]]
    )
    assert fitted.get_input_features(["site=left", "site=right", "TP53"]) == ["site"]


def test_clinical_rejects_text_in_numeric_covariate():
    with pytest.raises(InputError, match='"age" held numbers'):
        featurizers.Clinical().fit(TRAINING, None).transform(Cohort(pd.DataFrame({"age": ["old"]})))


def test_clinical_without_observed_levels_returns_no_columns():
    cohort = Cohort(pd.DataFrame({"site": [None, None]}))
    assert featurizers.Clinical().fit(cohort, None).transform(cohort).values.shape == (2, 0)
