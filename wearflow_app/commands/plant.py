"""Setting up and running a plant's instruments."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow init", "wearflow up"))
@click.argument("file", type=options.NEW_FILE, default="wearflow.toml")
def init(file: Path) -> None:
    """Write a short, commented settings file, with one simulated machine."""
    from importlib.resources import files

    with file.open("x", encoding="utf-8") as settings:  # never over the user's own
        settings.write(files("wearflow_app").joinpath("wearflow.toml").read_text("utf-8"))
    option = "" if file == Path("wearflow.toml") else f' --config "{file}"'
    click.echo(f"Wrote {file}. To watch its simulated machine, run: wearflow up{option}")


@click.command(epilog=options.example("wearflow check", "wearflow check --notify"))
@click.option("--notify", is_flag=True, help="Also send a test message to each [[notify]] address.")
@options.config
@options.as_json
def check(notify: bool, config: Path | None, as_json: bool) -> None:
    """Try the settings, topics, models, instruments and outputs, and say what to mend."""
    from itertools import chain

    from wearflow_app.commands import checking, checking_outputs
    from wearflow_app.terminal import output

    failed = False
    for finding in chain(checking.check_all(config), checking_outputs.check_outputs(config, notify)):
        failed |= not finding.ok
        sentence = f"{'ok  ' if finding.ok else 'FAIL'}  {finding.subject}: {finding.detail}"
        output.report(as_json, finding._asdict(), sentence)
    raise SystemExit(int(failed))


@click.command(epilog=options.example("wearflow acquire"))
@options.seconds
@options.metrics_port
@options.config
def acquire(seconds: float | None, metrics_port: int | None, config: Path | None) -> None:
    """Run all configured instruments into the topics."""
    from connectors.acquire import service
    from wearflow.settings import load_settings
    from wearflow_app.service.process import start_logging, stop_event

    start_logging()
    settings = load_settings(config)
    service.acquire(
        settings.model_copy(update={"metrics_port": metrics_port or settings.metrics_port}),
        stop_event(seconds),
    )


@click.command(epilog=options.example("wearflow capture mill-1"))
@click.argument("machine")
@options.config
def capture(machine: str, config: Path | None) -> None:
    """Ask a running `acquire` to photograph the tool in a machine."""
    from datetime import UTC, datetime

    from connectors.topics import open_topics
    from wearflow.records.events import Capture
    from wearflow.records.message import Message
    from wearflow.settings import load_settings

    command = Capture(machine=machine, time=datetime.now(UTC))
    open_topics(load_settings(config)).send("commands", Message(machine, command.model_dump_json().encode()))
    click.echo(f"Asked the cameras of {machine} for a photo.")
