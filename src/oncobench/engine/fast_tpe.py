"""Vectorized truncated-normal functions for Optuna's TPE sampler.

To avoid depending on SciPy, Optuna evaluates them element by element in Python, which takes longer
than fitting a small model. The replacements compute the same values, so the trials are the same.
This is the only module that uses Optuna's private API.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from optuna.samplers._tpe import _truncnorm, probability_distributions
from scipy.special import log_ndtr, ndtri_exp

from oncobench.arrays import Array


@contextmanager
def patch_truncated_normal() -> Iterator[None]:
    """Temporarily replace Optuna's private truncated-normal functions with SciPy-based ones."""
    namespaces = vars(_truncnorm), vars(probability_distributions)
    originals = [dict(namespace) for namespace in namespaces]
    namespaces[0].update(_log_gauss_mass=_compute_log_mass, ppf=_compute_quantile)
    namespaces[1].update(_log_gauss_mass_unique=_compute_log_mass)
    try:
        yield
    finally:
        for namespace, original in zip(namespaces, originals, strict=True):
            namespace.update(original)


def _compute_log_mass(a: Array, b: Array) -> Array:
    """Return log P(a < Z < b), evaluated in the left tail, where `log_ndtr` is accurate."""
    is_right_tail = a > 0
    log_upper = log_ndtr(np.where(is_right_tail, -a, b))
    return log_upper + np.log1p(-np.exp(log_ndtr(np.where(is_right_tail, -b, a)) - log_upper))


def _compute_quantile(q: Array, a: Array, b: Array) -> Array:
    """Return the `q`-quantile of the standard normal distribution truncated to [a, b]."""
    is_left_tail = a < 0
    log_mass = np.log(np.where(is_left_tail, q, 1 - q)) + _compute_log_mass(a, b)
    x = ndtri_exp(np.logaddexp(log_ndtr(np.where(is_left_tail, a, -b)), log_mass))
    return np.where(is_left_tail, x, -x)
