"""The verdict on each spindle's tool, and whether the records behind it are those of the present."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from wearflow.records.base import EARLIEST_TIME
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import unidentified_tool
from wearflow.settings.machines import Machine
from wearflow_app.outputs.verdict import Verdict, verdict_on
from wearflow_app.status.pipeline import BEHIND_S, Link, Pipeline, Trouble
from wearflow_app.status.view import ShopView

TOPICS = ("events", "wear", "alerts", "heartbeats")

SETTLE_S = 3.0
"""Topics have no common order, so old records may still be on their way this long after a backlog."""
MAX_MACHINES = 20_000

_BACKLOG = "Its records are still catching up."
_NOT_LIVE: dict[Link, str] = {
    "no_broker": "The broker does not answer.",
    "denied": "The broker does not let the outputs read all their topics.",
    "catching_up": "The shop's history is still being read.",
}


@dataclass
class _Spindle:
    changed: datetime = EARLIEST_TIME
    """The last mounting or retirement."""
    cut_began: datetime = EARLIEST_TIME
    cut_read_s: float = -math.inf
    """When the record of that cut came, by the timer."""
    behind_s: float = -math.inf
    """When its records were last seen to be behind, by the timer."""
    clock_ahead_s: float = 0.0
    """Of the computer that acquires it."""


class Snapshot(NamedTuple):
    """One look at the shop."""

    link: Link
    verdicts: dict[str, Verdict]
    troubles: dict[str | None, tuple[Trouble, ...]]
    """By machine, as `Pipeline.troubles` gives them. A machine that is absent has those under `None`."""


class Present(ShopView):
    """Any thread may call any method. `clock` and `timer` are the wall clock and the monotonic one."""

    def __init__(
        self,
        machines: Mapping[str, Machine],
        clock: Callable[[], float] = time.time,
        timer: Callable[[], float] = time.monotonic,
    ) -> None:
        self._machines, self._clock, self._timer = machines, clock, timer
        super().__init__(Pipeline(timer))
        self.link = "catching_up"

    def look(self, machines: Iterable[str]) -> Snapshot:
        """With a verdict for each of these machines. It must be called often, to see each backlog."""
        with self._lock:
            troubles = self._pipeline.troubles(self._tools, self._machines)
            verdicts = {name: self._verdict(name, troubles.get(name, troubles[None])) for name in machines}
            return Snapshot(self.link, verdicts, troubles)

    def alerts(self) -> list[tuple[Alert, float]]:
        """The newest, each with its age in seconds by the clock that dated it."""
        with self._lock:
            return [(a, self._age_s(self._spindle(a.machine), a.time)) for a in self._alerts]

    def machines(self) -> set[str]:
        """Those that the settings or the topics name."""
        with self._lock:
            return {*self._machines, *self._known.machines(), *self._known.acquiring}

    def _begin(self) -> None:
        super()._begin()
        self._spindles: dict[str | None, _Spindle] = {}

    def _verdict(self, machine: str, troubles: tuple[Trouble, ...]) -> Verdict:
        spindle, now_s = self._spindle(machine), self._timer()
        # A camera that is down, or the image flow, makes no cut's record old, so a stop need not wait for it.
        if any(trouble.part != "image" and trouble.cause != "down" for trouble in troubles):
            spindle.behind_s = now_s
        if self.link != "live":
            return Verdict(doubt=_NOT_LIVE[self.link])
        tool, present = self._known.tool_in(machine), now_s - spindle.behind_s > SETTLE_S
        record = self._known.record(tool)
        if record and tool == unidentified_tool(machine) and record.time < spindle.changed:
            record = None  # it was another cutter that went by this name
        number = self._magazines.in_spindle(machine)
        trouble = troubles[0].words if troubles else None if present else _BACKLOG
        return verdict_on(tool, number, record, trouble, present)

    def _spindle(self, machine: str | None) -> _Spindle:
        if machine not in self._spindles and len(self._spindles) >= MAX_MACHINES:
            return _Spindle()
        return self._spindles.setdefault(machine, _Spindle())

    def _age_s(self, spindle: _Spindle, time: datetime) -> float:
        return self._clock() + spindle.clock_ahead_s - time.timestamp()

    def _take_record(self, record: WearRecord, raw: bytes) -> None:
        super()._take_record(record, raw)
        spindle = self._spindle(record.machine)
        if record.source in ("mounted", "retired") and not record.withdrawn:
            spindle.changed = max(spindle.changed, record.time)
        elif record.source == "cut" and record.time > spindle.cut_began:
            self._note_cut(spindle, record.time)
        elif (
            record.source == "alarm"
            and record is self._known.records.get(record.tool)
            and self._age_s(spindle, record.time) > BEHIND_S
        ):
            spindle.behind_s = self._timer()

    def _note_cut(self, spindle: _Spindle, began: datetime) -> None:
        """A flow that is fed a backlog at once finds no input waiting, so its heartbeat does not show it.

        The records do: live, a cut begins after the one before it was reported, however long it then lasts.
        """
        now_s, age_s = self._timer(), self._age_s(spindle, began)
        if age_s - (now_s - spindle.cut_read_s) > BEHIND_S:
            spindle.behind_s = now_s
        spindle.cut_began, spindle.cut_read_s = began + timedelta(seconds=min(age_s, 0.0)), now_s

    def _take_heartbeat(self, heartbeat: Heartbeat) -> None:
        super()._take_heartbeat(heartbeat)
        if heartbeat.part == "acquire" and self.link == "live":
            self._spindle(heartbeat.source).clock_ahead_s = heartbeat.time.timestamp() - self._clock()
