"""Commands that need a broker."""

from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow publish shop/force"))
@click.argument("path", type=options.FOLDER)
@click.option("--tool", "tools", multiple=True, help="Send only this tool; may be repeated.")
@click.option(
    "--kind",
    type=click.Choice(["insert", "microtool"]),
    help="What the photos show.  [default: the flow takes the model that fits]",
)
@options.config
@options.as_json
def publish(path: Path, tools: tuple[str, ...], kind: Any, config: Path | None, as_json: bool) -> None:
    """Send a force or image dataset into Kafka, as instruments would."""
    from wearflow.datasets.folder import find
    from wearflow.settings import load_settings
    from wearflow_app import publishing

    kafka = load_settings(config).kafka
    if find(path, "images"):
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
@options.config
def run(name: str, models: tuple[Path, ...], state: Path | None, config: Path | None) -> None:
    """Run one flow on Kafka until it is stopped."""
    from wearflow.settings import load_settings
    from wearflow_app.runner import run_flow

    settings = load_settings(config)
    run_flow(name, settings.model_copy(update={"models": models or settings.models}), state)
