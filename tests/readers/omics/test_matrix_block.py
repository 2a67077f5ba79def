"""Feature selection and transforms of matrix blocks."""

import numpy as np
import pandas as pd
import pytest

from oncobench import cohort_from_frames
from tests.readers.factories import CLINICAL_CSV, FU_TASK_TOML, MATRIX_CSV_TOML, MATRIX_TXT_TOML
from tests.support import get_expression_frame


@pytest.mark.parametrize(
    ("values", "transform", "expected"),
    [
        ([250, 750], "log2-cpm", np.log2([250_001, 750_001])),
        ([0.5, 1023.5], "log2", np.log2([1.5, 1024.5])),
        ([3.5, 14.25], "none", [3.5, 14.25]),
    ],
)
def test_matrix_block_transforms_samples_independently(values, transform, expected):
    clinical = pd.DataFrame(index=["a", "b"])
    frame = pd.DataFrame([values, np.multiply(values, [3, 2])], ["a", "b"], ["G", "H"])
    for matrix in (frame, frame.T, frame[:1]):
        cohort = cohort_from_frames(clinical, matrices={"rna": matrix}, symbols="as-written")
        assert cohort.matrix("rna").transform == transform
        np.testing.assert_allclose(cohort.matrix("rna").values[0], expected, rtol=1e-6)


def test_matrix_block_drops_task_and_covariate_columns(load_cohort):
    table = "id,age,fu,os_status,EGFR,OS9\na,61,90.5,1,5.5,6\nb,50,20,0,7.5,8\n"
    block = load_cohort(MATRIX_TXT_TOML + FU_TASK_TOML, table, x_txt=table).blocks["expression"]
    assert list(block.features) == ["EGFR", "OS9"]
    assert block.values.tolist() == [[5.5, 6], [7.5, 8]]


def test_matrix_block_drops_outcome_named_columns(load_cohort):
    matrix = "id,survival_months,censorship,days_to_death,EFS,cell death\nP1,1.5,0,3,4.5,5.5\n"
    assert list(get_expression_frame(load_cohort(MATRIX_CSV_TOML, CLINICAL_CSV, x_csv=matrix))) == [
        "EFS",
        "cell death",
    ]
