from dataclasses import replace

import numpy as np
import pytest

import oncobench
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_candidate
from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors import ExecutorConfig
from oncobench.engine.refit import create_training_fold
from oncobench.inference.block_schema import InputTolerance
from oncobench.inference.freezing import freeze_pipeline
from oncobench.inference.input_validation import validate_input
from oncobench.inference.model import FrozenModel
from oncobench.plugins.discovery import discover_plugins
from tests.inference.factories import fit_model, load_cohort_pair, subset_cohort

ALL_BLOCKS = "clinical+expression+mutated"
CANDIDATES = [
    ("subtype", "none", None, "baseline"),
    ("survival", "none", None, "baseline"),
    ("response", "clinical+gene-counts:genes=MUT1;MUT2", "none", "naive-bayes"),
    ("response", ALL_BLOCKS, "anova", "logistic"),
    ("subtype", "clinical+expression", "pca", "svm"),
    ("response", "mutated", "nb-ratio/pca/forward-svm", "linear-svm"),
    ("response", "mutated", "forward-nb", "tree"),
    ("subtype", "burden+expression", "mrmr", "forest"),
    ("response", "mutated", "logistic-rank", "xgboost"),
    ("response", "clinical+effect-counts:genes=MUT1;MUT2", "variance", "mlp:epochs=3"),
    ("response", "gene-effects:genes=MUT1;MUT2", "gene-net", "gene-net:epochs=3"),
    ("response", ALL_BLOCKS, "none", "clinical-first"),
    ("survival", "clinical", None, "cox"),
    ("survival", ALL_BLOCKS, "none", "coxnet"),
    ("survival", "mutated", "pca:variance=0.8", "survival-forest"),
    ("survival", ALL_BLOCKS, "cox-score", "xgboost-cox"),
    ("survival", "expression", "variance/pca", "deepsurv:epochs=3"),
    ("survival", ALL_BLOCKS, "none", "clinical-first"),
]


def test_candidates_cover_all_builtin_models_and_selectors():
    catalog = discover_plugins()
    for kind, index in (("selector", 2), ("model", 3)):
        components = {
            s.partition(":")[0] for row in CANDIDATES for s in (row[index] or "").split("/")
        }
        assert components >= {file.name for file in catalog.list_files(kind)}


@pytest.mark.parametrize(("task", "featurizer", "selector", "model"), CANDIDATES)
def test_saved_model_matches_cross_validation_predictions(
    task, featurizer, selector, model, tmp_path
):
    cohort = load_cohort_pair()[0]
    config = SweepConfig(cohort, task, featurizer, selector, model, trials=2, outer=2, inner=2)
    _, _, problem, candidate = plan_candidate(config)
    fold = problem.folds[0]
    evaluation = Evaluation(cohort, problem, candidate, config.tuning_config)
    single_fold = replace(evaluation, problem=replace(problem, folds=(fold,)))
    with ExecutorConfig(jobs=1).create_executor() as executor:
        (cv_result,) = cross_validate([single_fold], executor)
    (fold_result,) = cv_result.folds

    result = freeze_pipeline(evaluation, fold.train)
    info = replace(fit_model().contents.info, task_settings=problem.task.to_settings())
    FrozenModel(replace(fit_model().contents, info=info, pipeline=result.pipeline)).save(tmp_path)
    pipeline = oncobench.load_model(tmp_path).contents.pipeline
    X = validate_input(
        pipeline, subset_cohort(cohort, problem.patients[fold.test]), InputTolerance()
    ).X
    predicted = pipeline.fitted.predict_matrix(X)

    assert result.params == fold_result.params
    for name in ("score", "label", "probability"):
        expected = getattr(fold_result.prediction, name)
        np.testing.assert_allclose(getattr(predicted, name), expected, rtol=1e-9, atol=1e-12)
    assert bool(result.disclosures) == (model in ("svm", "survival-forest"))
    stored = np.load(tmp_path / "arrays.npz")
    rows = validate_input(
        pipeline, subset_cohort(cohort, problem.patients[fold.train]), InputTolerance()
    ).X
    if rows.shape[1] > 3:
        tables = [stored[name] for name in stored if stored[name].shape[1:] == rows.shape[1:]]
        has_rows = any(np.isclose(t[:, None], rows).all(axis=2).any() for t in tables if t.any())
        assert has_rows == (model == "svm")


def test_final_tuning_partitions_all_patients_without_holdout():
    problem = plan_candidate(
        SweepConfig(load_cohort_pair()[0], "response", "clinical", None, "logistic")
    )[2]
    fold = create_training_fold(problem)
    assert (len(fold.train), len(fold.test)) == (150, 0)
    assert sorted(np.concatenate([split.test for split in fold.inner])) == list(range(150))


def test_fit_discloses_components_spanning_all_patients():
    small = subset_cohort(load_cohort_pair()[0], load_cohort_pair()[0].patients[:24])
    components = {"featurizer": "expression", "selector": "pca:variance=1", "model": "logistic:C=1"}
    model = oncobench.fit(
        small, task="response", **components, outer=2, inner=2, jobs=1, quiet=True
    )
    assert "pca:variance=1 embeds rows" in model.info["disclosures"][0]
