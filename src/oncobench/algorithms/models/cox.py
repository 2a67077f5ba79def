"""Cox regression with a ridge or an elastic-net penalty."""

import numpy as np
from numpy.typing import ArrayLike

from oncobench.algorithms.models.base import ProportionalHazardsModel
from oncobench.algorithms.solvers.likelihood import encode_survival_target
from oncobench.algorithms.solvers.newton import minimize_penalized_loss
from oncobench.algorithms.solvers.ridge import RidgeBasis, fit_ridge
from oncobench.algorithms.training_data import TrainingData
from oncobench.algorithms.validation import validate_positive
from oncobench.arrays import Array


class LinearHazardModel(ProportionalHazardsModel):
    """Base class of the survival models whose log hazard ratio is `X @ coef_`."""

    coef_: Array

    def predict(self, X: ArrayLike) -> Array:
        return self._validate_input(X) @ self.coef_


class Cox(LinearHazardModel):
    """Ridge-penalized Cox regression with Breslow's method for ties.

    Equivalent to scikit-survival's `CoxPHSurvivalAnalysis`.

    Parameters
    ----------
    alpha : float, default=1.0
        Ridge penalty, >= 0.
    per_column : bool, default=False
        Whether to multiply `alpha` by the number of features, so that one value shrinks the risk
        score about equally for 5 features and for 20,000.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Log hazard ratios.

    References
    ----------
    Cox DR. Regression models and life-tables. J R Stat Soc Series B. 1972;34(2):187–220.
    """

    def __init__(self, alpha: float = 1.0, per_column: bool = False) -> None:
        self.alpha = alpha
        self.per_column = per_column

    def _fit(self, data: TrainingData) -> None:
        target = data.get_cached_from_y(encode_survival_target)
        penalty = float(self.alpha) * (self.n_features_in_ if self.per_column else 1)
        coef, offset, scores = fit_ridge(data, target, penalty)
        self.coef_ = coef[0]
        self._fit_baseline(data, scores[0] - offset)


class Coxnet(LinearHazardModel):
    """Elastic-net Cox regression at a single `alpha`.

    Minimizes the objective of scikit-survival's `CoxnetSurvivalAnalysis`, whose solver overflows or
    reaches its iteration limit on rare mutations under a small penalty.

    Parameters
    ----------
    alpha : float, default=0.05
        Penalty on the mean loss, > 0.
    l1_ratio : float, default=0.5
        Fraction of the penalty that is L1, in [0, 1].

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        Log hazard ratios.

    References
    ----------
    Simon N, Friedman J, Hastie T, Tibshirani R. Regularization paths for Cox's proportional hazards
        model via coordinate descent. J Stat Softw. 2011;39(5):1–13.
    """

    def __init__(self, alpha: float = 0.05, l1_ratio: float = 0.5) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio

    def _fit(self, data: TrainingData) -> None:
        if not 0 <= self.l1_ratio <= 1:
            raise ValueError(f"l1_ratio must be in [0, 1], got l1_ratio={self.l1_ratio}.")
        penalty = validate_positive("alpha", self.alpha) * len(data.y)
        target = data.get_cached_from_y(encode_survival_target)
        basis = data.get_cached("centered", lambda: RidgeBasis.from_matrix(data.X, reduce=False))
        design = basis.terms
        coef = np.zeros((1, len(design)))
        l2_penalties = np.full(len(design), penalty * (1 - self.l1_ratio))
        minimize_penalized_loss(design, target, l2_penalties, penalty * self.l1_ratio, coef)
        self.coef_ = coef[0]
        self._fit_baseline(data, data.X @ self.coef_)
