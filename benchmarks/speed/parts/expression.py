"""Three fast models on an expression matrix, timed as whole processes on one core."""

from benchmarks.speed.cohorts import register_dataset, simulate_cohort
from benchmarks.speed.export import export_jobs
from benchmarks.speed.harness import BenchmarkRunner, Timing, build_command
from benchmarks.speed.parts.tuned import CACHE_MODES
from benchmarks.speed.report import BenchmarkReport, compare_scores
from benchmarks.speed.workloads import read_scores
from oncobench import Dataset
from oncobench.api.config import SweepConfig
from oncobench.api.planning import plan_sweep

GRID = {"task": "response", "featurizers": "expression", "models": "logistic,svm,naive-bayes"}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    n_patients, n_genes = (100, 500) if runner.smoke else (400, 18_000)
    cohort = simulate_cohort(n_patients, n_genes, ("expression",))
    dataset = register_dataset(runner.working_directory, "matrix", cohort)
    workspace, options = runner.create_directory(), {**GRID, **runner.cv_options}
    command = build_command("sweep", dataset=dataset, jobs=1, **options)
    if not runner.smoke:
        warmup_flags = ["--trials", 1, "--outer", 2, "--workspace", runner.create_directory()]
        runner.time_command([*command, *warmup_flags], n_cores=1)
    seconds = runner.time_command([*command, "--workspace", workspace], n_cores=1)
    jobs = export_jobs(plan_sweep(SweepConfig(Dataset(cohort), **options)))
    candidates = [job for job in jobs if job["selector"] != "none"]
    peers = {
        name: ("peers.nested:create_grid_workload", {"candidates": candidates, "cache": mode})
        for name, mode in CACHE_MODES.items()
    }
    report = BenchmarkReport()
    report.add_comparison(
        f"Three models on {n_patients} × {n_genes:,} expression values",
        Timing("oncobench", seconds, read_scores(workspace)),
        runner.time_peers(peers, warmup=None),
        compare_scores,
    )
    report.notes.append(
        "Three models: anova → logistic, svm and naive-bayes on simulated values, one core, whole "
        "process. Only oncobench's time includes MLflow, the intervals, the verdict and its "
        "clinical comparator."
    )
    return report
