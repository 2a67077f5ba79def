"""Parsing of covariates."""

import pytest

from oncobench.errors import InputError


def test_covariates_get_canonical_names_and_values(load_cohort):
    rows = "a,M,Stage IIIA,G2,3\nb,female,IIIa,GX,4\nc,MALE,3,1,5\nd,F,stage iv,'--,6\n"
    clinical = load_cohort("", "id,Gender,Pathologic Stage,grade,TMB\n" + rows).clinical
    assert clinical.fillna(-1).to_dict("list") == {
        "sex": ["male", "female", "male", "female"],
        "stage": [3, 3, 3, 4],
        "grade": [2, -1, 1, -1],
    }


def test_numeric_covariate_reports_row_of_text_cell(load_cohort):
    table = "id,age\na,61\n\nb,old\nc,50\n"
    with pytest.raises(InputError, match=r'clinical.csv, row 4, column "age": "old"'):
        load_cohort('covariates = ["age"]', table)
    assert load_cohort('missing = ["old"]', table).clinical.age.isna().tolist() == [
        False,
        True,
        False,
    ]
    assert load_cohort("recode.age.old = 90", table).clinical.age["b"] == 90


@pytest.mark.parametrize("code", ["-999", "999"])
def test_age_rejects_sentinel_values(load_cohort, code):
    table = f"id,age\na,61\nb,{code}\nc,50\n"
    with pytest.raises(InputError, match=r"row 3.*not an age"):
        load_cohort('covariates = ["age"]', table)
    assert load_cohort(f"missing = [{code}]", table).clinical.age.count() == 2


def test_categorical_covariate_keeps_dash_beside_plus(load_cohort):
    table = "Patient,ER,HER2\nP1,+,-\nP2,-,+\nP3,+,+\nP4,-,-\n"
    cohort = load_cohort('covariates = ["ER"]\n[tasks.t]\nlabel = "HER2"\n', table)
    assert list(cohort.clinical["er"]) == ["+", "-", "+", "-"]
    assert cohort.outcomes["t"].classes == ("-", "+")


@pytest.mark.parametrize(
    ("ages", "expected"),
    [
        ([60, 999], {"P0": 60}),
        ([60, 650], {"P0": 60}),
        ([999], {}),
        ([21915], {"P0": 60}),
        ([21915, 14610], {"P0": 60, "P1": 40}),
    ],
)
def test_age_unit_ignores_invalid_cell_in_small_file(import_cohort, ages, expected):
    rows = "".join(f"P{index},{age},{index + 1},Dead\n" for index, age in enumerate(ages))
    cohort = import_cohort({"c.csv": f"patient,age,os_months,os_status\n{rows}"})
    assert cohort.clinical["age"].dropna().to_dict() == expected
