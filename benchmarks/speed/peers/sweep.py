"""A sweep as a script: joblib parallelizes the outer folds, and MLflow logs a run per candidate."""

import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.speed.peers.nested import evaluate_outer_fold
from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput

_warm_models: set[str] = set()


def time_outer_fold(job: JobSpec, fold: JobSpec) -> dict[str, Any]:
    """Evaluate a fold. A sampled job warms up first, so that imports are not extrapolated."""
    if job["model"] not in _warm_models and job["sampled"]:
        _warm_models.add(job["model"])
        evaluate_outer_fold(job | {"trials": 1}, fold | {"inner": fold["inner"][:1]})
    start = time.perf_counter()
    result = evaluate_outer_fold(job, fold)
    seconds = time.perf_counter() - start
    return result | {"fold": fold["index"], "test": fold["test"], "seconds": seconds}


def log_run(client: Any, experiment_id: str, job: JobSpec, folds: list[dict[str, Any]]) -> None:
    """Log a candidate's scores, predictions and trials as one MLflow run."""
    from mlflow.entities import Metric, Param

    run_id = client.create_run(experiment_id, run_name=job["label"]).info.run_id
    metrics = [Metric("score", fold["score"], 0, fold["fold"]) for fold in folds]
    params = [Param(name, str(job[name])) for name in ("selector", "model", "trials")]
    client.log_batch(run_id, metrics, params)
    predictions = pd.concat(pd.Series(fold["predictions"], fold["test"]) for fold in folds)
    trials = pd.DataFrame([trial for fold in folds for trial in fold["trials"]])
    client.log_text(run_id, predictions.to_csv(), "predictions.csv")
    client.log_text(run_id, trials.to_csv(), "trials.csv")
    client.set_terminated(run_id)


def create_sweep_workload(job: JobSpec) -> Workload:
    """Create a workload that evaluates and logs ``job["candidates"]``."""
    overrides = {"cache": job["cache"], "sampled": job["sampled"]}
    candidates = [candidate | overrides for candidate in job["candidates"]]

    def run_workload() -> WorkloadOutput:
        from mlflow import MlflowClient

        calls = [
            delayed(time_outer_fold)(candidate, fold)
            for candidate in candidates
            for fold in candidate["folds"]
        ]
        parallel = Parallel(job["n_cores"], batch_size=1, return_as="generator", pre_dispatch="all")
        results = parallel(calls)
        directory = Path(tempfile.mkdtemp(dir=".")).resolve()
        client = MlflowClient(f"sqlite:///{directory / 'mlflow.db'}")
        experiment_id = client.create_experiment("sweep", (directory / "artifacts").as_uri())
        scores, model_seconds = {}, {candidate["model"]: 0.0 for candidate in candidates}
        for candidate in candidates:
            folds = [next(results) for _ in candidate["folds"]]
            log_run(client, experiment_id, candidate, folds)
            scores[candidate["label"]] = {fold["fold"]: fold["score"] for fold in folds}
            model_seconds[candidate["model"]] += sum(fold["seconds"] for fold in folds)
        return {"scores": scores, "model_seconds": model_seconds}

    return run_workload
