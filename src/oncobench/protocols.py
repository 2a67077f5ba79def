"""The interfaces of the objects that plugins return.

They are structural: a plugin's class need not inherit from them. `oncobench check` tests the
behavior that a type checker cannot.
"""

# String annotations let `inspect.signature` work without importing NumPy or pandas here.
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from oncobench.arrays import Array
    from oncobench.cohort import Cohort, Features

__all__ = ["Classifier", "Featurizer", "Selector", "SurvivalEstimator", "Trial"]


@runtime_checkable
class Featurizer(Protocol):
    """Converts the blocks of a cohort to a feature matrix.

    It sees only the blocks that its decorator declares. The engine imputes missing values and
    drops the columns that are constant in the training set.

    The optional method ``get_input_features(column_names)`` returns the features of its block that
    those output columns depend on, so that a saved model requires no others.
    """

    def fit(self, cohort: Cohort, y: Array, /) -> object:
        """Learn the output columns.

        Parameters
        ----------
        cohort : Cohort
            The training patients only.
        y : ndarray of shape (n_samples,)
            Their encoded outcomes.
        """

    def transform(self, cohort: Cohort, /) -> Features:
        """Compute the features of any patients.

        Parameters
        ----------
        cohort : Cohort

        Returns
        -------
        Features
            One row per patient, with the same columns for every cohort. NaN is a missing value.
        """


@runtime_checkable
class Selector(Protocol):
    """Ranks or projects features.

    After `fit` it has one of:

    - ``order_``, the indices of the selected columns, best first;
    - ``components_``, with a ``transform(X)`` that returns the components, best first;
    - scikit-learn's ``get_feature_names_out``.

    If its attribute ``k`` is None and ``fixed_size`` is not true, the engine sets ``k`` to the
    largest size that it needs, and tunes how many leading columns the model reads. The optional
    ``scores_``, of shape (n_features,), lets the engine report a cutoff inside a tie.
    """

    def fit(self, X: Any, y: Array, /) -> object:
        """Rank the features. `fit` may also declare a keyword ``columns``, to receive `Columns`.

        Parameters
        ----------
        X : ndarray or sparse array of shape (n_samples, n_features)
            Unscaled training data, sorted by column name, with no missing value and no constant
            column. Sparse only if the decorator sets ``sparse=True``.
        y : ndarray of shape (n_samples,)
            Encoded outcomes.
        """


@runtime_checkable
class Classifier(Protocol):
    """A scikit-learn classifier.

    It also has ``predict_proba(X)``, or ``decision_function(X)``, which the engine calibrates on
    the inner folds.
    """

    def fit(self, X: Array, y: Array, /) -> object:
        """Fit the model. `fit` may also declare a keyword ``columns``, to receive `Columns`.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Training data, standardized unless the decorator sets ``raw=True``.
        y : ndarray of shape (n_samples,)
            Class indices from 0.
        """

    def predict(self, X: Array, /) -> Array:
        """Predict classes.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            Class indices.
        """


@runtime_checkable
class SurvivalEstimator(Protocol):
    """A survival model with scikit-survival's conventions.

    Survival curves come from the optional ``predict_survival(X, times)``, of shape
    (n_samples, n_times), or ``predict_survival_function(X)``.
    """

    def fit(self, X: Array, y: Array, /) -> object:
        """Fit the model. `fit` may also declare a keyword ``columns``, to receive `Columns`.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Training data, standardized unless the decorator sets ``raw=True``.
        y : structured ndarray of shape (n_samples,)
            With the fields ``event`` (bool) and ``time`` (float).
        """

    def predict(self, X: Array, /) -> Array:
        """Predict risk scores.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            Higher for an earlier expected event.
        """


class Trial(Protocol):
    """The part of `optuna.Trial` with which a model plugin declares its search space."""

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        """Sample a real number.

        Parameters
        ----------
        name : str
            Parameter name. An option of that name pins the value.
        low, high : float
            Inclusive bounds.
        step : float, optional
            Spacing of a discrete grid.
        log : bool, default=False
            Whether to sample on a logarithmic scale.

        Returns
        -------
        float
        """

    def suggest_int(
        self, name: str, low: int, high: int, *, step: int = 1, log: bool = False
    ) -> int:
        """Sample an integer.

        Parameters
        ----------
        name, low, high, step, log
            As in `suggest_float`.

        Returns
        -------
        int
        """

    def suggest_categorical(self, name: str, choices: Sequence[Any]) -> Any:
        """Sample one of several values.

        Parameters
        ----------
        name : str
            Parameter name. An option of that name pins the value.
        choices : sequence of None, bool, int, float or str

        Returns
        -------
        object
        """
