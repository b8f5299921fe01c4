"""`wearflow publish`: files into the topics."""

from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options
from wearflow_app.commands.recording_options import read_as, recording_options, refuse_given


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
    """Send a recording, or a force or image dataset, into the topics, as instruments would."""
    from connectors.topics import open_topics
    from wearflow.datasets.folder import find
    from wearflow.settings import load_settings
    from wearflow_app.commands import publishing

    topics, encoding = open_topics(load_settings(config)), given["encoding"]
    if not path.is_dir():
        if kind:
            raise click.UsageError("--kind is for a dataset of photos, not a recording")
        if len(tools) + bool(given["tool_number"]) > 1:
            raise click.UsageError("a recording takes one --tool, or else --tool-number")
        tool = tools[0] if tools else None
        publishing.publish_recording(path, read_as(given), machine, tool, topics, as_json)
        return
    refuse_given(
        {"machine": machine, **given, "encoding": None}, f"is for a recording, and {path} is a folder"
    )
    if find(path, "images"):
        publishing.publish_photos(path, tools, kind, encoding, topics, as_json)
    else:
        publishing.publish_cuts(path, tools, encoding, topics, as_json)
