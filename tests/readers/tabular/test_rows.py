"""Row splitting, fuzzed against the standard library's CSV writer."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncobench.readers.tabular.rows import split_rows
from tests.readers.factories import (
    CLINICAL_CSV,
    fuzz_settings,
)

CLEAN = "patient,site,ldh\n007,Zürich,1.5\n008,Malmö,1250.25\n009,Leeds,3\n"


@fuzz_settings
@given(
    st.lists(st.lists(st.text('ab#,;\t"é'), min_size=3, max_size=3), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
)
def test_split_rows_inverts_csv_writer(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    assert [
        row for _, row in split_rows(enumerate(text.getvalue().splitlines()), delimiter)
    ] == rows


@fuzz_settings
@given(st.lists(st.text('a#"', max_size=4), min_size=1, max_size=8), st.sampled_from(",\t"))
def test_split_rows_keeps_rows_after_unbalanced_quote(notes, delimiter):
    rows = [["id", "note", "x"], *([f"p{n}", note, str(n)] for n, note in enumerate(notes))]
    parsed = split_rows(enumerate(map(delimiter.join, rows)), delimiter)
    assert [(row[0], row[2]) for _, row in parsed] == [(row[0], row[2]) for row in rows]


def test_split_rows_accepts_multiline_cell(load_cohort):
    cohort = load_cohort('covariates = ["age"]', 'id,note,age\na,"two\nlines",61\nb,one,50\n')
    assert cohort.clinical.age.to_dict() == {"a": 61, "b": 50}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        ("Cohort A, 2024\n\n" + CLEAN.replace(",", ";").replace(".", ",")).encode(),
        ("Cohort A,,\n,,\n" + CLEAN.replace("\n008", "\n\n,,\n008") + "Total,,1254.75\n").encode(),
        ("#a\t#b\n" + CLEAN.replace("patient,site", " Patient , SITE")).encode(),
    ],
)
def test_open_rows_ignores_encoding_delimiter_and_titles(load_cohort, data):
    clinical = load_cohort('covariates = ["site", "ldh"]', data).clinical
    assert clinical.to_dict("index") == {
        "007": {"site": "zürich", "ldh": 1.5},
        "008": {"site": "malmö", "ldh": 1250.25},
        "009": {"site": "leeds", "ldh": 3},
    }


@pytest.mark.parametrize(
    "table",
    [
        "id,sex,\na,M,x\nb,M,y\n",
        "id,sex\na,M\nb,M\n\nNote: sex at birth\n",
        'id,"Note\n(free text)",sex\na,x,M\nb,y,M\n',
        "#id,sex,age\na,M,61\nb,M,50\n",
        '"id" "sex"\n"a" "M"\n"b" "M"\n',
    ],
)
def test_open_rows_detects_header_and_footnotes(load_cohort, table):
    assert load_cohort("", table).clinical.sex.to_dict() == {"a": "male", "b": "male"}


def test_open_rows_keeps_patients_resembling_totals_or_comments(load_cohort):
    table = "Risk,Patient,Age\nHigh,P1,61\nAverage,P2,48\nAverage,,54.5\n"
    assert list(load_cohort("", table).patients) == ["P1", "P2"]
    assert list(load_cohort("", CLINICAL_CSV.replace("P2", "#2")).patients) == ["#2", "P1", "P3"]
