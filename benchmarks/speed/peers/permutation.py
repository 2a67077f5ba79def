"""An audit in scikit-learn: `permutation_test_score` of the search, and the non-nested protocol."""

import time
from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from optuna.trial import FixedTrial
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import cross_val_score, permutation_test_score

from benchmarks.speed.peers.folds import create_inner_cv, create_outer_cv
from benchmarks.speed.peers.nested import fit_predictor, tune_parameters
from benchmarks.speed.peers.pipelines import create_selector
from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput


class TunedClassifier(ClassifierMixin, BaseEstimator):
    """The Optuna search and the refit, as one scikit-learn estimator."""

    def __init__(self, job: JobSpec) -> None:
        self.job = job

    def fit(self, X: Any, y: Any) -> Self:
        job, self.classes_ = self.job, np.unique(y)
        seed_by_labels = {tuple(job["y"][fold["train"]]): fold["seed"] for fold in job["folds"]}
        seed = seed_by_labels.get(tuple(y), 0)
        study = tune_parameters(job, X, y, create_inner_cv(job).split(X, y), seed)
        self.predictor_ = fit_predictor(job, FixedTrial(study.best_params), X, y, seed)
        return self

    def decision_function(self, X: Any) -> Any:
        return self.predictor_(X)


def score_non_nested(job: JobSpec, y: Any) -> float:
    """Rank the features on all patients, then cross-validate on prefixes of that ranking."""
    X = create_selector(job, job["max_k"]).fit_transform(job["X"], y)
    classifier = TunedClassifier(job | {"X": None, "selector": "ranked"})
    return cross_val_score(classifier, X, y, cv=create_outer_cv(job), scoring="roc_auc").mean()


def create_audit_workload(job: JobSpec) -> Workload:
    """Create a workload that runs both protocols. One batch is one permutation per core."""
    X, y, n_permutations, n_cores = job["X"], job["y"], job["permutations"], job["n_cores"]
    rng = np.random.default_rng(0)
    label_sets = [y, *(rng.permutation(y) for _ in range(n_permutations))]
    # Each protocol runs one batch for the true labels, followed by the permutations.
    n_batches = 1 + n_permutations / n_cores

    def run_workload() -> WorkloadOutput:
        start = time.perf_counter()
        nested_score, *_ = permutation_test_score(
            TunedClassifier(job | {"X": None}),
            X,
            y,
            cv=create_outer_cv(job),
            scoring="roc_auc",
            n_permutations=n_permutations,
            n_jobs=n_cores,
        )
        calls = (delayed(score_non_nested)(job, labels) for labels in label_sets)
        non_nested_score, *_ = Parallel(n_cores)(calls)
        return {
            "scores": {"nested": {0: nested_score}, "non_nested": {0: non_nested_score}},
            "seconds_per_batch": (time.perf_counter() - start) / n_batches,
        }

    return run_workload
