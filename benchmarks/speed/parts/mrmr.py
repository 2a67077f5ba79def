"""mRMR on all patients of the kidney study's two matrices."""

from benchmarks.speed.export import load_omics_matrix
from benchmarks.speed.harness import BenchmarkRunner
from benchmarks.speed.report import BenchmarkReport, compare_selections
from benchmarks.speed.worker import JobSpec
from oncobench.cohort.features import to_dense

FEATURIZER_BY_DATASET = {"kirc": "mutated", "kirc-microarray": "expression"}
# The first peer has no timeout, so it is the one that uses oncobench's criterion on that dataset.
PEERS = {
    "kirc": ("fast-select", "mrmrs", "mrmr-selection"),
    "kirc-microarray": ("mrmrs", "fast-select", "mrmr-selection"),
}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    report, k = BenchmarkReport(), 5 if runner.smoke else 40
    for dataset, featurizer in FEATURIZER_BY_DATASET.items():
        X, y = load_omics_matrix(dataset, featurizer, 300 if runner.smoke else None)
        job: JobSpec = {"selector": "MRMR", "X": X, "y": y, "k": k}
        factory_path = "workloads:create_selection_workload"
        timing = runner.time_workload("oncobench", factory_path, job, warmup={})
        job["X"] = to_dense(X)
        peer_jobs = {
            name: (f"peers.selection:create_{name.replace('-', '_')}_workload", job)
            for name in PEERS[dataset]
        }
        peers = runner.time_peers(peer_jobs, warmup={"X": job["X"][:, :50].copy(), "k": 2})
        report.add_comparison(f"mRMR, {k} genes, on {dataset}", timing, peers, compare_selections)
    report.notes.append(
        "mRMR: one core, in process. On mutations, oncobench and fast-select use mutual "
        "information, while mrmrs and mrmr-selection support only F over correlation and so select "
        "other genes. On expression only fast-select differs, because it requires binned values."
    )
    return report
