"""Commands that need a broker."""

from pathlib import Path

import click

from wearflow_app.commands import options


@click.command(epilog=options.example("wearflow publish shop/force"))
@click.argument("path", type=options.FOLDER)
@click.option("--tool", "tools", multiple=True, help="Send only this tool; may be repeated.")
@options.config
@options.as_json
def publish(path: Path, tools: tuple[str, ...], config: Path | None, as_json: bool) -> None:
    """Send a dataset into Kafka, as instruments would."""
    from connectors.datasets import tool_messages
    from connectors.kafka.cluster import ensure_topics
    from connectors.kafka.sink import TopicWriter
    from wearflow.datasets.force import open_force_dataset
    from wearflow.errors import InputError
    from wearflow.settings import load_settings
    from wearflow_app import output

    kafka = load_settings(config).kafka
    dataset = open_force_dataset(path)
    if unknown := [tool for tool in tools if tool not in dataset.tools]:
        raise InputError(f"{path} has no tool {unknown[0]}; it has {', '.join(dataset.tools[:20])}")
    ensure_topics(kafka)
    writer = TopicWriter(kafka, "samples")
    for tool in tools or dataset.tools:
        cuts = dataset.cut_count(tool)
        with output.progress(f"Publishing {tool}", cuts) as bar:
            writer.write_batch(tool_messages(dataset, tool, bar.advance))
        output.report(as_json, {"tool": tool, "cuts": cuts}, f"Published {cuts} cuts of {tool}.")


@click.command(epilog=options.example("wearflow run force --model force.model --state state"))
@click.argument("name", metavar="force|life", type=click.Choice(["force", "life"]))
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
