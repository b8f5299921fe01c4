"""People's entries: reading one from a request, and telling which the life flow has not taken in yet."""

from datetime import datetime

from pydantic import ValidationError
from pydantic_core import from_json

from wearflow.errors import InputError
from wearflow.records.events import MAX_WEAR_UM, ToolEvent
from wearflow_app.dashboard.archive import Archive
from wearflow_app.dashboard.history import History

BROKER_AWAY = "The broker is away, so nothing was saved. Try again when it is back."
MAX_ENTRIES = 500

_NAME = "takes 1 to 200 characters, on one line."
_MISFIT = (
    "A reading needs its wear in µm, an age needs its amount, and a retirement may have a reason. "
    "No other entry takes those."
)
_ADVICE = {
    "kind": "Say what kind of entry this is: reading, mounted, retired, age, confirm, undo, acknowledge, "
    "false_alert or relearn.",
    "tool": f"A tool's name {_NAME}",
    "machine": f"A machine's name {_NAME}",
    "tool_type": f"A tool type {_NAME}",
    "time": "Give a date and time from this century, with its zone, such as 2026-03-01T14:30+01:00.",
    "cut": "A cut is a whole number, from 1.",
    "vb_um": f"Give the wear in µm, from 0 to {MAX_WEAR_UM:.0f}.",
    "error_um": f"Say how good the reading is in µm, from 1 to {MAX_WEAR_UM:.0f}. No reading is exact.",
    "reason": "The reason for a retirement is worn, broken or scheduled.",
    "used_cuts": "Give the cuts made as a whole number, from 0.",
    "used_parts": "Give the parts made as a whole number, from 0.",
    "used_minutes": "Give the minutes of cutting as a number, from 0 to a million.",
    "entry": "Name the entry by its id, which is the point of its wear record, or an alert by its id.",
    "operation": f"An operation's name {_NAME}",
}


def read_entry(body: bytes, now: datetime) -> tuple[ToolEvent, bool]:
    """The entry, and whether its maker is sure of it. Only a mounting can be dated back.

    Raises `InputError`, in words for whoever filled in the form.
    """
    try:
        fields = from_json(body)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise InputError('Send one JSON object, such as {"kind": "retired", "tool": "T12-0042"}.')
    time = fields.get("time") if fields.get("kind") == "mounted" else None
    given = {name: value for name, value in fields.items() if name in _ADVICE and value is not None}
    try:
        event = ToolEvent.model_validate({**given, "time": time or now, "entered": now})
    except ValidationError as error:
        places = (str(fault["loc"][0]) if fault["loc"] else "" for fault in error.errors())
        advice = (_ADVICE.get(place, _MISFIT) for place in places)
        raise InputError(" ".join(dict.fromkeys(advice))) from None
    return event, fields.get("sure") is True


class EntryLog:
    """The latest entries that people made."""

    def __init__(self, history: History, archive: Archive) -> None:
        self._history, self._archive = history, archive
        self._entries: dict[str, ToolEvent] = {}

    def take(self, event: ToolEvent) -> None:
        if event.entered:
            self._entries[event.id] = event
            if len(self._entries) > MAX_ENTRIES:
                del self._entries[min(self._entries, key=lambda id: _entered(self._entries[id]))]

    def waiting(self) -> list[ToolEvent]:
        """Oldest first."""
        undone = {event.entry for event in self._entries.values() if event.kind == "undo"}
        waiting = (e for id, e in self._entries.items() if id not in undone and self._waits(id, e))
        return sorted(waiting, key=_entered)

    def _waits(self, id: str, event: ToolEvent) -> bool:
        """An entry is taken in when its point comes, and an undo when that point is withdrawn."""
        if event.kind == "undo":
            return bool(self._history.stands(event.tool, event.entry))
        return self._history.stands(event.tool, id) is None and not self._archive.record(event.tool)


def _entered(event: ToolEvent) -> datetime:
    return event.entered or event.time
