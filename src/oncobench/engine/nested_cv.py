"""The second stage: tune on the inner splits, refit on the outer training set, and score once.

`tune_and_refit` reads only training rows. The outer fold's test features and outcomes are read in
`evaluate_fold`, after the last fit.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from optuna.trial import FixedTrial

from oncobench.arrays import Array
from oncobench.engine.gene_report import report_genes
from oncobench.engine.preparation import PreparedBranch, derive_split_seed
from oncobench.engine.tuning import TuningResult, tune_parameters
from oncobench.pipeline.config import TuningConfig
from oncobench.pipeline.design import DesignMatrices
from oncobench.pipeline.estimators import EstimatorFitter
from oncobench.pipeline.fitted import FittedPipeline
from oncobench.plugins.configured import ConfiguredPlugin
from oncobench.protocols import Trial
from oncobench.storage.fold import FoldResult
from oncobench.tasks import OuterFold, Problem


def evaluate_fold(
    problem: Problem,
    fold: OuterFold,
    branches: Sequence[PreparedBranch],
    model: ConfiguredPlugin,
    tuning: TuningConfig,
) -> FoldResult:
    """Train a candidate on an outer fold's training set and score it on the test set.

    Parameters
    ----------
    problem : Problem
    fold : OuterFold
    branches : sequence of PreparedBranch
        The candidate's branches, prepared for `fold`.
    model : ConfiguredPlugin
    tuning : TuningConfig

    Returns
    -------
    FoldResult
    """
    start_time = time.perf_counter()
    trained = tune_and_refit(problem, fold, branches, model, tuning)
    pipeline, params = trained.pipeline, trained.tuning_result.params
    outputs = [branch.outer.test[:, : branch.outer.get_width(params)] for branch in branches]
    prediction = pipeline.predict_matrix(pipeline.assemble_matrix(outputs, len(fold.test)))
    metrics = problem.task.compute_metrics(problem.y[fold.train], problem.y[fold.test], prediction)
    report = report_genes(branches, params)
    return FoldResult(
        fold.repeat,
        fold.index,
        metrics=metrics,
        prediction=prediction,
        params=params,
        trials=trained.tuning_result.trials,
        genes=report.genes,
        n_available_genes=report.n_available_genes,
        has_tie_at_cutoff=report.has_tie_at_cutoff,
        details=pipeline.estimator.explain() if hasattr(pipeline.estimator, "explain") else {},
        seconds=time.perf_counter() - start_time,
        fit_seconds=trained.fit_seconds,
    )


def tune_and_refit(
    problem: Problem,
    fold: OuterFold,
    branches: Sequence[PreparedBranch],
    model: ConfiguredPlugin,
    tuning: TuningConfig,
) -> TrainingResult:
    """Tune a model on the inner splits, then refit and calibrate it on the outer training set.

    Parameters
    ----------
    problem : Problem
    fold : OuterFold
    branches : sequence of PreparedBranch
        The candidate's branches, prepared for `fold`.
    model : ConfiguredPlugin
    tuning : TuningConfig

    Returns
    -------
    TrainingResult
    """
    task = problem.task
    fitter = EstimatorFitter(model, task.kind, derive_split_seed(problem, fold, 0))
    outer_matrices = [branch.outer for branch in branches]
    outer = DesignMatrices(outer_matrices, problem.y[fold.train], len(fold.test), raw=fitter.raw)
    inner = _InnerCrossValidation(problem, fold, branches, fitter, outer.max_sizes)
    tuning_result = inner.tune_model(tuning)
    best_trial = FixedTrial(tuning_result.params)
    train, scaler = outer.get_training_data(tuning_result.params)
    (estimator,) = fitter.fit_estimators(best_trial, [train])
    out_of_fold = inner.predict_scores(best_trial) if task.needs_calibration(estimator) else None
    calibration = task.calibrate(estimator, train.X, out_of_fold, problem.metric)
    fitted_branches = tuple(branch.fitted for branch in branches if branch.fitted)
    pipeline = FittedPipeline(task, fitted_branches, scaler, estimator, calibration)
    return TrainingResult(pipeline, tuning_result, train.X, fitter.fit_seconds)


@dataclass(frozen=True, eq=False)
class TrainingResult:
    """A candidate that was tuned and refitted on one training set.

    Parameters
    ----------
    pipeline : FittedPipeline
    tuning_result : TuningResult
    X_train : ndarray of shape (n_train, n_features)
        The matrix that the estimator was fitted on.
    fit_seconds : float
        Time inside the estimators' own fit methods, over all trials.
    """

    pipeline: FittedPipeline
    tuning_result: TuningResult
    X_train: Array
    fit_seconds: float


@dataclass(eq=False)
class _InnerCrossValidation:
    """Cross-validation within an outer training set. Each split has its own feature selection."""

    problem: Problem
    fold: OuterFold
    branches: Sequence[PreparedBranch]
    fitter: EstimatorFitter
    max_sizes: Mapping[str, int]

    def tune_model(self, tuning: TuningConfig) -> TuningResult:
        """Search the model's hyperparameters and the numbers of selected columns, if any."""
        if not self.max_sizes and not self.fitter.has_parameters:
            return TuningResult()
        return tune_parameters(
            self._suggest_parameters,
            self._score_trial,
            n_trials=tuning.get_trial_count(self.fitter.budget),
            sign=self.problem.metric.sign,
            seed=self.fitter.seed,
        )

    def predict_scores(self, trial: Trial) -> tuple[Array, Array]:
        """Return the out-of-fold scores and outcomes of the outer training patients."""
        estimators, X_tests, _ = self._fit_splits(trial)
        scores = list(map(self.problem.task.predict_scores, estimators, X_tests, strict=True))
        return np.concatenate(scores), np.concatenate(self._y_tests)

    @cached_property
    def _y_tests(self) -> list[Array]:
        return [self.problem.y[split.test] for split in self.fold.inner]

    @cached_property
    def _matrices(self) -> list[DesignMatrices]:
        return [
            DesignMatrices(
                [branch.inner[index] for branch in self.branches],
                self.problem.y[split.train],
                len(split.test),
                raw=self.fitter.raw,
            )
            for index, split in enumerate(self.fold.inner)
        ]

    def _suggest_parameters(self, trial: Trial) -> None:
        self._suggest_sizes(trial)
        self.fitter.model_factory.suggest_parameters(trial)

    def _suggest_sizes(self, trial: Trial) -> dict[str, int]:
        return {name: trial.suggest_int(name, 1, k, log=True) for name, k in self.max_sizes.items()}

    def _score_trial(self, trial: Trial) -> float:
        """Return the mean of the metric over the inner splits on which it is defined."""
        task, metric = self.problem.task, self.problem.metric
        estimators, X_tests, y_trains = self._fit_splits(trial)
        outputs = task.predict_for_tuning(metric, estimators, X_tests, self._y_tests)
        scores = [
            task.score(metric, y_train, y_test, output)
            for y_train, y_test, output in zip(y_trains, self._y_tests, outputs, strict=True)
        ]
        defined = [score for score in scores if not math.isnan(score)]
        return sum(defined) / len(defined) if defined else math.nan

    def _fit_splits(self, trial: Trial) -> tuple[list[Any], Sequence[Array], list[Array]]:
        """Return each inner split's fitted estimator, test matrix and training outcomes."""
        sizes = self._suggest_sizes(trial)
        trains, X_tests = zip(*(split.select_top_k(sizes) for split in self._matrices), strict=True)
        return self.fitter.fit_estimators(trial, trains), X_tests, [train.y for train in trains]
