"""PHOTONAI and nestkit. Both require dense input, and use random search, their fastest option."""

import tempfile
from typing import Any, Self

import numpy as np
import sklearn
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.speed.peers import models
from benchmarks.speed.peers.folds import create_inner_cv, create_outer_cv
from benchmarks.speed.peers.pipelines import RankedSelectKBest, ensure_dense
from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput

sklearn.set_config(assume_finite=True, skip_parameter_validation=True)


class DecisionValueClassifier(ClassifierMixin, BaseEstimator):
    """`svm` or `logistic` whose `predict` returns decision values, which PHOTONAI then scores."""

    def __init__(self, model: str = "svm", C: float = 1.0, gamma: float = 1.0) -> None:
        self.model = model
        self.C = C
        self.gamma = gamma

    def fit(self, X: Any, y: Any) -> Self:
        parameters = {"C": self.C, "gamma": self.gamma, "per_column": True}
        self.estimator_ = models.create_estimator(self.model, parameters, X.shape[1], 0).fit(X, y)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.decision_function(X)


class SigmoidClassifier(DecisionValueClassifier):
    """Adds the probabilities that nestkit requires, as a sigmoid of the decision values."""

    def predict_proba(self, X: Any) -> Any:
        return expit(np.outer(self.predict(X), [-1, 1]))


def discretize_search_space(job: JobSpec) -> tuple[list[int], dict[str, list[float]]]:
    """Return grids for `k` and the parameters, dense enough to approximate their distributions."""
    k_values = np.geomspace(0.5, job["max_k"] + 0.5, 1002)[1:-1].round().astype(int).tolist()
    return k_values, {
        name: (np.geomspace if spec["log"] else np.linspace)(
            spec["low"], spec["high"], 999
        ).tolist()
        for name, spec in job["space"].items()
    }


def create_photonai_workload(job: JobSpec) -> Workload:
    """Create a workload with no output files or final model. `score_train=False` would crash."""
    from photonai import Hyperpipe, OutputSettings, PipelineElement

    X, (k_values, space) = ensure_dense(job["X"]).astype(np.float32), discretize_search_space(job)

    def run_workload() -> WorkloadOutput:
        pipeline = Hyperpipe(
            "bench",
            project_folder=tempfile.mkdtemp(dir="."),
            optimizer="random_search",
            optimizer_params={"n_configurations": job["trials"]},
            metrics=["auc"],
            best_config_metric="auc",
            outer_cv=create_outer_cv(job),
            inner_cv=create_inner_cv(job),
            output_settings=OutputSettings(save_output=False, generate_best_model=False),
            random_seed=0,
            raise_error=True,
            verbosity=-1,
        )
        pipeline += PipelineElement.create("select", RankedSelectKBest(), {"k": k_values})
        pipeline += PipelineElement("StandardScaler")
        pipeline += PipelineElement.create("model", DecisionValueClassifier(job["model"]), space)
        folds = pipeline.fit(X, job["y"]).results.outer_folds
        if any(len(fold.tested_config_list) != job["trials"] for fold in folds):
            raise RuntimeError("PHOTONAI evaluated a different number of trials than requested.")
        scores = [fold.best_config.best_config_score.validation.metrics["auc"] for fold in folds]
        return {"scores": {job["label"]: dict(enumerate(scores))}}

    return run_workload


def create_nestkit_workload(job: JobSpec) -> Workload:
    """Create a workload that runs `NestedCVClassifier` with a randomized search."""
    from nestkit import NestedCVClassifier

    X, (k_values, space) = ensure_dense(job["X"]).astype(np.float32), discretize_search_space(job)
    steps = {
        "select": RankedSelectKBest(),
        "scale": StandardScaler(),
        "model": SigmoidClassifier(job["model"]),
    }
    pipeline = Pipeline(list(steps.items()))
    grid = {"select__k": k_values} | {f"model__{name}": values for name, values in space.items()}
    search = RandomizedSearchCV(
        pipeline, grid, n_iter=job["trials"], scoring="roc_auc", refit=False, random_state=0
    ).set_params(cv=create_inner_cv(job))

    def run_workload() -> WorkloadOutput:
        nested = NestedCVClassifier(
            pipeline, grid, search_strategy=search, outer_cv=create_outer_cv(job)
        )
        scores = nested.fit(X, job["y"]).results_.outer_scores_default_["roc_auc"]
        return {"scores": {job["label"]: dict(enumerate(scores))}}

    return run_workload
