"""Tuned ridge Cox regression on `kirc`."""

from benchmarks.speed.harness import BenchmarkRunner
from benchmarks.speed.parts.tuned import NESTED_CV_PEER, compare_nested_cv, create_kirc_options
from benchmarks.speed.report import BenchmarkReport

PEER_MODELS = {
    "scikit-survival, Coxnet": "cox",
    "scikit-survival, CoxPH": "cox, Newton",
    "lifelines": "cox, lifelines",
}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    report = BenchmarkReport()
    peers = {
        name: (NESTED_CV_PEER, {"cache": "features", "model": model})
        for name, model in PEER_MODELS.items()
    }
    options = create_kirc_options(runner, "survival", "clinical+mutated", "cox")
    compare_nested_cv(runner, report, "Tuned cox on kirc", options, peers)
    report.notes.append(
        "Tuned cox: clinical+mutated → cox-score, one core, in process. The peers also rank genes "
        "once per split. Coxnet with l1_ratio=1e-6 approximates ridge, and falls back to CoxPH if "
        "it does not converge."
    )
    return report
