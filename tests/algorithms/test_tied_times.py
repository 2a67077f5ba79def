"""Every built-in survival model and selector under whole-year follow-up times."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncobench import Columns, estimators, selectors
from oncobench.algorithms.models.base import BaseSurvivalModel
from oncobench.algorithms.selectors.base import BaseSelector
from oncobench.algorithms.survival import make_survival_array

TIMES = np.array([1.0, 2.0, 4.0])
# Row subsampling is disabled. `ClinicalFirstCox` draws its folds by row, but only to choose blocks.
MODEL_PARAMS = {
    "AdditiveCox": {"random_state": 0},
    "ClinicalFirstCox": {"random_state": 0},
    "Cox": {},
    "Coxnet": {"alpha": 0.001},
    "DeepSurv": {"random_state": 0},
    "KaplanMeier": {},
    "SurvivalForest": {"n_estimators": 5, "max_depth": 3, "bootstrap": False, "random_state": 0},
    "XGBoostCox": {"colsample_bytree": 0.7, "random_state": 0},
}
SELECTOR_NAMES = ["CoxScore", "KeepAll", "MRMR", "PCA", "Variance"]


def simulate_whole_years(log_hazard, rng):
    time = np.ceil(rng.exponential(3 / np.exp(log_hazard)))
    censoring_time = rng.integers(1, 7, len(time))
    return make_survival_array(time <= censoring_time, np.minimum(time, censoring_time))


def fit_model(name, X, y, **params):
    names = [f"x{index}" for index in range(X.shape[1])]
    columns = Columns.of(names, block="clinical", kind="continuous")
    return getattr(estimators, name)(**MODEL_PARAMS[name] | params).fit(X, y, columns)


def test_tied_time_cases_cover_every_builtin():
    models = {
        n for n in estimators.__all__ if issubclass(getattr(estimators, n), BaseSurvivalModel)
    }
    assert models == set(MODEL_PARAMS)
    for name in set(selectors.__all__) - set(SELECTOR_NAMES):
        selector_class = getattr(selectors, name)
        assert issubclass(selector_class, BaseSelector)
        assert selector_class.tasks == ("classification",)


# `AdditiveCox` tunes its penalty on folds that it draws by row, which cannot be disabled.
@pytest.mark.parametrize("name", [name for name in MODEL_PARAMS if name != "AdditiveCox"])
def test_survival_model_is_invariant_to_row_order(name):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(600, 3)), rng.random(600) < 0.3])
    y = simulate_whole_years(0.7 * X[:, 0] + X[:, 3], rng)
    expected = fit_model(name, X, y)
    for order in (np.argsort(X[:, 1]), np.argsort(~y["event"])):
        model = fit_model(name, X[order], y[order])
        assert_allclose(model.predict(X), expected.predict(X), atol=1e-8)
        assert_allclose(
            model.predict_survival(X, TIMES), expected.predict_survival(X, TIMES), atol=1e-8
        )


@pytest.mark.parametrize("name", MODEL_PARAMS)
@pytest.mark.parametrize("first_group", [0.0, 1.0])
def test_survival_model_recovers_unit_hazard_ratio(name, first_group):
    """Two groups have identical outcomes, and the rows are sorted by group."""
    y = np.tile(simulate_whole_years(np.zeros(500), np.random.default_rng(1)), 2)
    X = np.repeat([first_group, 1 - first_group], 500)[:, None]
    params = {"bootstrap": True, "n_estimators": 300} if name == "SurvivalForest" else {}
    survival = fit_model(name, X, y, **params).predict_survival(np.array([[0.0], [1.0]]), TIMES)
    assert_allclose(np.log(survival[1]) / np.log(survival[0]), 1, atol=0.02)


@pytest.mark.parametrize("name", SELECTOR_NAMES)
@pytest.mark.parametrize("is_binary", [False, True])
def test_survival_selector_is_invariant_to_row_order(name, is_binary):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 12)) + rng.normal(size=(300, 1))
    X = 1.0 * (np.linspace(0, 3, 12) < X) if is_binary else X
    y = simulate_whole_years(0.7 * X[:, 0], rng)
    expected = getattr(selectors, name)().fit(X, y)
    order = np.argsort(X[:, 1])
    selector = getattr(selectors, name)().fit(X[order], y[order])
    assert_allclose(selector.transform(X), expected.transform(X), atol=1e-6)
    for attribute in ("order_", "scores_"):
        assert_allclose(getattr(selector, attribute, 0), getattr(expected, attribute, 0))


@pytest.mark.parametrize("name", ["CoxScore", "MRMR"])
def test_survival_selector_scores_unit_hazard_ratio_as_zero(name):
    y = np.tile(simulate_whole_years(np.zeros(200), np.random.default_rng(3)), 2)
    X = np.repeat([0.0, 1.0], 200)[:, None]
    assert getattr(selectors, name)().fit(X, y).scores_[0] == pytest.approx(0, abs=1e-9)
