"""What the topics say of a shop's tools and machines, gathered in any order and with repeats."""

import bisect
from collections import defaultdict
from datetime import datetime

from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import CutRecord, InspectionRecord, WearRecord
from wearflow.settings.catalogue import unidentified_tool

Known = WearRecord | ToolEvent | Heartbeat | CutRecord | InspectionRecord

_MOUNTINGS_KEPT = 5_000
"""Of each machine. A control announces every tool change, and no entry reaches back further."""


class ShopFacts:
    """Each tool's present record and entries, and which tool each machine had when."""

    def __init__(self) -> None:
        self.records: dict[str, WearRecord] = {}
        self.acquiring: set[str] = set()
        """The machines that `acquire` has run for."""
        self._entries: dict[str, dict[str, ToolEvent]] = defaultdict(dict)
        self._undone: set[str] = set()
        self._mountings: dict[str, list[tuple[datetime, str, str]]] = defaultdict(list)
        self._last_cuts: dict[str, int] = {}
        """Of every tool that a control, a cut or a photo has named."""

    def take(self, record: Known) -> None:
        """Cuts and photos are needed only for tools whose record the life flow has yet to write."""
        if isinstance(record, Heartbeat):
            if record.part == "acquire":
                self.acquiring.add(record.source)
        elif isinstance(record, WearRecord):
            if record.revision >= self.records.get(record.tool, record).revision:
                self.records[record.tool] = record
        elif isinstance(record, ToolEvent):
            self._take_event(record)
        elif not (isinstance(record, CutRecord) and record.withdrawn):
            self._last_cuts[record.tool] = max(self._last_cuts.get(record.tool, 0), record.cut or 0)

    def record(self, tool: str) -> WearRecord | None:
        record = self.records.get(tool)
        return None if record is None or record.withdrawn else record

    def entries(self, tool: str) -> list[ToolEvent]:
        """The entries that stand, in the order in which they were entered."""
        standing = (event for id, event in self._entries.get(tool, {}).items() if id not in self._undone)
        return sorted(standing, key=lambda event: (event.entered or event.time, event.id))

    def knows(self, tool: str) -> bool:
        return bool(self.record(tool) or tool in self._last_cuts or self.entries(tool))

    def tools(self) -> set[str]:
        return set(filter(self.knows, {*self.records, *self._last_cuts, *self._entries}))

    def machines(self) -> set[str]:
        """Those that a record or a mounting names."""
        mounted = (
            name for name, all in self._mountings.items() if any(m[1] not in self._undone for m in all)
        )
        return {*mounted, *(r.machine for r in self.records.values() if r.machine and not r.withdrawn)}

    def last_cut(self, tool: str) -> int:
        record = self.record(tool)
        return max(record.cut if record else 0, self._last_cuts.get(tool, 0))

    def retired_at(self, tool: str) -> datetime | None:
        """None for a tool in use. The entries count first, as the record may not have them yet."""
        record = self.record(tool)
        retirements = [event for event in self._entries.get(tool, {}).values() if event.kind == "retired"]
        if not retirements:
            return record.time if record and record.state == "retired" else None
        time = max((event.time for event in retirements if event.id not in self._undone), default=None)
        return None if time and record and record.state != "retired" and record.time > time else time

    def tool_in(self, machine: str, time: datetime) -> str:
        """The name that the machine's cuts went to at that time."""
        mounted = self._last_mounting(machine, time)
        if mounted is None:  # another program's chunks name their tools, and announce none
            there = [r for r in self.records.values() if r.machine == machine and r.cut and not r.withdrawn]
            since = min((r for r in there if r.time >= time), key=lambda r: r.time, default=None)
            last = since or max(there, key=lambda r: r.time, default=None)
            if last is None:
                return unidentified_tool(machine)
            mounted = last.time, last.tool
        since_time, tool = mounted
        elsewhere = (self._last_mounting(other, time) for other in self._mountings if other != machine)
        left = [other[0] for other in elsewhere if other and other[1] == tool] + [self.retired_at(tool)]
        return unidentified_tool(machine) if any(t and since_time <= t <= time for t in left) else tool

    def _last_mounting(self, machine: str, time: datetime) -> tuple[datetime, str] | None:
        standing = (m for m in reversed(self._mountings.get(machine, ())) if m[1] not in self._undone)
        return next(((when, tool) for when, _, tool in standing if when <= time), None)

    def _take_event(self, event: ToolEvent) -> None:
        if event.kind == "undo":
            self._undone.add(event.entry or "")
            return
        id = event.id
        if event.kind == "mounted" and event.machine:
            mountings, mounting = self._mountings[event.machine], (event.time, id, event.tool)
            at = bisect.bisect_left(mountings, mounting)
            if mountings[at : at + 1] != [mounting]:
                mountings.insert(at, mounting)
                del mountings[:-_MOUNTINGS_KEPT]
        if event.kind == "mounted" and not event.entered:  # a control's word, which nobody can undo
            self._last_cuts.setdefault(event.tool, 0)
        else:
            self._entries[event.tool][id] = event
