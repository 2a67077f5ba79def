"""Execution and timing of subprocesses, pinned to CPU cores and limited to one thread each."""

import json
import os
import pickle
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from benchmarks.speed.environments import ROOT, ensure_interpreter
from benchmarks.speed.worker import MAX_REPEAT_SECONDS, N_REPEATS, JobSpec, WorkloadOutput

type Command = Sequence[object]

EXECUTABLE = Path(sys.executable).with_name("oncobench")
# A peer whose estimated time exceeds this is extrapolated from a sample of its workload.
MAX_MEASURED_SECONDS = 300.0
_THREAD_PREFIXES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "RAYON_NUM", "POLARS_MAX")
_ENVIRONMENT = {
    **{f"{prefix}_THREADS": "1" for prefix in _THREAD_PREFIXES},
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "PYTHONWARNINGS": "ignore",
    "PYTHONPATH": str(ROOT),
    # The MLflow server connects to the Docker daemon if `docker` is on PATH.
    "PATH": str(EXECUTABLE.parent),
}


@dataclass(frozen=True)
class Timing:
    """One implementation's measurement. If it did not finish, `seconds` is None: see `note`."""

    name: str
    seconds: float | None
    output: WorkloadOutput = field(default_factory=dict)
    note: str = ""
    extrapolated: bool = False


@dataclass(frozen=True)
class BenchmarkRunner:
    """Runs the subprocesses of one benchmark part.

    Attributes
    ----------
    working_directory : Path
        Temporary working directory of every subprocess.
    smoke : bool
        Whether to use minimal problem sizes.
    timeout : float
        Seconds after which a peer that is slower than the fastest peer is terminated.
    """

    working_directory: Path
    smoke: bool
    timeout: float

    @property
    def cv_options(self) -> JobSpec:
        """Overrides of the trial and fold counts. Empty except in a smoke test."""
        return {"trials": 2, "outer": 2, "inner": 2} if self.smoke else {}

    def create_directory(self) -> Path:
        """Create an empty subdirectory of `working_directory`."""
        return Path(tempfile.mkdtemp(dir=self.working_directory))

    @contextmanager
    def start_process(
        self, command: Command, n_cores: int, stdout: int, stderr: int | IO[str]
    ) -> Iterator[subprocess.Popen[str]]:
        """Start `command` on `n_cores` cores, and kill its process group on exit."""
        cores = sorted(os.sched_getaffinity(0))[:n_cores]
        # Drop MLFLOW_* so that benchmark runs are not logged to the user's tracking server.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MLFLOW_")}
        with subprocess.Popen(
            list(map(str, command)),
            cwd=self.working_directory,
            env=inherited | _ENVIRONMENT,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
            start_new_session=True,
            text=True,
            stdout=stdout,
            stderr=stderr,
        ) as process:
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def time_command(
        self,
        command: Command,
        n_cores: int = 2,
        on_start: Callable[[subprocess.Popen[str]], object] | None = None,
    ) -> float:
        """Return the wall seconds of `command`. `on_start` receives the running process."""
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            with self.start_process(command, n_cores, subprocess.DEVNULL, log) as process:
                if on_start:
                    on_start(process)
                exit_code = process.wait()
                seconds = time.perf_counter() - start
            log.seek(0)
            if exit_code:
                raise subprocess.CalledProcessError(exit_code, process.args, stderr=log.read())
        return seconds

    def measure_median(self, measure: Callable[[], float], n_repeats: int = N_REPEATS) -> float:
        """Return the median of `n_repeats` measurements, or the first one if it is long."""
        first_seconds = measure()
        n_remaining = 0 if self.smoke or first_seconds >= MAX_REPEAT_SECONDS else n_repeats - 1
        return statistics.median([first_seconds, *(measure() for _ in range(n_remaining))])

    def time_workload(
        self,
        name: str,
        factory_path: str,
        job: JobSpec,
        *,
        warmup: JobSpec | None = None,
        n_cores: int = 1,
        timeout: float = 0.0,
    ) -> Timing:
        """Time the workload that `factory_path` ("module:function") creates, in a subprocess.

        With `warmup`, ``job | warmup`` runs first and only the workload is timed. Without it, the
        time covers the whole process, including imports.
        """
        print(f"  {name}", file=sys.stderr)
        request_path = self.create_directory() / "request.pickle"
        n_repeats = 1 if self.smoke or warmup is None else N_REPEATS
        request_path.write_bytes(pickle.dumps((factory_path, job, warmup, timeout, n_repeats)))
        try:
            python = ensure_interpreter(name.lower())
            command = [python, "-m", "benchmarks.speed.worker", request_path]
            process_seconds = self.time_command(command, n_cores)
        except subprocess.CalledProcessError as error:
            if error.returncode == -signal.SIGALRM:
                note = f"timed out at {timeout:.0f} s, slower than the fastest peer"
                return Timing(name, None, note=note)
            print(error.stderr, file=sys.stderr)
            return Timing(name, None, note=f"failed: {summarize_error(error)}")
        output = json.loads(request_path.with_suffix(".json").read_text())
        return Timing(name, process_seconds if warmup is None else output["seconds"], output)

    def time_peers(
        self, peers: Mapping[str, tuple[str, JobSpec]], warmup: JobSpec | None
    ) -> list[Timing]:
        """Time each peer's (factory path, job) on one core. The first peer has no timeout."""
        timings: list[Timing] = []
        for name, (factory, job) in peers.items():
            durations = [timing.seconds for timing in timings if timing.seconds]
            timeout = max(self.timeout, min(durations)) if durations else 0.0
            timings.append(self.time_workload(name, factory, job, warmup=warmup, timeout=timeout))
        return timings


def build_command(*arguments: object, **options: object) -> list[object]:
    """Return an `oncobench` command line, with each keyword as ``--name value``."""
    flags = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [EXECUTABLE, *arguments, *(token for flag in flags for token in flag)]


def summarize_error(error: Exception) -> str:
    """Return the last line of a subprocess's stderr, or of the exception's message."""
    lines = (getattr(error, "stderr", None) or str(error)).strip().splitlines()
    return lines[-1][:200] if lines else type(error).__name__
