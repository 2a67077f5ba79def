"""Public interface of the networks and of GeneNetRanker."""

import json
import runpy
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator
from sksurv.metrics import concordance_index_censored

from oncobench.algorithms.survival import make_survival_array
from oncobench.cohort import Columns
from oncobench.errors import InputError
from oncobench.estimators import MLP, DeepSurv, GeneNet
from oncobench.selectors import GeneNetRanker

REGISTRY = Path(__file__).parents[3] / "registry"
TRAIN, TEST = slice(300), slice(300, None)
EFFECTS = ("missense", "nonsense", "shift")


@pytest.fixture(scope="module")
def mutations():
    """G3 nonsense calls increase the log odds of late stage, and G7 missense calls decrease it."""
    rng = np.random.default_rng(0)
    genes = [f"G{i}" for i in range(12) for _ in EFFECTS]
    names = [f"G{i}:{effect}" for i in range(12) for effect in EFFECTS]
    columns = Columns.of(
        [*names, "age", "sex"], block="mutations", kind="binary", genes=[*genes, "", ""]
    )
    X = (rng.random((900, len(columns))) < 0.25).astype(float)
    risk = 2.5 * (X[:, names.index("G3:nonsense")] - X[:, names.index("G7:missense")])
    y = np.where(rng.random(len(X)) < expit(risk), "late", "early")
    return StandardScaler().fit_transform(X), y, columns, risk


@pytest.mark.parametrize(
    "estimator", [MLP(epochs=30), GeneNet(epochs=30), GeneNetRanker(2, epochs=5)], ids=repr
)
def test_networks_pass_sklearn_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("model", [MLP(), GeneNet(), MLP(bootstrap=5), GeneNet(bootstrap=5)])
def test_classifiers_recover_planted_signal(model, mutations):
    X, y, columns, risk = mutations
    late_proba = model.fit(X[TRAIN], y[TRAIN], columns).predict_proba(X[TEST])[:, 1]
    assert roc_auc_score(y[TEST], late_proba) > roc_auc_score(y[TEST], risk[TEST]) - 0.05


@pytest.mark.parametrize("network", [MLP, GeneNet])
def test_classifiers_limit_log_loss_on_noise(network):
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((900, 50)), rng.integers(0, 2, 900)
    probabilities = network().fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST])
    assert log_loss(y[TEST], probabilities) < np.log(2) + 0.05


@pytest.mark.parametrize("network", [MLP, GeneNet])
def test_classifiers_support_four_classes(network):
    rng = np.random.default_rng(2)
    y = rng.integers(0, 4, 600)
    X = rng.standard_normal((600, 20)) + 3 * (y[:, None] == np.arange(20))
    pipeline = make_pipeline(StandardScaler(), network()).fit(X[TRAIN], y[TRAIN])
    assert pipeline.score(X[TEST], y[TEST]) > 0.9


def test_mlp_learns_interaction():
    X = np.random.default_rng(3).standard_normal((600, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert MLP().fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST]) > 0.9


@pytest.mark.parametrize("network", [MLP, GeneNet])
def test_classifiers_scale_to_10000_features(network):
    rng = np.random.default_rng(4)
    y = np.arange(120) % 2
    X = rng.standard_normal((120, 10_000))
    X[:, :300] += y[:, None] - 0.5
    model = network().fit(X[:60], y[:60])
    assert roc_auc_score(y[60:], model.predict_proba(X[60:])[:, 1]) > 0.9
    assert sum(weight.size for weight in model.weights_) < 20 * 10_000


def test_deepsurv_recovers_risk_order_and_survival_curves(mutations):
    X, _, _, risk = mutations
    rng = np.random.default_rng(5)
    time, censored = rng.exponential(np.exp(-risk)), rng.exponential(2, len(risk))
    y = make_survival_array(time < censored, np.minimum(time, censored))
    model = DeepSurv().fit(X[TRAIN], y[TRAIN])
    actual, oracle = (
        concordance_index_censored(y["event"][TEST], y["time"][TEST], scores)[0]
        for scores in (model.predict(X[TEST]), risk[TEST])
    )
    assert actual > oracle - 0.04
    times = np.array([0.2, 1.0])
    true_survival = np.exp(-np.exp(risk[TEST, None]) * times)
    assert np.abs(model.predict_survival(X[TEST], times) - true_survival).mean() < 0.12


def test_gene_net_assigns_one_node_per_gene_or_ungrouped_feature():
    X, y = np.random.default_rng(6).standard_normal((20, 5)), np.arange(20) % 2
    assert GeneNet(groups=["b", "", "a", None, "b"]).fit(X, y).nodes_.tolist() == [0, 1, 2, 3, 0]
    assert GeneNet(groups=[7, 7, 3, 3, 7]).fit(X, y).nodes_.tolist() == [0, 0, 1, 1, 0]
    assert GeneNet().fit(X, y).nodes_.tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="5 features, but groups has 2 entries"):
        GeneNet(groups=["a", "b"]).fit(X, y)


@pytest.mark.parametrize("options", [{}, {"bootstrap": 3}])
def test_explain_reports_planted_gene_effect_and_direction(mutations, options):
    X, y, columns, _ = mutations
    paths = json.loads(json.dumps(GeneNet(**options).fit(X, y, columns).explain()))["paths"]
    assert {(p["gene"], p["column"], p["class"], p["direction"]) for p in paths[:2]} == {
        ("G3", "G3:nonsense", "late", "raises"),
        ("G7", "G7:missense", "late", "lowers"),
    }
    strengths = [path["strength"] for path in paths]
    assert len(strengths) == 20
    assert strengths == sorted(strengths, reverse=True)


def test_path_strengths_equal_gradient_in_linear_regime(mutations):
    X, y, columns, _ = mutations
    model = GeneNet(layers=2, epochs=10).fit(X, y, columns)
    model.biases_ = [np.zeros_like(bias) for bias in model.biases_]
    log_proba = np.log(model.predict_proba(1e-4 * np.eye(X.shape[1])))
    assert_allclose(
        (log_proba - log_proba.mean(axis=1, keepdims=True)) / 1e-4,
        model.compute_path_strengths(),
        atol=1e-6,
    )


def test_explain_uses_dataframe_column_names(mutations):
    X, y, columns, _ = mutations
    model = GeneNet(groups=columns.gene).fit(pd.DataFrame(X, columns=columns.name), y)
    assert model.explain(1)["paths"][0]["column"] in {"G3:nonsense", "G7:missense"}


def test_gene_net_ranker_ranks_planted_features_first_in_pipeline(mutations):
    X, y, columns, _ = mutations
    raw = sparse.csr_array(np.c_[X[:, :-1] > 0, np.ones(len(X))] * np.arange(1, len(columns) + 1))
    order = GeneNetRanker().fit(raw, y, columns).order_
    assert set(columns.name[order[:2]]) == {"G3:nonsense", "G7:missense"}
    assert columns.name[order[-1]] == "sex"
    pipeline = make_pipeline(GeneNetRanker(2, groups=columns.gene), SVC())
    planted = X[:, np.isin(columns.name, ["G3:nonsense", "G7:missense"])]
    assert_allclose(cross_val_score(pipeline, X, y), cross_val_score(SVC(), planted, y))


def test_gene_net_state_has_only_builtin_and_numpy_types(mutations):
    X, y, columns, _ = mutations
    for value in vars(GeneNet(bootstrap=2).fit(X, y, columns)).values():
        for item in value if isinstance(value, list) else [value]:
            assert item is None or np.asarray(item).dtype.kind in "iufU"
            assert type(item).__module__ in {"builtins", "numpy"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "sigmod"}, 'Did you mean "sigmoid"'),
        ({"hidden": 0}, "hidden must be an integer >= 1, got hidden=0"),
        ({"batch": 2.5}, "batch must be an integer >= 0"),
        ({"rate": "fast"}, "rate must be a number"),
        ({"decay": -1}, "decay must be a number >= 0"),
        ({"optimizer": "sgd", "rate": 1e6}, "diverged"),
    ],
)
def test_mlp_rejects_invalid_parameters(mutations, options, message):
    with pytest.raises(InputError, match=message):
        MLP(**options).fit(*mutations[:2])


@pytest.mark.parametrize(
    "name", ["models/mlp", "models/gene_net", "models/deepsurv", "selectors/gene_net"]
)
def test_network_plugins_match_estimator_defaults(name):
    build = runpy.run_path(str(REGISTRY / f"{name}.py"))["build"]
    trial = optuna.trial.FixedTrial({"hidden": 16, "decay": 0.06 if "gene" in name else 0.4})
    estimator = build(trial) if build.kind == "model" else build()
    assert estimator.get_params() == type(estimator)().get_params()
