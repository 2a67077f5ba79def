"""A test of whether a cohort's features differ from training's in location or spread.

Genes are correlated, so they are not independent replicates. The null distributions take their
degrees of freedom from the training covariance, and allow for the sampling error of both cohorts.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import pandas as pd
from scipy import stats

from oncobench.arrays import Array
from oncobench.inference.scales import FeatureScale
from oncobench.serialization import JsonRecord, Key

_ALPHA = 0.001
# Z-scores are winsorized, so that a few amplified genes or extreme patients cannot decide.
_MAX_Z_SCORE = 3.0
# Smaller differences pass at any sample size: in standard deviations, and as their ratio.
_LOCATION_TOLERANCE, _SPREAD_TOLERANCE = 0.25, 1.2
# One patient may have this multiple of the largest mean squared z-score in training.
_EXTREME_PATIENT_FACTOR = 1.5
_MIN_FEATURES, _MIN_LOW_SPREAD_PATIENTS = 20, 10


@dataclass(frozen=True)
class CohortShift(JsonRecord):
    """The difference between a cohort's matrix and the training matrix.

    Parameters
    ----------
    block : str
        The matrix.
    location : float
        Root mean square difference of the features' means, in training standard deviations.
    spread : float or None
        Ratio of the pooled standard deviations. None if it cannot be estimated.
    is_significant : bool
        Whether either exceeds what sampling explains.
    """

    block: Annotated[str, Key("block")]
    location: Annotated[float, Key("location")]
    spread: Annotated[float | None, Key("spread")]
    is_significant: Annotated[bool, Key("shifted")]

    def __str__(self) -> str:
        spread = "" if self.spread is None else f", with {self.spread:.2f} times the spread"
        return (
            f"The {self.block} features are shifted by {self.location:.2f} standard deviations "
            f"from training{spread}. That is beyond sampling, as with another platform, batch, log "
            "base or population."
        )


@dataclass(frozen=True, eq=False)
class FeatureDistribution:
    """The training moments of some features, and summaries of their covariance.

    Parameters
    ----------
    names : Index of shape (n_features,)
        Feature names.
    means, stds : ndarray of shape (n_features,)
        The center and the denominator of the z-scores.
    z_means, z_variances : ndarray of shape (n_features,)
        The moments of the winsorized z-scores.
    n_patients : float
        The harmonic mean, over features, of the number of training values.
    top_share, squared_shares : float
        The largest eigenvalue of the covariance as a share of its trace, and the sum of all
        squared shares.
    energy_variance, max_energy : float
        The variance and maximum, over patients, of the mean squared z-score relative to its mean.
        The variance is NaN if the spread cannot be tested.
    """

    names: pd.Index
    means: Array
    stds: Array
    z_means: Array
    z_variances: Array
    n_patients: float
    top_share: float
    squared_shares: float
    energy_variance: float
    max_energy: float

    @classmethod
    def from_frame(cls, table: pd.DataFrame) -> Self | None:
        """Summarize the non-constant features.

        Parameters
        ----------
        table : DataFrame of shape (n_patients, n_features)
            Training values.

        Returns
        -------
        FeatureDistribution or None
            None if every feature is constant.
        """
        table = table.loc[:, table.std() > 0].dropna(how="all")
        if table.empty:
            return None
        means, stds = table.mean(), table.std()
        z_scores = ((table - means) / stds).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        centered = z_scores - z_scores.mean()
        eigenvalues = np.linalg.svdvals(centered.fillna(0).to_numpy()) ** 2
        shares = eigenvalues / eigenvalues.sum()
        energies = (centered**2).mean(axis=1)
        energies /= energies.mean()
        return cls(
            table.columns,
            means.to_numpy(),
            stds.to_numpy(),
            z_scores.mean().to_numpy(),
            z_scores.var().to_numpy(),
            n_patients=float(stats.hmean(table.count())),
            top_share=float(shares[0]),
            squared_shares=float(shares @ shares),
            energy_variance=float(energies.var()),
            max_energy=float(energies.max()),
        )

    @classmethod
    def from_scale(cls, scale: FeatureScale) -> Self:
        """Assume the worst case, perfect correlation, for a format-1 model, which stores none.

        Parameters
        ----------
        scale : FeatureScale
            Its spreads overstate a skewed feature's, so only the location is tested.

        Returns
        -------
        FeatureDistribution
        """
        zeros = np.zeros(len(scale.names))
        return cls(
            scale.names, scale.means, scale.spreads, zeros, zeros + 1, 50.0, 1.0, 1.0, np.nan, 1.0
        )

    def measure_shift(self, block: str, values: Array) -> CohortShift | None:
        """Compare a cohort with training, on the features that most of its patients have.

        Parameters
        ----------
        block : str
            The name for the result.
        values : ndarray of shape (n_patients, n_features)
            In the order of `names`, with NaN for a missing value.

        Returns
        -------
        CohortShift or None
            None if too few features are measured to represent the others.
        """
        counts = np.isfinite(values).sum(axis=0)
        mask = counts > counts.max(initial=0) / 2
        if mask.sum() < max(min(_MIN_FEATURES, len(mask) / 2), 1):
            return None
        z_scores = np.clip((values - self.means) / self.stds, -_MAX_Z_SCORE, _MAX_Z_SCORE)[:, mask]
        n_patients, variance = stats.hmean(counts[mask]), self.z_variances[mask].mean()
        # Fewer features average out less noise.
        extra_share = 1 / mask.sum() - 1 / len(mask)
        top_share = min(self.top_share + extra_share, 1)
        squared_shares = min(self.squared_shares + extra_share, top_share)
        extreme_energy = max(_EXTREME_PATIENT_FACTOR * self.max_energy - 1, 0)

        # A weighted sum of chi-squares, with all its variance put on the largest weight.
        quantile = top_share * stats.chi2.isf(_ALPHA, squared_shares / top_share**2)
        quantile += 1 - squared_shares / top_share
        limit = quantile * (1 / n_patients + 1 / self.n_patients) + extreme_energy / n_patients**2
        squared = np.mean((np.nanmean(z_scores, axis=0) - self.z_means[mask]) ** 2) / variance
        is_significant, spread = squared > limit + _LOCATION_TOLERANCE**2, None

        if counts[mask].min() > 1 and np.isfinite(self.energy_variance):
            ratio = np.nanvar(z_scores, axis=0, ddof=1).mean() / variance
            effective_features = 2 / max(self.energy_variance + 2 * extra_share, 2 * squared_shares)
            degrees = effective_features * (np.array([n_patients, self.n_patients]) - 1)
            low, high = stats.f.ppf([_ALPHA / 2, 1 - _ALPHA / 2], *degrees)
            # A few patients' discrete values, such as copy-number calls, are often all equal.
            low *= counts[mask].min() >= _MIN_LOW_SPREAD_PATIENTS
            high = high * _SPREAD_TOLERANCE**2 + extreme_energy / n_patients
            is_significant |= not low / _SPREAD_TOLERANCE**2 <= ratio <= high
            spread = float(np.sqrt(ratio))
        return CohortShift(block, float(np.sqrt(squared)), spread, bool(is_significant))
