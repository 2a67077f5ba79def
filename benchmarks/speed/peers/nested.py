"""Nested cross-validation with scikit-learn and Optuna.

``job["cache"]`` selects what the trials share: "none"; "memory", the Pipeline cache; or "features",
which are ranked and scaled once per split, so that a trial only fits the model.
"""

import math
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import optuna
import sklearn
from numpy.typing import NDArray
from optuna.trial import BaseTrial, FixedTrial
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from benchmarks.speed.peers.models import create_estimator, predict_scores
from benchmarks.speed.peers.pipelines import create_pipeline, create_selector
from benchmarks.speed.worker import JobSpec, Workload

K_PARAMETER = "selector.k"
sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
optuna.logging.set_verbosity(optuna.logging.ERROR)


def compute_concordance_index(y: NDArray[Any], risk: NDArray[Any]) -> float:
    """Compute Harrell's C-index. scikit-survival is imported only for survival tasks."""
    from sksurv.metrics import concordance_index_censored

    return concordance_index_censored(y["event"], y["time"], risk)[0]


METRICS = {"classification": roc_auc_score, "survival": compute_concordance_index}


def fit_predictor(
    job: JobSpec, trial: BaseTrial, X: Any, y: Any, seed: int, memory: str | None = None
) -> Callable[[Any], Any]:
    """Fit the candidate with the trial's parameters, and return its scoring function."""
    k, parameters = suggest_parameters(job, trial)
    n_features = job["n_clinical"] + k
    estimator = create_estimator(job["model"], parameters, n_features, seed)
    if job["cache"] == "features":
        estimator.fit(X[:, :n_features], y)
        return lambda X_test: predict_scores(estimator, X_test[:, :n_features])
    pipeline = create_pipeline(job, k, estimator, memory).fit(X, y)
    return lambda X_test: predict_scores(pipeline, X_test)


def suggest_parameters(job: JobSpec, trial: BaseTrial) -> tuple[int, dict[str, Any]]:
    """Return the number of selected features and the estimator's parameters."""
    k = (
        0
        if job["selector"] == "none"
        else trial.suggest_int(K_PARAMETER, 1, job["max_k"], log=True)
    )
    parameters = dict(job["fixed"])
    for name, spec in job["space"].items():
        suggest = trial.suggest_int if spec["is_int"] else trial.suggest_float
        parameters[name] = suggest(spec["name"], spec["low"], spec["high"], log=spec["log"])
    return k, parameters


def split_data(job: JobSpec, X: Any, y: Any, train: Any, test: Any) -> tuple[Any, Any, Any, Any]:
    """Return X_train, y_train, X_test and y_test, preprocessed if the job caches features."""
    X_train, X_test = X[train], X[test]
    if job["cache"] == "features":
        for step in (create_selector(job, job["max_k"]), StandardScaler()):
            X_train, X_test = step.fit_transform(X_train, y[train]), step.transform(X_test)
    return X_train, y[train], X_test, y[test]


def tune_parameters(job: JobSpec, X: Any, y: Any, inner: Iterable[Any], seed: int) -> optuna.Study:
    """Run TPE on the inner splits. Repeated parameter values reuse their cached score."""
    splits = [split_data(job, X, y, train, test) for train, test in inner]
    metric = METRICS[job["task_kind"]]
    score_cache: dict[str, float] = {}

    def evaluate_trial(trial: optuna.Trial) -> float:
        key = repr(suggest_parameters(job, trial))
        if key not in score_cache:
            scores = (
                metric(y_test, fit_predictor(job, trial, X_train, y_train, seed, memory)(X_test))
                for X_train, y_train, X_test, y_test in splits
            )
            score_cache[key] = math.fsum(scores) / len(splits)
        return score_cache[key]

    sampler = optuna.samplers.TPESampler(seed=seed, constant_liar=False)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    with tempfile.TemporaryDirectory() as cache_directory:
        memory = cache_directory if job["cache"] == "memory" else None
        study.optimize(evaluate_trial, n_trials=job["trials"])
    return study


def evaluate_outer_fold(job: JobSpec, fold: JobSpec) -> dict[str, Any]:
    """Tune, refit and score on one outer fold."""
    X, y, train, seed = job["X"], job["y"], fold["train"], fold["seed"]
    study = tune_parameters(job, X[train], y[train], fold["inner"], seed)
    X_train, y_train, X_test, y_test = split_data(job, X, y, train, fold["test"])
    predict = fit_predictor(job, FixedTrial(study.best_params), X_train, y_train, seed)
    predictions = np.asarray(predict(X_test))
    return {
        "score": float(METRICS[job["task_kind"]](y_test, predictions)),
        "predictions": predictions,
        "trials": [trial.params | {"value": trial.value} for trial in study.trials],
    }


def create_candidate_workload(job: JobSpec) -> Workload:
    """Create a workload that cross-validates one candidate."""
    return lambda: {"scores": {job["label"]: _score_folds(job)}}


def create_grid_workload(job: JobSpec) -> Workload:
    """Create a workload that cross-validates ``job["candidates"]`` sequentially."""
    candidates = [candidate | {"cache": job["cache"]} for candidate in job["candidates"]]
    return lambda: {
        "scores": {candidate["label"]: _score_folds(candidate) for candidate in candidates}
    }


def _score_folds(job: JobSpec) -> dict[int, float]:
    return {fold["index"]: evaluate_outer_fold(job, fold)["score"] for fold in job["folds"]}
