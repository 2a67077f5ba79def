"""Fitting a candidate's whole pipeline, with the same two stages as cross-validation."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from oncobench.arrays import Array
from oncobench.engine.cross_validation import Evaluation
from oncobench.engine.nested_cv import tune_and_refit
from oncobench.engine.preparation import PreparedBranch, derive_split_seed, prepare_fold
from oncobench.engine.stages import isolate_global_state
from oncobench.errors import OncobenchError, PluginError
from oncobench.pipeline.fitted import FittedPipeline
from oncobench.plugins.candidate import Branch
from oncobench.plugins.plugin import format_exception
from oncobench.tasks import OuterFold, Problem, derive_seed
from oncobench.tasks.folds import split_training_set


@dataclass(frozen=True, eq=False)
class RefitResult:
    """A fitted pipeline, with the training-time data that must not be saved in it.

    Parameters
    ----------
    pipeline : FittedPipeline
        Pruned to the columns that the estimator reads.
    params : dict
        The tuned hyperparameters.
    X_train : ndarray of shape (n_train, n_features)
        The matrix that the estimator was fitted on.
    loadings : tuple of ndarray or None
        For each branch that projects, its variance-weighted loadings, shape
        (n_components, n_sources).
    """

    pipeline: FittedPipeline
    params: dict[str, Any]
    X_train: Array
    loadings: tuple[Array | None, ...]

    def compute_input_weights(self, weights: Array) -> list[Array]:
        """Propagate weights from the estimator's columns back to the preprocessed columns.

        Parameters
        ----------
        weights : ndarray of shape (n_features,)
            One weight per column of `X_train`.

        Returns
        -------
        list of ndarray
            For each branch, one weight per column of its preprocessor. A component's weight is
            distributed by its absolute loadings.
        """
        input_weights = []
        for branch, loadings in zip(self.pipeline.branches, self.loadings, strict=True):
            n_clinical = branch.preprocessor.n_clinical
            n_inputs = len(branch.preprocessor.columns)
            width = n_inputs if loadings is None else n_clinical + len(loadings)
            clinical, omics, weights = np.split(weights, [n_clinical, width])
            omics = omics if loadings is None else omics @ np.abs(loadings)
            input_weights.append(np.concatenate([clinical, omics]))
        return input_weights


def fit_pipeline(evaluation: Evaluation, train_indices: ArrayLike | None = None) -> RefitResult:
    """Tune and fit a candidate in this process.

    Parameters
    ----------
    evaluation : Evaluation
    train_indices : array-like of int, optional
        Indices into `evaluation.problem.patients`; by default, all. The training set of an outer
        fold gives the pipeline that `cross_validate` scores on that fold.

    Returns
    -------
    RefitResult

    Raises
    ------
    PluginError
        If a plugin raises an exception that is not an `OncobenchError`.
    """
    problem, candidate = evaluation.problem, evaluation.candidate
    fold = create_training_fold(problem, train_indices)
    try:
        with threadpool_limits(1):
            branches = [_prepare_branch(evaluation, fold, branch) for branch in evaluation.branches]
        # A selector may have loaded another threaded library, so the limit is applied again.
        with threadpool_limits(1), isolate_global_state(derive_split_seed(problem, fold, 0)):
            trained = tune_and_refit(problem, fold, branches, candidate.model, evaluation.tuning)
    except OncobenchError:
        raise
    except Exception as error:
        raise PluginError(f"{candidate.name}: {format_exception(error)}") from error
    pruned_branches, loadings, params = [], [], trained.tuning_result.params
    for fitted, prepared in zip(trained.pipeline.branches, branches, strict=True):
        selection = prepared.selection
        k = prepared.outer.get_width(params) - prepared.outer.n_clinical
        pruned_branches.append(fitted.prune_outputs(selection, k))
        loadings.append(None if selection.loadings is None else selection.loadings[:k])
    pipeline = replace(trained.pipeline, branches=tuple(pruned_branches))
    return RefitResult(pipeline, params, trained.X_train, tuple(loadings))


def create_training_fold(problem: Problem, train_indices: ArrayLike | None = None) -> OuterFold:
    """Divide a training set into inner splits.

    Parameters
    ----------
    problem : Problem
    train_indices : array-like of int, optional
        Indices into `problem.patients`; by default, all.

    Returns
    -------
    OuterFold
        With an empty test set. If an outer fold has this training set, its inner splits and its
        seed are reused.
    """
    indices = np.arange(len(problem.y))
    if train_indices is not None:
        indices = indices[np.asarray(train_indices)]
    for fold in problem.folds:
        if np.array_equal(fold.train, indices):
            return replace(fold, test=indices[:0])
    splitting = problem.cv
    strata, seed = problem.task.get_strata(problem.y), derive_seed(splitting.seed, "inner", "all")
    inner = split_training_set(
        indices, strata, problem.groups, splitting.inner, seed, problem.patient_codes
    )
    return OuterFold(indices, indices[:0], 0, splitting.outer, inner)


def _prepare_branch(evaluation: Evaluation, fold: OuterFold, branch: Branch) -> PreparedBranch:
    problem = evaluation.problem
    requests = {"": (branch.selectors, [evaluation.candidate.model])}
    with isolate_global_state(derive_split_seed(problem, fold, 0)):
        (prepared,) = prepare_fold(
            evaluation.cohort,
            problem,
            fold,
            branch.featurizers,
            requests,
            evaluation.tuning,
            keep_fitted=True,
        ).values()
    if isinstance(prepared, Exception):
        raise prepared
    return prepared
