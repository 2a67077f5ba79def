"""Pass-through featurizer for matrix blocks, such as expression or copy number."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import Cohort, Columns, Features
from oncobench.cohort.features import FeatureKind


class MatrixColumns:
    """Output every feature of a matrix block unchanged.

    Parameters
    ----------
    block : str
        Name of the matrix block. It is the suffix of each column name, as in "TP53 expression".

    Attributes
    ----------
    features_ : pandas.Index of shape (n_features,)
        Features of the training matrix.
    names_ : ndarray of shape (n_features,)
        Output column names.
    kind_ : {"binary", "continuous"}
        "binary" if every observed training value is 0 or 1.
    """

    def __init__(self, block: str) -> None:
        self.block = block

    def fit(self, cohort: Cohort, y: Array | None = None) -> Self:
        """Record the features of the block and their kind.

        Parameters
        ----------
        cohort : Cohort
            Training patients.
        y : ndarray of shape (n_samples,), optional
            Ignored.

        Returns
        -------
        self
        """
        matrix = cohort.matrix(self.block)
        self.features_ = matrix.features
        self.names_ = matrix.features.to_numpy(object) + f" {self.block}"
        is_binary = all(((row == 0) | (row == 1) | np.isnan(row)).all() for row in matrix.values)
        self.kind_: FeatureKind = "binary" if is_binary else "continuous"
        return self

    def transform(self, cohort: Cohort) -> Features:
        """Align the cohort's matrix with the training features by name.

        Parameters
        ----------
        cohort : Cohort
            Patients to featurize.

        Returns
        -------
        Features
            Dense values of shape (n_samples, n_features). A feature that `cohort` lacks is NaN.
        """
        columns = Columns.of(self.names_, block=self.block, kind=self.kind_, genes=self.features_)
        return Features(cohort.matrix(self.block).select(self.features_), columns)

    def get_input_features(self, column_names: Iterable[str]) -> list[str]:
        """Return the matrix features that correspond to the given output columns.

        Parameters
        ----------
        column_names : iterable of str
            Output column names. Those of other featurizers are ignored.

        Returns
        -------
        list of str
            Features, in the order of `features_`.
        """
        return list(self.features_[pd.Index(self.names_).isin(list(column_names))])
