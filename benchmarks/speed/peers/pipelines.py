"""A candidate as a scikit-learn Pipeline: selection, imputation, scaling and the estimator."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from benchmarks.speed.worker import JobSpec

MIN_CARRIERS = 10


def compute_cox_scores(X: Any, y: Any) -> Any:
    """Compute the Cox score test of each sparse feature, which no library vectorizes.

    As in oncobench, the permutation variance is a lower bound on a rare feature's variance.
    """
    times, event_counts = np.unique(y["time"][y["event"]], return_counts=True)
    at_risk = (y["time"][:, None] >= times).astype(float)
    risk_set_sizes = at_risk.sum(axis=0)
    hazard = at_risk @ (event_counts / risk_set_sizes)
    residual, squared, ones = y["event"] - hazard, X.power(2), np.ones(len(y))
    sums = X.T @ at_risk
    information = hazard @ squared - np.square(sums, out=sums) @ (event_counts / risk_set_sizes**2)
    permutation_variance = (
        (ones @ squared - (ones @ X) ** 2 / len(y)) * (residual @ residual) / (len(y) - 1)
    )
    variance = np.maximum(
        information, np.where(ones @ (X != 0) < MIN_CARRIERS, permutation_variance, 0)
    )
    return np.where(information > 1e-12, (residual @ X) ** 2 / variance, 0)


SCORE_FUNCTIONS = {"anova": f_classif, "cox-score": compute_cox_scores}


def ensure_dense(X: Any) -> Any:
    """Convert a sparse matrix to an array."""
    return X.toarray() if sparse.issparse(X) else X


class RankedSelectKBest(SelectKBest):
    """SelectKBest that outputs features by descending score, so one fit serves any smaller `k`.

    Ties are broken by the lower index, as in oncobench, so that both select the same genes.
    """

    def transform(self, X: Any) -> Any:
        order = np.argsort(-np.nan_to_num(self.scores_, nan=-np.inf), kind="stable")
        return ensure_dense(X[:, order[: self.k]])


def create_selector(job: JobSpec, k: int) -> Any:
    """Create a step that outputs imputed clinical features and the top `k` omics features."""
    n_clinical = job["n_clinical"]
    if job["selector"] == "none":
        return SimpleImputer()
    selector = RankedSelectKBest(SCORE_FUNCTIONS[job["selector"]], k=k)
    if not n_clinical:
        return selector
    imputer = make_pipeline(FunctionTransformer(ensure_dense), SimpleImputer())
    return ColumnTransformer(
        [("clinical", imputer, slice(n_clinical)), ("omics", selector, slice(n_clinical, None))]
    )


def create_pipeline(job: JobSpec, k: int, model: Any, memory: str | None) -> Pipeline:
    """Create the pipeline. `memory` caches only the ranking, under a key that all trials share.

    The selector "ranked" means that the features are already sorted by descending score.
    """
    final_steps = [model] if job["raw"] else [StandardScaler(), model]
    truncation = FunctionTransformer(
        take_first_features, kw_args={"n_features": job["n_clinical"] + k}
    )
    if job["selector"] == "ranked":
        return make_pipeline(truncation, *final_steps)
    if memory is None:
        return make_pipeline(create_selector(job, k), *final_steps)
    return make_pipeline(
        create_selector(job, job["max_k"]), make_pipeline(truncation, *final_steps), memory=memory
    )


def take_first_features(X: Any, n_features: int) -> Any:
    """Return the first `n_features` columns of `X`."""
    return X[:, :n_features]
