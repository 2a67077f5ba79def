import importlib
from dataclasses import replace

import numpy as np
import pytest

from oncobench.engine.cross_validation import Evaluation, cross_validate
from oncobench.engine.executors.base import RemoteCall
from oncobench.engine.executors.serial import SerialExecutor
from oncobench.engine.executors.worker import PRELOADED_MODULE
from oncobench.engine.refit import fit_pipeline
from oncobench.engine.scheduler import PREPARE_FUNCTION
from oncobench.experiments.selected_first import SelectedFirstEvaluation
from oncobench.pipeline.config import TuningConfig
from oncobench.plugins.datasets import load_dataset
from oncobench.plugins.discovery import discover_plugins
from oncobench.plugins.grid import CandidateGrid
from oncobench.plugins.resolver import PluginResolver
from oncobench.tasks import CVConfig, define_problem


class RecordingExecutor(SerialExecutor):
    """Records when each cohort is shared and released, and which functions are called."""

    def __init__(self, *cohorts):
        super().__init__()
        self.cohort_indices = {id(cohort): index for index, cohort in enumerate(cohorts)}
        self.events, self.functions = [], []

    def share_value(self, value):
        self.record_event("share", value)
        return super().share_value(value)

    def release_value(self, handle):
        self.record_event("release", handle.token[0])
        super().release_value(handle)

    def submit_call(self, call, callback):
        self.functions.append(call.function)
        super().submit_call(call, callback)

    def record_event(self, action, value):
        if id(value) in self.cohort_indices:
            self.events.append((action, self.cohort_indices[id(value)]))


def make_evaluation(specs=("expression", "anova", "logistic"), task="response", seed=0):
    dataset = load_dataset(f"simulated:patients=90:genes=20:seed={seed}")
    candidate = CandidateGrid(PluginResolver(discover_plugins()), dataset, task).get_candidate(
        *specs
    )
    problem = define_problem(dataset.cohort, task, (), CVConfig(outer=3, inner=2))
    return Evaluation(dataset.cohort, problem, candidate, TuningConfig(trials=2))


def run_serially(*evaluations, **options):
    with SerialExecutor() as executor:
        return list(cross_validate(evaluations, executor, **options))


def get_metrics(result):
    return [fold.metrics for fold in result.folds]


def test_cross_validate_holds_each_cohort_only_during_its_jobs():
    first, second = make_evaluation(seed=0), make_evaluation(seed=1)
    evaluations = [first, second, replace(first)]
    with RecordingExecutor(first.cohort, second.cohort) as executor:
        results = {result.evaluation: result for result in cross_validate(evaluations, executor)}
    assert executor.events == [("share", 0), ("release", 0), ("share", 1), ("release", 1)]
    assert executor.functions.count(PREPARE_FUNCTION) == 6
    assert results.keys() == set(evaluations)
    assert get_metrics(results[second]) == get_metrics(*run_serially(second))
    assert get_metrics(results[second]) != get_metrics(results[first])


def test_cross_validate_separates_preparations_by_max_genes():
    wide = make_evaluation()
    narrow = replace(wide, tuning=TuningConfig(trials=2, max_genes=1))
    results = {result.evaluation: result for result in run_serially(wide, narrow)}
    assert {len(fold.genes) for fold in results[narrow].folds} == {1}
    assert get_metrics(results[wide]) == get_metrics(*run_serially(wide))


@pytest.mark.parametrize("completed_indices", [[], [2, 0], [2, 1, 0]])
def test_cross_validate_computes_only_missing_folds(completed_indices):
    evaluation, computed_indices = make_evaluation(), []
    (expected,) = run_serially(evaluation)
    (actual,) = run_serially(
        evaluation,
        completed_folds={evaluation: [expected.folds[index] for index in completed_indices]},
        on_fold=lambda _, result: computed_indices.append(result.fold),
    )
    assert sorted(computed_indices + completed_indices) == [0, 1, 2]
    assert get_metrics(actual) == get_metrics(expected)


def test_cross_validate_reports_skipped_folds_as_error():
    (result,) = run_serially(make_evaluation(("expression", "nb-ratio", "logistic")))
    assert {fold.status for fold in result.folds} == {"skipped"}
    assert result.error == result.folds[0].error


def test_selected_first_evaluation_prepares_once():
    evaluation = SelectedFirstEvaluation(**vars(make_evaluation()))
    with RecordingExecutor() as executor:
        (result,) = cross_validate([evaluation], executor)
    assert result.error is None
    assert executor.functions.count(PREPARE_FUNCTION) == 1


@pytest.mark.parametrize(
    ("task", "specs"),
    [
        ("response", ("clinical+mutated", "anova", "svm")),
        ("response", ("none", None, "baseline")),
        ("subtype", ("clinical+expression", "anova:k=8/pca", "logistic")),
        ("survival", ("clinical", None, "cox")),
    ],
)
def test_fitted_pipeline_reproduces_outer_fold_prediction(task, specs):
    evaluation = make_evaluation(specs, task)
    cohort, problem = evaluation.cohort, evaluation.problem
    fold, expected = problem.folds[1], run_serially(evaluation)[0].folds[1]
    refit = fit_pipeline(evaluation, fold.train)
    blocks = evaluation.candidate.get_blocks(problem.task.kind)
    actual = refit.pipeline.predict(cohort.view(problem.patients[fold.test], blocks))
    assert refit.params == expected.params
    np.testing.assert_allclose(actual.score, expected.prediction.score, rtol=1e-9)
    np.testing.assert_allclose(actual.probability, expected.prediction.probability, rtol=1e-9)


def test_fit_pipeline_uses_only_train_indices():
    evaluation = make_evaluation()
    assert len(fit_pipeline(evaluation, range(10, 70)).X_train) == 60
    assert len(fit_pipeline(evaluation).X_train) == 90


@pytest.mark.parametrize(
    "function", [PREPARE_FUNCTION, Evaluation.tune_function, SelectedFirstEvaluation.tune_function]
)
def test_function_named_in_string_is_importable(function):
    assert callable(RemoteCall(function, ()).import_function())


def test_worker_preloads_stage_module():
    assert importlib.import_module(PRELOADED_MODULE).__name__ == PREPARE_FUNCTION.partition(":")[0]
