"""The three networks on `kirc`, against a standard PyTorch training loop."""

from benchmarks.speed.harness import BenchmarkRunner
from benchmarks.speed.parts.tuned import NESTED_CV_PEER, compare_nested_cv, create_kirc_options
from benchmarks.speed.report import BenchmarkReport

TASK_BY_MODEL = {"mlp": "vital-status", "gene-net": "vital-status", "deepsurv": "survival"}
PEERS = {"torch, a loop per fold": (NESTED_CV_PEER, {"cache": "features"})}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    report = BenchmarkReport()
    for model, task in TASK_BY_MODEL.items():
        options = create_kirc_options(runner, task, "clinical+mutated", model)
        compare_nested_cv(runner, report, f"Tuned {model} on kirc", options, PEERS)
    report.notes.append(
        "Networks: clinical+mutated, one core, in process. The peer uses the same layers, epochs "
        "and learning rates, in float32 with fused Adam. It also ranks genes once per split."
    )
    return report
