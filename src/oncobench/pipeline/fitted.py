"""The fitted pipeline, which predicts both the test set of an outer fold and new patients."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from oncobench.algorithms.selectors.pca import PCA
from oncobench.arrays import Array
from oncobench.cohort import Cohort
from oncobench.cohort.features import FeatureMatrix, to_dense
from oncobench.pipeline.preprocessing import FittedPreprocessor
from oncobench.pipeline.selection import FittedSelection, SelectionStage, apply_stages
from oncobench.tasks import Prediction, Task
from oncobench.tasks.base import Calibration

_MAX_DENSIFIED_COLUMNS = 1000


@dataclass(frozen=True, eq=False)
class FittedBranch:
    """The fitted preprocessing and feature selection of one branch of a candidate.

    Parameters
    ----------
    preprocessor : FittedPreprocessor
    stages : tuple of SelectionStage
        Applied to the preprocessor's non-clinical columns.
    """

    preprocessor: FittedPreprocessor
    stages: tuple[SelectionStage, ...]

    def transform(self, cohort: Cohort) -> FeatureMatrix:
        """Preprocess a cohort and select its features.

        Parameters
        ----------
        cohort : Cohort
            Patients whose blocks are aligned with `cohort.patients`.

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_outputs)
        """
        return self.select_features(self.preprocessor.transform(cohort))

    def select_features(self, X: FeatureMatrix) -> FeatureMatrix:
        """Apply the selection stages to preprocessed data.

        Parameters
        ----------
        X : ndarray or sparse array of shape (n_samples, n_features)
            Output of `preprocessor`.

        Returns
        -------
        ndarray or sparse array of shape (n_samples, n_outputs)
            The clinical columns, then the selected ones, best first.
        """
        n_clinical = self.preprocessor.n_clinical
        X_selected = apply_stages(self.stages, get_omics_columns(X, n_clinical))
        return concatenate_columns(X, n_clinical, X_selected)

    def prune_outputs(self, selection: FittedSelection, k: int) -> Self:
        """Drop every input column and component that the first `k` selected outputs do not use.

        Parameters
        ----------
        selection : FittedSelection
            The selection that `stages` came from.
        k : int
            Number of non-clinical outputs to keep.

        Returns
        -------
        FittedBranch
            A branch with the same leading outputs. Its stages start at the first projection.
        """
        source, stages = selection.source_indices[:k], list[SelectionStage]()
        if selection.loadings is not None:
            first = next(index for index, stage in enumerate(self.stages) if stage.order is None)
            *stages, last_stage = self.stages[first:]
            source, stages = selection.source_indices, [*stages, _truncate_stage(last_stage, k)]
        full = self.preprocessor
        indices = np.concatenate([np.arange(full.n_clinical), full.n_clinical + source])
        pruned = replace(
            full,
            column_indices=full.column_indices[indices],
            means=full.means[indices],
            columns=full.columns[indices],
        )
        return type(self)(pruned, tuple(stages))


@dataclass(frozen=True, eq=False)
class FittedScaler:
    """Column-wise standardization.

    Parameters
    ----------
    center, scale : ndarray of shape (n_features,)
    """

    center: Array
    scale: Array

    @classmethod
    def from_training_data(cls, X: Array, *, raw: bool, coverage: Array | float = 1.0) -> Self:
        """Estimate each column's mean and standard deviation.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
        raw : bool
            If True, return the identity.
        coverage : ndarray of shape (n_features,) or float, default=1.0
            Fraction of the rows that have each column's block. The other rows hold the column's
            mean, and do not count toward its standard deviation.

        Returns
        -------
        FittedScaler
            A constant column has a scale of 1.
        """
        if raw:
            return cls(np.zeros(X.shape[1]), np.ones(X.shape[1]))
        mean, std = X.mean(axis=0), X.std(axis=0) / np.sqrt(coverage)
        return cls(mean, np.where(std > 1e-12 * np.abs(mean), std, 1))

    def transform(self, branch_outputs: Sequence[FeatureMatrix], n_samples: int) -> Array:
        """Concatenate and standardize the outputs of the branches.

        Parameters
        ----------
        branch_outputs : sequence of ndarray or sparse array
            One matrix per branch. Columns beyond the first `n_features` are dropped.
        n_samples : int
            Number of rows of each matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self.scale_in_place(stack_outputs(branch_outputs, n_samples)[:, : len(self.center)])

    def scale_in_place(self, X: Array) -> Array:
        """Standardize a matrix without copying it.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray
            `X` itself.
        """
        X -= self.center
        X /= self.scale
        return X


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """Every fitted step of a candidate.

    `predict` is `FittedBranch.transform` for each branch, then `assemble_matrix`, then
    `predict_matrix`. Cross-validation calls the same steps, but caches the branch outputs so
    that models can share them.

    Parameters
    ----------
    task : Task
        Converts the estimator's output to a prediction.
    branches : tuple of FittedBranch
        Empty for a featureless model, and within cross-validation, which keeps only their outputs.
    scaler : FittedScaler
        Its length is the number of columns that the estimator reads.
    estimator : Classifier or SurvivalEstimator
    calibration : dict of str to ndarray
        Maps scores to probabilities or risk groups.
    """

    task: Task
    branches: tuple[FittedBranch, ...]
    scaler: FittedScaler
    estimator: Any
    calibration: Calibration

    def predict(self, cohort: Cohort) -> Prediction:
        """Predict the outcome of each patient.

        Parameters
        ----------
        cohort : Cohort
            Patients whose blocks are aligned with `cohort.patients`, as `Cohort.view` gives them.

        Returns
        -------
        Prediction
            In the order of `cohort.patients`.
        """
        return self.predict_matrix(self.transform(cohort))

    def transform(self, cohort: Cohort) -> Array:
        """Compute the estimator's input.

        Parameters
        ----------
        cohort : Cohort
            Patients whose blocks are aligned with `cohort.patients`.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        branch_outputs = [branch.transform(cohort) for branch in self.branches]
        return self.assemble_matrix(branch_outputs, len(cohort.patients))

    def assemble_matrix(self, branch_outputs: Sequence[FeatureMatrix], n_samples: int) -> Array:
        """Compute the estimator's input from the outputs of the branches.

        Parameters
        ----------
        branch_outputs : sequence of ndarray or sparse array
            One matrix per branch.
        n_samples : int
            Number of rows of each matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            Standardized, C-ordered float64.
        """
        return np.ascontiguousarray(self.scaler.transform(branch_outputs, n_samples))

    def predict_matrix(self, X: Array) -> Prediction:
        """Apply the estimator and its calibration.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Output of `transform` or `assemble_matrix`.

        Returns
        -------
        Prediction
        """
        return self.task.predict(self.estimator, X, self.calibration)


def stack_outputs(branch_outputs: Sequence[FeatureMatrix], n_samples: int) -> Array:
    """Concatenate the outputs of the branches into a new dense matrix.

    Parameters
    ----------
    branch_outputs : sequence of ndarray or sparse array
    n_samples : int
        Number of rows of each matrix.

    Returns
    -------
    ndarray of shape (n_samples, n_features)
        One column of zeros if no branch has a column.
    """
    if not any(output.shape[1] for output in branch_outputs):
        return np.zeros((n_samples, 1))
    return np.hstack([to_dense(output) for output in branch_outputs], dtype=float)


def get_omics_columns(X: FeatureMatrix, n_clinical: int) -> FeatureMatrix:
    """Drop the leading clinical columns.

    Parameters
    ----------
    X : ndarray or sparse array of shape (n_samples, n_features)
    n_clinical : int

    Returns
    -------
    ndarray or sparse array of shape (n_samples, n_features - n_clinical)
    """
    return X[:, n_clinical:] if n_clinical else X


def concatenate_columns(
    X: FeatureMatrix, n_clinical: int, X_selected: FeatureMatrix
) -> FeatureMatrix:
    """Prepend the clinical columns to the selected ones.

    Parameters
    ----------
    X : ndarray or sparse array of shape (n_samples, n_features)
        Preprocessed data.
    n_clinical : int
        Number of leading columns of `X` to keep.
    X_selected : ndarray or sparse array of shape (n_samples, n_selected)

    Returns
    -------
    ndarray or sparse array of shape (n_samples, n_clinical + n_selected)
        Sparse only if `X_selected` is sparse and wide and `n_clinical` is 0.
    """
    if sparse.issparse(X_selected) and X_selected.shape[1] <= _MAX_DENSIFIED_COLUMNS:
        X_selected = to_dense(X_selected)
    return (
        np.hstack([to_dense(X[:, :n_clinical]), to_dense(X_selected)]) if n_clinical else X_selected
    )


def _truncate_stage(stage: SelectionStage, width: int) -> SelectionStage:
    if stage.order is not None:
        return replace(stage, order=stage.order[:width], width=width)
    projection = stage.projection
    if type(projection) is PCA:
        projection = copy.copy(projection)
        projection.components_ = projection.components_[:width]
    return replace(stage, projection=projection, width=width)
