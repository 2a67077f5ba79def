"""Shared setup of the parts that tune one candidate on `kirc`."""

from benchmarks.speed.export import export_job
from benchmarks.speed.harness import BenchmarkRunner
from benchmarks.speed.report import BenchmarkReport, compare_scores
from benchmarks.speed.worker import JobSpec

NESTED_CV_PEER = "peers.nested:create_candidate_workload"
OPTUNA_PEER = "scikit-learn + Optuna"
# Variants of the peer script, by what its trials cache.
CACHE_MODES = {OPTUNA_PEER: "none", f"{OPTUNA_PEER}, with memory=": "memory"}
WARMUP: JobSpec = {"trials": 1}


def create_kirc_options(runner: BenchmarkRunner, task: str, featurizer: str, model: str) -> JobSpec:
    """Return sweep options for one candidate with the task's default selector."""
    candidate = {"task": task, "featurizers": featurizer, "models": model}
    return {"dataset": "kirc", **candidate, **runner.cv_options}


def compare_nested_cv(
    runner: BenchmarkRunner,
    report: BenchmarkReport,
    workload: str,
    options: JobSpec,
    peers: dict[str, tuple[str, JobSpec]],
) -> None:
    """Time oncobench and `peers`, a mapping of name to (factory path, job overrides)."""
    job = export_job(options)
    factory_path = "workloads:create_nested_cv_workload"
    timing = runner.time_workload("oncobench", factory_path, options, warmup=WARMUP)
    peer_jobs = {name: (factory, job | overrides) for name, (factory, overrides) in peers.items()}
    peer_timings = runner.time_peers(peer_jobs, WARMUP | {"folds": job["folds"][:2]})
    report.add_comparison(workload, timing, peer_timings, compare_scores)
