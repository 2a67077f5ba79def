"""Seeded synthetic data for the tests of the models and solvers."""

import numpy as np

from oncobench.algorithms.survival import make_survival_array


def make_features(n_samples=90, n_features=6, seed=0, rare=False):
    """Return standardized features, exact in float32. `rare` makes all but two of them binary."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_features)) + 0.5 * rng.normal(size=(n_samples, 1))
    if rare:
        X[:, 2:] = rng.random((n_samples, n_features - 2)) < 0.04
        X[rng.integers(n_samples, size=n_features - 2), np.arange(2, n_features)] = 1
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32).astype(np.float64)


def make_labels(score, n_classes=2, seed=0):
    """Return imbalanced class indices that increase with `score`."""
    noisy = score + np.random.default_rng(seed + 1000).logistic(size=len(score))
    return np.digitize(noisy, np.quantile(noisy, np.linspace(0.15, 1, n_classes + 1)[1:-1]))


def make_survival_outcome(score, seed=0):
    """Return censored times with log hazard `score`, including ties and zeros."""
    rng = np.random.default_rng(seed + 2000)
    time, censoring_time = (
        rng.exponential(size=len(score)) / np.exp(score),
        rng.exponential(2, len(score)),
    )
    return make_survival_array(time < censoring_time, np.minimum(time, censoring_time).round(2))


def predict_reference_curves(reference, X, times):
    """Return a scikit-survival model's survival function, shape (n_samples, n_times)."""
    return np.array([curve(times) for curve in reference.predict_survival_function(X)])
