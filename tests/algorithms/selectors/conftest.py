import numpy as np
import pytest


@pytest.fixture(scope="session")
def make_dataset():
    """Factory of seeded `(X, y)` whose first three features are informative."""

    def generate_dataset(kind, seed=0, n_samples=60, n_features=12, n_classes=2):
        rng = np.random.default_rng(seed)
        y = rng.permutation(np.arange(n_samples) % (n_classes + 1) % n_classes)
        signal = (y[:, None] == np.arange(n_features) % n_classes) & (np.arange(n_features) < 3)
        if kind == "continuous":
            X = (rng.normal(size=signal.shape) + signal + 5) * rng.uniform(0.1, 20, n_features)
        else:
            X = rng.poisson(rng.uniform(0.03, 0.3, n_features) + 0.6 * signal)
            X[rng.integers(n_samples, size=n_features), np.arange(n_features)] = 1
        return (X > 0 if kind == "binary" else X).astype(np.float32), y

    return generate_dataset
