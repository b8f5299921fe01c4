"""`wearflow outputs`: the verdict on each tool, for its machine and for people."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow outputs"))
@options.seconds
@options.metrics_port
@options.config
def outputs(seconds: float | None, metrics_port: int | None, config: Path | None) -> None:
    """Tell the controls and the people that the settings name about broken and worn tools."""
    from wearflow_app.service.process import start_logging, stop_event

    stop = stop_event(seconds)

    from wearflow.settings import load_settings
    from wearflow_app.outputs.service import run_outputs

    start_logging()
    settings = load_settings(config)
    run_outputs(settings.model_copy(update={"metrics_port": metrics_port or settings.metrics_port}), stop)
