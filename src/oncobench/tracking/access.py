"""Access control of the UI server: who may connect, and to which of MLflow's routes."""

import os
import re
import secrets
import socket
import sys
from pathlib import Path
from typing import Any

from oncobench.tracking.mlflow_internals import AsgiApp

type Address = tuple[str, int]

# An allowlist, so that a route that MLflow adds or moves is blocked. Its assistant, for one, runs
# shell commands.
_ALLOWED_PATH = re.compile(
    r"/(|health|version|graphql|get-artifact|model-versions/get-artifact|static-files/.+"
    r"|(ajax-)?api/[23]\.0/mlflow/(server-info|get-artifact|(experiments|runs|metrics|artifacts"
    r"|logged-models|registered-models|model-versions|traces)(/.*)?))"
)
_SOCKET_TABLE = Path("/proc/net/tcp")
_ESTABLISHED, _LISTENING = "01", "0A"


def is_allowed_path(path: str) -> bool:
    """Check whether a URL path belongs to the pages of experiments, runs and models.

    Parameters
    ----------
    path : str
        Percent-decoded.

    Returns
    -------
    bool
    """
    return bool(_ALLOWED_PATH.fullmatch(path)) and ".." not in path and "assistant" not in path


def can_identify_peers(listener: socket.socket) -> bool:
    """Check whether the operating system reports which user owns a socket, as Linux does.

    Parameters
    ----------
    listener : socket.socket
        A listening socket of this process.

    Returns
    -------
    bool
    """
    return _is_own_socket(listener.getsockname(), ("0.0.0.0", 0), _LISTENING)


def restrict_access(app: AsgiApp, token: str) -> AsgiApp:
    """Admit only this user's connections and those that have the token, to the allowed paths.

    Parameters
    ----------
    app : callable
        An ASGI application.
    token : str
        Accepted as the query parameter ``token``, which sets a cookie.

    Returns
    -------
    callable
    """
    from starlette.requests import Request
    from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse

    def is_token(value: str) -> bool:
        return secrets.compare_digest(value.encode(), token.encode())

    async def check_request(scope: Any, receive: Any, send: Any) -> None:
        request, cookie = Request(scope), f"oncobench-{scope['server'][1]}"
        handler: Any = app
        if is_token(request.query_params.get("token", "")):
            handler = RedirectResponse("/")  # The browser keeps the URL's fragment.
            handler.set_cookie(cookie, token, httponly=True, samesite="lax")
        elif not (
            is_token(request.cookies.get(cookie, ""))
            or _is_own_socket(scope["client"], scope["server"], _ESTABLISHED)
        ):
            message = "Open the link with a token that `oncobench ui` printed."
            handler = PlainTextResponse(message, 403)
        elif scope["path"].endswith("/mlflow/gateway-proxy"):
            handler = JSONResponse({"endpoints": []})  # The UI shows an error if this fails.
        elif not is_allowed_path(scope["path"]):
            handler = JSONResponse({}, 404)
        await handler(scope, receive, send)

    return check_request


def _is_own_socket(local: Address, remote: Address, state: str) -> bool:
    try:
        expected = [_format_address(local), _format_address(remote), state]
        rows = map(str.split, _SOCKET_TABLE.read_text().splitlines())
    except OSError:
        return False
    return any(row[1:4] == expected and int(row[7]) == os.geteuid() for row in rows)


def _format_address(address: Address) -> str:
    return f"{int.from_bytes(socket.inet_aton(address[0]), sys.byteorder):08X}:{address[1]:04X}"
