"""The KIRC study's protocol: feature selection on all patients, then leave-one-out validation.

Each held-out patient has influenced the selection. This leakage is deliberate.
"""

from dataclasses import dataclass

import numpy as np
from optuna.trial import FixedTrial

from oncobench.algorithms.models.base import BaseModel
from oncobench.algorithms.models.svm import LinearSVM
from oncobench.algorithms.selectors.svm_cv import DECISION_TOLERANCE
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.preparation import FeaturizedSplit
from oncobench.engine.refit import fit_pipeline
from oncobench.pipeline.config import TuningConfig
from oncobench.pipeline.design import DesignMatrices
from oncobench.pipeline.estimators import EstimatorFitter
from oncobench.plugins.candidate import Candidate
from oncobench.tasks import Problem, Split
from oncobench.tasks.folds import split_stratified


@dataclass(frozen=True, eq=False)
class LeaveOneOutResult:
    """A candidate's result under the study's protocol.

    Attributes
    ----------
    accuracy : float
        Accuracy of the held-out predictions.
    labels : ndarray of shape (n_patients,)
        Held-out predicted classes, in the order of the problem's patients.
    genes : list of str
        The selected genes, in rank order.
    """

    accuracy: float
    labels: Array
    genes: list[str]


@dataclass(frozen=True, eq=False)
class ErrorCurves:
    """Error rates, each of shape (n_genes,). Element i is the error with the top i + 1 genes."""

    training: Array
    leave_one_out: Array
    nested: Array


def select_then_score(
    cohort: Cohort, problem: Problem, candidate: Candidate, n_splits: int | None = None
) -> LeaveOneOutResult:
    """Select features on all patients, then cross-validate the model alone.

    Parameters
    ----------
    cohort : Cohort
        The data.
    problem : Problem
        The patients and their classes.
    candidate : Candidate
        A single-branch candidate with a built-in model and fixed hyperparameters.
    n_splits : int, optional
        Number of stratified folds. The default is leave-one-out.

    Returns
    -------
    LeaveOneOutResult
    """
    estimator, data = _select_on_all_patients(cohort, problem, candidate)
    labels = _predict_out_of_fold(estimator, data, n_splits or len(data.y), problem.cv.seed)
    assert data.columns is not None
    return LeaveOneOutResult(float(np.mean(labels == data.y)), labels, list(data.columns.gene))


def compute_error_curves(cohort: Cohort, problem: Problem, candidate: Candidate) -> ErrorCurves:
    """Compute training, leave-one-out and nested error for each number of top-ranked genes.

    Parameters
    ----------
    cohort : Cohort
        The data.
    problem : Problem
        The patients, their classes and the outer folds.
    candidate : Candidate
        A single-branch candidate that ranks genes, with a deterministic built-in model and fixed
        hyperparameters.

    Returns
    -------
    ErrorCurves
        An outer fold that selects fewer genes uses all of them at the larger sizes.
    """
    estimator, data = _select_on_all_patients(cohort, problem, candidate)
    sizes, y = range(1, data.X.shape[1] + 1), problem.y
    subsets = [_select_top_features(data, size) for size in sizes]
    training = [_fit_predict(estimator, subset, subset.X) != y for subset in subsets]
    leave_one_out = [_predict_out_of_fold(estimator, subset, len(y), 0) != y for subset in subsets]
    evaluation, nested = Evaluation(cohort, problem, candidate, TuningConfig()), []
    for fold in problem.folds:
        refit = fit_pipeline(evaluation, fold.train)
        (branch,) = refit.pipeline.branches
        train = TrainingData(refit.X_train, y[fold.train], branch.preprocessor.columns)
        X_test = refit.pipeline.transform(cohort.view(problem.patients[fold.test], cohort.blocks))
        labels = [
            _fit_predict(estimator, _select_top_features(train, size), X_test[:, :size].copy())
            for size in sizes
        ]
        nested.append(np.mean(np.not_equal(labels, y[fold.test]), axis=1))
    return ErrorCurves(
        np.mean(training, axis=1), np.mean(leave_one_out, axis=1), np.mean(nested, axis=0)
    )


def _select_on_all_patients(
    cohort: Cohort, problem: Problem, candidate: Candidate
) -> tuple[BaseModel, TrainingData]:
    """Return the unfitted estimator, and the selected features of all patients.

    Unlike `fit_pipeline`, this leaves binary features unscaled for a linear SVM, so that the SVM
    that is scored is the one that forward selection used.
    """
    (branch,), seed = candidate.branches, problem.cv.seed
    split = Split(np.arange(len(problem.y)), np.arange(0))
    featurized = FeaturizedSplit(cohort, problem, split, branch.featurizers)
    matrices, _ = featurized.select_features(branch.selectors, TuningConfig(), seed)
    fitter = EstimatorFitter(candidate.model, problem.task.kind, seed)
    estimator = fitter.create_estimator(FixedTrial({}))
    is_binary_svm = isinstance(estimator, LinearSVM) and (matrices.columns.kind == "binary").all()
    raw = fitter.raw or bool(is_binary_svm)
    data, _ = DesignMatrices([matrices], problem.y, 0, raw=raw).get_training_data({})
    return estimator, data


def _predict_out_of_fold(
    estimator: BaseModel, data: TrainingData, n_splits: int, seed: int
) -> Array:
    labels = np.empty_like(data.y)
    for split in split_stratified(np.arange(len(labels)), data.y, None, n_splits, seed):
        train = TrainingData(data.X[split.train], data.y[split.train], data.columns)
        labels[split.test] = _fit_predict(estimator, train, data.X[split.test])
    return labels


def _fit_predict(estimator: BaseModel, train: TrainingData, X: Array) -> Array:
    (fitted,) = estimator.fit_folds([train])
    if isinstance(fitted, LinearSVM):
        # With rare mutations, many patients lie on the decision boundary. Forward selection
        # assigns them to the positive class.
        return (fitted.decision_function(X) > -DECISION_TOLERANCE).astype(np.intp)
    return fitted.predict(X)


def _select_top_features(data: TrainingData, size: int) -> TrainingData:
    assert data.columns is not None
    return TrainingData(np.ascontiguousarray(data.X[:, :size]), data.y, data.columns[:size])
