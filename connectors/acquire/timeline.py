"""Which physical tool is in one machine at each moment, and under which conditions."""

import bisect
import json
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from connectors.instruments import ControlState
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import UNIDENTIFIED
from wearflow.settings.machines import Machine

GRACE = timedelta(seconds=30)
"""A control may name no tool for this long, as in a tool change, before the tool counts as unknown."""
_FIRST_ANSWER = timedelta(seconds=2)
_REMEMBERED = 20_000


@dataclass(frozen=True)
class Situation:
    tool: str
    tool_type: str | None
    conditions: Mapping[str, float]
    sure: bool
    """False while the last known tool is only assumed to be there."""
    age_unknown: bool = False
    """The tool was found in its pocket, already in use."""


class Timeline:
    """Told by the control and by `wearflow mount`; asked by the DAQ and the cameras. Thread-safe."""

    def __init__(
        self, name: str, machine: Machine, memory: Path, announce: Callable[[ToolEvent], None]
    ) -> None:
        self._name, self._machine, self._memory, self._announce = name, machine, memory, announce
        self._lock = threading.RLock()
        stored = json.loads(memory.read_text("utf-8")) if memory.exists() else {}
        self._pockets: dict[str, list[str | None]] = stored.get(
            "pockets", {}
        )  # tool and type, by tool number
        self._retired: list[str] = stored.get("retired", [])
        self._mounted: list[str | None] | None = stored.get("mounted")
        self.changed_at = datetime.fromisoformat(stored["changed_at"]) if stored else EARLIEST_TIME
        self._said = ControlState(EARLIEST_TIME)
        self._controlled = bool(machine.control or machine.tool_number)
        self._unknown = Situation(
            f"{name[:180]} (tool unknown)", UNIDENTIFIED, machine.conditions, sure=False
        )
        self._times, self._situations = [EARLIEST_TIME], [self._unknown]
        if self._mounted and not self._controlled:
            self._set(
                self.changed_at, Situation(str(self._mounted[0]), self._mounted[1], machine.conditions, True)
            )

    def at(self, time: datetime) -> Situation:
        with self._lock:
            return self._situations[max(bisect.bisect_right(self._times, time) - 1, 0)]

    def changes(self, start: datetime, end: datetime) -> list[datetime]:
        with self._lock:
            return self._times[bisect.bisect_right(self._times, start) : bisect.bisect_left(self._times, end)]

    def hear_control(self, state: ControlState) -> None:
        with self._lock:
            state = (
                replace(state, tool_number=None) if state.tool_number == "0" else state
            )  # an empty spindle
            first = self._said.time == EARLIEST_TIME  # the DAQ may have started a moment sooner
            time = state.time - _FIRST_ANSWER if first else state.time
            same = (state.tool_number, state.tool_asset) == (self._said.tool_number, self._said.tool_asset)
            self._said, now = state, self.at(time)
            speeds = {"spindle_rpm": state.spindle_rpm, "feed_mm_per_min": state.feed_mm_per_min}
            conditions = {**self._machine.conditions, **{k: abs(v) for k, v in speeds.items() if v}}
            if same and (now.sure or now.tool_type == UNIDENTIFIED):
                self._set(time, replace(now, conditions=conditions))
            elif state.tool_number or state.tool_asset:
                self._mount(time, *self._identify(state), conditions, announce=True)
            else:
                deadline = self._times[-1] if same and self._times[-1] > time else time + GRACE
                self._set(time, replace(now, conditions=conditions, sure=False))
                self._set(deadline, self._unknown)

    def hear_event(self, event: ToolEvent) -> None:
        """Takes the whole events topic, in any order and as often as it comes; our own announcements too."""
        with self._lock:
            if event.kind == "mounted" and event.machine == self._name and event.time > self.changed_at:
                tool_type = event.tool_type or self._type_of(self._said.tool_number)
                if self._said.tool_number and not self._said.tool_asset:
                    self._pockets[self._said.tool_number] = [event.tool, tool_type]
                self._mount(event.time, event.tool, tool_type, self.at(event.time).conditions, announce=False)
            elif event.kind == "retired":
                self._retire(event)

    def _retire(self, event: ToolEvent) -> None:
        """The pocket of a retired tool holds a new one from then on."""
        pockets = {number: held for number, held in self._pockets.items() if held[0] != event.tool}
        numbered = event.tool.startswith(f"{self._name}-T") and event.tool not in self._retired
        in_use = self._mounted and self._mounted[0] == event.tool and event.time > self.changed_at
        if not (numbered or in_use or pockets != self._pockets):
            return
        self._pockets, self._retired = pockets, self._retired + [event.tool] * numbered
        if in_use and self._said.tool_number and not self._said.tool_asset:
            self._mount(
                event.time, *self._identify(self._said), self.at(event.time).conditions, announce=True
            )
        elif in_use:
            self._mounted, self.changed_at = None, event.time
            self._set(event.time, self._unknown)
        self._save()

    def _identify(self, state: ControlState) -> tuple[str, str | None]:
        tool_type = self._type_of(state.tool_number)
        if state.tool_asset:
            return state.tool_asset, tool_type
        if held := self._pockets.get(str(state.tool_number)):
            return str(held[0]), held[1]
        name = first = f"{self._name}-T{state.tool_number}"
        generation = 1
        while name in self._retired:
            generation += 1
            name = f"{first}-{generation}"
        return name, tool_type

    def _type_of(self, tool_number: str | None) -> str | None:
        return self._machine.tool_types.get(tool_number or "", self._machine.tool_type)

    def _mount(
        self,
        time: datetime,
        tool: str,
        tool_type: str | None,
        conditions: Mapping[str, float],
        announce: bool,
    ) -> None:
        event = ToolEvent(kind="mounted", tool=tool, tool_type=tool_type, machine=self._name, time=time)
        self._set(time, Situation(tool, tool_type, conditions, sure=True))
        if self._mounted != [tool, tool_type]:
            self._mounted, self.changed_at = [tool, tool_type], max(time, self.changed_at)
            if announce:
                self._announce(event)
            self._save()

    def _set(self, time: datetime, situation: Situation) -> None:
        kept = bisect.bisect_left(self._times, time)
        del self._times[kept:], self._situations[kept:]
        if not self._situations or situation != self._situations[-1]:
            self._times.append(time)
            self._situations.append(situation)
        if len(self._times) > _REMEMBERED:  # what is forgotten becomes unknown
            self._times[: _REMEMBERED // 2], self._situations[: _REMEMBERED // 2] = (
                [EARLIEST_TIME],
                [self._unknown],
            )

    def _save(self) -> None:
        stored = {"pockets": self._pockets, "retired": self._retired, "mounted": self._mounted}
        draft = self._memory.with_suffix(".part")
        with draft.open("w", encoding="utf-8") as file:
            json.dump({"version": 1, "changed_at": self.changed_at.isoformat(), **stored}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._memory)
