"""Base classes of the built-in models.

scikit-learn's input validation takes longer than a small fit. The engine's arrays are already
valid, so it calls `fit_folds`, which skips validation. `fit` validates and then runs the same code.
"""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from oncobench.algorithms.survival import evaluate_step_function, to_survival_array
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array
from oncobench.cohort import Columns


class BaseModel(BaseEstimator):
    """Base class of the built-in models.

    A subclass implements `_fit`, or `_fit_many` to train several folds in one computation.
    """

    # Whether the fitted attributes contain sample-level training data.
    embeds_patients = False

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        return super()._get_param_names()

    def fit(self, X: ArrayLike, y: ArrayLike, columns: Columns | None = None) -> Self:
        """Validate the input and fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.
        y : array-like of shape (n_samples,)
            Class labels, or a structured (event, time) array for a survival model.
        columns : Columns, optional
            Metadata of the features.

        Returns
        -------
        self
            The fitted estimator.
        """
        data = TrainingData(*self._check_training(X, y), columns)
        self._fit_many([self], [self._prepare_fit(data)])
        return self

    def fit_folds(self, folds: Sequence[TrainingData]) -> list[Self]:
        """Fit one copy of the model per training set, without input validation.

        Parameters
        ----------
        folds : sequence of TrainingData
            Training sets. Each copy depends only on its own.

        Returns
        -------
        list of estimators
            Fitted copies, in the order of `folds`.
        """
        # copy.copy calls scikit-learn's pickling hooks, which are slow relative to a small fit.
        models = [object.__new__(type(self)) for _ in folds]
        for model in models:
            model.__dict__ = self.__dict__.copy()
        self._fit_many(
            models, [model._prepare_fit(data) for model, data in zip(models, folds, strict=True)]
        )
        return models

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        raise NotImplementedError

    def _prepare_fit(self, data: TrainingData) -> TrainingData:
        """Set the attributes that depend on the data's shape, and return the input of `_fit`."""
        self.n_features_in_ = data.X.shape[1]
        return data

    def _fit(self, data: TrainingData) -> None:
        raise NotImplementedError

    def _fit_many(self, models: Sequence[Self], folds: Sequence[TrainingData]) -> None:
        for model, data in zip(models, folds, strict=True):
            model._fit(data)

    def _validate_input(self, X: ArrayLike) -> Array:
        """Return `X` as C-contiguous float64, bypassing scikit-learn if it is already valid."""
        is_valid = (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and not hasattr(self, "feature_names_in_")
            and np.isfinite(X.sum())
        )
        if not is_valid:
            check_is_fitted(self)
            X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.ascontiguousarray(X)


class BaseClassifier(ClassifierMixin, BaseModel):
    """Base class of the classifiers.

    `_fit` receives `y` as indices into `classes_`. A subclass implements `decision_function` or
    `predict_proba`.
    """

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        features, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        if len(np.unique(labels)) < 2:
            raise ValueError("y must contain at least two classes, got one class.")
        return features, labels

    def _prepare_fit(self, data: TrainingData) -> TrainingData:
        self.classes_, class_indices = data.get_cached_from_y(_encode_labels)
        return super()._prepare_fit(
            TrainingData(data.X, class_indices, data.columns, data.cache, data.outcome_cache)
        )

    def predict(self, X: ArrayLike) -> Array:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        scores = (getattr(self, "decision_function", None) or self.predict_proba)(X)
        class_index = (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[class_index])


class LogOddsClassifier(BaseClassifier):
    """Base class of the classifiers whose scores are log odds."""

    def _compute_scores(self, X: Array) -> Array:
        """Return scores of shape (n_samples, n_classes), or (n_samples, 1) for two classes."""
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> Array:
        """Compute the class scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Log odds of `classes_[1]` for two classes, otherwise unnormalized log probabilities.
        """
        scores = self._compute_scores(self._validate_input(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: ArrayLike) -> Array:
        """Predict class probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        scores = self.decision_function(X)
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        return softmax(scores, axis=1)


class BaseSurvivalModel(BaseModel):
    """Base class of the survival models. `y` has the fields `event` and `time`."""

    def _check_training(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        features = validate_data(self, X, dtype=np.float64, order="C")
        outcome = to_survival_array(y)
        if len(features) != len(outcome):
            raise ValueError(
                "X and y must have the same number of samples, "
                f"got {len(features)} and {len(outcome)}."
            )
        return features, outcome

    def predict(self, X: ArrayLike) -> Array:
        """Predict risk scores.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples,)
            A higher score predicts an earlier event.
        """
        raise NotImplementedError

    def predict_survival(self, X: ArrayLike, times: Array) -> Array:
        """Predict the survival function.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.
        times : ndarray of shape (n_times,)
            Evaluation times.

        Returns
        -------
        ndarray of shape (n_samples, n_times)
            Probability that no event has occurred by each time.
        """
        raise NotImplementedError


class ProportionalHazardsModel(BaseSurvivalModel):
    """Base class of the survival models whose `predict` returns a log hazard ratio.

    A subclass calls `_fit_baseline` at the end of `_fit`.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_events,)
        Sorted times of the training events.
    log_baseline_ : ndarray of shape (n_events,)
        Log cumulative baseline hazard at `event_times_`.
    """

    def _fit_baseline(self, data: TrainingData, risk: Array | None = None) -> None:
        """Fit Breslow's baseline hazard. Pass the training `risk` if it is already computed."""
        risk = self.predict(data.X) if risk is None else risk
        self.event_times_, descending_order, last_at_risk = data.get_cached_from_y(
            _compute_risk_sets
        )
        log_at_risk = np.logaddexp.accumulate(risk[descending_order], dtype=np.float64)
        self.log_baseline_ = np.logaddexp.accumulate(-log_at_risk[last_at_risk])

    def predict_survival(self, X: ArrayLike, times: Array) -> Array:
        baseline = evaluate_step_function(
            self.event_times_, self.log_baseline_, times, start=-np.inf
        )
        with np.errstate(over="ignore"):
            return np.exp(-np.exp(self.predict(X)[:, None] + baseline))


def _compute_risk_sets(y: Array) -> tuple[Array, Array, Array]:
    """Return the event times, the samples by descending time and each risk set's last index."""
    order = np.argsort(y["time"], kind="stable")
    time = y["time"][order]
    event_times = time[y["event"][order]]
    return event_times, order[::-1], len(y) - 1 - np.searchsorted(time, event_times)


def _encode_labels(y: Array) -> tuple[Array, Array]:
    return np.unique(y, return_inverse=True)
