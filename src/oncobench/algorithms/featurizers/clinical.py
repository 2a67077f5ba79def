"""Numeric encoding of clinical covariates."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from oncobench.arrays import Array
from oncobench.cohort import CLINICAL, Cohort, Columns, Features
from oncobench.cohort.features import FeatureKind
from oncobench.errors import InputError


class Clinical:
    """Pass numeric covariates through, and one-hot encode categorical ones.

    An indicator column is named ``covariate=level``, such as "sex=male". A missing value, a level
    that is absent from the training set and a covariate that the cohort lacks are encoded as NaN.

    Attributes
    ----------
    levels_ : dict of str to list of str
        Sorted training levels of each categorical covariate.
    sources_ : dict of str to str
        Source covariate of each output column, in column order.
    kinds_ : list of {"binary", "continuous"}
        Kind of each output column.
    """

    def fit(self, cohort: Cohort, y: Array | None = None) -> Self:
        """Record the type and the levels of each covariate.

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
        self.levels_: dict[str, list[str]] = {}
        self.sources_: dict[str, str] = {}
        self.kinds_: list[FeatureKind] = []
        for label, values in cohort.clinical.items():
            covariate, observed = str(label), values.dropna()
            if pd.api.types.is_numeric_dtype(values):
                self.sources_[covariate] = covariate
                self.kinds_.append("binary" if set(observed) <= {0, 1} else "continuous")
            else:
                levels = self.levels_[covariate] = sorted({str(level) for level in observed})
                self.sources_ |= {f"{covariate}={level}": covariate for level in levels}
                self.kinds_.extend("binary" for _ in levels)
        return self

    def transform(self, cohort: Cohort) -> Features:
        """Encode the covariates that were present in the training set.

        Parameters
        ----------
        cohort : Cohort
            Patients to encode.

        Returns
        -------
        Features
            Dense values of shape (n_samples, n_columns).

        Raises
        ------
        InputError
            If a covariate that was numeric in the training set contains text.
        """
        encoded = [np.empty((len(cohort.patients), 0))]
        for covariate in self.get_input_features(self.sources_):
            values = cohort.clinical.get(covariate)
            if values is None:
                values = pd.Series(np.nan, index=cohort.patients)
            levels = self.levels_.get(covariate)
            encoded.append(
                to_float_array(values) if levels is None else _encode_one_hot(values, levels)
            )
        columns = Columns.of(list(self.sources_), block=CLINICAL, kind=self.kinds_)
        return Features(np.column_stack(encoded), columns)

    def get_input_features(self, column_names: Iterable[str]) -> list[str]:
        """Return the covariates from which the given output columns are computed.

        Parameters
        ----------
        column_names : iterable of str
            Output column names. Those of other featurizers are ignored.

        Returns
        -------
        list of str
            Unique covariates, in order of first use.
        """
        sources = (self.sources_[name] for name in column_names if name in self.sources_)
        return list(dict.fromkeys(sources))


def to_float_array(values: pd.Series[Any]) -> Array:
    """Convert a covariate that was numeric in the training set.

    Parameters
    ----------
    values : Series
        The covariate.

    Returns
    -------
    ndarray
        With NaN for missing values.

    Raises
    ------
    InputError
        If it contains text.
    """
    try:
        return values.to_numpy(np.float64, na_value=np.nan)
    except ValueError as error:
        raise InputError(
            f'Covariate "{values.name}" held numbers in training, but contains text in this '
            f"cohort ({error}). Encode it as in the training cohort."
        ) from None


def _encode_one_hot(values: pd.Series[Any], levels: list[str]) -> Array:
    level_index = {level: index for index, level in enumerate(levels)}
    codes = np.array([level_index.get(str(value), -1) for value in values], np.intp)
    indicators = (codes[:, None] == np.arange(len(levels))).astype(np.float64)
    indicators[(codes < 0) | values.isna().to_numpy()] = np.nan
    return indicators
