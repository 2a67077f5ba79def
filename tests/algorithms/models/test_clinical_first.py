import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis

from oncobench import Columns
from oncobench.estimators import ClinicalFirst, ClinicalFirstCox
from tests.algorithms.factories import make_labels, make_survival_outcome

N_SAMPLES = 200
BLOCKS = np.repeat(["clinical", "expression", "mutations"], [3, 300, 60])
COLUMNS = Columns.join([Columns.of([block], block=block, kind="continuous") for block in BLOCKS])
parametrize_task = pytest.mark.parametrize("task", ["classification", "survival"])


def simulate_cohort(seed, pathway=0.0, gene=0.0):
    """Return training and test data. The pathway affects a third of the expression block."""
    rng = np.random.default_rng(seed)
    X, activity = rng.normal(size=(3 * N_SAMPLES, len(BLOCKS))), rng.normal(size=3 * N_SAMPLES)
    X[:, 3:103] += 0.4 * activity[:, None]
    X[:, 303:] = X[:, 303:] > 1
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    true_score = X[:, 0] - 0.5 * X[:, 1] + pathway * activity + gene * X[:, 310]
    return X[:N_SAMPLES], true_score[:N_SAMPLES], X[N_SAMPLES:], true_score[N_SAMPLES:]


def fit_with_reference(task, X, true_score, seed=0):
    """Return the fitted model, its scoring function and that of a clinical-only reference."""
    if task == "survival":
        y = make_survival_outcome(true_score, seed)
        model = ClinicalFirstCox(0).fit(X, y, COLUMNS)
        return model, model.predict, CoxPHSurvivalAnalysis().fit(X[:, :3], y).predict
    y = make_labels(true_score, seed=seed)
    model, reference = ClinicalFirst(0).fit(X, y, COLUMNS), LogisticRegression(C=np.inf, tol=1e-8)
    return model, model.decision_function, reference.fit(X[:, :3], y).decision_function


@parametrize_task
def test_clinical_first_usually_excludes_noise_blocks(task):
    clinical_only = 0
    for seed in range(10):
        X, true_score, X_test, _ = simulate_cohort(seed)
        model, predict, predict_clinical = fit_with_reference(task, X, true_score, seed)
        if not model.blocks_:
            clinical_only += 1
            assert_allclose(predict(X_test), predict_clinical(X_test[:, :3]), atol=0.01)
    assert clinical_only >= 7


@parametrize_task
@pytest.mark.parametrize(
    ("signal", "block"), [({"pathway": 1.3}, "expression"), ({"gene": 1.3}, "mutations")]
)
def test_clinical_first_includes_informative_block(task, signal, block):
    X, true_score, X_test, true_test_score = simulate_cohort(0, **signal)
    model, predict, predict_clinical = fit_with_reference(task, X, true_score)
    assert block in model.blocks_
    correlations = np.corrcoef([true_test_score, predict(X_test), predict_clinical(X_test[:, :3])])[
        0
    ]
    assert correlations[1] > correlations[2] + 0.1


def test_clinical_first_satisfies_blockwise_ridge_optimality():
    X, true_score, _, _ = simulate_cohort(1, pathway=1.3, gene=1.3)
    model = fit_with_reference("classification", X, true_score)[0]
    assert set(model.blocks_) == {"expression", "mutations"}
    coef, gradient = model.coef_[0], (make_labels(true_score) - model.predict_proba(X)[:, 1]) @ X
    assert_allclose(gradient[:3], 0, atol=0.03)
    for block, config in model.blocks_.items():
        used = (COLUMNS.block == block) & (coef != 0)
        assert used.sum() == config["columns"]
        penalty = X[:, used].var(axis=0).sum() / config["variance"]
        assert_allclose(gradient[used], penalty * coef[used], atol=1e-3)
