"""Baseline models that ignore the features."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from oncobench.algorithms.models.base import BaseClassifier, BaseSurvivalModel
from oncobench.algorithms.survival import evaluate_step_function
from oncobench.algorithms.training_data import TrainingData
from oncobench.arrays import Array


class ClassShares(BaseClassifier):
    """Classifier that predicts the training class frequencies for every sample.

    Attributes
    ----------
    class_prior_ : ndarray of shape (n_classes,)
        Class frequencies.
    """

    def _fit(self, data: TrainingData) -> None:
        self.class_prior_ = np.bincount(data.y) / len(data.y)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Return the training class frequencies for each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Feature matrix.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        n_samples = len(self._validate_input(X))
        return np.tile(self.class_prior_, (n_samples, 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class KaplanMeier(BaseSurvivalModel):
    """Survival model that predicts zero risk and the Kaplan–Meier curve for every sample.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_times,)
        Distinct training event times.
    survival_ : ndarray of shape (n_times,)
        Survival probability at `event_times_`.

    References
    ----------
    Kaplan EL, Meier P. Nonparametric estimation from incomplete observations. J Am Stat Assoc.
        1958;53(282):457–481.
    """

    def _fit(self, data: TrainingData) -> None:
        time = data.y["time"]
        self.event_times_, event_counts = np.unique(time[data.y["event"]], return_counts=True)
        at_risk = len(time) - np.searchsorted(np.sort(time), self.event_times_)
        self.survival_ = np.cumprod(1 - event_counts / at_risk)

    def predict(self, X: ArrayLike) -> Array:
        return np.zeros(len(self._validate_input(X)))

    def predict_survival(self, X: ArrayLike, times: Array) -> Array:
        n_samples = len(self._validate_input(X))
        survival = evaluate_step_function(self.event_times_, self.survival_, times, start=1.0)
        return np.tile(survival, (n_samples, 1))
