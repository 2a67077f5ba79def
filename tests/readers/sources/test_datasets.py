"""Validation of a dataset TOML, and the options of `read_dataset`."""

import pytest

from oncobench.errors import InputError
from oncobench.readers.codes import COVARIATE_UNAVAILABLE
from tests.readers.factories import OS_TASK_TOML


def test_read_dataset_suggests_key_for_misspelling(load_cohort):
    with pytest.raises(InputError, match=r'cohort.toml, clinical: .*Did you mean "covariates"'):
        load_cohort('covariate = ["age"]')


def test_read_dataset_loads_valid_optional_covariates(load_cohort):
    table = "id,t,e,age,ldh,tmb\na,1,1,61,200,1\nb,2,0,50,300,2\nc,3,0,55,250,>5\n"
    options = {"optional_covariates": ["absent", "age", "t", "ldh", "tmb"]}
    cohort = load_cohort(OS_TASK_TOML, table, options=options)
    assert cohort.clinical.to_dict("list") == {"age": [61, 50, 55], "ldh": [200, 300, 250]}
    assert [note.code for note in cohort.notes] == [COVARIATE_UNAVAILABLE] * 3
    cohort = load_cohort(
        OS_TASK_TOML, table, options={"covariates": ["ldh"], "optional_covariates": ["age"]}
    )
    assert list(cohort.clinical) == ["ldh", "age"]
