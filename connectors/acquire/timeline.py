"""Which physical tool is in one machine at each moment, and under which conditions."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from connectors.acquire.control_log import GRACE, ControlLog, Word
from connectors.acquire.naming import Sightings, announced_pocket, find_pocket, with_own_name
from connectors.acquire.pockets import (
    SPINDLE,
    Change,
    Occupant,
    pocket_named_in,
    pocket_of,
    pocket_with_id,
    tool_name,
)
from connectors.acquire.replacements import follow_asset, follow_life
from connectors.acquire.tool_memory import Announcement, memory_file
from connectors.control.program import Place
from connectors.instruments import ControlState
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import UNIDENTIFIED, unidentified_tool
from wearflow.settings.machines import Machine

_RETRY_SAVE = timedelta(seconds=5)
_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class Situation:
    tool: str
    tool_type: str | None
    conditions: Mapping[str, float]
    sure: bool
    """False while the last known tool is only assumed to be there."""
    age_unknown: bool = False
    """The tool was found in its pocket, already in use."""
    place: Place | None = None
    """None where no control says whether its program runs."""


class Timeline:
    """Told by the control and by `wearflow mount`; asked by the DAQ and the cameras. Thread-safe."""

    def __init__(
        self,
        name: str,
        machine: Machine,
        memory: Path | None,
        announce: Callable[[ToolEvent], None],
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self._name, self._machine, self._announce, self._clock = name, machine, announce, clock
        self._lock, self._file = threading.RLock(), memory_file(memory)
        self._controlled = bool(machine.control or machine.tool_number)
        self._unknown = unidentified_tool(name)
        self._now = self._tried_saving = clock()
        self._control = ControlLog(self._now if self._controlled else EARLIEST_TIME)
        self._memory, self._sightings = self._file.saved, Sightings()
        self._life_read: datetime | None = None
        """When the tool whose life counters were last heard came into the spindle."""
        self._pockets = self._memory.standing(name)
        self.changed_at = max((item.time for item in self._memory.announced[-1:]), default=EARLIEST_TIME)
        """When the tool in the spindle last changed."""
        self._put_back_to(self._now)

    @property
    def used_before(self) -> bool:
        """Whether a tool has ever been in the spindle, before a restart too."""
        return self._memory.mounted is not None

    @property
    def part(self) -> int:
        """The last part that was begun, before a restart too."""
        return self._memory.part

    def at(self, time: datetime) -> Situation:
        with self._lock:
            self._read_clock()
            word = self._control.at(time)
            occupant = self._pockets.at(word.pocket, time)
            if word.pocket == SPINDLE and occupant.since < word.since:  # the control has named others since
                occupant = Occupant()
            tool = tool_name(self._name, word.pocket, occupant)
            conditions = {**self._machine.conditions, **word.speeds}
            if tool == self._unknown:
                return Situation(tool, UNIDENTIFIED, conditions, sure=False, place=word.place)
            tool_type = occupant.tool_type or self._usual_type(word)
            return Situation(tool, tool_type, conditions, word.sure, occupant.age_unknown, word.place)

    def fitted_since(self, tool_number: str, time: datetime) -> datetime:
        """When the tool that was then in that pocket had been put there."""
        with self._lock:
            return self._pockets.at(pocket_of(tool_number, None), time).since

    def tool_in(self, tool_number: str, time: datetime) -> str:
        with self._lock:
            pocket = pocket_of(tool_number, None)
            return tool_name(self._name, pocket, self._pockets.at(pocket, time))

    def changes(self, start: datetime, end: datetime) -> list[datetime]:
        """Every time between the two at which the situation may change."""
        with self._lock:
            entered = [change.time for change in self._memory.changes if start < change.time < end]
            return sorted({*self._control.changes(start, end), *entered})

    def hear_control(self, state: ControlState, place: Place | None = None) -> None:
        with self._lock:
            self._read_clock()
            shared = self._machine.shared_asset_ids
            pocket, self._memory = find_pocket(self._name, shared, state, self._memory, self._sightings)
            time = self._control.hear(state, pocket, place)
            if place and place.part != self._memory.part:
                self._memory = replace(self._memory, part=place.part)
            number, replaced = state.tool_number and state.tool_number + (state.tool_suffix or ""), None
            if number and state.tool_asset:
                self._memory, replaced = follow_asset(self._memory, number, pocket)
            if pocket not in self._memory.pockets:
                self._meet(pocket, number, state.tool_asset)
            if replaced:
                self._retire_asset(replaced, time)
            if (situation := self.at(time)).sure and situation.tool != self._memory.mounted:
                self._say_mounted(time)
                self._note_change(situation.tool, time)
            self._save()

    def hear_life(self, time: datetime, counters: Mapping[str, float]) -> None:
        """The life counters of the tool in the spindle. One that has been reset means a new cutter."""
        with self._lock:
            now, word = self.at(time), self._control.at(time)
            if not now.sure:
                return
            self._memory, reset = follow_life(self._memory, word.pocket, now.tool, counters)
            if reset:  # found so as the tool came into the spindle, it was reset while the tool was out
                reset_at = time if self._life_read == word.since else word.since
                reset_at = max(reset_at, self._pockets.at(word.pocket, time).since)
                self.enter(ToolEvent(kind="retired", tool=now.tool, machine=self._name, time=reset_at))
            self._life_read = word.since
            self._save()

    def enter(self, event: ToolEvent) -> None:
        """Sends an event that was made at this machine, where it holds at once."""
        with self._lock:
            self._announce(event)
            self.hear_event(event)

    def hear_event(self, event: ToolEvent) -> None:
        """Takes the whole events topic, in any order and as often as it comes; our own announcements too."""
        with self._lock:
            self._read_clock()
            if event.kind == "mounted" and event.machine:
                self._note_sighting(event, event.machine)
            if event.kind == "undo":
                self._undo(event)
            elif event.kind in ("mounted", "retired") and (change := self._as_change(event)):
                before = self.at(change.time).tool
                self._revise(changes=(*self._memory.changes, change))
                if change.kind != "mounted" and self.at(change.time).tool != before:
                    self._say_mounted(change.time, replaces=before)
                self._correct_announcements(change.time)
                if retirement := self._retirement(change):
                    self._announce(retirement)

    def _note_sighting(self, event: ToolEvent, machine: str) -> None:
        self._sightings.note(event.tool, machine, event.time)
        if machine == self._name:  # if the memory was lost, this tells the pockets again
            pocket = None if self._machine.shared_asset_ids else announced_pocket(machine, event)
            if pocket and pocket not in self._memory.pockets:
                self._meet(pocket, None, None)
        elif (
            self._memory.own_ids.get(event.tool) == pocket_with_id(event.tool)
            and self._sightings.first(event.tool) == machine
            and event.time > self._control.start - GRACE
            and not event.entered
        ):  # another machine has a pocket with this id, and named it a moment sooner
            self._memory = with_own_name(self._memory, self._name, event.tool)
            self._revise()
            self._control.rename(pocket_with_id(event.tool), self._memory.own_ids[event.tool])
            self._correct_announcements(EARLIEST_TIME)

    def _retire_asset(self, pocket: str, time: datetime) -> None:
        """Unless it is in another machine by now."""
        tool = tool_name(self._name, pocket, self._pockets.at(pocket, time))
        if self._sightings.last(tool) in (None, self._name):
            here = {"machine": self._name, "time": time}
            mounting = ToolEvent(kind="mounted", tool=self.at(time).tool, **here)
            self._announce(ToolEvent(kind="retired", tool=tool, entry=mounting.id, **here))

    def _retirement(self, change: Change) -> ToolEvent | None:
        """Of the cutter that a mounting took out of its pocket. With no pockets, it may be put back."""
        if change.kind != "mounted" or change.pocket in (None, SPINDLE):
            return None
        tool = change.replaces or self.at(change.time - _TICK).tool
        if tool in (change.tool, self._unknown):
            return None
        return ToolEvent(kind="retired", tool=tool, machine=self._name, time=change.time, entry=change.id)

    def _as_change(self, event: ToolEvent) -> Change | None:
        """None for one that is known, or is nothing to this machine."""
        here = event.kind == "mounted" and event.machine == self._name
        if (event.entered or event.time) <= self._memory.settled or (here and self._is_announcement(event)):
            return None
        if event.kind == "retired" and event.entry:  # it follows from a mounting, and changes no pocket
            return None
        if event.kind == "mounted" and not here and not event.entered:  # as at each tool change elsewhere
            held_in = self._pockets.holding(event.tool)
            concerned = event.machine is not None and held_in not in (None, pocket_with_id(event.tool))
        else:
            concerned = (
                here or event.tool in self._pockets.tools or bool(pocket_named_in(self._name, event.tool))
            )
        if not concerned or event.id in (change.id for change in self._memory.changes):
            return None
        for tool in (event.tool, event.replaces or ""):
            if (pocket := pocket_named_in(self._name, tool)) and pocket not in self._memory.pockets:
                self._meet(pocket, None, None)
        time = min(event.time, self._now)  # dated ahead, it would overrule all that is entered until then
        if event.kind == "retired":
            reset = event.machine == self._name and not event.entered
            return Change(event.id, "reset" if reset else "retired", time, event.tool)
        if not here:
            return Change(
                event.id, "mounted_elsewhere" if event.entered else "named_elsewhere", time, event.tool
            )
        pocket = self._pockets.holding(event.replaces) or self._control.at(time).pocket
        return Change(event.id, "mounted", time, event.tool, event.tool_type, event.replaces, pocket)

    def _is_announcement(self, event: ToolEvent) -> bool:
        """Whether a mounting here is our own. Another program's looks the same, but for its time."""
        if event.entered or not self._controlled:
            return event.tool == self._unknown
        return event.time < self._control.start or any(
            timedelta() <= item.time - event.time < 1000 * _TICK for item in self._memory.announced
        )

    def _undo(self, event: ToolEvent) -> None:
        # An undo has its entry's key, so it never comes first.
        change = next((change for change in self._memory.changes if change.id == event.entry), None)
        if change and change.id not in self._memory.undone:
            if retirement := self._retirement(change):
                self._announce(
                    ToolEvent(kind="undo", tool=retirement.tool, time=self._now, entry=retirement.id)
                )
            self._revise(undone=(*self._memory.undone, change.id))
            self._correct_announcements(change.time)

    def _meet(self, pocket: str, tool_number: str | None, tool_asset: str | None) -> None:
        """A pocket's first tool was there before us, unless it is an asset that took another's place."""
        first_assets = self._memory.first_assets
        if tool_number and tool_asset:
            first_assets = {tool_number: tool_asset, **first_assets}
        found = not (tool_number and tool_asset) or first_assets[tool_number] == tool_asset
        occupant = Occupant(age_unknown=found and not self._memory.ages_known)
        self._revise(pockets={**self._memory.pockets, pocket: occupant}, first_assets=first_assets)

    def _correct_announcements(self, since: datetime) -> None:
        """Withdraws those that have become wrong. Each undo names the tool that their cuts belong to."""
        announced = list(self._memory.announced)
        for index, item in enumerate(announced):
            occupant = self._pockets.at(item.pocket, item.time)
            tool = tool_name(self._name, item.pocket, occupant)
            if item.time < since or tool == item.tool:
                continue
            wrong = ToolEvent(kind="mounted", tool=item.tool, machine=self._name, time=item.time)
            if item.tool == self._unknown:  # it was not sent at the time
                self._announce(wrong)
            said = {"kind": "undo", "time": self._now, "entry": wrong.id, "replaces": tool}
            self._announce(wrong.model_copy(update=said))
            announced[index] = replace(item, time=item.time + _TICK, tool=tool)  # an id that is not withdrawn
            if self._controlled:
                self._send(announced[index], occupant.tool_type or item.usual_type, occupant.age_unknown)
        kept = (
            new
            for new, old in zip(announced, self._memory.announced, strict=True)
            if self._controlled or new is old
        )
        self._memory = replace(self._memory, announced=tuple(kept))
        if (now := self.at(max(self._now, self._control.heard_at))).sure or not self._controlled:
            self._note_change(now.tool, since)
        self._save()

    def _say_mounted(self, time: datetime, replaces: str | None = None) -> None:
        now, word = self.at(time), self._control.at(time)
        item = Announcement(time, word.pocket, now.tool, self._usual_type(word), word.tool_number)
        self._send(item, now.tool_type, now.age_unknown, replaces)
        self._memory = replace(self._memory, announced=(*self._memory.announced, item))

    def _usual_type(self, word: Word) -> str | None:
        return self._machine.tool_types.get(word.tool_number or "", self._machine.tool_type)

    def _send(
        self, item: Announcement, tool_type: str | None, age_unknown: bool, replaces: str | None = None
    ) -> None:
        if item.tool != self._unknown:
            self._sightings.note(item.tool, self._name, item.time)
            said = {"tool_type": tool_type, "age_unknown": age_unknown, "replaces": replaces}
            said["tool_number"] = item.tool_number
            self._announce(
                ToolEvent(kind="mounted", tool=item.tool, machine=self._name, time=item.time, **said)
            )

    def _note_change(self, tool: str, time: datetime) -> None:
        if tool != self._memory.mounted:
            self._memory = replace(self._memory, mounted=tool)
            self.changed_at = max(time, self.changed_at + _TICK)

    def _revise(self, **fields: Any) -> None:
        self._memory = replace(self._memory, **fields)
        self._pockets = self._memory.standing(self._name)

    def _read_clock(self) -> None:
        before, self._now = self._now, self._clock()
        if self._now < before:
            self._put_back_to(self._now)
        if abs(self._now - self._tried_saving) > _RETRY_SAVE:
            self._save()

    def _put_back_to(self, now: datetime) -> None:
        """After the clock was set back, what it had dated ahead has happened by now."""
        self._control.put_back_to(now)
        self.changed_at = min(self.changed_at, now)
        memory = self._memory
        if memory.settled > now or any(change.time > now for change in memory.changes):
            self._revise(
                settled=min(memory.settled, now),
                pockets={
                    name: replace(tool, since=min(tool.since, now)) for name, tool in memory.pockets.items()
                },
                changes=tuple(replace(change, time=min(change.time, now)) for change in memory.changes),
            )

    def _save(self) -> None:
        if self._memory is not self._file.saved:
            self._tried_saving = self._now
            trimmed = self._memory.trimmed(self._name)
            if trimmed.pockets is not self._memory.pockets:
                self._pockets = trimmed.standing(self._name)
            self._memory = trimmed
            self._file.save(trimmed)
