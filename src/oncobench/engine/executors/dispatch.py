"""Submission of calls with backpressure."""

import queue
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from oncobench.engine.executors.base import Executor, RemoteCall


def dispatch_calls[K](
    executor: Executor, get_next_call: Callable[[], tuple[K, RemoteCall] | None]
) -> Iterator[tuple[K, Any]]:
    """Keep an executor busy until no call is ready or pending.

    Parameters
    ----------
    executor : Executor
    get_next_call : callable
        Returns a key and a call, or None if no call is ready. It is polled after each result.

    Yields
    ------
    key : object
        In order of completion.
    outcome : object
        The call's result, or a `Failure` if its worker died or timed out.
    """
    n_pending, outcomes = 0, queue.SimpleQueue[tuple[K, Any]]()

    def submit_call(key: K, call: RemoteCall) -> None:
        executor.submit_call(call, lambda outcome: outcomes.put((key, outcome)))

    while True:
        max_pending = executor.max_pending_calls
        while n_pending < max_pending and (next_call := get_next_call()):
            submit_call(*next_call)
            n_pending += 1
        if not n_pending:
            return
        key, outcome = outcomes.get()
        n_pending -= 1
        if isinstance(outcome, BaseException):
            raise outcome
        yield key, outcome


def run_calls[K](executor: Executor, calls: Mapping[K, RemoteCall]) -> Iterator[tuple[K, Any]]:
    """Run independent calls, submitting them in order.

    Parameters
    ----------
    executor : Executor
    calls : mapping of key to RemoteCall

    Returns
    -------
    iterator of (key, outcome)
        As from `dispatch_calls`.
    """
    remaining = iter(calls.items())
    return dispatch_calls(executor, lambda: next(remaining, None))
