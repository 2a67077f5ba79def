import hashlib
import io
import json

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression

import oncobench
from oncobench.errors import PluginError
from tests.inference.factories import FAST_OPTIONS, load_cohort_pair

TRAINING, NEW = load_cohort_pair()
MODEL = """
from oncobench import model
{imports}

@model(task="{task}")
def build(trial):
    return {estimator}
"""
FEATURIZER = """
import numpy as np
from oncobench import Columns, Features, featurizer

class Mean:
    def fit(self, cohort, y):
        self.kept = {kept}

    def transform(self, cohort):
        values = cohort.matrix("expression").values.mean(axis=1, keepdims=True)
        return Features(values, Columns.of(["mean"], block="expression", kind="continuous"))

@featurizer(blocks=["expression"])
def build():
    return Mean()
"""


def write_plugin(directory, kind, text):
    (directory / f"{kind}s").mkdir(exist_ok=True)
    (directory / f"{kind}s" / "mine.py").write_text(text)


def fit_and_save(directory, task="response", **components):
    components = {"featurizer": "clinical+expression", "model": "logistic"} | components
    return oncobench.fit(
        TRAINING, task=task, **components, out=directory / "m", registry=[directory], **FAST_OPTIONS
    )


def format_classifier_plugin(module, name, options=""):
    imports, estimator = f"from sklearn.{module} import {name}", f"{name}({options})"
    return MODEL.format(imports=imports, task="classification", estimator=estimator)


@pytest.mark.parametrize(
    ("text", "task", "expected_message"),
    [
        (
            format_classifier_plugin(
                "neighbors", "KNeighborsClassifier", 'trial.suggest_int("k", 3, 9)'
            ),
            "response",
            "mine embeds rows",
        ),
        (
            format_classifier_plugin("ensemble", "RandomForestClassifier", "3"),
            "subtype",
            "may embed",
        ),
        (
            MODEL.format(
                imports="from sksurv.linear_model import CoxPHSurvivalAnalysis",
                task="survival",
                estimator="CoxPHSurvivalAnalysis(1.0)",
            ),
            "survival",
            "may embed",
        ),
    ],
    ids=["neighbors", "forest", "cox"],
)
def test_load_model_requires_third_party_plugin(text, task, expected_message, tmp_path):
    write_plugin(tmp_path, "model", text)
    model = fit_and_save(tmp_path, task, model="mine")
    assert expected_message in model.info["disclosures"][0]
    loaded = oncobench.load_model(tmp_path / "m", registry=[tmp_path])
    pd.testing.assert_frame_equal(loaded.predict(NEW), model.predict(NEW))
    with pytest.raises(PluginError, match='needs the model "mine"'):
        oncobench.load_model(tmp_path / "m")


def test_load_model_rejects_untrusted_type(tmp_path):
    write_plugin(tmp_path, "model", format_classifier_plugin("tree", "DecisionTreeClassifier"))
    fit_and_save(tmp_path, model="mine")
    manifest = json.loads((tmp_path / "m/model.json").read_text())
    state = manifest["state"]["dict"]["pipeline"]["pipeline"]["estimator"]["plugin"]["state"]
    arrays, buffer = dict(np.load(tmp_path / "m/arrays.npz")), io.BytesIO()
    arrays[state["tree_"]["skops"]] = np.frombuffer(skops.io.dumps(json.JSONEncoder()), np.uint8)
    np.savez(buffer, **arrays)
    (tmp_path / "m/arrays.npz").write_bytes(buffer.getvalue())
    manifest["arrays"] = hashlib.sha256(buffer.getvalue()).hexdigest()
    (tmp_path / "m/model.json").write_text(json.dumps(manifest))
    with pytest.raises(PluginError, match=r"untrusted types: json\.encoder\.JSONEncoder"):
        oncobench.load_model(tmp_path / "m", registry=[tmp_path])


def test_load_model_rejects_plugin_with_changed_scores(tmp_path):
    text = format_classifier_plugin("linear_model", "LogisticRegression")
    write_plugin(tmp_path, "model", text)
    fit_and_save(tmp_path, model="mine")
    negated = (
        "class Negated(LogisticRegression):\n    decision_function = lambda self, X: -X[:, 0]\n"
    )
    write_plugin(
        tmp_path, "model", text.replace("return LogisticRegression", "return Negated") + negated
    )
    with pytest.raises(PluginError, match="no longer gives the scores"):
        oncobench.load_model(tmp_path / "m", registry=[tmp_path])


def test_fit_saves_third_party_featurizer_unless_it_stores_ids(tmp_path):
    write_plugin(
        tmp_path, "featurizer", FEATURIZER.format(kept='cohort.matrix("expression").features')
    )
    model = fit_and_save(tmp_path, featurizer="mine")
    loaded = oncobench.load_model(tmp_path / "m", registry=[tmp_path])
    pd.testing.assert_frame_equal(loaded.predict(NEW), model.predict(NEW))
    write_plugin(tmp_path, "featurizer", FEATURIZER.format(kept="cohort.patients"))
    with pytest.raises(PluginError, match="stores the training patients' ids"):
        fit_and_save(tmp_path, featurizer="mine")


def test_load_model_accepts_estimator_in_plugins_argument(tmp_path):
    components = {"featurizer": "clinical", "model": LogisticRegression()}
    model = oncobench.fit(TRAINING, task="response", **components, out=tmp_path, **FAST_OPTIONS)
    loaded = oncobench.load_model(tmp_path, plugins={"LogisticRegression": LogisticRegression()})
    pd.testing.assert_frame_equal(loaded.predict(NEW), model.predict(NEW))
