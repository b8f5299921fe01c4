"""What the topics say of a shop's tools and machines, gathered in any order and with repeats."""

import bisect
from collections import defaultdict
from datetime import datetime
from typing import NamedTuple, TypeVar

from wearflow.records.base import LATEST_TIME
from wearflow.records.events import Reason, ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow.records.samples import Stamp
from wearflow.settings.catalogue import unidentified_tool

Known = WearRecord | ToolEvent | Alert | Heartbeat | Stamp | InspectionRecord

MOVABLE_CUTS = 2_900
"""A mounting may be dated back over this many of its machine's cuts. The force flow keeps a few more."""
_OPERATIONS_KEPT = 300
_MOUNTINGS_KEPT = 5_000  # of each machine, whose control announces every tool change


class _Mounting(NamedTuple):
    time: datetime
    id: str
    tool: str


T = TypeVar("T", datetime, _Mounting)


class ShopFacts:
    """Each tool's present record and entries, and which tool each machine had when."""

    def __init__(self) -> None:
        self.acquiring: set[str] = set()
        """The machines that `acquire` has run for."""
        self.records: dict[str, WearRecord] = {}
        self._entries: dict[str, dict[str, ToolEvent]] = defaultdict(dict)
        self._alerts: dict[str, dict[str, Alert]] = {}
        self._operations: dict[str, set[str]] = defaultdict(set)
        self._replaced: dict[str, datetime] = {}
        """When a control last retired each tool."""
        self._undone: set[str] = set()
        self._mountings: dict[str, list[_Mounting]] = defaultdict(list)
        self._cut_times: dict[str, list[datetime]] = defaultdict(list)
        self._last_cut_times: dict[str, datetime] = {}
        self._last_cuts: dict[str, int] = {}
        """Of every tool that a control, a signal or a photo has named."""

    def take(self, record: Known) -> None:
        """Signals, cuts and photos are needed only for what the flows have yet to put in a record."""
        if isinstance(record, Heartbeat):
            if record.part == "acquire":
                self.acquiring.add(record.source)
        elif isinstance(record, WearRecord):
            if record.revision >= self.records.get(record.tool, record).revision:
                self.records[record.tool] = record
            if record.operation and len(self._operations[record.tool]) < _OPERATIONS_KEPT:
                self._operations[record.tool].add(record.operation)
            if record.source == "cut" and record.machine:
                _keep_latest(self._cut_times[record.machine], record.time, MOVABLE_CUTS)
                self._last_cut_times[record.tool] = max(
                    self._last_cut_times.get(record.tool, record.time), record.time
                )
        elif isinstance(record, ToolEvent):
            self._take_event(record)
        elif isinstance(record, Alert):
            alerts = self._alerts.setdefault(record.tool, {})
            alerts[record.id] = record.model_copy(update={"trace": None, "cause": ""})
        elif not (isinstance(record, CutRecord) and record.withdrawn):
            self._last_cuts[record.tool] = max(self._last_cuts.get(record.tool, 0), record.cut or 0)

    def forget(self, tool: str) -> None:
        """Frees what is kept of a tool, but for people's entries, which are few and hold its name."""
        for by_tool in (
            self.records,
            self._last_cuts,
            self._last_cut_times,
            self._operations,
            self._replaced,
        ):
            by_tool.pop(tool, None)

    def forget_alert(self, tool: str, id: str) -> None:
        self._alerts.get(tool, {}).pop(id, None)
        if not self._alerts.get(tool):
            self._alerts.pop(tool, None)

    def record(self, tool: str) -> WearRecord | None:
        record = self.records.get(tool)
        return None if record is None or record.withdrawn else record

    def entries(self, tool: str) -> list[ToolEvent]:
        """The entries that stand, in the order in which they were entered."""
        standing = (event for id, event in self._entries.get(tool, {}).items() if id not in self._undone)
        return sorted(standing, key=lambda event: (event.entered or event.time, event.id))

    def alerts(self, tool: str) -> list[Alert]:
        """Oldest first, without their causes and traces."""
        return sorted(self._alerts.get(tool, {}).values(), key=lambda alert: (alert.time, alert.episode))

    def operations(self, tool: str) -> set[str]:
        return {*self._operations.get(tool, ()), *(a.operation for a in self.alerts(tool) if a.operation)}

    def only_replaced(self, tool: str) -> bool:
        """Whether it was a control that retired the tool, on seeing another in its pocket, and no person."""
        return tool in self._replaced and all(entry.kind != "retired" for entry in self.entries(tool))

    def knows(self, tool: str) -> bool:
        named = self.record(tool) is not None if tool in self.records else tool in self._last_cuts
        return named or bool(self.entries(tool))

    def tools(self) -> set[str]:
        return set(filter(self.knows, {*self.records, *self._last_cuts, *self._entries}))

    def machines(self) -> set[str]:
        """Those that a record or a mounting names."""
        mounted = (machine for machine in self._mountings if self._last_mounting(machine, LATEST_TIME))
        return {*mounted, *(r.machine for r in self.records.values() if r.machine and not r.withdrawn)}

    def last_cut(self, tool: str) -> int:
        record = self.record(tool)
        return max(record.cut if record else 0, self._last_cuts.get(tool, 0))

    def movable_from(self, machine: str) -> datetime | None:
        """The time of the machine's oldest cut that a mounting can still move; None if all can."""
        times = self._cut_times.get(machine, [])
        return times[0] if len(times) == MOVABLE_CUTS else None

    def retired_at(self, tool: str) -> datetime | None:
        """None for a tool in use. The entries count first, as the record may not have them yet."""
        record = self.record(tool)
        retirements = [event for event in self._entries.get(tool, {}).values() if event.kind == "retired"]
        if not retirements:
            return self._replaced.get(tool, record.time) if record and record.state == "retired" else None
        time = max((event.time for event in retirements if event.id not in self._undone), default=None)
        if time is None and tool in self._replaced and record and record.state == "retired":
            return self._replaced[tool]
        return None if time and record and record.state != "retired" and record.time > time else time

    def reason(self, tool: str) -> Reason | None:
        """The one that a person gave with the tool's last retirement."""
        retirements = [entry for entry in self.entries(tool) if entry.kind == "retired"]
        return max(retirements, key=lambda entry: entry.time).reason if retirements else None

    def tool_in(self, machine: str, time: datetime = LATEST_TIME) -> str:
        """The name that the machine's cuts went to at that time; by default, now."""
        mounted = self._last_mounting(machine, time) or self._seen_cutting(machine, time)
        if mounted is None:
            return unidentified_tool(machine)
        elsewhere = (self._last_mounting(other, time) for other in self._mountings if other != machine)
        moves = [other.time for other in elsewhere if other and other.tool == mounted.tool]
        left = any(when and mounted.time <= when <= time for when in (*moves, self.retired_at(mounted.tool)))
        return unidentified_tool(machine) if left else mounted.tool

    def _last_mounting(self, machine: str, time: datetime) -> _Mounting | None:
        mountings = reversed(self._mountings.get(machine, ()))
        return next((one for one in mountings if one.time <= time and one.id not in self._undone), None)

    def _seen_cutting(self, machine: str, time: datetime) -> _Mounting | None:
        """Another program's chunks name their tools and announce none, so the records must tell."""
        there = [r for r in self.records.values() if r.machine == machine and r.cut and not r.withdrawn]
        seen = sorted(_Mounting(self._last_cut_times.get(r.tool, r.time), "", r.tool) for r in there)
        return next((one for one in seen if one.time >= time), seen[-1] if seen else None)

    def _take_event(self, event: ToolEvent) -> None:
        if event.kind == "undo":
            self._undone.add(event.entry or "")
            return
        id = event.id
        if event.kind == "mounted" and event.machine:
            _keep_latest(
                self._mountings[event.machine], _Mounting(event.time, id, event.tool), _MOUNTINGS_KEPT
            )
        if event.kind == "mounted" and not event.entered:  # a control's word, which nobody can undo
            self._last_cuts.setdefault(event.tool, 0)
        elif event.kind == "retired" and event.entry and not event.entered:
            self._replaced[event.tool] = max(event.time, self._replaced.get(event.tool, event.time))
        else:
            self._entries[event.tool][id] = event


def _keep_latest(rising: list[T], item: T, most: int) -> None:
    at = bisect.bisect_left(rising, item)
    if rising[at : at + 1] != [item]:
        rising.insert(at, item)
        del rising[:-most]
