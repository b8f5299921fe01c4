"""People's entries in words."""

from collections.abc import Sequence

from rich.table import Table

from wearflow.hmm.interface import Estimate
from wearflow.life.entries import KnownTools, local_time
from wearflow.life.evidence import implausible
from wearflow.life.fusion import far_below
from wearflow.records.events import ANSWERS, ToolEvent
from wearflow.records.results import WearRecord
from wearflow_app.terminal.tables import make_table, plain

_ID_LENGTH = 8


def entries_table(tool: str, entries: Sequence[ToolEvent]) -> Table:
    table = make_table(
        f"Entries of {tool}" if entries else f"{tool} has no entries", ["id", "entered", "entry"], []
    )
    for entry in entries:
        table.add_row(entry.id[:_ID_LENGTH], local_time(entry.entered or entry.time), plain(_named(entry)))
    return table


def receipt(event: ToolEvent, known: KnownTools) -> str:
    """What a person is told of an entry that has been sent. `known` is from before it."""
    tool, record = event.tool, known.record(event.tool)
    if event.kind == "reading":
        return f"Recorded {event.vb_um:g} µm for {tool}.{_disagreement(event, record, known.entries(tool))}"
    if event.kind == "mounted":
        since = f" since {local_time(event.time)}" if event.time != event.entered else ""
        moved = f" The cuts of {event.replaces} since then move to it." if since and event.replaces else ""
        used = f" Its record carries on from cut {record.cut}." if record and record.cut else ""
        return f"{tool} is in {event.machine}{since}.{moved}{used}"
    if event.kind == "acknowledge":
        return f"Acknowledged {_alert(event)} of {tool}."
    if event.kind == "false_alert":
        widens = " Its band there is widened." if event.alert_kind == "breakage" else ""
        return f"Marked {_alert(event)} of {tool} as false.{widens}"
    if event.kind == "relearn":
        tools = f"tools of type {event.tool_type}" if event.tool_type else "tools of no type"
        return (
            f"{event.machine} learns {_operations(event)} again for {tools}. "
            "Breakage is not seen there for the next few parts, so make sure that they are good."
        )
    if event.kind == "undo":
        undone = (_named(entry) for entry in known.entries(tool) if entry.id == event.entry)
        return f"Undone for {tool}: {next(undone, 'the held photo')}."
    if event.kind == "retired":
        return f"{tool} is retired{_reason(event)}."
    return f"Recorded for {tool}: {_named(event)}."


def _named(entry: ToolEvent) -> str:
    if entry.kind == "reading":
        return f"a reading of {entry.vb_um:g} µm" + (f" after cut {entry.cut}" if entry.cut else "")
    if entry.kind == "mounted":
        return f"a mounting in {entry.machine} at {local_time(entry.time)}"
    if entry.kind in ANSWERS:
        return f"{_alert(entry)} {'acknowledged' if entry.kind == 'acknowledge' else 'marked as false'}"
    if entry.kind == "relearn":
        return f"a relearning of {_operations(entry)}"
    if entry.kind == "age":
        given = {"minutes": entry.used_minutes, "parts": entry.used_parts, "cuts": entry.used_cuts}
        return "an age of " + ", ".join(
            f"{used:g} {unit}" for unit, used in given.items() if used is not None
        )
    if entry.kind == "retired":
        return f"the retirement{_reason(entry)}"
    return "a confirmation of the held measurement"


def _reason(retirement: ToolEvent) -> str:
    return f" as {retirement.reason}" if retirement.reason else ""


def _alert(answer: ToolEvent) -> str:
    where = f" in operation {answer.operation}" if answer.operation else ""
    return f"the {answer.alert_kind} alert{where} from {local_time(answer.alert_time or answer.time)}"


def _operations(relearning: ToolEvent) -> str:
    return f"operation {relearning.operation}" if relearning.operation else "every operation"


def _disagreement(reading: ToolEvent, record: WearRecord | None, entries: Sequence[ToolEvent]) -> str:
    """The life flow decides, so this only warns."""
    if not record or record.wear_um is None or reading.cut not in (None, record.cut):
        return ""
    wear = Estimate(record.wear_um, record.wear_low_um or 0.0, record.wear_high_um or 0.0)
    vb_um, estimate = reading.vb_um or 0.0, f"the estimate of {wear.wear_um:.0f} µm"
    if far_below(wear, vb_um, reading.error_um):
        last = next((entry for entry in reversed(entries) if entry.vb_um is not None), None)
        if last and implausible(last.vb_um or 0.0, record.limit_um):
            command = f"wearflow undo {reading.tool} {last.id[:_ID_LENGTH]}"
            return f" If {last.vb_um:g} µm was a slip, `{command}` takes it out of the history too."
        return (
            f" That is far below {estimate}. If the record holds it, measure again, "
            "or use `wearflow confirm` or `wearflow undo`."
        )
    if vb_um > 2 * wear.wear_high_um:
        return f" That is far above {estimate}. If it is a slip, use `wearflow undo`."
    return ""
