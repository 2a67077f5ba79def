"""MLflow's UI, served in-process so that no server outlives the command."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from oncobench.errors import InputError
from oncobench.tracking.access import restrict_access
from oncobench.tracking.local_store import LocalStore
from oncobench.tracking.mlflow_internals import configure_server, create_server_app

HOST = "127.0.0.1"
DEFAULT_PORT = 5000


def create_listener(port: int | None) -> socket.socket:
    """Open a listening socket on the loopback interface.

    Parameters
    ----------
    port : int or None
        If None, `DEFAULT_PORT`, or any free port if that one is in use.

    Returns
    -------
    socket.socket

    Raises
    ------
    InputError
        If the requested port cannot be bound.
    """
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return create_listener(0)
        raise InputError(
            f"Cannot use port {port}: {os.strerror(error.errno or 0)}. Specify another with "
            "--port, or omit it to use a free port."
        ) from None


def open_browser(url: str) -> None:
    """Open a URL from a subprocess, since launching a browser may block.

    Parameters
    ----------
    url : str
    """
    # Without TERM, the webbrowser module does not choose a text-mode browser.
    environment = {name: value for name, value in os.environ.items() if name != "TERM"}
    # The URL may contain the token, and other users can read a command line.
    code = "import os, webbrowser; webbrowser.open(os.environ.pop('ONCOBENCH_URL'))"
    subprocess.Popen(
        [sys.executable, "-I", "-c", code],
        env=environment | {"ONCOBENCH_URL": url},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def run_server(
    store: LocalStore, listener: socket.socket, token: str, on_start: Callable[[], None]
) -> None:
    """Serve MLflow's UI until Ctrl-C. This overwrites the process's environment variables.

    Parameters
    ----------
    store : LocalStore
    listener : socket.socket
        A listening socket, which queues requests until the server has started.
    token : str
        The secret that admits a connection that is not known to be this user's.
    on_start : callable
        Called before ``PATH`` is cleared, so it can launch a browser.
    """
    configure_server(store.uri, store.artifact_location)
    on_start()
    import uvicorn

    config = uvicorn.Config(
        restrict_access(create_server_app(), token),
        proxy_headers=False,  # A header must not be able to replace the client's address.
        lifespan="off",
        log_level="error",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
