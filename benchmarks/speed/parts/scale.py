"""Time and peak memory of an anova → logistic sweep, at up to ten times a typical cohort size."""

import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from benchmarks.speed.cohorts import register_dataset, simulate_cohort
from benchmarks.speed.harness import BenchmarkRunner, build_command
from benchmarks.speed.report import BenchmarkReport, format_duration
from benchmarks.speed.workloads import iterate_records

PATIENT_COUNTS = {"expression": (1250, 2500, 5000), "mutated": (2500, 5000, 10_000)}
N_GENES, VARIANTS_PER_PATIENT = 20_000, 300
SAMPLING_INTERVAL, MB = 0.1, 1e6
BASELINE_SHAPE = 100, 50


class SweepMeasurement(NamedTuple):
    seconds: float
    peak_bytes: int
    score: float | None


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    report = BenchmarkReport()
    for featurizer, patient_counts in PATIENT_COUNTS.items():
        # Keep the second measurement, because the first may include numba compilation.
        for _ in range(1 if runner.smoke else 2):
            baseline = _measure_sweep(runner, featurizer, *BASELINE_SHAPE, trials=2, outer=2)
        shapes = [(200, 500)] if runner.smoke else [(count, N_GENES) for count in patient_counts]
        for n_patients, n_genes in shapes:
            seconds, peak_bytes, score = _measure_sweep(runner, featurizer, n_patients, n_genes)
            matrix_bytes = 4 * n_patients * n_genes
            label = f"{n_patients:,} × {n_genes:,}, {featurizer}"
            if featurizer == "mutated":
                label += f", {n_patients * VARIANTS_PER_PATIENT:,} variants"
            row: dict[str, object] = {
                "Cohort": label,
                "Time": format_duration(seconds),
                "AUC": score,
                "Peak, MB": round(peak_bytes / MB),
                "Interpreters, MB": round(baseline.peak_bytes / MB),
                "Dense float32 matrix, MB": round(matrix_bytes / MB),
                "Copies": f"{(peak_bytes - baseline.peak_bytes) / matrix_bytes:.1f}",
            }
            report.add_row("At scale", row)
    report.notes.append(
        "At scale: a whole `oncobench sweep` of anova → logistic on two cores, from a parsed "
        "simulated cohort. Peak is the summed PSS of all its processes, sampled every "
        f"{SAMPLING_INTERVAL} s. Interpreters is that peak on {BASELINE_SHAPE[0]} × "
        f"{BASELINE_SHAPE[1]} values, and Copies is the remainder divided by the matrix size. "
        "Sparse mutations take less than one copy."
    )
    return report


def _measure_sweep(
    runner: BenchmarkRunner, featurizer: str, n_patients: int, n_genes: int, **cv_options: int
) -> SweepMeasurement:
    if featurizer == "mutated":
        n_variants = n_patients * min(VARIANTS_PER_PATIENT, n_genes)
        cohort = simulate_cohort(n_patients, n_genes, n_variants=n_variants)
    else:
        cohort = simulate_cohort(n_patients, n_genes, (featurizer,))
    dataset = register_dataset(runner.working_directory, f"{featurizer}{n_patients}", cohort)
    del cohort
    workspace, memory_samples = runner.create_directory(), [0]

    def sample_memory(process: subprocess.Popen[str]) -> None:
        root = psutil.Process(process.pid)
        while process.poll() is None:
            memory_samples.append(_measure_total_pss(root))
            time.sleep(SAMPLING_INTERVAL)

    grid = {"task": "response", "featurizers": featurizer, "models": "logistic"}
    options = grid | runner.cv_options | cv_options
    command = build_command("sweep", dataset=dataset, workspace=workspace, **options)
    seconds = runner.time_command(command, on_start=sample_memory)
    (score,) = (
        record.summary.score
        for _, record in iterate_records(workspace)
        if record.config.featurizer == featurizer and record.summary
    )
    return SweepMeasurement(seconds, max(memory_samples), score)


def _measure_total_pss(root: psutil.Process) -> int:
    """Sum the proportional set size over a process tree, which counts shared pages once."""
    total_bytes = 0
    with suppress(psutil.Error):
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total_bytes += process.memory_full_info().pss
    return total_bytes
