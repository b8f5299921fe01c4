"""The shop as it is now: each tool's last record, each spindle's tool, the newest alerts."""

import contextlib
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from wearflow.life.known import ShopFacts
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import unidentified_tool
from wearflow.settings.machines import Machine
from wearflow_app.outputs.verdict import Verdict, verdict_on
from wearflow_app.status.pipeline import BEHIND_S, Link, Pipeline, Trouble
from wearflow_app.status.view import PipelineView

TOPICS = ("events", "wear", "alerts", "heartbeats")

SETTLE_S = 3.0
"""Topics have no common order, so old records may still be on their way this long after a backlog."""
MAX_TOOLS = 20_000
MAX_ALERTS = 5_000

_BACKLOG = "Its records are still catching up."
_NOT_LIVE: dict[Link, str] = {
    "no_broker": "The broker does not answer.",
    "denied": "The broker does not let the outputs read all their topics.",
    "catching_up": "The shop's history is still being read.",
}


@dataclass
class _Tool:
    record: WearRecord
    sources: set[str] = field(default_factory=set)

    @property
    def in_service(self) -> bool:
        return self.record.state != "retired" and not self.record.withdrawn


@dataclass
class _Spindle:
    changed: datetime = EARLIEST_TIME
    """The last mounting or retirement."""
    mounted: ToolEvent | None = None
    """The control's last word."""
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


class Present(PipelineView):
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
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._pipeline.clear()
            self._facts = ShopFacts()
            self._tools: dict[str, _Tool] = {}
            self._spindles: dict[str | None, _Spindle] = {}
            self._alerts: dict[str, Alert] = {}

    def take(self, topic: str, value: bytes) -> None:
        """In any order, and any number of times. Bad messages are passed over."""
        with self._lock, contextlib.suppress(ValueError):
            match topic:
                case "wear":
                    self._take_record(WearRecord.model_validate_json(value))
                case "alerts":
                    self._take_alert(Alert.model_validate_json(value))
                case "events":
                    self._take_event(ToolEvent.model_validate_json(value))
                case "heartbeats":
                    self._take_heartbeat(Heartbeat.model_validate_json(value))

    def look(self, machines: Iterable[str]) -> Snapshot:
        """With a verdict for each of these machines. It must be called often, to see each backlog."""
        with self._lock:
            troubles = self._pipeline.troubles(self._tools.values(), self._machines)
            verdicts = {name: self._verdict(name, troubles.get(name, troubles[None])) for name in machines}
            return Snapshot(self.link, verdicts, troubles)

    def alerts(self) -> list[tuple[Alert, float]]:
        """The newest, each with its age in seconds by the clock that dated it."""
        with self._lock:
            return [(a, self._age_s(self._spindle(a.machine), a.time)) for a in self._alerts.values()]

    def machines(self) -> set[str]:
        """Those that the settings or the topics name."""
        with self._lock:
            return {*self._machines, *self._facts.machines(), *self._facts.acquiring}

    def _verdict(self, machine: str, troubles: tuple[Trouble, ...]) -> Verdict:
        spindle, now_s = self._spindle(machine), self._timer()
        # A camera that is down, or the image flow, makes no cut's record old, so a stop need not wait for it.
        if any(trouble.part != "image" and trouble.cause != "down" for trouble in troubles):
            spindle.behind_s = now_s
        if self.link != "live":
            return Verdict(doubt=_NOT_LIVE[self.link])
        tool, present = self._facts.tool_in(machine), now_s - spindle.behind_s > SETTLE_S
        record = self._facts.record(tool)
        if record and tool == unidentified_tool(machine) and record.time < spindle.changed:
            record = None  # it was another cutter that went by this name
        number = spindle.mounted.tool_number if spindle.mounted else None
        trouble = troubles[0].words if troubles else None if present else _BACKLOG
        return verdict_on(tool, number, record, trouble, present)

    def _spindle(self, machine: str | None) -> _Spindle:
        if machine not in self._spindles and len(self._spindles) >= MAX_TOOLS:
            return _Spindle()
        return self._spindles.setdefault(machine, _Spindle())

    def _age_s(self, spindle: _Spindle, time: datetime) -> float:
        return self._clock() + spindle.clock_ahead_s - time.timestamp()

    def _take_record(self, record: WearRecord) -> None:
        self._facts.take(record)
        tool = self._tools.setdefault(record.tool, _Tool(record))
        tool.record = self._facts.records[record.tool]
        tool.sources.add(record.source)
        spindle = self._spindle(record.machine)
        if record.source in ("mounted", "retired") and not record.withdrawn:
            spindle.changed = max(spindle.changed, record.time)
        elif record.source == "cut" and record.time > spindle.cut_began:
            self._note_cut(spindle, record.time)
        elif (
            record.source == "alarm"
            and record is tool.record
            and self._age_s(spindle, record.time) > BEHIND_S
        ):
            spindle.behind_s = self._timer()
        if len(self._tools) > MAX_TOOLS:
            by_need = sorted(self._tools.values(), key=lambda tool: (tool.in_service, tool.record.time))
            for spare in by_need[: MAX_TOOLS // 10]:
                del self._tools[spare.record.tool]
                self._facts.forget(spare.record.tool)

    def _note_cut(self, spindle: _Spindle, began: datetime) -> None:
        """A flow that is fed a backlog at once finds no input waiting, so its heartbeat does not show it.

        The records do: live, a cut begins after the one before it was reported, however long it then lasts.
        """
        now_s, age_s = self._timer(), self._age_s(spindle, began)
        if age_s - (now_s - spindle.cut_read_s) > BEHIND_S:
            spindle.behind_s = now_s
        spindle.cut_began, spindle.cut_read_s = began + timedelta(seconds=min(age_s, 0.0)), now_s

    def _take_alert(self, alert: Alert) -> None:
        if alert.time >= self._alerts.get(alert.id, alert).time:  # an id comes again if a flow lost its state
            self._alerts[alert.id] = alert.model_copy(update={"cause": alert.cause[:1000], "trace": None})
        if len(self._alerts) > MAX_ALERTS:
            newest = sorted(self._alerts.values(), key=lambda alert: alert.time)[MAX_ALERTS // 10 :]
            self._alerts = {alert.id: alert for alert in newest}

    def _take_event(self, event: ToolEvent) -> None:
        self._facts.take(event)
        if event.kind == "mounted" and not event.entered:
            spindle = self._spindle(event.machine)
            if event.time >= (spindle.mounted or event).time:
                spindle.mounted = event

    def _take_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._facts.take(heartbeat)
        self._pipeline.take(heartbeat)
        if heartbeat.part == "acquire" and self.link == "live":
            self._spindle(heartbeat.source).clock_ahead_s = heartbeat.time.timestamp() - self._clock()
