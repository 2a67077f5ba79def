"""Python API calls of the `wide` part. Each is keyed by the name of the equivalent command."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import oncobench
from benchmarks.speed.harness import summarize_error
from benchmarks.speed.parts import wide
from benchmarks.speed.worker import JobSpec, Workload, WorkloadOutput

type NamedCalls = dict[str, Callable[[], object]]

OPTIONS: JobSpec = {"jobs": 1, "quiet": True, **wide.CV_OPTIONS}


def create_api_workload(job: JobSpec) -> Workload:
    """Create a workload that times every API function, plugin and built-in dataset."""
    dataset, directory = job["dataset"], job["directory"]

    def run_workload() -> WorkloadOutput:
        for kind in wide.PLUGIN_GRIDS:
            warmup_workspace = directory / f"warmup-{kind}"
            _time_calls(_create_plugin_calls(warmup_workspace, job["warmup_dataset"], kind))
        times = _time_calls(_create_command_calls(dataset, directory))
        for kind in wide.PLUGIN_GRIDS:
            plugin_times = _time_calls(_create_plugin_calls(directory / kind, dataset, kind))
            total = sum(seconds for seconds in plugin_times.values() if isinstance(seconds, float))
            times[f"sweep of every {kind}"] = total
            times |= plugin_times
        if dataset == "small":
            dataset_calls = _create_dataset_calls(job["smoke"])
            _time_calls(dataset_calls)  # Populate the cohort cache.
            times |= _time_calls(dataset_calls)
        return {"times": times}

    return run_workload


def _create_command_calls(dataset: str, directory: Path) -> NamedCalls:
    """Return the calls in dependency order."""
    test_dataset, workspace, model = f"{dataset}new", directory / "workspace", directory / "model"
    sweeps: list[oncobench.Sweep] = []
    return {
        "sweep": lambda: sweeps.append(
            oncobench.sweep(dataset, workspace=workspace, **wide.GRID, **OPTIONS)
        ),
        "leaderboard": lambda: sweeps[0].leaderboard,
        "verdict": lambda: sweeps[0].verdict,
        "report": lambda: sweeps[0].report(directory / "report.html"),
        "genes": lambda: sweeps[0].genes("response"),
        "audit": lambda: oncobench.audit(
            dataset, permutations=wide.N_PERMUTATIONS, **wide.CANDIDATE, **OPTIONS
        ),
        "subtypes": lambda: oncobench.subtypes(dataset, featurizer="expression"),
        "fit": lambda: oncobench.fit(
            dataset, out=model, workspace=workspace, **wide.CANDIDATE, **OPTIONS
        ),
        "predict": lambda: oncobench.load_model(model).predict(test_dataset),
        "validate": lambda: oncobench.load_model(model).validate(test_dataset),
    }


def _create_plugin_calls(workspace: Path, dataset: str, kind: str) -> NamedCalls:
    def run_sweep(name: str) -> None:
        options: JobSpec = {**wide.PLUGIN_GRIDS[kind], f"{kind}s": name, **OPTIONS}
        sweep = oncobench.sweep(dataset, workspace=workspace / name, tracking=False, **options)
        if errors := list(sweep.leaderboard["error"].dropna()):
            raise RuntimeError(errors[0])

    return {f"{kind} {name}": partial(run_sweep, name) for name in wide.list_plugin_names(kind)}


def _create_dataset_calls(smoke: bool) -> NamedCalls:
    names = ["breast"] if smoke else wide.list_plugin_names("dataset")
    return {f"dataset {name}": partial(oncobench.load_dataset, name) for name in names}


def _time_calls(calls: NamedCalls) -> dict[str, float | str]:
    """Return the seconds of each call, or its error message."""
    times: dict[str, float | str] = {}
    for name, call in calls.items():
        start = time.perf_counter()
        try:
            call()
            times[name] = time.perf_counter() - start
        except Exception as error:
            times[name] = f"failed: {summarize_error(error)}"
    return times
