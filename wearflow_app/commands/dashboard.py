"""The operator's page, live from Kafka."""

from pathlib import Path

import click

from wearflow_app.commands import options
from wearflow_app.commands.tools import check_tool_type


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
    from wearflow.records.events import ToolEvent
    from wearflow.settings import load_settings
    from wearflow_app.dashboard import Board, access, feed, serve
    from wearflow_app.service.process import start_logging, stop_event

    start_logging()
    settings, token, stop = load_settings(config), access.find_token(token_file), stop_event()

    def send(event: ToolEvent) -> None:
        check_tool_type(event.tool_type, settings.tool_types)
        feed.send_event(settings.kafka, event)

    board = Board()
    board.link = "catching_up"
    with serve(board, send, host, port, token) as url:
        click.echo(f"The dashboard is at {url}")
        if token:
            click.echo(f"Sign in with the token in {token_file or access.TOKEN_VARIABLE}.")
        feed.follow(board, settings.kafka, stop)
