"""`wearflow run`: one flow on Kafka."""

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
    """Run one flow on Kafka until it is stopped, starting it again if it crashes."""
    from wearflow_app.service.process import start_logging, stop_event

    stop = stop_event()

    from wearflow.settings import load_settings
    from wearflow_app.service.runner import run_flow

    start_logging()
    given = {"models": models, "metrics_port": metrics_port, "state": state}
    settings = load_settings(config).model_copy(update={key: value for key, value in given.items() if value})
    job = {"flow": name, "config": config and str(config), "workers": workers}
    raise SystemExit(run_flow(job, settings, processes, stop))
