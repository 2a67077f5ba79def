"""The executor interface."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

type ResultCallback = Callable[[Any], None]


@dataclass(frozen=True, eq=False)
class ValueHandle:
    """A reference to a value that the workers hold. In a call's arguments, it is replaced by it.

    Parameters
    ----------
    token : object
        The executor's own identifier of the value.
    """

    token: Any


@dataclass(frozen=True, eq=False)
class RemoteCall:
    """A function call for an executor.

    Parameters
    ----------
    function : str
        "module:name", so that only the worker imports the module.
    args : tuple
        Positional arguments, which may include handles.
    keep_result : bool, default=False
        If True, the result stays with the workers and the caller receives a `ValueHandle`.
    """

    function: str
    args: tuple[Any, ...]
    keep_result: bool = False

    def import_function(self) -> Callable[..., Any]:
        """Import the function.

        Returns
        -------
        callable
        """
        module, _, name = self.function.partition(":")
        return getattr(importlib.import_module(module), name)

    def resolve_arguments(self, load_value: Callable[[Any], Any]) -> list[Any]:
        """Replace each handle in `args` by its value.

        Parameters
        ----------
        load_value : callable
            Returns the value of a handle's token.

        Returns
        -------
        list
        """
        return [load_value(arg.token) if isinstance(arg, ValueHandle) else arg for arg in self.args]


class Executor(ABC):
    """Runs calls and holds the values that they share. Use it as a context manager."""

    @property
    @abstractmethod
    def max_pending_calls(self) -> int:
        """Number of submitted, unfinished calls that keeps the workers busy."""

    @abstractmethod
    def share_value(self, value: Any) -> ValueHandle:
        """Send a value to the workers once, for all calls that read it.

        Parameters
        ----------
        value : object
            Any picklable object.

        Returns
        -------
        ValueHandle
        """

    @abstractmethod
    def release_value(self, handle: ValueHandle) -> None:
        """Free a shared value or a kept result.

        Parameters
        ----------
        handle : ValueHandle
        """

    @abstractmethod
    def submit_call(self, call: RemoteCall, callback: ResultCallback) -> None:
        """Start a call.

        Parameters
        ----------
        call : RemoteCall
        callback : callable
            Receives the result, a `Failure` if the worker died or timed out, or an exception if
            the executor can run no further call. It may be invoked from another thread.
        """

    @abstractmethod
    def close(self) -> None:
        """Stop the running calls, and remove every process and temporary file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self.close()
