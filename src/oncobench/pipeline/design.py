"""The design matrices of one split: branch outputs, concatenated, standardized and truncated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.cohort import Columns
from oncobench.cohort.features import FeatureMatrix
from oncobench.errors import UnsuitableError
from oncobench.pipeline.fitted import FittedScaler, stack_outputs


@dataclass(frozen=True, eq=False)
class SplitMatrices:
    """The output of one branch on one split.

    Parameters
    ----------
    train : ndarray or sparse array of shape (n_train, n_features)
    test : ndarray or sparse array of shape (n_test, n_features)
    columns : Columns
        The clinical columns, then the selected ones, best first.
    n_clinical : int
        Number of leading columns that bypassed feature selection.
    size_parameter : str or None
        The trial parameter for the number of selected columns, if it is tuned.
    coverage : ndarray of shape (n_features,)
        Fraction of the training rows that have each column's block.
    omits_block : bool
        Whether too few training patients have a block for it to be used.
    """

    train: FeatureMatrix
    test: FeatureMatrix
    columns: Columns
    n_clinical: int
    size_parameter: str | None
    coverage: Array
    omits_block: bool

    def get_width(self, params: Mapping[str, Any]) -> int:
        """Count the leading columns that a trial uses.

        Parameters
        ----------
        params : mapping of str to object
            The trial's parameters. Without `size_parameter`, every column is used.

        Returns
        -------
        int
        """
        if self.size_parameter is None or self.size_parameter not in params:
            return len(self.columns)
        return min(self.n_clinical + int(params[self.size_parameter]), len(self.columns))


class DesignMatrices:
    """The estimator's input on one split, standardized on the training rows.

    Parameters
    ----------
    branches : sequence of SplitMatrices
        With none, or if their only blocks are omitted, the input is a column of zeros.
    y_train : ndarray of shape (n_train,)
    n_test : int
        Number of test rows.
    raw : bool
        If True, the columns are not standardized.

    Attributes
    ----------
    columns : Columns
        Metadata of all columns.
    max_sizes : dict of str to int
        Upper bound of each tuned number of selected columns, by trial parameter.

    Raises
    ------
    UnsuitableError
        If the branches have no column.
    """

    def __init__(
        self, branches: Sequence[SplitMatrices], y_train: Array, n_test: int, *, raw: bool
    ) -> None:
        is_empty = not any(len(branch.columns) for branch in branches)
        if is_empty and any(branch.omits_block for branch in branches):
            branches = []
        if branches:
            self.columns = Columns.join([branch.columns for branch in branches])
        else:
            self.columns = Columns.of(["nothing"], block="", kind="continuous")
        if not len(self.columns):
            raise UnsuitableError(
                "n_features=0 after preprocessing: every feature is constant in the training set, "
                "or the selector selected none."
            )
        self._branches, self._y_train, self._n_test = branches, y_train, n_test
        self.max_sizes = {
            branch.size_parameter: len(branch.columns) - branch.n_clinical
            for branch in branches
            if branch.size_parameter and len(branch.columns) > branch.n_clinical
        }
        self._X_train = stack_outputs([branch.train for branch in branches], len(y_train))
        coverage = np.concatenate([branch.coverage for branch in branches]) if branches else 1.0
        self._scaler = FittedScaler.from_training_data(self._X_train, raw=raw, coverage=coverage)
        if not raw:
            self._scaler.scale_in_place(self._X_train)
        self._outcome_memo: dict[Any, Any] = {}
        self._last_selection: tuple[list[int], TrainingData, Array] | None = None

    @cached_property
    def _X_test(self) -> Array:
        return self._scaler.transform([branch.test for branch in self._branches], self._n_test)

    def get_training_data(self, params: Mapping[str, Any]) -> tuple[TrainingData, FittedScaler]:
        """Truncate the training matrix, without reading the test rows.

        Parameters
        ----------
        params : mapping of str to object
            A trial's parameters. A branch whose size is not among them keeps all columns.

        Returns
        -------
        data : TrainingData
            The standardized training data.
        scaler : FittedScaler
            The standardization of the same columns.
        """
        index = self._get_column_index([branch.get_width(params) for branch in self._branches])
        scaler = FittedScaler(self._scaler.center[index], self._scaler.scale[index])
        return self._truncate_training_data(index), scaler

    def select_top_k(self, params: Mapping[str, Any]) -> tuple[TrainingData, Array]:
        """Truncate the training and test matrices.

        Consecutive calls of the same widths return the same objects, so that an estimator's cache
        outlasts a trial.

        Parameters
        ----------
        params : mapping of str to object
            A trial's parameters. A branch whose size is not among them keeps all columns.

        Returns
        -------
        data : TrainingData
            The standardized training data.
        X_test : ndarray of shape (n_test, n_features)
        """
        widths = [branch.get_width(params) for branch in self._branches]
        if self._last_selection is None or self._last_selection[0] != widths:
            index = self._get_column_index(widths)
            X_test = np.ascontiguousarray(self._X_test[:, index])
            self._last_selection = widths, self._truncate_training_data(index), X_test
        return self._last_selection[1:]

    def _get_column_index(self, widths: Sequence[int]) -> slice | Array:
        """Index each branch's leading columns, with a slice if they are contiguous."""
        masks = [
            np.arange(len(branch.columns)) < width
            for branch, width in zip(self._branches, widths, strict=True)
        ]
        mask = np.concatenate(masks) if masks else np.ones(1, bool)
        n_columns = np.count_nonzero(mask)
        return slice(n_columns) if mask[:n_columns].all() else np.flatnonzero(mask)

    def _truncate_training_data(self, index: slice | Array) -> TrainingData:
        X = np.ascontiguousarray(self._X_train[:, index])
        return TrainingData(X, self._y_train, self.columns[index], outcome_cache=self._outcome_memo)
