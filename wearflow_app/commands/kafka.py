"""Commands that need a broker."""

from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.recording_options import RecordingOptions, recording_options


@click.command(
    epilog=options.example(
        "wearflow publish shop/force", "wearflow publish slot.csv --machine mill-1 --tool EM-042"
    )
)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--tool",
    "tools",
    multiple=True,
    help="A recording's physical tool. In a dataset, send only this tool; may be repeated.",
)
@click.option("--machine", help="Where a recording was made.  [default: the file's name]")
@recording_options
@click.option(
    "--kind",
    type=click.Choice(["insert", "microtool"]),
    help="What the photos show.  [default: the flow takes the model that fits]",
)
@options.config
@options.as_json
def publish(
    path: Path,
    tools: tuple[str, ...],
    machine: str | None,
    kind: Any,
    config: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Send a recording, or a force or image dataset, into Kafka, as instruments would."""
    from wearflow.datasets.folder import find
    from wearflow.settings import load_settings
    from wearflow_app import publishing

    kafka = load_settings(config).kafka
    if not path.is_dir():
        if kind:
            raise click.UsageError("--kind is for a dataset of photos, not a recording")
        if len(tools) + bool(given["tool_number"]) > 1:
            raise click.UsageError("a recording takes one --tool, or else --tool-number")
        tool = tools[0] if tools else None
        publishing.publish_recording(path, RecordingOptions(**given), machine, tool, kafka, as_json)
    elif stray := [name for name, value in {"machine": machine, **given}.items() if value is not None]:
        raise click.UsageError(f"--{stray[0].replace('_', '-')} is for a recording, and {path} is a folder")
    elif find(path, "images"):
        publishing.publish_photos(path, tools, kind, kafka, as_json)
    else:
        publishing.publish_cuts(path, tools, kafka, as_json)


@click.command(epilog=options.example("wearflow run force --model force.model --state state"))
@click.argument("name", metavar="force|image|life", type=click.Choice(["force", "image", "life"]))
@click.option(
    "--model", "models", multiple=True, type=options.FILE, help="Serves every tool; one of each kind."
)
@click.option(
    "--state",
    type=options.NEW_FOLDER,
    help="Where to keep recovery state. Without it, every start reads from the earliest offset.",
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
    from wearflow_app.process import start_logging, stop_event

    stop = stop_event()

    from wearflow.settings import load_settings
    from wearflow_app.runner import run_flow

    start_logging()
    given = {"models": models, "metrics_port": metrics_port}
    settings = load_settings(config).model_copy(update={key: value for key, value in given.items() if value})
    job = {"flow": name, "config": config and str(config), "workers": workers}
    raise SystemExit(run_flow(job, settings, processes, state, stop))
