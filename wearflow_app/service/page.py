"""The dashboard, served beside its caller and kept up to date with the topics."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

from connectors.threads import start_restarting
from connectors.topics import open_topics
from wearflow.errors import InputError
from wearflow.settings import Settings
from wearflow_app.dashboard import Board, access, feed, serve


class Page(NamedTuple):
    """Where the page is served, and who may use it."""

    host: str = "127.0.0.1"
    port: int = 8050
    token_file: Path | None = None
    or_free_port: bool = False
    """Where `port` is taken."""
    banner: str | None = None
    say: Callable[[str], None] = click.echo
    """Tells the user the address."""


@contextmanager
def serve_page(
    settings: Settings, page: Page, stop: threading.Event, reasons: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Yields the page's address. `reasons` says why a part is not running."""
    topics, token_file = open_topics(settings), page.token_file
    board, token = Board(settings=settings, reasons=reasons), access.find_token(token_file)
    board.link = "catching_up"
    sessions_file = token_file and token_file.with_name(f"{token_file.name}.sessions")
    send = partial(feed.send_event, topics)
    at_port = partial(
        serve, board, send, page.host, token=token, banner=page.banner, sessions_file=sessions_file
    )

    def follow() -> None:
        try:
            feed.follow(board, topics, stop)
        finally:
            board.link = "catching_up"

    with ExitStack() as serving:
        try:
            url = serving.enter_context(at_port(port=page.port))
        except InputError:
            if not page.or_free_port:
                raise
            url = serving.enter_context(at_port(port=0))
        page.say(f"The dashboard is at {url}")
        if token:
            page.say(f"Sign in with the token in {token_file or access.TOKEN_VARIABLE}.")
        follower = start_restarting("reading the topics", follow, stop)
        try:
            yield url
        finally:
            stop.set()
            follower.join(5)
