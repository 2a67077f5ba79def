"""A worker process. Run with `python -m`, it reads calls on stdin and writes results on stdout."""

import contextlib
import faulthandler
import gc
import importlib
import os
import pickle
import queue
import shutil
import sys
import threading
from pathlib import Path
from typing import IO, NoReturn

from oncobench.engine.executors.base import RemoteCall, ValueHandle
from oncobench.engine.executors.shared_memory import dump_value, load_value
from oncobench.errors import OncobenchError

PRELOADED_MODULE = "oncobench.engine.stages"


def serve_calls(crash_log_path: Path, timeout_log_path: Path, timeout: float) -> NoReturn:
    """Run calls until the parent process closes the pipes.

    Parameters
    ----------
    crash_log_path : Path
        Receives the traceback of a fatal signal. Its directory holds the shared values.
    timeout_log_path : Path
        Receives the traceback of a call that times out.
    timeout : float
        Seconds after which a call terminates this process.
    """
    call_pipe, result_pipe = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Redirect stdin and stdout, so that a plugin that reads or prints cannot corrupt the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    directory, calls = crash_log_path.parent, queue.SimpleQueue[bytes]()
    threading.Thread(target=_read_calls, args=(call_pipe, calls, directory), daemon=True).start()
    with (
        crash_log_path.open("w") as crash_log,
        timeout_log_path.open("w") as timeout_log,
        contextlib.suppress(BrokenPipeError),
    ):
        faulthandler.enable(crash_log)
        _import_engine()
        while True:
            call = pickle.loads(calls.get())
            pickle.dump(pickle.dumps(_run_call(call, timeout, timeout_log, directory)), result_pipe)
            result_pipe.flush()
    _clean_up_and_exit(directory)


def _import_engine() -> None:
    """Import with garbage collection disabled, which saves a fifth of the import time."""
    gc.disable()
    importlib.import_module(PRELOADED_MODULE)
    gc.freeze()
    gc.enable()


def _run_call(call: RemoteCall, timeout: float, timeout_log: IO[str], directory: Path) -> object:
    function, args = call.import_function(), call.resolve_arguments(load_value)
    # The watchdog terminates the process, which also stops a plugin that is blocked in C code.
    faulthandler.dump_traceback_later(timeout, exit=True, file=timeout_log)
    result = function(*args)
    faulthandler.cancel_dump_traceback_later()
    try:
        return ValueHandle(dump_value(result, directory)) if call.keep_result else result
    except OncobenchError as error:
        return error


def _read_calls(call_pipe: IO[bytes], calls: queue.SimpleQueue[bytes], directory: Path) -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            calls.put(pickle.load(call_pipe))
    _clean_up_and_exit(directory)


def _clean_up_and_exit(directory: Path) -> NoReturn:
    """Remove the patient data that the parent process, which may have been killed, left behind."""
    shutil.rmtree(directory, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    serve_calls(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
