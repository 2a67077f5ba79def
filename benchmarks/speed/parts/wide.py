"""Every command and every plugin, through the CLI and the Python API, on two cohort sizes."""

import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.speed.cohorts import register_dataset, simulate_cohort, write_csv_files
from benchmarks.speed.harness import BenchmarkRunner, Command, build_command, summarize_error
from benchmarks.speed.report import BenchmarkReport, format_duration
from benchmarks.speed.worker import JobSpec
from oncobench.cli.app import COMMANDS
from oncobench.cohort import Cohort
from oncobench.plugins.discovery import discover_plugins

SHAPES = {"small": (150, 300), "large": (1000, 5000)}
SMOKE_SHAPES = {"small": (80, 30)}
WARMUP_SHAPE = 60, 20
N_PERMUTATIONS, COMMAND_TIMEOUT = 4, 90
CV_OPTIONS: JobSpec = {"trials": 3, "outer": 2, "inner": 2}
CANDIDATE: JobSpec = {"task": "response", "featurizer": "clinical+expression", "model": "logistic"}
GRID: JobSpec = {
    "task": "response,survival",
    "featurizers": "clinical+expression",
    "models": "logistic,cox",
}
# The other axes of the grid in which the plugins of each kind are timed.
PLUGIN_GRIDS: dict[str, JobSpec] = {
    "featurizer": {"task": "response", "models": "logistic"},
    "selector": GRID | {"featurizers": "expression,mutated"},
    "model": {"task": "response,survival", "featurizers": "clinical+expression"},
}


def run_benchmark(runner: BenchmarkRunner) -> BenchmarkReport:
    shapes = SMOKE_SHAPES if runner.smoke else SHAPES
    register = partial(register_dataset, runner.working_directory)
    warmup_dataset = register("warmup", _simulate_multiomics(*WARMUP_SHAPE))
    columns: dict[str, dict[str, float | str]] = {}
    for dataset, shape in shapes.items():
        cohort = _simulate_multiomics(*shape)
        register(dataset, cohort)
        register(f"{dataset}new", _simulate_multiomics(*shape, seed=1))
        # The API runs first, because it also populates the numba cache for the CLI.
        job = {
            "dataset": dataset,
            "warmup_dataset": warmup_dataset,
            "directory": runner.create_directory(),
            "smoke": runner.smoke,
        }
        api = runner.time_workload("Python API", "api_workload:create_api_workload", job, n_cores=2)
        columns[f"CLI, {dataset}"] = _time_commands(runner, dataset, cohort)
        columns[f"API, {dataset}"] = api.output.get("times", {"sweep": api.note})
    report = BenchmarkReport()
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        cells = {title: _format_cell(column.get(name, "")) for title, column in columns.items()}
        report.add_row("Every command and plugin", {"Workload": name, **cells})
    sizes = ", ".join(f"{name} is {n:,} patients × {p:,} genes" for name, (n, p) in shapes.items())
    report.notes.append(
        f"Every command and plugin: simulated cohorts with three omics blocks, where {sizes}; "
        "{outer} × {inner} folds and {trials} trials; one run each. ".format(**CV_OPTIONS)
        + "A CLI time is a whole process on two cores. The API runs with jobs=1 in one warm "
        "process, and its plugins without MLflow. The CLI runs the plugins of a kind in one sweep."
    )
    if untimed := sorted(set(COMMANDS) - {name.split()[0] for name in columns["CLI, small"]}):
        report.notes.append(f"Not timed: {', '.join(untimed)}.")
    return report


def list_plugin_names(kind: str) -> list[str]:
    """Return the names of the built-in plugins of one kind."""
    return [file.name for file in discover_plugins(()).list_files(kind) if file.is_built_in]


def _simulate_multiomics(n_patients: int, n_genes: int, seed: int = 0) -> Cohort:
    n_variants = n_patients * min(60, n_genes // 5)
    return simulate_cohort(n_patients, n_genes, ("expression", "copy-number"), n_variants, seed)


def _time_commands(runner: BenchmarkRunner, dataset: str, cohort: Cohort) -> dict[str, float | str]:
    directory = runner.create_directory()
    commands = _build_cohort_commands(dataset, directory, write_csv_files(directory, cohort))
    if dataset == "small":
        commands |= _build_global_commands(directory, runner.smoke)
    time_command = partial(runner.time_command, on_start=lambda child: child.wait(COMMAND_TIMEOUT))
    measurements = {name: partial(time_command, command) for name, command in commands.items()}
    measurements["ui"] = partial(_time_ui_startup, runner, directory / "workspace")
    return {name: _try_measurement(name, measure) for name, measure in measurements.items()}


def _build_cohort_commands(dataset: str, directory: Path, files: list[Path]) -> dict[str, Command]:
    """Return the commands that depend on the cohort size, in dependency order."""
    workspace, model, test_dataset = directory / "workspace", directory / "model", f"{dataset}new"
    board = {"dataset": dataset, "workspace": workspace}
    candidate = board | CANDIDATE | CV_OPTIONS
    return {
        "import": build_command("import", *files, out=directory / "cohort.toml"),
        "describe": build_command("describe", dataset=dataset),
        "sweep --dry-run": build_command("sweep", "--dry-run", **board),
        "sweep": build_command("sweep", **board, **GRID, **CV_OPTIONS),
        **{
            name: build_command(name, **board)
            for name in ("leaderboard", "verdict", "report", "sync")
        },
        "genes": build_command("genes", task="response", **board),
        "compare": build_command("compare", workspace=workspace),
        "audit": build_command("audit", permutations=N_PERMUTATIONS, **candidate),
        "subtypes": build_command("subtypes", featurizer="expression", **board),
        "fit": build_command("fit", out=model, **candidate),
        "predict": build_command("predict", model, dataset=test_dataset, out=directory / "new.csv"),
        "validate": build_command("validate", model, dataset=test_dataset),
        **{
            f"sweep of every {kind}": build_command(
                "sweep",
                dataset=dataset,
                workspace=directory / kind,
                **grid | CV_OPTIONS | {f"{kind}s": ",".join(list_plugin_names(kind))},
            )
            for kind, grid in PLUGIN_GRIDS.items()
        },
    }


def _build_global_commands(directory: Path, smoke: bool) -> dict[str, Command]:
    """Return the commands that do not read the simulated cohort."""
    commands: dict[str, Command] = {
        "list": build_command("list"),
        "fetch (kirc, cached)": build_command("fetch", dataset="kirc"),
        "new": build_command("new", "model", "scaffold", registry=directory / "plugins"),
        "check": build_command("check", "scaffold", registry=directory / "plugins"),
    }
    if not smoke:
        commands["reproduce kirc --quick"] = build_command(
            "reproduce", "kirc", "--quick", workspace=directory / "study"
        )
    return commands


def _time_ui_startup(runner: BenchmarkRunner, workspace: Path) -> float:
    """Return the seconds until `oncobench ui` has served the loopback URL that it prints."""
    start = time.perf_counter()
    command = build_command("ui", "--no-browser", port=0, workspace=workspace)
    with runner.start_process(command, 2, subprocess.PIPE, subprocess.STDOUT) as process:
        tokens = (token for line in process.stdout or () for token in line.split())
        url = next((token for token in tokens if token.startswith("http://127.0.0.1:")), None)
        if url is None:
            raise OSError("`oncobench ui` exited without printing a URL.")
        no_proxy_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        no_proxy_opener.open(url, timeout=60).close()
        return time.perf_counter() - start


def _try_measurement(name: str, measure: Callable[[], float]) -> float | str:
    """Return the measured seconds, or a description of the failure."""
    print(f"  {name}", file=sys.stderr)
    try:
        return measure()
    except subprocess.TimeoutExpired:
        return f"timed out at {COMMAND_TIMEOUT} s"
    except (subprocess.CalledProcessError, OSError) as error:
        return f"failed: {summarize_error(error)}"


def _format_cell(value: float | str) -> str:
    return value if isinstance(value, str) else format_duration(value)
