"""Contracts that the engine and `oncobench fit` require of every built-in model."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.utils.estimator_checks import check_estimator

from oncobench import estimators
from oncobench.algorithms.training_data import TrainingData
from tests.algorithms.factories import make_features, make_labels, make_survival_outcome

CLASSIFIERS = [
    "ClassShares",
    "NaiveBayes",
    "Logistic",
    "SVM",
    "LinearSVM",
    "Tree",
    "Forest",
    "XGBoost",
    "ClinicalFirst",
]
SURVIVAL_MODELS = [
    "KaplanMeier",
    "Cox",
    "Coxnet",
    "SurvivalForest",
    "XGBoostCox",
    "ClinicalFirstCox",
]


def make_model(name):
    model = getattr(estimators, name)()
    params = {"random_state": 0, "n_estimators": 10}
    return model.set_params(**{k: v for k, v in params.items() if k in model.get_params()})


def make_outcome(model, X):
    return make_labels(2 * X[:, 0]) if is_classifier(model) else make_survival_outcome(2 * X[:, 0])


def predict_scores(model, X):
    method = next(
        name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name)
    )
    return getattr(model, method)(X)


def is_serializable(value):
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_serializable(item) for key, item in value.items())
    if isinstance(value, np.ndarray):
        return value.dtype != object
    return value is None or type(value) in (bool, int, float, str)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_classifier_passes_estimator_checks(name):
    results = check_estimator(make_model(name), on_skip=None, on_fail=None)
    assert {
        result["check_name"]: result["exception"]
        for result in results
        if result["status"] == "failed"
    } == {}


@pytest.mark.parametrize("n_features", [5, 120])
@pytest.mark.parametrize("name", CLASSIFIERS + SURVIVAL_MODELS)
def test_fit_folds_is_serializable_and_independent_of_other_folds_and_cache(name, n_features):
    model, X, X_other = (
        make_model(name),
        make_features(n_features=n_features),
        make_features(70, 9, seed=1),
    )
    folds = [TrainingData(x.copy(), make_outcome(model, x)) for x in (X_other, X)]
    expected = predict_scores(clone(model).fit(X.copy(), make_outcome(model, X)), X)
    for _ in range(2):
        fitted = model.fit_folds(folds)[1]
        assert np.array_equal(predict_scores(fitted, X), expected)
    assert np.array_equal(folds[1].X, X)
    assert is_serializable(vars(fitted))


@pytest.mark.parametrize("name", SURVIVAL_MODELS[1:])
def test_predict_survival_decreases_with_time_and_risk(name):
    X, model = make_features(150), make_model(name)
    model.fit(X, make_outcome(model, X))
    survival = model.predict_survival(X, np.array([-1, 0.1, 0.5, 2, 1e6]))
    assert (survival[:, 0] == 1).all()
    assert (np.diff(survival) <= 0).all()
    assert survival.min() >= 0
    assert np.corrcoef(model.predict(X), X[:, 0])[0, 1] > 0.6
    assert np.corrcoef(survival[:, 2], X[:, 0])[0, 1] < -0.6


@pytest.mark.parametrize("name", SURVIVAL_MODELS)
def test_survival_model_without_events_predicts_full_survival(name):
    X = make_features()
    y = make_survival_outcome(X[:, 0])
    y["event"] = False
    model = make_model(name).fit(X, y)
    assert np.ptp(model.predict(X)) == 0
    assert (model.predict_survival(X, np.array([1.0])) == 1).all()


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("Logistic", "C", 0),
        ("SVM", "C", np.inf),
        ("SVM", "gamma", -1),
        ("NaiveBayes", "alpha", 0),
        ("Coxnet", "l1_ratio", 2),
        ("Tree", "min_samples_leaf", 0),
        ("Forest", "max_features", "half"),
        ("XGBoost", "n_estimators", 0),
    ],
)
def test_fit_error_names_invalid_parameter(name, parameter, value):
    X, model = make_features(), make_model(name).set_params(**{parameter: value})
    with pytest.raises(ValueError, match=f"{parameter} must be"):
        model.fit(X, make_outcome(model, X))
