"""The executor for a Dask cluster, whose scheduler reruns the calls of a lost worker."""

import asyncio
import logging
import queue
import threading
import warnings
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from oncobench.engine.executors.base import Executor, RemoteCall, ResultCallback, ValueHandle
from oncobench.engine.failures import Failure
from oncobench.errors import InputError, OncobenchError

try:
    import distributed
except ModuleNotFoundError as error:
    raise InputError(
        'scheduler (--scheduler) needs Dask: run pip install ".[cluster]" in the clone.'
    ) from error

from oncobench.engine.executors.dask_worker import DaskTask, RemoteFailureError

logger = logging.getLogger(__name__)

CONNECT_TIMEOUT_SECONDS = 15
_HEALTH_CHECK_INTERVAL_SECONDS = 3.0


class DaskExecutor(Executor):
    """Runs calls on a Dask cluster.

    Parameters
    ----------
    address : str
        Address of the scheduler.
    timeout : float
        Seconds after which a call is terminated.

    Raises
    ------
    InputError
        If the scheduler cannot be reached.
    """

    def __init__(self, address: str, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        self._pending: dict[Any, tuple[RemoteCall, ResultCallback]] = {}
        self._finished_futures = queue.SimpleQueue[Any]()
        try:
            self._client = distributed.Client(
                address, set_as_default=False, timeout=CONNECT_TIMEOUT_SECONDS
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Start one, or omit "
                "scheduler (--scheduler) to run on this machine."
            ) from error
        self._scheduler_id, self._exit_stack = self._client.scheduler_info()["id"], ExitStack()
        # Dask would log a traceback for each error that `_create_cluster_error` reports.
        self._exit_stack.enter_context(distributed.utils.silence_logging_cmgr(logging.CRITICAL))
        self._exit_stack.callback(self._client.close)
        self._exit_stack.callback(self._finished_futures.put, None)
        # Dask's own callback thread is not a daemon, so blocking it would prevent exit.
        threading.Thread(target=self._collect_outcomes, daemon=True).start()

    @property
    def max_pending_calls(self) -> int:
        return max(16, 3 * self._client.scheduler_info().get("total_threads", 0))

    def share_value(self, value: Any) -> ValueHandle:
        # Scattered data is lost with its workers. A task is sent once and can be recomputed.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return ValueHandle(self._submit_task(_unwrap_value, ValueHandle(value)))

    def release_value(self, handle: ValueHandle) -> None:
        handle.token.release()

    def submit_call(self, call: RemoteCall, callback: ResultCallback) -> None:
        # Only the futures are task arguments, because Dask would traverse the other arguments.
        futures = [arg.token for arg in call.args if isinstance(arg, ValueHandle)]
        args = [ValueHandle(None) if isinstance(arg, ValueHandle) else arg for arg in call.args]
        task = DaskTask(replace(call, args=tuple(args)), self._timeout)
        future = self._submit_task(task, *futures)
        self._pending[future] = call, callback
        future.add_done_callback(self._finished_futures.put)

    def close(self) -> None:
        self._exit_stack.close()

    def _submit_task(self, *task: Any) -> Any:
        try:
            return self._client.submit(*task, pure=False)
        except (distributed.client.ClosedClientError, distributed.CancelledError) as error:
            raise self._create_cluster_error() from error

    def _collect_outcomes(self) -> None:
        """Invoke the callbacks until `close`, and check the cluster's health while idle."""
        has_warned = False
        while True:
            try:
                future = self._finished_futures.get(timeout=_HEALTH_CHECK_INTERVAL_SECONDS)
            except queue.Empty:
                n_workers = self._count_workers()
                if n_workers is None:
                    for _, callback in list(self._pending.values()):
                        callback(self._create_cluster_error())
                elif not n_workers and not has_warned:
                    logger.warning(
                        "The cluster at %s has no workers. Waiting for one.", self._address
                    )
                    has_warned = True
                continue
            if future is None:
                return
            (call, callback), has_warned = self._pending.pop(future), False
            callback(self._get_outcome(future, call))

    def _count_workers(self) -> int | None:
        """Return None if the scheduler is gone. A graceful shutdown leaves futures pending."""
        try:
            n_workers = len(self._client.nthreads())
            return n_workers if self._client.scheduler_info()["id"] == self._scheduler_id else None
        except Exception, asyncio.CancelledError:
            return None

    def _get_outcome(self, future: Any, call: RemoteCall) -> Any:
        try:
            is_kept = call.keep_result and future.status == "finished"
            return ValueHandle(future) if is_kept else future.result()
        except RemoteFailureError as error:
            return error.args[0]
        except distributed.KilledWorker:
            return Failure("Every Dask worker that ran this fold died, possibly out of memory.")
        except OncobenchError as error:
            return error
        except distributed.CancelledError:
            return self._create_cluster_error()
        except BaseException as error:
            return self._create_cluster_error(f"failed with {error!r}")

    def _create_cluster_error(self, state: str = "is gone") -> InputError:
        return InputError(
            f"The cluster at {self._address} {state}. Finished folds are kept: run the same "
            "command when it is available again, or without scheduler (--scheduler)."
        )


def _unwrap_value(wrapper: ValueHandle) -> Any:
    return wrapper.token
