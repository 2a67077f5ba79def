"""Alignment of a new cohort's covariates with the training data."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import oncobench
from oncobench import readers
from oncobench.errors import InputError
from tests.inference.factories import FAST_OPTIONS, load_cohort_pair, replace_covariates

TRAINING = load_cohort_pair()[0]
RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "stage": RANDOM.choice(["2", "3", "3a", "3b"], 150),
        "sex": RANDOM.choice(["F", "M"], 150),
        "code": RANDOM.choice([1, 2], 150),
        "ldh": RANDOM.normal(200, 30, 150),
        "months": TRAINING.outcomes["survival"].table["time"],
        "status": TRAINING.outcomes["survival"].table["event"],
    }
).rename_axis("patient")


def fit_cox(dataset):
    return oncobench.fit(
        dataset, task="survival", featurizer="clinical", model="cox", **FAST_OPTIONS
    )


def fit_on_covariates(covariates, **settings):
    tasks = {"survival": {"time": "months", "event": "status"}}
    return fit_cox(
        oncobench.cohort_from_frames(TABLE, covariates=covariates, tasks=tasks, **settings)
    )


def write_toml(table, directory, extra_toml=""):
    table.to_csv(directory / "new.csv")
    (directory / "new.toml").write_text(f'[clinical]\npath = "new.csv"\n{extra_toml}')
    return directory / "new.toml"


def test_covariate_schema_preserves_categorical_levels(tmp_path):
    model = fit_on_covariates(["stage", "sex"], categorical=["stage", "sex"])
    risks = model.predict(TABLE)["risk"]
    assert risks.round(9).nunique() == 8
    with pytest.raises(InputError, match=r'set categorical = \["stage"\]'):
        model.predict(oncobench.cohort_from_frames(TABLE))
    from_file = model.predict(write_toml(TABLE, tmp_path))
    assert list(from_file["risk"]) == pytest.approx(list(risks))


def test_predict_loads_remaining_covariates_when_one_is_absent(tmp_path):
    model, new = fit_on_covariates(["stage", "code", "ldh"]), TABLE.drop(columns="code")
    from_file = model.predict(write_toml(new, tmp_path), max_absent=0.99)
    assert "absent: code." in " ".join(from_file.attrs["notes"])
    assert list(from_file["risk"]) == pytest.approx(
        list(model.predict(new, max_absent=0.99)["risk"])
    )


def test_covariate_schema_rejects_third_value_of_binary_code():
    predicted = fit_on_covariates(["code"]).predict(pd.DataFrame({"code": [1, 2, 2, 0]}))
    assert list(predicted["note"]) == ["", "", "", "code is on another scale"]


def test_fit_rejects_level_containing_patient_id():
    relative = ["none"] * 149 + [f"twin of {TRAINING.patients[0]}"]
    with pytest.raises(InputError, match='"relative" names a patient'):
        fit_cox(replace_covariates(TRAINING, relative=relative))


def test_predict_reads_dataset_once(tmp_path, monkeypatch):
    model = fit_on_covariates(["stage", "code", "ldh"])
    toml = write_toml(TABLE.drop(columns="code"), tmp_path)
    read_dataset = Mock(wraps=readers.read_dataset)
    monkeypatch.setattr(readers, "read_dataset", read_dataset)
    model.predict(toml, max_absent=0.99)
    assert read_dataset.call_count == 1
