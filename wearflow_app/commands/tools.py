"""Telling the flows about a tool, and taking out what they have gathered."""

from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wearflow_app.commands import options

if TYPE_CHECKING:
    from wearflow.life.entries import KnownTools
    from wearflow.records.events import ToolEvent

anyway_option = click.option("--anyway", is_flag=True, help="Make an entry that looks like a mistake.")


def past_time(text: str) -> datetime:
    """A date with a time, or a time of day that was last on the clock. With no zone, it is local."""
    try:
        if ":" not in text:
            raise ValueError("no time of day")
        if "-" in text[:5]:
            return datetime.fromisoformat(text).astimezone(UTC)
        today = datetime.combine(date.today(), time.fromisoformat(text.zfill(5)))
    except (ValueError, OverflowError):
        raise click.BadParameter("write it as 06:30, or as '2026-03-02 06:30'") from None
    return (today - timedelta(days=today.astimezone(UTC) > datetime.now(UTC))).astimezone(UTC)


def _event(at: datetime | None = None, **fields: Any) -> "ToolEvent":
    from wearflow.records.events import ToolEvent

    now = datetime.now(UTC)
    return ToolEvent(time=at or now, entered=now, **fields)


def enter(config: Path | None, as_json: bool, anyway: bool = False, **fields: Any) -> None:
    from wearflow.settings import load_settings
    from wearflow_app.commands.entering import enter
    from wearflow_app.terminal import entry_tables, output

    event, known = enter(_event(**fields), load_settings(config), anyway)
    output.report(as_json, _line(event), entry_tables.receipt(event, known))


def _line(event: "ToolEvent") -> dict[str, Any]:
    return {**event.model_dump(mode="json"), "id": event.id}


def _known(config: Path | None, tool: str) -> "KnownTools":
    from connectors.topics import open_topics
    from wearflow.settings import load_settings
    from wearflow_app.commands.entering import look_up

    known = look_up(_event(kind="undo", tool=tool), open_topics(load_settings(config)))
    known.check_tool(tool)
    return known


@click.command(epilog=options.example("wearflow record T12-0042 --vb-um 135"))
@click.argument("tool")
@click.option("--vb-um", required=True, type=float, help="Flank wear of the worst flute.")
@click.option(
    "--error-um", default=10.0, show_default=True, type=options.POSITIVE, help="How good the reading is."
)
@click.option("--cut", type=click.IntRange(min=1), help="The cut that it was taken after.  [default: now]")
@anyway_option
@options.config
@options.as_json
def record(**given: Any) -> None:
    """Enter a microscope reading, which corrects the tool's estimate."""
    enter(kind="reading", **given)


@click.command(
    epilog=options.example(
        "wearflow mount mill-1 T12-0042 --tool-type ball6", "wearflow mount mill-1 T12-0043 --at 06:30"
    )
)
@click.argument("machine")
@click.argument("tool")
@click.option("--tool-type", help="Picks the tool's model and wear limit in wearflow.toml.")
@click.option("--at", type=past_time, metavar="TIME", help="When it went in. The cuts since then move to it.")
@anyway_option
@options.config
@options.as_json
def mount(**given: Any) -> None:
    """Say which physical tool is in a machine."""
    enter(kind="mounted", **given)


@click.command(epilog=options.example("wearflow retire T12-0042 --reason worn"))
@click.argument("tool")
@click.option(
    "--reason",
    type=click.Choice(["worn", "broken", "scheduled"]),
    help="Why it came out; scheduled means that it could have cut on. It can be given or changed later.",
)
@anyway_option
@options.config
@options.as_json
def retire(**given: Any) -> None:
    """Close the record of a tool that is scrapped or sent for regrinding."""
    enter(kind="retired", **given)


@click.command(epilog=options.example("wearflow age mill-1-T12 --parts 40", "wearflow age mill-1-T7 --new"))
@click.argument("tool")
@click.option("--minutes", "used_minutes", type=click.FloatRange(min=0), help="Of cutting.")
@click.option("--parts", "used_parts", type=click.IntRange(min=0), help="Made with it.")
@click.option("--cuts", "used_cuts", type=click.IntRange(min=0), help="Made with it.")
@click.option("--new", is_flag=True, help="It had not cut yet.")
@options.config
@options.as_json
def age(new: bool, **given: Any) -> None:
    """Say how much a tool had cut before wearflow first saw it."""
    if new == any(given[f"used_{unit}"] is not None for unit in ("minutes", "parts", "cuts")):
        raise click.UsageError("give --minutes, --parts or --cuts, or else --new")
    enter(kind="age", **{**given, "used_cuts": 0} if new else given)


@click.command(epilog=options.example("wearflow confirm T12-0042"))
@click.argument("tool")
@options.config
@options.as_json
def confirm(**given: Any) -> None:
    """Say that a held reading or photo, far below the tool's estimate, is right."""
    enter(kind="confirm", **given)


@click.command(
    epilog=options.example(
        "wearflow undo T12-0042", "wearflow undo T12-0042 --list", "wearflow undo T12-0042 9f3c27"
    )
)
@click.argument("tool")
@click.argument("entry", required=False)
@click.option("--list", "only_list", is_flag=True, help="Show the tool's entries, and undo nothing.")
@options.config
@options.as_json
def undo(tool: str, entry: str | None, only_list: bool, config: Path | None, as_json: bool) -> None:
    """Withdraw a tool's last entry, or the one that is named, as if it had never been made."""
    from wearflow_app.terminal import entry_tables, output

    if not only_list:
        enter(config, as_json, kind="undo", tool=tool, entry=entry)
        return
    output.show(
        as_json,
        _known(config, tool).entries(tool),
        lambda entries: map(_line, entries),
        lambda console, entries: console.print(entry_tables.entries_table(tool, entries)),
    )


@click.command(
    epilog=options.example("wearflow export gathered", "wearflow train force gathered --out force.model")
)
@click.argument("out", type=options.NEW_FOLDER)
@click.option("--tool-type", help="Only tools of this type.")
@options.config
@options.as_json
def export(out: Path, tool_type: str | None, config: Path | None, as_json: bool) -> None:
    """Write the cuts and measurements gathered in the topics as a force dataset."""
    import itertools

    from connectors.topics import open_topics
    from wearflow.life.export import export_dataset
    from wearflow.life.inputs import LifeInput
    from wearflow.records.events import ToolEvent
    from wearflow.records.results import CutRecord, InspectionRecord
    from wearflow.settings import load_settings
    from wearflow.settings.catalogue import life_rules
    from wearflow_app.terminal import output

    settings = load_settings(config)
    items = itertools.chain[LifeInput](
        open_topics(settings).read_records("cuts", CutRecord),
        open_topics(settings).read_records("inspections", InspectionRecord),
        open_topics(settings).read_records("events", ToolEvent),
    )
    wrote = export_dataset(items, out, tool_type, life_rules(settings))
    for remark in wrote.remarks:
        output.say(remark)
    output.report(
        as_json,
        {"tools": wrote.tools, "cuts": wrote.cuts, "readings": wrote.readings},
        f"Wrote {wrote.cuts} cuts and {wrote.readings} readings of {wrote.tools} tools.",
    )
