"""Latency of the commands that compute nothing, relative to importing pandas."""

import sys

from benchmarks.speed.harness import BenchmarkRunner, Command, Timing, build_command
from benchmarks.speed.report import BenchmarkReport

N_REPEATS = 9


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    board = {"dataset": "breast", "workspace": runner.create_directory()}
    models = "cox" if runner.smoke else "all"
    runner.time_command(build_command("sweep", models=models, trials=1, outer=2, inner=2, **board))

    def measure_latency(command: Command) -> float:
        runner.time_command(command)
        return runner.measure_median(lambda: runner.time_command(command), N_REPEATS)

    pandas_seconds = measure_latency([sys.executable, "-c", "import pandas"])
    peer, report = Timing('python -c "import pandas"', pandas_seconds), BenchmarkReport()
    for argument, options in (("--help", {}), ("list", {}), ("leaderboard", board)):
        seconds = measure_latency(build_command(argument, **options))
        ratio = f"{seconds / pandas_seconds:.2f} of the peer time"
        report.add_summary_row(f"oncobench {argument}", Timing("oncobench", seconds), peer, ratio)
    return report
