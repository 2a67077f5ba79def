"""Library estimators that are equivalent to oncobench's models."""

import warnings
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.svm import SVC

type EstimatorParameters = dict[str, Any]
COXNET_MAX_ITER = 1000
NETWORKS = ("mlp", "gene-net", "deepsurv")


class MixedNB(ClassifierMixin, BaseEstimator):
    """Naive Bayes with Bernoulli likelihoods for binary features and Gaussian for the others."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        binary_mask = (X.min(axis=0) >= 0) & (X.max(axis=0) <= 1)
        components = (
            (binary_mask, BernoulliNB(alpha=self.alpha, binarize=None)),
            (~binary_mask, GaussianNB()),
        )
        self.components_ = [
            (mask, model.fit(X[:, mask], y)) for mask, model in components if mask.any()
        ]
        return self

    def decision_function(self, X: Any) -> Any:
        joint: Any = sum(
            model.predict_joint_log_proba(X[:, mask]) for mask, model in self.components_
        )
        return joint[:, 1] - joint[:, 0]


class RetryingCoxnet(BaseEstimator):
    """Coxnet that doubles `alpha` and retries if the solver fails, as it can on rare mutations."""

    def __init__(self, alpha: float, l1_ratio: float) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio

    def fit(self, X: Any, y: Any) -> Self:
        fitted = _try_fit_coxnet(self.alpha, self.l1_ratio, X, y)
        self.model_ = fitted or RetryingCoxnet(2 * self.alpha, self.l1_ratio).fit(X, y)
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(X)


class CoxnetRidge(BaseEstimator):
    """Ridge Cox regression as Coxnet with l1_ratio=1e-6, falling back to Newton's method."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        fitted = _try_fit_coxnet(self.alpha / len(y), 1e-6, X, y)
        self.model_ = fitted or _create_coxph(self.alpha).fit(X, y)
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(X)


class LifelinesCox(BaseEstimator):
    """Ridge Cox regression with lifelines' `CoxPHFitter`."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha

    def fit(self, X: Any, y: Any) -> Self:
        import pandas as pd
        from lifelines import CoxPHFitter

        table = pd.DataFrame(X).assign(time=y["time"], event=y["event"])
        self.model_ = CoxPHFitter(penalizer=self.alpha / len(y)).fit(table, "time", "event")
        return self

    def predict(self, X: Any) -> Any:
        return X @ self.model_.params_.to_numpy()


class XGBRegressorCox(BaseEstimator):
    """`XGBRegressor` with the Cox objective."""

    def __init__(self, parameters: EstimatorParameters) -> None:
        self.parameters = parameters

    def fit(self, X: Any, y: Any) -> Self:
        from xgboost import XGBRegressor

        rank = np.unique(y["time"], return_inverse=True)[1] + 1
        self.model_ = XGBRegressor(objective="survival:cox", n_jobs=1, **self.parameters)
        self.model_.fit(X, np.where(y["event"], rank, -rank))
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(X)


def create_estimator(name: str, parameters: EstimatorParameters, n_features: int, seed: int) -> Any:
    """Create the peer of model `name` from oncobench's parameters. Imports are deferred."""
    scale = n_features if parameters.get("per_column") else 1
    seeded_parameters = parameters | {"random_state": seed}
    match name:
        case "logistic":
            return LogisticRegression(C=parameters["C"], max_iter=1000)
        case "svm":
            return SVC(C=parameters["C"], gamma=parameters["gamma"] / scale)
        case "linear-svm":
            return SVC(C=parameters["C"], kernel="linear")
        case "naive-bayes":
            return MixedNB(parameters["alpha"])
        case "tree":
            from sklearn.tree import DecisionTreeClassifier

            return DecisionTreeClassifier(**seeded_parameters)
        case "forest":
            from sklearn.ensemble import RandomForestClassifier

            return RandomForestClassifier(**seeded_parameters)
        case "xgboost":
            from xgboost import XGBClassifier

            return XGBClassifier(n_jobs=1, **seeded_parameters)
        case "xgboost-cox":
            return XGBRegressorCox(seeded_parameters)
        case "survival-forest":
            from sksurv.ensemble import RandomSurvivalForest

            return RandomSurvivalForest(low_memory=True, **seeded_parameters)
        case "coxnet":
            return RetryingCoxnet(parameters["alpha"], parameters["l1_ratio"])
        case "cox":
            return CoxnetRidge(parameters["alpha"] * scale)
        case "cox, Newton":
            return _create_coxph(parameters["alpha"] * scale)
        case "cox, lifelines":
            return LifelinesCox(parameters["alpha"] * scale)
        case _ if name in NETWORKS:
            from benchmarks.speed.peers.networks import TorchNetwork

            return TorchNetwork(name, seeded_parameters)
    raise ValueError(f"Model {name!r} has no peer. Add a case to create_estimator.")


def predict_scores(model: Any, X: Any) -> Any:
    """Return the cheapest output of `model` that ranks the samples."""
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def _try_fit_coxnet(alpha: float, l1_ratio: float, X: Any, y: Any) -> Any:
    """Return None on overflow or non-convergence, which takes seconds at the default max_iter."""
    from sksurv.linear_model import CoxnetSurvivalAnalysis

    model = CoxnetSurvivalAnalysis(alphas=[alpha], l1_ratio=l1_ratio, max_iter=COXNET_MAX_ITER)
    with warnings.catch_warnings(), suppress(ArithmeticError, ConvergenceWarning):
        warnings.simplefilter("error", ConvergenceWarning)
        return model.fit(X, y)
    return None


def _create_coxph(alpha: float) -> Any:
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    return CoxPHSurvivalAnalysis(alpha=alpha)
