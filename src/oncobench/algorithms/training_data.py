"""The training set that the engine passes to `fit_folds`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from oncobench.arrays import Array
from oncobench.cohort import Columns


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Training samples of one fold, with caches that tuning trials share.

    A fitted model must not depend on whether a value came from a cache.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        Finite, C-contiguous float64 features. Must not be modified.
    y : ndarray of shape (n_samples,)
        Class labels or a structured survival array.
    columns : Columns, optional
        Metadata of the features.
    cache : dict, optional
        Values that depend on `X` but not on the hyperparameters, such as a Gram matrix.
    outcome_cache : dict, optional
        Values that depend only on `y`, shared by every feature subset of these samples.
    """

    X: Array
    y: Array
    columns: Columns | None = None
    cache: dict[str, Any] = field(default_factory=dict)
    outcome_cache: dict[Any, Any] = field(default_factory=dict)

    def get_cached[T](self, key: str, compute: Callable[[], T]) -> T:
        """Return the value cached under `key`, computing it on first use.

        Parameters
        ----------
        key : str
            Cache key.
        compute : callable
            Takes no argument and returns the value.

        Returns
        -------
        object
            The cached value.
        """
        if key not in self.cache:
            self.cache[key] = compute()
        return self.cache[key]

    def get_cached_from_y[T](self, compute: Callable[[Array], T]) -> T:
        """Return `compute(y)`, computing it on first use.

        Parameters
        ----------
        compute : callable
            Function of `y`, which is also the cache key.

        Returns
        -------
        object
            The cached value. Must not be modified.
        """
        if compute not in self.outcome_cache:
            self.outcome_cache[compute] = compute(self.y)
        return self.outcome_cache[compute]
