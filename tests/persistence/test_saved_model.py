import hashlib
import json
import re
import shutil
import zipfile
from dataclasses import fields, replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oncobench
from oncobench import estimators, featurizers
from oncobench.cohort import Cohort
from oncobench.errors import InputError, OncobenchError
from oncobench.inference.id_hashes import IdHashes
from oncobench.inference.profile_sketches import MutationSketch
from oncobench.persistence.codec import StateDecoder, StateEncoder
from oncobench.persistence.schema import RECORD_SCHEMAS
from tests.inference.factories import fit_model, load_cohort_pair, replace_outcome
from tests.persistence.released import ARCHIVES, FORMAT_2_DATASET, to_flat_table

RELEASED = sorted(entry.name for path in ARCHIVES for entry in zipfile.Path(path).iterdir())


@pytest.fixture(scope="module")
def released_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("released")
    for path in ARCHIVES:
        shutil.unpack_archive(path, directory)
    return directory


@pytest.fixture
def model_directory(tmp_path):
    fit_model().save(tmp_path / "model")
    return tmp_path / "model"


def replace_in_manifest(directory, old, new):
    text = (directory / "model.json").read_text()
    assert old in text
    (directory / "model.json").write_text(text.replace(old, new))


@pytest.mark.parametrize("name", RELEASED)
def test_load_model_reproduces_released_predictions(name, released_directory):
    patients, expected = (
        pd.read_csv(released_directory / name / file, index_col=0)
        for file in ("patients.csv", "expected.csv")
    )
    model = oncobench.load_model(released_directory / name)
    expected = expected.drop(columns=["note", "warning"], errors="ignore")
    predicted = model.predict(patients)[expected.columns]
    pd.testing.assert_frame_equal(predicted, expected, check_names=False, rtol=1e-5, atol=1e-7)


def test_released_models_cover_all_builtin_classes(released_directory):
    texts = "".join(path.read_text() for path in released_directory.glob("*/model.json"))
    expected = {*estimators.__all__, *featurizers.__all__, "PCA"}
    assert set(re.findall(r'"built-in": \{"class": "(\w+)"', texts)) >= expected
    assert "oncobench." not in texts


def test_released_model_recognizes_training_patients(released_directory):
    model = oncobench.load_model(released_directory / "1-response-logistic")
    ids = pd.Series("no", ["SIM-00001", "SIM-00099"])
    matches = [
        model.contents.fingerprints.find_training_patients(
            Cohort(ids.to_frame()), ids.replace("no", label), 48
        ).patients
        for label in ("no", "yes")
    ]
    assert sorted(map(list, matches)) == [[], ["SIM-00001"]]


def test_save_omits_patient_ids_and_uses_unique_salt(model_directory):
    arrays = np.load(model_directory / "arrays.npz")
    content = (model_directory / "model.json").read_bytes() + b"".join(
        a.tobytes() for a in arrays.values()
    )
    assert b"SIM-" not in content
    assert "SIM-".encode("utf-32-le") not in content
    other = fit_model(featurizer="clinical").contents.fingerprints
    assert other.salt != fit_model().contents.fingerprints.salt


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 2', '"format": 3', "newer oncobench"),
        ('"class": "Cox"', '"class": "json.JSONEncoder"', "corrupt"),
        ('{"encoding": {"featurizers"', '{"json.loads": {"featurizers"', "corrupt"),
        ('"arrays": "', '"arrays": "0', "does not match the SHA-256"),
        ('"state": {', '"state": ', "corrupt"),
    ],
)
def test_load_model_rejects_newer_or_corrupt_model(model_directory, old, new, message):
    replace_in_manifest(model_directory, old, new)
    with pytest.raises(InputError, match=message):
        oncobench.load_model(model_directory)


def test_load_model_rejects_pickled_array(model_directory):
    digest = json.loads((model_directory / "model.json").read_text())["arrays"]
    np.savez(model_directory / "arrays.npz", pickled=np.array([{}]))
    replace_in_manifest(
        model_directory,
        digest,
        hashlib.sha256((model_directory / "arrays.npz").read_bytes()).hexdigest(),
    )
    with pytest.raises(InputError, match="Object arrays cannot be loaded"):
        oncobench.load_model(model_directory)


def test_save_overwrites_only_models(model_directory, tmp_path):
    fit_model(featurizer="clinical").save(model_directory)
    assert oncobench.load_model(model_directory).info["featurizer"] == "clinical"
    for existing_path in (tmp_path, model_directory / "MLmodel"):
        with pytest.raises(InputError, match="Specify a new directory"):
            fit_model().save(existing_path)


def test_pyfunc_loader_reproduces_predictions(model_directory):
    import mlflow.pyfunc

    served, new = (
        mlflow.pyfunc.load_model(str(model_directory), suppress_warnings=True),
        load_cohort_pair()[1],
    )
    predicted = served.predict(to_flat_table(new))
    pd.testing.assert_frame_equal(predicted, fit_model().predict(new), check_names=False)
    with pytest.raises(InputError, match="Give a DataFrame"):
        served.predict("simulated")


@settings(max_examples=50, derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.tuples(inner, inner)
            | st.dictionaries(st.sampled_from(["array", "plugin", "x"]), inner)
        ),
        max_leaves=6,
    )
)
def test_codec_round_trips_plain_data(value):
    stored = json.loads(json.dumps(StateEncoder([]).encode_value(value), allow_nan=False))
    assert repr(StateDecoder({}, None, None).decode_value(stored)) == repr(value)


@pytest.mark.parametrize("name", RELEASED)
def test_save_rewrites_released_model_unchanged(name, released_directory, tmp_path):
    directories = released_directory / name, tmp_path
    oncobench.load_model(directories[0]).save(tmp_path)
    expected, actual = (json.loads((path / "model.json").read_text()) for path in directories)
    expected["info"].setdefault("time_origin", None)
    for key in ("format", "info", "state"):
        assert json.dumps(actual[key]) == json.dumps(expected[key])
    np.testing.assert_equal(*(dict(np.load(path / "arrays.npz")) for path in directories))


def test_released_models_cover_all_record_schemas(released_directory):
    texts = "".join(path.read_text() for path in released_directory.glob("*/model.json"))
    assert [tag for tag in RECORD_SCHEMAS if f'{{"{tag}": {{' not in texts] == []


@pytest.mark.parametrize("unit", [None, "years"])
def test_released_survival_model_recognizes_training_patients(unit, released_directory):
    model = oncobench.load_model(released_directory / "1-survival-cox")
    cohort = oncobench.load_dataset("simulated:patients=56:genes=5:omics=2").cohort
    # The ids and outcomes are the only evidence, as the omics blocks are removed.
    cohort = replace(cohort, blocks={})
    if unit:
        table = cohort.outcomes["survival"].table
        table = table.assign(time=table["time"] / 12)
        cohort = replace_outcome(cohort, "survival", table=table, unit=unit)
    with pytest.raises(InputError, match="trained on 48 of these 56"):
        model.validate(cohort)


def test_released_format_2_model_recognizes_training_patients(released_directory):
    model = oncobench.load_model(released_directory / "2-survival-cox")
    with pytest.raises(InputError, match="trained on 48 of these 56"):
        model.validate(FORMAT_2_DATASET)


def test_record_schemas_store_every_field():
    contents = fit_model(selector="pca").contents
    _, omics = contents.pipeline.weighted_branches
    covariates, matrix, mutations = contents.pipeline.schemas.values()
    records = [
        *(omics.branch.preprocessor, omics.branch.preprocessor.columns, *omics.branch.stages),
        *(replace(covariates, redacted_names=("sex",)), covariates.ranges["age"], mutations),
        *(replace(matrix, ranked_features=matrix.names), *matrix.scales, *matrix.distributions),
        *(contents.fingerprints, *contents.fingerprints.filters, *contents.fingerprints.sketches),
    ]
    schemas = {schema.record_class: schema for schema in RECORD_SCHEMAS.values()}
    for record in records:
        assert len(schemas[type(record)].to_fields(record)) == len(fields(record))
    # The round trip of the released models covers the others.
    assert set(schemas) - set(map(type, records)) <= {
        *(type(contents.pipeline), type(omics), IdHashes, MutationSketch)
    }


@pytest.mark.parametrize(
    "error",
    [
        RuntimeError("cannot cache function"),
        ImportError("libgomp.so.1"),
        MemoryError(),
        OSError("No space left"),
    ],
)
def test_load_model_attributes_scoring_failure_to_environment(model_directory, monkeypatch, error):
    monkeypatch.setattr("oncobench.algorithms.models.cox.Cox.predict", Mock(side_effect=error))
    with pytest.raises(OncobenchError, match=f"in this environment .{type(error).__name__}"):
        oncobench.load_model(model_directory)


def test_load_model_attributes_import_failure_to_environment(
    model_directory, tmp_path, monkeypatch
):
    (tmp_path / "broken_library.py").write_text('raise ValueError("numpy.dtype size changed")')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(
        "oncobench.algorithms.models.cox.Cox.predict", lambda *args: __import__("broken_library")
    )
    with pytest.raises(OncobenchError, match=r"in this environment .*dtype size changed"):
        oncobench.load_model(model_directory)


def test_load_model_distinguishes_unreadable_from_missing_file(model_directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.read_bytes", Mock(side_effect=PermissionError("denied")))
        with pytest.raises(OncobenchError, match="in this environment"):
            oncobench.load_model(model_directory)
    (model_directory / "arrays.npz").unlink()
    with pytest.raises(OncobenchError, match="is corrupt"):
        oncobench.load_model(model_directory)
