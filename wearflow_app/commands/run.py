"""`wearflow run`: one flow."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow run force --model force.model"))
@click.argument("name", metavar="force|image|life", type=click.Choice(["force", "image", "life"]))
@click.option(
    "--model", "models", multiple=True, type=options.FILE, help="Serves every tool; one of each kind."
)
@click.option(
    "--state",
    type=options.NEW_FOLDER,
    help="Where the flow keeps what it knows.  [default: the folder `state`, beside the settings]",
)
@click.option(
    "--processes", type=click.IntRange(1, 256), default=1, show_default=True, help="One for each core."
)
@click.option(
    "--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Threads in each process."
)
@options.metrics_port
@options.config
def run(
    name: str,
    models: tuple[Path, ...],
    state: Path | None,
    processes: int,
    workers: int,
    metrics_port: int | None,
    config: Path | None,
) -> None:
    """Run one flow until it is stopped, starting it again if it crashes."""
    from wearflow_app.service.process import start_logging, stop_event

    stop = stop_event()

    from connectors.topics import open_topics
    from wearflow.settings import load_settings
    from wearflow_app.service.runner import flow_part
    from wearflow_app.service.supervisor import supervise
    from wearflow_app.service.worker import Job

    start_logging()
    settings = load_settings(config)
    open_topics(settings).require_flow_access(name)
    port, file = metrics_port or settings.metrics_port, str(config) if config else None
    job = Job(name, file, port, models=tuple(map(str, models)), threads=workers)
    part = flow_part(job, state or settings.state, processes)
    raise SystemExit(0 if supervise(part, stop, {}, give_up=True) else 1)
