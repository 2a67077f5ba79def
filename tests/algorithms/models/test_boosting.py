import numpy as np
import pytest
from numpy.testing import assert_allclose
from xgboost import XGBClassifier, XGBRegressor

from oncobench.algorithms.solvers.likelihood import compute_cox_derivatives, encode_survival_target
from oncobench.estimators import XGBoost, XGBoostCox
from tests.algorithms.factories import make_features, make_labels, make_survival_outcome

PARAMS = {"n_estimators": 15, "min_child_weight": 0.5, "colsample_bytree": 0.5, "random_state": 3}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_xgboost_matches_xgb_classifier(n_classes):
    X, X_test = make_features(), make_features(seed=1)
    y, model = make_labels(X[:, 0], n_classes), XGBoost(**PARAMS)
    expected = XGBClassifier(**model.get_params(), n_jobs=1).fit(X, y).predict_proba(X_test)
    assert_allclose(model.fit(X, y).predict_proba(X_test), expected, atol=1e-6)


def test_xgboost_cox_matches_xgb_regressor_without_tied_times():
    X, X_test = make_features(), make_features(seed=1)
    y, model = make_survival_outcome(X[:, 0]), XGBoostCox(**PARAMS)
    y["time"] = y["time"].argsort().argsort()  # Distinct, and starting at 0.
    reference = XGBRegressor(**model.get_params(), objective="survival:cox", base_score=1, n_jobs=1)
    reference.fit(X, np.where(y["event"], 1, -1) * (y["time"] + 1))
    assert_allclose(model.fit(X, y).predict(X_test), np.log(reference.predict(X_test)), atol=1e-5)


def test_cox_derivatives_match_finite_differences_under_ties():
    scores = make_features(n_samples=40)[:, 0].copy()
    y = make_survival_outcome(scores)
    y["time"] = np.ceil(2 * y["time"])
    at_risk = y["time"] >= y["time"][:, None]

    def compute_breslow_loss(scores):
        return (np.log(at_risk @ np.exp(scores)) - scores)[y["event"]].sum()

    gradient, hessian = compute_cox_derivatives(encode_survival_target(y), scores)
    step = 1e-3
    above, below = (
        np.array([compute_breslow_loss(scores + sign * step * unit) for unit in np.eye(40)])
        for sign in (1, -1)
    )
    assert_allclose(gradient, (above - below) / (2 * step), atol=1e-5)
    assert_allclose(
        hessian, (above + below - 2 * compute_breslow_loss(scores)) / step**2, atol=1e-5
    )
