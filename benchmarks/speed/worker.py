"""Subprocess entry point that times one workload. It imports only the standard library.

A workload factory takes a `JobSpec`, performs the untimed setup, and returns the `Workload` to
time. The workload returns its scores or selected features as a JSON-serializable dict.
"""

import importlib
import json
import pickle
import signal
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

type JobSpec = dict[str, Any]
type WorkloadOutput = dict[str, Any]
type Workload = Callable[[], WorkloadOutput]

# A workload is repeated only if its first run takes less than MAX_REPEAT_SECONDS.
MAX_REPEAT_SECONDS, N_REPEATS = 2.0, 5


def time_workload(workload: Workload, timeout: float, n_repeats: int) -> WorkloadOutput:
    """Return the workload's output with its median wall and CPU seconds.

    SIGALRM terminates the process if a run exceeds `timeout` seconds. 0 disables the timeout.
    """
    durations: list[tuple[float, float]] = []
    while not durations or (len(durations) < n_repeats and durations[0][0] < MAX_REPEAT_SECONDS):
        signal.setitimer(signal.ITIMER_REAL, timeout)
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        output = workload()
        durations.append((time.perf_counter() - wall_start, time.process_time() - cpu_start))
        signal.setitimer(signal.ITIMER_REAL, 0)
    seconds, cpu_seconds = map(statistics.median, zip(*durations, strict=True))
    return output | {"seconds": seconds, "cpu_seconds": cpu_seconds}


def main(request_path: Path) -> None:
    warnings.simplefilter("ignore")
    factory_path, job, warmup, timeout, n_repeats = pickle.loads(request_path.read_bytes())
    module_name, _, factory_name = factory_path.partition(":")
    factory = getattr(importlib.import_module(f"benchmarks.speed.{module_name}"), factory_name)
    if warmup is not None:
        factory(job | warmup)()
    output = time_workload(factory(job), timeout, n_repeats)
    request_path.with_suffix(".json").write_text(json.dumps(output))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
