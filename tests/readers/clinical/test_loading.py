"""Joining and filtering of clinical tables."""

import pytest

from oncobench.cohort import Exclusion
from oncobench.errors import InputError
from tests.readers.factories import MATRIX_TSV_TOML
from tests.support import get_expression_frame


def test_repeated_rows_must_agree(load_cohort):
    assert load_cohort("", "id,age\na,61\na,61\nb,50\n").clinical.age.tolist() == [61, 50]
    with pytest.raises(InputError, match=r"row 3.*in row 2"):
        load_cohort('covariates = ["age"]', "id,age\na,61\na,62\n")


def test_where_filters_rows_and_group_assigns_groups(load_cohort):
    table = "id,project,site\na,K,x\nb,L,x\nc,K,x\nd,K,\n"
    cohort = load_cohort('where = { project = "K" }\ngroup = "site"', table)
    assert cohort.excluded == (Exclusion("filtered out by `where`", 1),)
    assert cohort.groups["a"] == cohort.groups["c"] != cohort.groups["d"]


def test_per_sample_table_uses_primary_sample_row(load_cohort):
    clinical = "sample\t_PATIENT\tage\nTCGA-AA-0001-11\tTCGA-AA-0001\t1\n"
    clinical += "TCGA-AA-0001-01\tTCGA-AA-0001\t2\n"
    cohort = load_cohort(
        MATRIX_TSV_TOML, clinical, x_tsv="sample\tTCGA-AA-0001-11\tTCGA-AA-0001-01\nA\t1.5\t9.5\n"
    )
    assert (cohort.clinical.age.tolist(), get_expression_frame(cohort).A.tolist()) == ([2], [9.5])
