"""Telling the flows about a tool, and taking out what they have gathered."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import click

from wearflow_app.commands import options

_tool_type = click.option("--tool-type", help="Picks the tool's model and wear limit in wearflow.toml.")


def check_tool_type(tool_type: str | None, known: Collection[str]) -> None:
    """A mistyped one would get the general model and limit, with nothing to show it."""
    from wearflow.errors import InputError

    if known and tool_type not in (None, *known):
        raise InputError(f"The settings have no tool type {tool_type}; they have {', '.join(known)}.")


def _send(config: Path | None, as_json: bool, sentence: str, **fields: Any) -> None:
    from datetime import UTC, datetime

    from connectors.kafka.sink import send
    from wearflow.records.events import ToolEvent, record_message
    from wearflow.settings import load_settings
    from wearflow_app.terminal import output

    event, settings = ToolEvent(time=datetime.now(UTC), **fields), load_settings(config)
    check_tool_type(event.tool_type, settings.tool_types)
    send(settings.kafka, "events", record_message(event))
    output.report(as_json, event.model_dump(mode="json"), sentence)


@click.command(epilog=options.example("wearflow record T12-0042 --vb-um 135"))
@click.argument("tool")
@click.option("--vb-um", required=True, type=float, help="Flank wear of the worst flute.")
@click.option(
    "--error-um", default=10.0, show_default=True, type=options.POSITIVE, help="How good the reading is."
)
@click.option("--cut", type=click.IntRange(min=1), help="The cut that it was taken after.  [default: now]")
@options.config
@options.as_json
def record(tool: str, config: Path | None, as_json: bool, **reading: Any) -> None:
    """Enter a microscope reading, which corrects the tool's estimate."""
    for option, given in (("--vb-um", reading["vb_um"]), ("--error-um", reading["error_um"])):
        if 0 < given < 1:  # it would make a worn tool look new, or a rough reading look exact
            raise click.UsageError(f"{option} takes µm, not mm: {given:g} mm is {1000 * given:g} µm")
    _send(
        config, as_json, f"Recorded {reading['vb_um']:g} µm for {tool}.", kind="reading", tool=tool, **reading
    )


@click.command(epilog=options.example("wearflow mount mill-1 T12-0042 --tool-type ball6"))
@click.argument("machine")
@click.argument("tool")
@_tool_type
@options.config
@options.as_json
def mount(machine: str, tool: str, tool_type: str | None, config: Path | None, as_json: bool) -> None:
    """Say which physical tool is now in a machine."""
    _send(
        config,
        as_json,
        f"{tool} is in {machine}.",
        kind="mounted",
        tool=tool,
        machine=machine,
        tool_type=tool_type,
    )


@click.command(epilog=options.example("wearflow retire T12-0042"))
@click.argument("tool")
@options.config
@options.as_json
def retire(tool: str, config: Path | None, as_json: bool) -> None:
    """Close the record of a tool that is scrapped or sent for regrinding."""
    _send(config, as_json, f"{tool} is retired.", kind="retired", tool=tool)


@click.command(
    epilog=options.example("wearflow export gathered", "wearflow train force gathered --out force.model")
)
@click.argument("out", type=options.NEW_FOLDER)
@click.option("--tool-type", help="Only tools of this type.")
@options.config
@options.as_json
def export(out: Path, tool_type: str | None, config: Path | None, as_json: bool) -> None:
    """Write the cuts and readings gathered in Kafka as a force dataset."""
    import itertools

    from connectors.kafka.history import read_records
    from wearflow.life.export import export_dataset
    from wearflow.records.events import ToolEvent
    from wearflow.records.results import CutRecord
    from wearflow.settings import load_settings
    from wearflow_app.terminal import output

    kafka = load_settings(config).kafka
    items = itertools.chain[CutRecord | ToolEvent](
        read_records(kafka, "cuts", CutRecord), read_records(kafka, "events", ToolEvent)
    )
    counts = export_dataset(items, out, tool_type)
    output.report(
        as_json, counts, "Wrote {cuts} cuts and {readings} readings of {tools} tools.".format(**counts)
    )
