"""Covariates that the user did not name, and columns that are not used."""

import pandas as pd
import pytest

from oncobench.errors import InputError
from oncobench.readers import from_frames
from tests.readers.factories import format_notes


def test_default_covariates_match_nonstandard_names():
    table = pd.DataFrame(
        {"AGE_YRS": [50, 60], "CLIN_STAGE": ["I", "I"], "UICC_TUMOR_STAGE": ["IIb", "4"]}
    )
    cohort = from_frames(table)
    assert cohort.clinical.to_dict("list") == {"age": [50, 60], "stage": [2, 4]}
    # A saved model refers to a named column by that name.
    assert list(from_frames(table, covariates=["AGE_YRS"]).clinical) == ["age_yrs"]


def test_odd_cells_are_missing_unless_covariate_is_named():
    table = pd.DataFrame({"stage": ["I", "II", "III-IV", "IV"], "age": [50, -999, 70, 80]})
    cohort = from_frames(table)
    assert cohort.clinical.fillna(-1).to_dict("list") == {
        "age": [50, -1, 70, 80],
        "stage": [1, 2, -1, 4],
    }
    assert '"III-IV"' in format_notes(cohort)
    with pytest.raises(InputError, match="III-IV"):
        from_frames(table, covariates=["stage"])


def test_unusable_default_covariate_is_reported():
    cohort = from_frames(pd.DataFrame({"age": [50, -9, -9, 60], "sex": list("fmfm")}))
    assert list(cohort.clinical) == ["sex"]
    assert 'The covariate "age" is not used' in format_notes(cohort)


def test_grade_words_join_numeric_grades():
    table = pd.DataFrame({"grade": ["G1", "G2", "G3", "High Grade", "low-grade"]})
    assert from_frames(table).clinical["grade"].tolist() == [1, 2, 3, 3, 1]


def test_none_is_zero_only_among_counts():
    table = pd.DataFrame(
        {"nodes": ["None", 4, 9], "lesions": ["none", 1, 2], "ldh": ["None", 210, 180]}
    )
    first_row = from_frames(table, covariates=list(table)).clinical.iloc[0]
    assert first_row.fillna(-1).to_dict() == {"nodes": 0, "lesions": 0, "ldh": -1}


def test_none_does_not_depend_on_other_rows():
    table = pd.DataFrame(
        {
            "lesions": ["None", 1, 2],
            "pack_years": ["None", 12.5, 30],
            "ecog": ["None", 1, 2],
            "platelet_count": ["None", 250, 310],
        }
    )
    for n_rows in (1, 3):
        clinical = from_frames(table.head(n_rows), covariates=list(table)).clinical
        assert clinical.iloc[0].fillna(-1).tolist() == [0, 0, -1, -1]


def test_tcga_smoking_codes_are_categories():
    codes = ["1", "2.0", "4", "Current reformed smoker for > 15 years", "Lifelong Non-smoker"]
    table = pd.DataFrame({"tobacco_smoking_history_indicator": [*codes, "7"]})
    expected = ["never", "current", "former", "former", "never", ""]
    assert from_frames(table).clinical["smoking"].fillna("").tolist() == expected
    # A saved model reads its categorical covariates with this setting.
    assert from_frames(table.head(1), categorical=["smoking"]).clinical["smoking"].item() == "never"


def test_unused_plausible_columns_are_named():
    names = "age", "age_at_sequencing", "t_stage", "pfs_months", "best_response", "height"
    notes = format_notes(from_frames(pd.DataFrame(dict.fromkeys(names, (1, 2)))))
    assert [name for name in names if f'"{name}"' in notes] == list(names[1:5])


def test_unused_columns_are_not_named_without_outcomes(load_cohort):
    assert "os_months" in format_notes(load_cohort(""))
    assert not load_cohort(options={"outcomes": False}).notes
