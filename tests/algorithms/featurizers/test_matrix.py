import numpy as np
import pandas as pd
from numpy import nan

from oncobench import featurizers
from oncobench.cohort import Cohort, Matrix


def make_matrix_cohort(**columns):
    matrix = Matrix.from_frame(pd.DataFrame(columns))
    return Cohort(pd.DataFrame(index=matrix.patients), {"protein": matrix})


def test_matrix_columns_avoids_copy_and_aligns_features_by_name():
    training = make_matrix_cohort(VHL=[1, 2], BAP1=[0, 1])
    fitted = featurizers.MatrixColumns("protein").fit(training, None)
    assert fitted.transform(training).values is training.matrix("protein").values
    features = fitted.transform(make_matrix_cohort(VHL=[7], ALB=[9]))
    np.testing.assert_array_equal(features.values, [[nan, 7]])
    assert list(features.columns.name) == ["BAP1 protein", "VHL protein"]
    assert list(features.columns.gene) == ["BAP1", "VHL"]
    assert set(features.columns.kind) == {"continuous"}
    assert fitted.get_input_features(["VHL protein", "BAP1"]) == ["VHL"]


def test_matrix_columns_detects_binary_values():
    cohort = make_matrix_cohort(VHL=[1, nan], BAP1=[0, 1])
    features = featurizers.MatrixColumns("protein").fit(cohort, None).transform(cohort)
    assert set(features.columns.kind) == {"binary"}
