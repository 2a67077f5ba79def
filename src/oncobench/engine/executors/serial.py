"""The executor that runs calls in this process."""

from typing import Any

from threadpoolctl import threadpool_limits

from oncobench.engine.executors.base import Executor, RemoteCall, ResultCallback, ValueHandle


class SerialExecutor(Executor):
    """Runs each call at once, on one thread like a worker, so that results are identical."""

    max_pending_calls = 1

    def __init__(self) -> None:
        self._thread_limits: threadpool_limits | None = None

    def share_value(self, value: Any) -> ValueHandle:
        return ValueHandle([value])

    def release_value(self, handle: ValueHandle) -> None:
        handle.token.clear()

    def submit_call(self, call: RemoteCall, callback: ResultCallback) -> None:
        function = call.import_function()
        # threadpoolctl limits only the libraries that are loaded, so this follows the import.
        self._thread_limits = self._thread_limits or threadpool_limits(1)
        result = function(*call.resolve_arguments(lambda token: token[0]))
        callback(self.share_value(result) if call.keep_result else result)

    def close(self) -> None:
        if self._thread_limits:
            self._thread_limits.restore_original_limits()
