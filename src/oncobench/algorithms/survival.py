"""Structured survival arrays and nonparametric estimates. Imports only NumPy."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from oncobench.arrays import Array


def make_survival_array(event: ArrayLike, time: Array | Sequence[float]) -> Array:
    """Create a structured survival array in scikit-survival's format.

    Parameters
    ----------
    event : array-like of shape (n_samples,) or bool
        True for an observed event, False for censoring.
    time : array-like of shape (n_samples,)
        Time of the event or of censoring.

    Returns
    -------
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.
    """
    y = np.empty(len(time), dtype=[("event", bool), ("time", np.float64)])
    y["event"], y["time"] = event, time
    return y


def to_survival_array(y: ArrayLike) -> Array:
    """Copy a two-field structured array, renaming its fields to `event` and `time`.

    Parameters
    ----------
    y : structured ndarray of shape (n_samples,)
        The first field is the event indicator and the second is the time.

    Returns
    -------
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.

    Raises
    ------
    ValueError
        If `y` is not a structured array with two fields.
    """
    y = np.asarray(y)
    names = y.dtype.names
    if names is None or len(names) != 2:
        raise ValueError(
            f"y must be a structured array with the fields (event, time), got dtype={y.dtype}. "
            "Create one with sksurv.util.Surv."
        )
    return make_survival_array(y[names[0]], y[names[1]])


def argsort_survival_samples(X: Array, y: Array) -> Array:
    """Sort samples by descending time, breaking ties by their values instead of their indices.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Feature matrix.
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.

    Returns
    -------
    ndarray of shape (n_samples,)
        Indices such that `X[order]` and `y[order]` do not depend on the order of the input.
    """
    row_hashes = np.einsum("ij,j->i", X, np.random.default_rng(0).random(X.shape[1]))
    return np.lexsort((row_hashes, y["event"], -y["time"]))


def evaluate_step_function(knots: Array, values: Array, times: Array, *, start: float) -> Array:
    """Evaluate a right-continuous step function.

    Parameters
    ----------
    knots : ndarray of shape (n_knots,)
        Sorted times at which the function changes.
    values : ndarray of shape (n_knots,)
        Value from each knot onward.
    times : ndarray of shape (n_times,)
        Evaluation times.
    start : float
        Value before the first knot.

    Returns
    -------
    ndarray of shape (n_times,)
        Function values.
    """
    return np.append(start, values)[np.searchsorted(knots, times, side="right")]


def compute_nelson_aalen(y: Array, power: int = 1) -> Array:
    """Compute the Nelson–Aalen cumulative hazard at each sample's own time.

    Parameters
    ----------
    y : structured ndarray of shape (n_samples,)
        Survival outcome with the fields `event` and `time`.
    power : int, default=1
        Exponent of the risk set size. 2 gives the estimator's variance.

    Returns
    -------
    ndarray of shape (n_samples,)
        Sum of `n_events / n_at_risk**power` over the times up to each sample's time.
    """
    _, time_index, time_counts = np.unique(y["time"], return_inverse=True, return_counts=True)
    at_risk = np.cumsum(time_counts[::-1])[::-1]
    return np.cumsum(np.bincount(time_index, y["event"]) / at_risk**power)[time_index]
