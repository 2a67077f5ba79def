"""An audit of anova → logistic on `kirc`, on two cores."""

from dataclasses import replace

from benchmarks.speed.export import export_job
from benchmarks.speed.harness import MAX_MEASURED_SECONDS, BenchmarkRunner, Timing
from benchmarks.speed.parts.tuned import CACHE_MODES, OPTUNA_PEER, create_kirc_options
from benchmarks.speed.report import BenchmarkReport, compare_scores
from benchmarks.speed.worker import JobSpec

N_CORES = 2
WARMUP = {"trials": 1, "permutations": N_CORES}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    n_permutations = 4 if runner.smoke else 100
    options = create_kirc_options(runner, "vital-status", "mutated", "logistic")
    job = export_job(options) | {"n_cores": N_CORES, "permutations": n_permutations}
    options |= {"featurizer": options.pop("featurizers"), "model": options.pop("models")}
    options |= {"permutations": n_permutations, "jobs": N_CORES}
    timing = runner.time_workload(
        "oncobench", "workloads:create_audit_workload", options, warmup=WARMUP, n_cores=N_CORES
    )
    peers = [
        _time_peer(
            runner, name.replace(OPTUNA_PEER, "permutation_test_score"), job | {"cache": mode}
        )
        for name, mode in CACHE_MODES.items()
    ]
    report = BenchmarkReport()
    report.add_comparison(
        f"Audit with {n_permutations} permutations", timing, peers, compare_scores
    )
    report.notes.append(
        "Audit: anova → logistic on kirc, two cores, in process. Both sides run the nested and the "
        "selected-first protocol on the true labels and on every permutation. Only oncobench's "
        "time includes worker startup."
    )
    return report


def _time_peer(runner: BenchmarkRunner, name: str, job: JobSpec) -> Timing:
    """Time one permutation per core, then run all of them or extrapolate."""

    def time_permutations(n_permutations: int) -> Timing:
        factory_path = "peers.permutation:create_audit_workload"
        sized_job = job | {"permutations": n_permutations}
        return runner.time_workload(name, factory_path, sized_job, warmup=WARMUP, n_cores=N_CORES)

    sample = time_permutations(N_CORES)
    if sample.seconds is None:
        return sample
    seconds = sample.output["seconds_per_batch"] * (1 + job["permutations"] / N_CORES)
    if seconds <= MAX_MEASURED_SECONDS and not runner.smoke:
        return time_permutations(job["permutations"])
    note = f"from the true labels and {N_CORES} of the {job['permutations']} permutations"
    return replace(sample, seconds=seconds, note=note, extrapolated=True)
