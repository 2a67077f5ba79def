"""The executor with local worker processes. A crash or a timeout fails only its own call.

multiprocessing and loky abandon the whole pool when one worker dies, and multiprocessing also
reruns the user's script in each worker. Hence plain subprocesses.
"""

import contextlib
import os
import pickle
import queue
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from pathlib import Path
from typing import Any

from oncobench.engine.executors import worker as worker_module
from oncobench.engine.executors.base import Executor, RemoteCall, ResultCallback, ValueHandle
from oncobench.engine.executors.shared_memory import create_write_error, dump_value
from oncobench.engine.failures import Failure
from oncobench.plugins.plugin import is_user_code

_MAX_PRESTARTED_WORKERS = 4
_THREAD_POOL_PREFIXES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM")
_SINGLE_THREAD_ENV = {f"{prefix}_THREADS": "1" for prefix in _THREAD_POOL_PREFIXES}
# By default glibc returns each trial's arrays to the system, and the next trial page-faults.
_MALLOC_ENV = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}


class ProcessExecutor(Executor):
    """Runs calls in subprocesses, each served by one thread and replaced if it dies.

    Parameters
    ----------
    n_workers : int
        Up to four start at once, and the others with their first call.
    timeout : float
        Seconds after which a call's worker is terminated.

    Raises
    ------
    WorkspaceError
        If the temporary directory cannot be created.
    """

    def __init__(self, n_workers: int, timeout: float) -> None:
        try:
            self._directory = Path(tempfile.mkdtemp(prefix="oncobench-"))
        except OSError as error:
            raise create_write_error(error) from error
        self._timeout, self._is_closed, self._lock = timeout, False, threading.Lock()
        self._calls = queue.SimpleQueue[tuple[RemoteCall, ResultCallback] | None]()
        # The prestarted workers also remove the temporary directory if this process is killed.
        n_prestarted = min(n_workers, _MAX_PRESTARTED_WORKERS)
        self._workers = [_WorkerProcess(self._directory, timeout) for _ in range(n_prestarted)]
        self._threads = [
            threading.Thread(target=self._forward_calls, args=(worker,), daemon=True)
            for worker in (*self._workers, *[None] * (n_workers - n_prestarted))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def max_pending_calls(self) -> int:
        # Queued calls keep the workers busy while the main process logs a result.
        return 6 * len(self._threads)

    def share_value(self, value: Any) -> ValueHandle:
        return ValueHandle(dump_value(value, self._directory))

    def release_value(self, handle: ValueHandle) -> None:
        # Windows cannot delete a file that a worker has mapped. `close` removes it later.
        with contextlib.suppress(OSError):
            Path(handle.token).unlink()

    def submit_call(self, call: RemoteCall, callback: ResultCallback) -> None:
        self._calls.put((call, callback))

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for worker in self._workers:
            worker.kill_group()
        for _ in self._threads:
            self._calls.put(None)
        for thread in self._threads:
            thread.join()
        for worker in self._workers:
            worker.wait_for_exit()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _forward_calls(self, worker: _WorkerProcess | None) -> None:
        for call, callback in iter(self._calls.get, None):
            try:
                with self._lock:
                    if self._is_closed:
                        return
                    if worker is None or not worker.is_alive:
                        worker = _WorkerProcess(self._directory, self._timeout)
                        self._workers.append(worker)
                callback(worker.run_call(call))
            except Exception as error:
                callback(error)


class _WorkerProcess:
    def __init__(self, directory: Path, timeout: float) -> None:
        self._timeout = timeout
        self._crash_log = directory / f"{uuid.uuid4().hex}.log"
        self._timeout_log = self._crash_log.with_suffix(".timeout")
        args = map(str, (self._crash_log, self._timeout_log, timeout))
        path_env = {"PYTHONPATH": os.pathsep.join(entry or "." for entry in sys.path)}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", worker_module.__name__, *args],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_MALLOC_ENV | dict(os.environ) | _SINGLE_THREAD_ENV | path_env,
            # SIGINT reaches only the main process, which then stops the workers.
            start_new_session=True,
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run_call(self, call: RemoteCall) -> Any:
        """Return the call's result, or a Failure if the process exits first."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump(pickle.dumps(call), self._process.stdin)
            self._process.stdin.flush()
            response = pickle.load(self._process.stdout)
        except EOFError, OSError, pickle.UnpicklingError:
            self._process.wait()
            return Failure(self._describe_exit())
        return pickle.loads(response)

    def kill_group(self) -> None:
        """Kill the worker and any process that a plugin started."""
        if self.is_alive and hasattr(os, "killpg"):
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()

    def wait_for_exit(self) -> None:
        """Close the pipes and reap the process."""
        with contextlib.suppress(OSError):
            self._process.__exit__(None, None, None)

    def _describe_exit(self) -> str:
        if timeout_traceback := _read_log(self._timeout_log):
            return (
                f"{_format_user_frame(timeout_traceback)}The fold passed the time limit of "
                f"{self._timeout:g} s and was stopped. Increase time_limit (--time-limit)."
            )
        status = self._process.returncode
        reason = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        hint = " It may have run out of memory: reduce jobs (--jobs)." if status == -9 else ""
        location = _format_user_frame(_read_log(self._crash_log))
        return f"{location}The worker process died ({reason}).{hint}"


def _read_log(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _format_user_frame(traceback: str) -> str:
    """Return "FILE, line N: " for the innermost user frame of a faulthandler traceback, or ""."""
    frames = re.findall(r'File "(.*)", line (\d+)', traceback)
    return next((f"{file}, line {line}: " for file, line in frames if is_user_code(file)), "")
