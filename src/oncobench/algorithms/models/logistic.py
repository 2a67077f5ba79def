"""Logistic regression with a ridge penalty."""

from oncobench.algorithms.models.base import LogOddsClassifier
from oncobench.algorithms.solvers.likelihood import encode_class_target
from oncobench.algorithms.solvers.ridge import fit_ridge
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import validate_positive
from oncobench.arrays import Array


class LinearLogOddsClassifier(LogOddsClassifier):
    """Base class of the classifiers whose scores are `X @ coef_.T + intercept_`."""

    coef_: Array
    intercept_: Array

    def _compute_scores(self, X: Array) -> Array:
        return X @ self.coef_.T + self.intercept_


class Logistic(LinearLogOddsClassifier):
    """Ridge-penalized logistic regression, multinomial for more than two classes.

    Equivalent to scikit-learn's `LogisticRegression`.

    Parameters
    ----------
    C : float, default=1.0
        Inverse ridge penalty, > 0. Infinity gives the maximum likelihood fit.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        Coefficients.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        Intercepts.
    """

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _fit(self, data: TrainingData) -> None:
        target = data.get_cached_from_y(encode_class_target)
        self.coef_, self.intercept_, _ = fit_ridge(data, target, 1 / validate_positive("C", self.C))
