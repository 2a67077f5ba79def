"""Nested cross-validation of one pipeline on `kirc`, in process."""

from benchmarks.speed.harness import BenchmarkRunner
from benchmarks.speed.parts import tuned
from benchmarks.speed.report import BenchmarkReport

PEERS = {
    **{name: (tuned.NESTED_CV_PEER, {"cache": mode}) for name, mode in tuned.CACHE_MODES.items()},
    "nestkit": ("peers.frameworks:create_nestkit_workload", {}),
    "PHOTONAI": ("peers.frameworks:create_photonai_workload", {}),
}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    report = BenchmarkReport()
    for model in ("svm", "logistic"):
        options = tuned.create_kirc_options(runner, "vital-status", "mutated", model)
        tuned.compare_nested_cv(runner, report, f"anova → {model} on kirc", options, PEERS)
    report.notes.append(
        "One pipeline: one core, in process. Only oncobench's time includes featurization in each "
        "fold, SVM calibration, the secondary metrics and the confidence interval."
    )
    return report
