"""The task that a Dask worker runs: one call in a child process, as in a local sweep.

If a plugin could crash the Dask worker itself, Dask would blame every task queued on that worker.
"""

import threading
from concurrent.futures import Future, wait
from typing import Any

import distributed

from oncobench.engine.cache_key import compute_code_fingerprint, get_library_versions
from oncobench.engine.executors.base import RemoteCall
from oncobench.engine.executors.process import ProcessExecutor
from oncobench.engine.failures import Failure
from oncobench.errors import InputError

_POLL_INTERVAL_SECONDS = 0.5
# Keyed by Dask worker thread and timeout. A child process exits with its Dask worker.
_child_executors: dict[tuple[int, float], ProcessExecutor] = {}


class RemoteFailureError(Exception):
    """Carries a `Failure` to the client when the call's result would stay on the cluster."""


class DaskTask:
    """A call that Dask invokes with the values of its handles. It is created on the client.

    Parameters
    ----------
    call : RemoteCall
    timeout : float
        Seconds after which the child process is terminated.
    """

    def __init__(self, call: RemoteCall, timeout: float) -> None:
        self._call, self._timeout, self._client_versions = call, timeout, _get_versions()

    def __call__(self, *values: Any) -> Any:
        self._check_versions()
        key, result = (threading.get_ident(), self._timeout), None
        if key not in _child_executors:
            _child_executors[key] = ProcessExecutor(1, self._timeout)
        try:
            result = self._run_in_child(_child_executors[key], values)
        finally:
            # The child was canceled or may have died, which leaves its temporary directory.
            if result is None or isinstance(result, Failure):
                _child_executors.pop(key).close()
        if isinstance(result, Exception):
            raise result
        if self._call.keep_result and isinstance(result, Failure):
            raise RemoteFailureError(result)
        return result

    def _run_in_child(self, child: ProcessExecutor, values: tuple[Any, ...]) -> Any:
        handles, future = [child.share_value(value) for value in values], Future[Any]()
        remaining_handles = iter(handles)
        args = tuple(self._call.resolve_arguments(lambda _: next(remaining_handles)))
        child.submit_call(RemoteCall(self._call.function, args), future.set_result)
        while not wait([future], _POLL_INTERVAL_SECONDS).done:
            if is_task_canceled():
                # Not an error, because the scheduler may have requested the task again.
                raise distributed.Reschedule
        for handle in handles:
            child.release_value(handle)
        return future.result()

    def _check_versions(self) -> None:
        worker_versions, client_versions = _get_versions(), self._client_versions
        for name in sorted(worker_versions.keys() | client_versions.keys()):
            if worker_versions.get(name) != client_versions.get(name):
                raise InputError(
                    f"The worker at {distributed.get_worker().address} has {name} "
                    f"{worker_versions.get(name, 'missing')}, and this machine "
                    f"{client_versions.get(name, 'none')}, so its results would differ. Install "
                    "the same environment on every node."
                )


def is_task_canceled() -> bool:
    """Check whether the running Dask task was canceled, as when its client disconnects.

    Dask cannot interrupt a running task and has no public API for this, so the worker's internal
    state is read.

    Returns
    -------
    bool
    """
    worker = distributed.get_worker()
    return bool(worker.state.tasks[worker.get_current_task()].state == "cancelled")


def _get_versions() -> dict[str, str]:
    return {"oncobench's code": compute_code_fingerprint(), **get_library_versions()}
