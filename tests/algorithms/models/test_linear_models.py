import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

from oncobench.estimators import Cox, Coxnet, Logistic
from tests.algorithms.factories import (
    make_features,
    make_labels,
    make_survival_outcome,
    predict_reference_curves,
)


def compute_cox_gradient(X, y, coef):
    """Compute the gradient of Breslow's log partial likelihood from its definition."""
    risk = X @ coef
    weights = (y["time"] >= y["time"][y["event"], None]) * np.exp(risk - risk.max())
    return (X[y["event"]] - weights @ X / weights.sum(axis=1, keepdims=True)).sum(axis=0)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    n_features=st.sampled_from([3, 30, 150]),
    n_classes=st.integers(2, 4),
    C=st.sampled_from([1e-3, 0.1, 10]),
    rare=st.booleans(),
)
def test_logistic_matches_scikit_learn(n_features, n_classes, C, rare):
    X, X_test = (
        make_features(n_features=n_features, rare=rare) + 2,
        make_features(n_features=n_features, seed=1) + 2,
    )
    y = make_labels(X[:, 0], n_classes)
    expected = (
        LogisticRegression(C=C, solver="newton-cg", tol=1e-10).fit(X, y).predict_proba(X_test)
    )
    assert_allclose(Logistic(C).fit(X, y).predict_proba(X_test), expected, atol=1e-4)


def test_unpenalized_logistic_matches_maximum_likelihood_on_unscaled_features():
    X = make_features() * [1e-2, 1, 1e3, 1, 1, 1] + 50
    y = make_labels(make_features()[:, 0])
    expected = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(Logistic(np.inf).fit(X, y).coef_, expected.coef_, rtol=1e-4)


@pytest.mark.parametrize("n_features", [6, 200])
def test_unpenalized_logistic_handles_separation_and_duplicate_features(n_features):
    X = np.tile(make_features(n_features=n_features), 2)
    y = X[:, 0] > 0
    model = Logistic(np.inf).fit(X, y)
    assert_allclose(model.predict_proba(X)[:, 1], y, atol=1e-4)
    assert_allclose(model.coef_[0, :n_features], model.coef_[0, n_features:], atol=1e-3)


@pytest.mark.parametrize(("n_features", "alpha"), [(4, 0), (20, 0.5), (20, 300), (70, 10)])
def test_cox_matches_scikit_survival(n_features, alpha):
    X, X_test = make_features(60, n_features) + 1, make_features(5, n_features, seed=1) + 1
    y = make_survival_outcome(X[:, 0] - 1)
    model, reference = Cox(alpha).fit(X, y), CoxPHSurvivalAnalysis(alpha, tol=1e-12).fit(X, y)
    assert_allclose(model.coef_, reference.coef_, atol=1e-5)
    times = np.unique(y["time"])
    assert_allclose(
        model.predict_survival(X_test, times),
        predict_reference_curves(reference, X_test, times),
        atol=1e-5,
    )


def test_cox_per_column_scales_penalty():
    X = make_features()
    y = make_survival_outcome(X[:, 0])
    assert_allclose(Cox(2, per_column=True).fit(X, y).coef_, Cox(12).fit(X, y).coef_)


def test_unpenalized_cox_handles_monotone_likelihood():
    X = make_features()
    y = make_survival_outcome(X[:, 0])
    y["time"] = np.exp(-X[:, 0])
    model = Cox(0).fit(X, y)
    assert np.corrcoef(model.predict(X), X[:, 0])[0, 1] > 0.99
    assert np.isfinite(model.predict_survival(X, np.array([0.1, 1, 10]))).all()


@pytest.mark.parametrize(
    ("n_features", "alpha", "l1_ratio"), [(8, 0.02, 1), (40, 0.1, 0.3), (300, 0.2, 0.9)]
)
def test_coxnet_matches_scikit_survival(n_features, alpha, l1_ratio):
    X = make_features(n_features=n_features)
    y = make_survival_outcome(X[:, 0])
    reference = CoxnetSurvivalAnalysis(alphas=[alpha], l1_ratio=l1_ratio, tol=1e-13).fit(X, y)
    model = Coxnet(alpha, l1_ratio).fit(X, y)
    assert_allclose(model.coef_, reference.coef_[:, 0], atol=1e-4)
    assert np.array_equal(model.coef_ == 0, reference.coef_[:, 0] == 0)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    n_features=st.sampled_from([5, 60, 600]),
    alpha=st.sampled_from([0.01, 0.05, 0.5]),
    l1_ratio=st.sampled_from([0, 0.1, 1]),
    rare=st.booleans(),
)
def test_coxnet_satisfies_optimality_conditions(n_features, alpha, l1_ratio, rare):
    X = make_features(n_features=n_features, rare=rare)
    y = make_survival_outcome(X[:, 0])
    coef = Coxnet(alpha, l1_ratio).fit(X, y).coef_
    gradient = compute_cox_gradient(X, y, coef) / len(y) - alpha * (1 - l1_ratio) * coef
    assert_allclose(gradient[coef != 0], alpha * l1_ratio * np.sign(coef[coef != 0]), atol=1e-5)
    assert (abs(gradient[coef == 0]) <= alpha * l1_ratio + 1e-5).all()
