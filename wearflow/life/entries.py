"""The check of a person's entry against what is known, so that what is accepted is not rejected later."""

from datetime import datetime, timedelta

from wearflow.errors import InputError
from wearflow.life import answers, names
from wearflow.life.known import ShopFacts
from wearflow.records.events import ANSWERS, ToolEvent
from wearflow.settings import Settings
from wearflow.settings.catalogue import life_rules, unidentified_tool

_OF_A_FALSE_ALERT = {"machine", "tool_type", "operation", "channels", "alert_kind", "alert_time"}


class Doubt(InputError):
    """An entry that is probably a mistake, but that a person who is sure may make all the same."""


class KnownTools(ShopFacts):
    """What the commands and the dashboard know of the shop when someone makes an entry."""

    def accept(self, event: ToolEvent, settings: Settings, sure: bool = False) -> ToolEvent:
        """The event as it is to be sent, with `entered` and all that it names filled in.

        Raises `InputError` with words for a person. `sure` passes over what is only a `Doubt`.
        """
        now = event.entered or event.time
        event = event.model_copy(update={"entered": now})
        check_alone(event, settings)
        if event.kind == "mounted":
            return self._mounting(event, settings, sure)
        overrulable = event.kind in ("reading", "retired")
        if not (sure and overrulable):
            self.check_tool(event.tool, Doubt if overrulable else InputError)
        retired_at, record = self.retired_at(event.tool), self.record(event.tool)
        if retired_at and now - retired_at > life_rules(settings).keep_record:
            raise InputError(
                f"{event.tool} was retired on {local_time(retired_at)}, and its record is closed."
            )
        if event.kind == "undo":
            return self._undo(event)
        if event.kind in ANSWERS:
            return answers.answer(event, self.alerts(event.tool), record, self.entries(event.tool))
        if event.kind == "relearn":
            return self._relearning(event, sure)
        if retired_at and event.reason not in (None, self.reason(event.tool)):
            # A reason that is given later must not make the life longer.
            return event.model_copy(update={"time": retired_at + timedelta(microseconds=1)})
        if retired_at and event.kind in ("retired", "age"):
            why = f" as {reason}" if (reason := self.reason(event.tool)) else ""
            raise InputError(f"{event.tool} is retired already{why}, since {local_time(retired_at)}.")
        self._check_reach(event.tool, event)
        if event.kind == "confirm":
            if not record or not record.held or event.entry not in (None, record.held):
                raise InputError(f"No such measurement of {event.tool} is waiting to be confirmed.")
            return event.model_copy(update={"entry": record.held})
        if (event.cut or 0) > (last := self.last_cut(event.tool)) and not sure:
            made = f"is at cut {last}" if last else "has no cuts yet"
            raise Doubt(f"{event.tool} {made}, so no reading can follow cut {event.cut}. Leave the cut out.")
        return event

    def check_tool(self, tool: str, refusal: type[InputError] = InputError) -> None:
        """Refuses a name that nothing has used, and offers the nearest."""
        if not self.knows(tool):
            advice = names.suggestion(tool, self.tools()) or " Check its name, or mount it first."
            raise refusal(f"There is no tool {tool}.{advice}")

    def _mounting(self, event: ToolEvent, settings: Settings, sure: bool) -> ToolEvent:
        if not event.machine or not event.machine.strip():
            raise InputError("Say which machine the tool is in.")
        if (retired_at := self.retired_at(event.tool)) and not self.only_replaced(event.tool):
            raise InputError(
                f"{event.tool} was retired on {local_time(retired_at)}. A new or reground cutter needs a new "
                "name. If it was retired by mistake, undo that."
            )
        replaced = self.tool_in(event.machine, event.time)
        if not sure:
            self._check_machine(event.machine, settings)
            self._check_name(event, replaced)
        self._check_reach(event.tool, event)
        self._check_reach(replaced, event)
        if (oldest := self.movable_from(event.machine)) and event.time < oldest:
            raise InputError(f"That is too far back: cuts can be moved only from {local_time(oldest)} on.")
        retired_at, now = self.retired_at(replaced), event.entered or event.time
        if retired_at and now - retired_at > life_rules(settings).keep_retired:
            raise InputError(
                f"That is too far back: {replaced} was retired over {settings.keep_retired_hours:g} hours "
                "ago, and its cuts can no longer be moved."
            )
        machine, tool_type = settings.machines.get(event.machine), event.tool_type
        if machine and replaced == unidentified_tool(event.machine):  # the cuts that move bring no type
            tool_type = tool_type or machine.tool_type
        replaces = None if replaced == event.tool else replaced
        return event.model_copy(update={"replaces": replaces, "tool_type": tool_type})

    def _relearning(self, event: ToolEvent, sure: bool) -> ToolEvent:
        """A reference belongs to the machine and the tool type, so the tool only says which those are."""
        tool, record = event.tool, self.record(event.tool)
        if not record or not record.cut or not record.machine:
            raise InputError(f"{tool} has not cut yet, so nothing has been learned from it.")
        if record.state in ("broken", "worn_out") and not sure:
            advice = " If it is whole, mark its alert as false first." if record.state == "broken" else ""
            raise Doubt(
                f"{tool} is {record.state.replace('_', ' ')}, and its next cuts would be learned as good "
                f"ones.{advice}"
            )
        seen = self.operations(tool)
        if event.operation and event.operation not in seen and not sure:
            raise Doubt(
                f"{tool} has no operation {event.operation}.{names.suggestion(event.operation, seen)}"
            )
        return event.model_copy(update={"machine": record.machine, "tool_type": record.tool_type})

    def _check_machine(self, machine: str, settings: Settings) -> None:
        """With no machines in these settings, a name unlike any other may be one that starts later."""
        running, named = {*settings.machines, *self.acquiring}, self.machines()
        if machine in running or (machine in named and not names.twin(machine, running)):
            return
        if meant := names.misspelling(machine, running) or names.misspelling(machine, named):
            raise Doubt(f"There is no machine {machine}. Did you mean {meant}?")
        if settings.machines:
            raise Doubt(f"There is no machine {machine}.{names.suggestion(machine, running | named)}")

    def _check_name(self, event: ToolEvent, replaced: str) -> None:
        """A tool may be put back or moved, but a new cutter under its name would inherit its wear."""
        tool, record = event.tool, self.record(event.tool)
        if not self.knows(tool) and (meant := names.twin(tool, self.tools())):
            raise Doubt(f"There is a tool {meant} already. Spell it so, or give a new cutter another name.")
        retyped = event.tool_type not in (None, record and record.tool_type)
        if record and record.state in ("worn_out", "broken") and not retyped:
            raise Doubt(f"{tool} is {record.state.replace('_', ' ')}. A new cutter needs a new name.")
        if replaced == tool and self.last_cut(tool) and not retyped:
            raise Doubt(
                f"{tool} is in {event.machine} already, at cut {self.last_cut(tool)}. "
                "A new cutter needs a new name."
            )

    def _undo(self, event: ToolEvent) -> ToolEvent:
        entries, named, record = self.entries(event.tool), event.entry, self.record(event.tool)
        if named and record and named == record.held:  # it may be a photo, which is no entry
            return event
        if named:
            entries = [
                entry for entry in entries if entry.id.startswith(named) and len(named) >= answers.SHORTEST_ID
            ]
        if not entries or (named and len(entries) > 1):
            raise InputError(f"{event.tool} has no entry {f'{named} ' if named else ''}to undo.")
        entry = entries[-1]
        if entry.kind == "relearn":
            raise InputError(
                "Relearning cannot be undone: the old reference is gone. To undo an earlier entry, name it."
            )
        self._check_reach(event.tool, entry)
        if entry.kind == "false_alert":
            return event.model_copy(update={"entry": entry.id, **entry.model_dump(include=_OF_A_FALSE_ALERT)})
        if entry.kind != "mounted":
            return event.model_copy(update={"entry": entry.id})
        return event.model_copy(
            update={"entry": entry.id, "machine": entry.machine, "replaces": entry.replaces}
        )

    def _check_reach(self, tool: str, entry: ToolEvent) -> None:
        """The flows keep only a tool's last few thousand inputs, and can revise nothing before those."""
        record = self.record(tool)
        if not record or not record.open_from:
            return
        if entry.cut < record.open_from_cut if entry.cut else entry.time <= record.open_from:
            raise InputError(
                f"That is too far back: the record of {tool} can be changed only from cut "
                f"{record.open_from_cut}, {local_time(record.open_from)}."
            )


def check_alone(event: ToolEvent, settings: Settings) -> None:
    """The checks that need nothing from the topics."""
    if event.entered and event.time > event.entered:
        raise InputError(f"{local_time(event.time)} has not come yet; an entry can only be dated back.")
    if not event.tool.strip():
        raise InputError("The tool needs a name.")
    names.check_tool_type(event.tool_type, settings.tool_types)
    # Millimetres would make a worn tool look new, or a rough reading look exact.
    for what, given in (("The wear", event.vb_um or 0.0), ("Its error", event.error_um)):
        if 0 < given < 1:
            raise InputError(f"{what} is in µm, not mm: {given:g} mm is {1000 * given:g} µm.")


def local_time(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
