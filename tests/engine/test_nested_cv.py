"""The engine's cached matrices give the scores of a scikit-learn Pipeline fitted from scratch."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.calibration import _SigmoidCalibration
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sksurv.linear_model import CoxPHSurvivalAnalysis

from oncobench import model
from oncobench.algorithms import platt
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_candidate
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.plugins.datasets import load_dataset


@model(task="classification")
def build_library_svm(trial):
    return SVC(C=trial.suggest_float("C", 0.1, 10, log=True), tol=1e-6)


@pytest.fixture(scope="module")
def cohort():
    cohort = load_dataset("simulated:patients=120:genes=40", covariates=["age", "stage"]).cohort
    block = cohort.matrix("expression")
    missing_mask = np.random.default_rng(0).random(block.values.shape) < 0.03
    block = replace(block, values=np.where(missing_mask, np.nan, block.values))
    return replace(cohort, blocks={"expression": block})


def make_logistic(params):
    return LogisticRegression(C=params["C"], tol=1e-10, max_iter=10_000)


def make_cox(params):
    return CoxPHSurvivalAnalysis(params["relative_alpha"] * (2 + params["selector.k"]))


def make_svm(params):
    return SVC(C=params["C"], tol=1e-6)


def make_k_best(params):
    return SelectKBest(k=params["selector.k"])


def make_pca(params):
    return make_pipeline(StandardScaler(), PCA(params["selector.k"], svd_solver="full"))


@pytest.mark.parametrize(
    ("task", "metric", "selector", "model_spec", "scoring", "make_reducer", "make_model"),
    [
        ("response", "auc", "anova", build_library_svm, "roc_auc", make_k_best, make_svm),
        ("response", "auc", "anova", "logistic", "roc_auc", make_k_best, make_logistic),
        ("response", "accuracy", "pca", "logistic", "accuracy", make_pca, make_logistic),
        ("subtype", "log-loss", "anova", "logistic", "neg_log_loss", make_k_best, make_logistic),
        ("survival", "c-index", "pca", "cox", None, make_pca, make_cox),
    ],
)
def test_cross_validate_matches_sklearn_pipeline_on_every_trial_and_fold(
    cohort, task, metric, selector, model_spec, scoring, make_reducer, make_model
):
    config = SweepConfig(
        cohort,
        task,
        "clinical+expression",
        selector,
        model_spec,
        metric=metric,
        trials=4,
        outer=3,
        inner=3,
        jobs=1,
    )
    _, _, problem, candidate = plan_candidate(config)
    X = np.hstack([cohort.clinical, cohort.matrix("expression").values])

    def compute_expected_score(params, splits):
        columns = [
            ("clinical", "passthrough", slice(2)),
            ("omics", make_reducer(params), slice(2, None)),
        ]
        steps = SimpleImputer(), ColumnTransformer(columns), StandardScaler(), make_model(params)
        folds = [(split.train, split.test) for split in splits]
        scores = cross_val_score(make_pipeline(*steps), X, problem.y, cv=folds, scoring=scoring)
        return pytest.approx(abs(scores.mean()), abs=1e-4 if metric == "log-loss" else 1e-9)

    evaluation = Evaluation(cohort, problem, candidate, config.tuning_config)
    with config.get_executor_config().create_executor() as executor:
        (cv_result,) = cross_validate([evaluation], executor)
    assert len(cv_result.folds) == 3
    for fold, result in zip(problem.folds, cv_result.folds, strict=True):
        assert result.metrics[metric] == compute_expected_score(result.params, [fold])
        assert len(result.trials) == 4
        for trial in result.trials:
            assert trial.value == compute_expected_score(trial.params, fold.inner)
        best = (min if metric == "log-loss" else max)(result.trials, key=lambda t: t.value)
        assert result.params == best.params


def test_platt_scaling_matches_sklearn_sigmoid_and_preserves_order():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    score = y + rng.normal(size=200)
    expected = _SigmoidCalibration().fit(score, y).predict(score)
    assert platt.apply_sigmoids(platt.fit_sigmoids(score, y), score)[:, 1] == pytest.approx(
        expected, abs=1e-4
    )
    assert platt.apply_sigmoids(platt.fit_sigmoids(-score, y), -score)[:, 1] == pytest.approx(
        y.mean(), abs=0.01
    )
