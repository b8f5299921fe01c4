"""The demo's shop floor: its machines, and an operator who changes worn-out and broken tools."""

import contextlib
import queue
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

from connectors.acquire.station import Station
from connectors.memory import MemoryTopics
from connectors.simulator.instruments import PIXEL_SIZE_UM
from connectors.simulator.milling import Process
from connectors.simulator.program import BRACKET
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.results import WearRecord
from wearflow.settings import Settings
from wearflow.settings.load import ToolType
from wearflow.settings.machines import Machine

_LIMIT_UM = 180.0
_CHANGED_AT_UM = 240.0  # well past the limit, which leaves the user time to change the tool first
_BROKEN_FOR = timedelta(seconds=75)  # which leaves time to answer the alert
_HEAD_STARTS_S = {"mill-1": 150, "mill-2": 15, "mill-3": 110, "mill-4": 60}
"""How long each machine has been cutting already, so that there is something to see at once."""
_MACHINE = Machine.model_validate(
    {
        "simulated_program": "bracket",
        "flutes": Process.flutes,
        "tool_types": {pocket.number: pocket.tool_type for pocket in BRACKET.pockets},
        "daq": {"driver": "simulator"},
        "control": {"driver": "simulator"},
        "cameras": [
            {
                "driver": "simulator",
                "kind": "microtool",
                "pixel_size_um": PIXEL_SIZE_UM,
                "every_s": 20,
                "settle_s": 0.5,
                "on_tool_change": False,
            }
        ],
    }
)
SETTINGS = Settings.model_construct(
    limit_um=_LIMIT_UM,
    keep_retired_hours=0.25,
    tool_types={pocket.tool_type: ToolType() for pocket in BRACKET.pockets},
    machines=dict.fromkeys(_HEAD_STARTS_S, _MACHINE),
)


class ShopFloor:
    """Simulated machines that start with new tools, and hear every entry as `acquire`'s stations do."""

    def __init__(self, topics: MemoryTopics, folder: Path) -> None:
        self._topics = topics
        # A station announces while it holds its lock, so others must hear of it in another thread.
        self._events: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._records: dict[str, WearRecord] = {}
        self._changed: set[str] = set()
        self._broken_at: dict[str, datetime] = {}
        """Until the tool cuts well again, so one that has snapped is changed whatever is answered."""
        topics.listen("events", self._events.put)
        topics.listen("wear", self._hear_record)
        self.stations = [self._start(name, folder) for name in _HEAD_STARTS_S]

    @property
    def tools(self) -> list[WearRecord]:
        """Those in the magazines."""
        return sorted(self._records.copy().values(), key=lambda record: record.tool)

    def pass_on_events(self, stop: threading.Event) -> None:
        while not stop.is_set():
            with contextlib.suppress(queue.Empty):
                event = ToolEvent.model_validate_json(self._events.get(timeout=0.1))
                for station in self.stations:
                    station.timeline.hear_event(event)

    def _start(self, name: str, folder: Path) -> Station:
        start = datetime.now(UTC) - timedelta(seconds=_HEAD_STARTS_S[name])
        for pocket in BRACKET.pockets:  # a tool that is found in its pocket has an unknown age until told
            tool = f"{name}-T{pocket.number}"
            self._enter(
                ToolEvent(kind="age", tool=tool, time=start, used_cuts=0, used_minutes=0, used_parts=0)
            )
        return Station(name, _MACHINE, folder, self._topics.put, start)

    def _hear_record(self, value: bytes) -> None:
        record = WearRecord.model_validate_json(value)
        if record.withdrawn or record.state == "retired":
            self._records.pop(record.tool, None)
            self._changed.discard(record.tool)
            self._broken_at.pop(record.tool, None)
            return
        self._records[record.tool] = record
        if record.state == "broken":
            self._broken_at.setdefault(record.tool, record.time)
        elif record.source == "cut" and record.time > self._broken_at.get(record.tool, record.time):
            del self._broken_at[record.tool]
        if record.source == "cut":
            self._change_worn_tools(record)

    def _change_worn_tools(self, cutting: WearRecord) -> None:
        """Retires this machine's worn-out and broken tools while another is in the spindle."""
        for record in self._records.values():
            waits = record.machine == cutting.machine and record.time < cutting.time
            broken = cutting.time - self._broken_at.get(record.tool, cutting.time) > _BROKEN_FOR
            if (
                waits
                and (broken or (record.wear_um or 0) > _CHANGED_AT_UM)
                and record.tool not in self._changed
            ):
                self._changed.add(record.tool)
                now = datetime.now(UTC)
                self._enter(ToolEvent(kind="retired", tool=record.tool, time=now, entered=now))

    def _enter(self, event: ToolEvent) -> None:
        self._topics.put("events", [record_message(event)])
