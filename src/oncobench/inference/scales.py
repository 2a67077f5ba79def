"""Detection of values that are not on the scale of the training data.

A single patient can be a true outlier, so the per-patient limits are wide. The majority of a
cohort cannot be, so the cohort-level limits are narrower.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from oncobench.arrays import Array

_MIN_COHORT_SIZE = 10
# A skewed feature's spread is increased until no training patient's z-score exceeds this.
_MAX_TRAINING_Z_SCORE = 4.0
# A typical patient's distance is about 0.7. With m features the limit is base + slope / sqrt(m).
_DISTANCE_LIMIT_BASE, _DISTANCE_LIMIT_SLOPE = 1.2, 4.0
_DISTANCE_QUANTILE, _DISTANCE_QUANTILE_FACTOR = 0.95, 2.5
# A covariate may be this many times further from the mean, or closer to zero, than in training.
_RANGE_FACTOR = 3.0


@dataclass(frozen=True, eq=False)
class FeatureScale:
    """The training location and spread of some features of a matrix.

    A patient's distance is the median absolute z-score over the features that are not missing.

    Parameters
    ----------
    names : Index of shape (n_features,)
        Feature names. The columns of every `values` argument are in this order.
    means, spreads : ndarray of shape (n_features,)
        The center and the denominator of the z-scores.
    distance_quantile : float
        The 95th percentile of the training patients' distances.
    """

    names: pd.Index
    means: Array
    spreads: Array
    distance_quantile: float

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self:
        """Estimate the scale of the non-constant features.

        Parameters
        ----------
        table : DataFrame of shape (n_patients, n_features)
            Training values.

        Returns
        -------
        FeatureScale
        """
        table = table.loc[:, table.std() > 0].astype(float)
        means = table.mean()
        spreads = np.maximum(table.std(), (table - means).abs().max() / _MAX_TRAINING_Z_SCORE)
        distances = _compute_median_magnitude(((table - means) / spreads).to_numpy())
        quantile = pd.Series(distances).quantile(_DISTANCE_QUANTILE)
        return cls(table.columns, means.to_numpy(), spreads.to_numpy(), float(quantile))

    def compute_distances(self, values: Array) -> Array:
        """Compute each patient's distance from the training mean.

        Parameters
        ----------
        values : ndarray of shape (n_patients, n_features)
            NaN marks a missing value.

        Returns
        -------
        ndarray of shape (n_patients,)
            NaN for a patient with no value.
        """
        return _compute_median_magnitude((values - self.means) / self.spreads)

    def detect_outliers(self, values: Array, limit_factor: Array | float = 1) -> Array:
        """Find the patients whose distance exceeds the limit.

        Parameters
        ----------
        values : ndarray of shape (n_patients, n_features)
            NaN marks a missing value.
        limit_factor : float or ndarray of shape (n_patients,), default=1
            Multiplies the per-patient limit, but not the cohort-level limit.

        Returns
        -------
        ndarray of bool, shape (n_patients,)
        """
        n_observed = np.maximum(np.isfinite(values).sum(axis=1), 1)
        limit = _DISTANCE_LIMIT_BASE + _DISTANCE_LIMIT_SLOPE / np.sqrt(n_observed)
        patient_limit = np.maximum(limit, _DISTANCE_QUANTILE_FACTOR * self.distance_quantile)
        distances = self.compute_distances(values)
        return _select_outlier_mask(
            cohort_mask=distances > np.maximum(limit, self.distance_quantile),
            patient_mask=distances > limit_factor * patient_limit,
        )

    def describe_largest_shift(self, values: Array) -> str:
        """Describe the feature whose median has the largest absolute z-score.

        Parameters
        ----------
        values : ndarray of shape (n_patients, n_features)
            NaN marks a missing value.

        Returns
        -------
        str
            A clause that compares the median with the training mean.
        """
        medians = pd.DataFrame(values).median().to_numpy()
        index = np.nanargmax(np.abs(medians - self.means) / self.spreads)
        return (
            f"{self.names[index]} is about {medians[index]:.3g}, and was "
            f"{self.means[index]:.3g} in training"
        )


@dataclass(frozen=True)
class CovariateRange:
    """The range of a numeric covariate.

    Parameters
    ----------
    training_min, training_max : float
        The extremes in training, which are the cohort-level limits.
    lower_limit, upper_limit : float
        The per-patient limits.
    """

    training_min: float
    training_max: float
    lower_limit: float
    upper_limit: float

    @classmethod
    def from_values(cls, values: pd.Series[float]) -> Self:
        """Derive the limits from training values.

        Parameters
        ----------
        values : Series of float
            At least two distinct values, none missing.

        Returns
        -------
        CovariateRange
        """
        minimum, mean, maximum, std = map(float, values.agg(["min", "mean", "max", "std"]))
        if values.nunique() == 2:  # A binary code, such as sex as 1 and 2.
            return cls(minimum, maximum, minimum, maximum)
        lower_margin, upper_margin = (
            max(_RANGE_FACTOR * deviation, _MAX_TRAINING_Z_SCORE * std)
            for deviation in (mean - minimum, maximum - mean)
        )
        lower_limit = mean - lower_margin
        # A larger unit shrinks values toward zero, which is detectable if they are far from zero.
        if minimum > 0 and mean > _RANGE_FACTOR * std:
            lower_limit = max(lower_limit, minimum / _RANGE_FACTOR)
        return cls(minimum, maximum, lower_limit, mean + upper_margin)

    def detect_outliers(self, values: Array) -> Array:
        """Find the values outside the limits.

        Parameters
        ----------
        values : ndarray of shape (n_patients,)
            New values of the covariate.

        Returns
        -------
        ndarray of bool, shape (n_patients,)
        """
        return _select_outlier_mask(
            cohort_mask=(values < self.training_min) | (values > self.training_max),
            patient_mask=(values < self.lower_limit) | (values > self.upper_limit),
        )


def subsample_names(names: pd.Index, max_count: int) -> pd.Index:
    """Take names at a constant stride.

    Parameters
    ----------
    names : Index
        Feature names.
    max_count : int
        Upper bound on the result's length.

    Returns
    -------
    Index
    """
    return names[:: max(-(-len(names) // max_count), 1)]


def _select_outlier_mask(cohort_mask: Array, patient_mask: Array) -> Array:
    """Apply the cohort-level limits if most of a cohort exceeds them, else the per-patient ones."""
    is_cohort_shifted = len(cohort_mask) >= _MIN_COHORT_SIZE and cohort_mask.mean() > 0.5
    return cohort_mask if is_cohort_shifted else patient_mask


def _compute_median_magnitude(z_scores: Array) -> Array:
    return np.ma.median(np.ma.masked_invalid(np.abs(z_scores)), axis=1).filled(np.nan)
