"""The operator's page, live from Kafka."""

from functools import partial
from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(
    epilog=options.example(
        "wearflow dashboard", "wearflow dashboard --host 0.0.0.0 --token-file dashboard.token"
    )
)
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
@click.option(
    "--port", default=8050, show_default=True, type=click.IntRange(0, 65_535), help="0 picks a free one."
)
@click.option(
    "--token-file",
    type=options.NEW_FILE,
    help="Holds the token that users sign in with; made if absent.  [default: $WEARFLOW_DASHBOARD_TOKEN]",
)
@options.config
def dashboard(host: str, port: int, token_file: Path | None, config: Path | None) -> None:
    """Serve a live page of every tool's wear, its photos and its alerts."""
    from wearflow.settings import load_settings
    from wearflow_app.dashboard import Board, access, feed, serve
    from wearflow_app.service.process import start_logging, stop_event

    start_logging()
    settings, token, stop = load_settings(config), access.find_token(token_file), stop_event()

    board, send = Board(settings=settings), partial(feed.send_event, settings.kafka)
    board.link = "catching_up"
    sessions_file = token_file and token_file.with_name(f"{token_file.name}.sessions")
    with serve(board, send, host, port, token, sessions_file=sessions_file) as url:
        click.echo(f"The dashboard is at {url}")
        if token:
            click.echo(f"Sign in with the token in {token_file or access.TOKEN_VARIABLE}.")
        feed.follow(board, settings.kafka, stop)
