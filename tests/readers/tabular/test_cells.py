"""Decimal marks and thousands separators."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncobench.errors import InputError
from oncobench.readers.tabular.cells import parse_numbers
from tests.readers.factories import CLINICAL_CSV, MATRIX_CSV_TOML, fuzz_settings


@fuzz_settings
@given(
    st.floats(-1e9, 1e9), st.sampled_from(["{:.2f}", "{:,.2f}", "{:.4e}"]), st.sampled_from(".,")
)
def test_parse_numbers_accepts_either_decimal_mark(value, template, mark):
    text = template.format(value)
    localized = text if mark == "." else text.translate(str.maketrans(".,", ",."))
    (parsed,), (is_invalid,) = parse_numbers(pa.array([localized]), mark)
    assert (parsed, is_invalid) == (float(text.replace(",", "")), False)


@pytest.mark.parametrize("text", ['id,x\na,"1,234"\nb,17\n', "id;x\na;1.234\nb;17\n"])
def test_parse_numbers_rejects_ambiguous_separator_until_configured(load_cohort, text):
    with pytest.raises(InputError, match=r'row 2, column "x".*thousands'):
        load_cohort('covariates = ["x"]', text)
    parsed = {
        load_cohort(f'covariates = ["x"]\ndecimal = "{m}"', text).clinical.x["a"] for m in ".,"
    }
    assert parsed == {1.234, 1234}


def test_decimal_detection_ignores_list_in_other_column(load_cohort):
    table = 'Patient,Exons,days,status\nP1,19,"1,234",Dead\nP2,"19,21",600,Alive\n'
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        load_cohort('[tasks.t]\ntime = "days"\nevent = "status"\n', table)


def test_decimal_detection_rejects_lone_point_among_counts(load_cohort):
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        load_cohort(
            MATRIX_CSV_TOML, CLINICAL_CSV, x_csv="gene\tP1\tP2\nEGFR\t812\t1.430\nMYC\t340\t41\n"
        )
