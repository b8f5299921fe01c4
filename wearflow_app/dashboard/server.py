"""Runs the dashboard's web server beside its caller."""

import contextlib
import errno
import socket
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import uvicorn

from wearflow.errors import InputError
from wearflow.records.events import ToolEvent
from wearflow_app.dashboard.access import TOKEN_VARIABLE, is_loopback
from wearflow_app.dashboard.api import build_app
from wearflow_app.dashboard.board import Board
from wearflow_app.dashboard.sessions import Sessions


@contextlib.contextmanager
def serve(
    board: Board,
    send: Callable[[ToolEvent], None],
    host: str = "127.0.0.1",
    port: int = 8050,
    token: str | None = None,
    banner: str | None = None,
    sessions_file: Path | None = None,
) -> Iterator[str]:
    """Yields the page's address. `send` may block; its `InputError` is shown to the operator."""
    if not token and not is_loopback(host):
        raise InputError(
            f"on {host or 'every address'}, other computers could reach the dashboard, so it needs a token; "
            f"add --token-file PATH, which makes one, or set {TOKEN_VARIABLE}"
        )
    config = uvicorn.Config(
        build_app(board, send, token, banner, Sessions(token or "", sessions_file)),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    config.load()  # here, so that a failure is the caller's
    server = uvicorn.Server(config)
    with _listen(host, port) as listener:
        shown = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
        url = f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="dashboard", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join(5)


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(
                f"port {port} is taken; end what uses it, or choose another with --port"
            ) from None
        raise InputError(
            f"cannot listen on {host}, port {port} ({error.strerror}); check --host and --port"
        ) from None
