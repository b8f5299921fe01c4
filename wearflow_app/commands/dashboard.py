"""The operator's page: by itself, or with all else that the settings describe."""

from pathlib import Path

import click

from wearflow_app.commands import options

_host = click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback needs a token.")
_port = click.option(
    "--port", default=8050, show_default=True, type=click.IntRange(0, 65_535), help="0 picks a free one."
)
_token_file = click.option(
    "--token-file",
    type=options.NEW_FILE,
    help="Holds the token that users sign in with; made if absent.  [default: $WEARFLOW_DASHBOARD_TOKEN]",
)


@click.command(
    epilog=options.example(
        "wearflow dashboard", "wearflow dashboard --host 0.0.0.0 --token-file dashboard.token"
    )
)
@_host
@_port
@_token_file
@options.config
def dashboard(host: str, port: int, token_file: Path | None, config: Path | None) -> None:
    """Serve a live page of every tool's wear, its photos and its alerts."""
    from wearflow.settings import load_settings
    from wearflow_app.service.page import Page, serve_page
    from wearflow_app.service.process import start_logging, stop_event, wait_for

    start_logging()
    stop = stop_event()
    with serve_page(load_settings(config), Page(host, port, token_file), stop):
        wait_for(stop)


@click.command(
    epilog=options.example(
        "wearflow up", "wearflow up --no-browser --host 0.0.0.0 --token-file dashboard.token"
    )
)
@_host
@_port
@_token_file
@options.no_browser
@options.seconds
@click.option(
    "--metrics-port",
    type=click.IntRange(1, 65_000),
    help="Serve /metrics and /healthz on six ports from this one: "
    "force, image, life, acquire, outputs and learn.",
)
@options.config
def up(
    host: str,
    port: int,
    token_file: Path | None,
    no_browser: bool,
    seconds: float | None,
    metrics_port: int | None,
    config: Path | None,
) -> None:
    """Run all that the settings describe, and open the dashboard.

    It starts the instruments, the flows, the learning and the outputs, and starts again whatever ends.
    A part that needs a person says so, here and on the page, and is tried again every 30 s while the
    others go on. After a change of the settings, stop it with Ctrl-C and run it again.
    """
    from wearflow_app.service.process import start_logging, stop_event

    stop = stop_event(seconds)

    from wearflow.settings import load_settings
    from wearflow_app.service.page import Page
    from wearflow_app.service.up import run_up

    start_logging()
    settings = load_settings(config)
    if not settings.model_fields_set:
        raise click.ClickException("there are no settings; run `wearflow init` here, or give --config")
    settings = settings.model_copy(update={"metrics_port": metrics_port or settings.metrics_port})
    run_up(config, settings, Page(host, port, token_file), not no_browser, stop)
