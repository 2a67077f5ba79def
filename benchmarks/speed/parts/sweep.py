"""The default `kirc` sweep as a whole process: against a script, when cached, and on one core."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchmarks.speed.export import export_jobs
from benchmarks.speed.harness import MAX_MEASURED_SECONDS, BenchmarkRunner, Timing, build_command
from benchmarks.speed.parts.tuned import CACHE_MODES
from benchmarks.speed.report import BenchmarkReport, compare_scores, format_duration, get_sort_key
from benchmarks.speed.worker import N_REPEATS, JobSpec
from benchmarks.speed.workloads import iterate_records, read_scores
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep

N_CORES = 2
PEER_FACTORY = "peers.sweep:create_sweep_workload"
MODELS_WITHOUT_PEER = ("clinical-first",)


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    options: JobSpec = {"dataset": "kirc", **runner.cv_options}
    if runner.smoke:
        options |= {"featurizers": "clinical+mutated", "trials": 1}
    else:
        warmup = build_command("sweep", dataset="kirc", trials=1, outer=2, inner=2)
        runner.time_command([*warmup, "--workspace", runner.create_directory()])

    def time_sweep(name: str, workspace: Path, n_cores: int, n_repeats: int = 1) -> Timing:
        command = build_command("sweep", workspace=workspace, jobs=n_cores, **options)
        seconds = runner.measure_median(lambda: runner.time_command(command, n_cores), n_repeats)
        return Timing(name, seconds, read_scores(workspace))

    workspace, report = runner.create_directory(), BenchmarkReport()
    first = time_sweep("oncobench", workspace, N_CORES)
    cached = time_sweep("oncobench", workspace, N_CORES, N_REPEATS)
    serial = time_sweep("One core", runner.create_directory(), 1)
    all_jobs = export_jobs(plan_sweep(SweepConfig(**options)))
    jobs = [job for job in all_jobs if job["model"] not in MODELS_WITHOUT_PEER]
    peers = _time_scripts(runner, jobs)
    report.add_comparison("Default kirc sweep", first, peers, compare_scores)
    report.add_summary_row(
        "Default kirc sweep, rerun",
        cached,
        replace(first, name="First run"),
        f"{get_sort_key(cached) / get_sort_key(first):.2%}",
        _compare_exactly(first, cached),
    )
    report.add_summary_row(
        "Default kirc sweep, two cores",
        first,
        serial,
        f"{get_sort_key(serial) / get_sort_key(first):.2f}×",
        _compare_exactly(first, serial),
    )
    _add_model_times(report, workspace, min(peers, key=get_sort_key))
    report.notes.append(
        f"Default sweep: {len(first.output['scores'])} candidates, two cores, whole process. "
        f"The script runs {len(jobs)} of them, because it has no baseline and no clinical-first. "
        "Only oncobench's time includes those, calibration, intervals, figures and the verdict. "
        "Tuning overhead includes each worker's imports."
    )
    return report


def _time_scripts(runner: BenchmarkRunner, jobs: list[JobSpec]) -> list[Timing]:
    """Extrapolate both script variants, then run the faster in full if it is short enough."""
    variants: dict[str, JobSpec] = {
        name.replace("Optuna", "Optuna + MLflow"): {"cache": mode, "n_cores": N_CORES}
        for name, mode in CACHE_MODES.items()
    }
    timings = [_extrapolate_script(runner, name, job, jobs) for name, job in variants.items()]
    faster, slower = sorted(timings, key=get_sort_key)
    if runner.smoke or get_sort_key(faster) > MAX_MEASURED_SECONDS:
        return timings
    if get_sort_key(slower) <= MAX_MEASURED_SECONDS:
        note = "stopped after one outer fold, slower than the fastest peer"
        slower = Timing(slower.name, None, note=note)
    full_job = variants[faster.name] | {"candidates": jobs, "sampled": False}
    return [runner.time_workload(faster.name, PEER_FACTORY, full_job, n_cores=N_CORES), slower]


def _extrapolate_script(
    runner: BenchmarkRunner, name: str, variant: JobSpec, jobs: list[JobSpec]
) -> Timing:
    """Run one outer fold per candidate, round-robin. Assume perfect load balance for the rest."""
    n_folds = len(jobs[0]["folds"])
    candidates = [job | {"folds": [job["folds"][i % n_folds]]} for i, job in enumerate(jobs)]
    sample_job = variant | {"candidates": candidates, "sampled": True}
    sample = runner.time_workload(name, PEER_FACTORY, sample_job, n_cores=N_CORES)
    if sample.seconds is None:
        return sample
    model_seconds = sample.output["model_seconds"]
    seconds = sample.seconds + (n_folds - 1) * sum(model_seconds.values()) / N_CORES
    totals = {model: n_folds * fold_seconds for model, fold_seconds in model_seconds.items()}
    note = f"from 1 of {n_folds} outer folds per candidate, in {format_duration(sample.seconds)}"
    return Timing(name, seconds, sample.output | {"model_seconds": totals}, note, extrapolated=True)


def _compare_exactly(first: Timing, second: Timing) -> str:
    return "yes: identical" if first.output == second.output else "no: some scores differ"


def _add_model_times(report: BenchmarkReport, workspace: Path, peer: Timing) -> None:
    fit_seconds, total_seconds = defaultdict[str, float](float), defaultdict[str, float](float)
    for _, record in iterate_records(workspace):
        for model in (record.config.model, "All"):
            fit_seconds[model] += sum(fold.fit_seconds for fold in record.folds)
            total_seconds[model] += sum(fold.seconds for fold in record.folds)
    peer_seconds = peer.output.get("model_seconds", {})
    peer_seconds = peer_seconds | {"All": sum(peer_seconds.values())}
    for model in sorted(fit_seconds, key=fit_seconds.__getitem__, reverse=True):
        seconds = peer_seconds.get(model)
        row: dict[str, object] = {
            "Model": model,
            "Fitting": format_duration(fit_seconds[model]),
            "Tuning overhead": format_duration(total_seconds[model] - fit_seconds[model]),
            "Faster script": format_duration(seconds) + " †" * peer.extrapolated if seconds else "",
        }
        report.add_row("Default kirc sweep by model, summed over both cores", row)
