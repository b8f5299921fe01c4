"""What the topics say of the shop, in bounded memory."""

import base64
import contextlib
import struct
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic_core import from_json, to_json

from wearflow.life.entries import KnownTools
from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow.settings import Settings
from wearflow_app.dashboard import history
from wearflow_app.dashboard.alerts import AlertLog, AlertRow
from wearflow_app.dashboard.entries import EntryLog
from wearflow_app.dashboard.media import Media, MediaCache
from wearflow_app.dashboard.rows import ToolRow
from wearflow_app.dashboard.tools import Tool, Tools
from wearflow_app.status.pipeline import Link, Pipeline, Trouble
from wearflow_app.status.view import PipelineView

TOPICS = ("wear", "alerts", "cuts", "inspections", "events", "heartbeats")

MAX_RECORD_BYTES = 100_000
PHOTOS_PER_TOOL = 12
MAX_PHOTO_BYTES = 64_000_000
MAX_SIGNAL_BYTES = 32_000_000

_OF_A_CUT = {"cut", "operation", "start_s", "end_s", "truncated", "missing_samples", "clipped", "preview"}
_OF_A_PHOTO = {"id", "cut", "edge", "problem", "wear_class", "vb_max_um", "vb_max_px", "area_um2"}


@dataclass(frozen=True)
class Status:
    now_s: float
    link: Link
    troubles: list[Trouble]
    """Every part that should be counting and is not."""
    waiting: list[ToolEvent]
    """People's entries that the life flow has not taken in yet, oldest first."""
    overfull: bool


@dataclass(frozen=True)
class ToolDetail:
    row: ToolRow
    points: list[history.Point]
    thinned: bool
    signal: Media | None
    photos: list[Media]


class Board(PipelineView):
    """Any thread may call any method. Its feeder sets `link` while the topics are not being followed.

    `clock` dates entries, and `timer` times heartbeats. `heartbeats` is false where the whole pipeline
    runs in this process. `settings` give the tool types and machines that an entry may name.
    """

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        timer: Callable[[], float] = time.monotonic,
        settings: Settings | None = None,
        heartbeats: bool = True,
    ) -> None:
        self.clock, self.settings = clock, settings or Settings.model_construct()
        super().__init__(Pipeline(timer, heartbeats))
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._pipeline.clear()
            self._known, self._tools = KnownTools(), Tools()
            self._alerts, self._entries = AlertLog(self._tools, self._known), EntryLog(self._tools)
            self._photos = MediaCache(PHOTOS_PER_TOOL, MAX_PHOTO_BYTES, self._tools.is_gone)
            self._signals = MediaCache(1, MAX_SIGNAL_BYTES, self._tools.is_gone)

    def take(self, topic: str, value: bytes) -> None:
        """In any order, and any number of times. Bad messages are passed over."""
        with self._lock, contextlib.suppress(ValueError, struct.error):
            match topic:
                case "wear" if len(value) <= MAX_RECORD_BYTES:
                    self._take_wear(value)
                case "alerts":
                    self._alerts.take(Alert.model_validate_json(value))
                case "cuts":
                    self._take_cut(CutRecord.model_validate_json(value))
                case "inspections":
                    self._take_photo(InspectionRecord.model_validate_json(value))
                case "events":
                    self._known.take(event := ToolEvent.model_validate_json(value))
                    self._entries.take(event)
                case "heartbeats":
                    self._known.take(heartbeat := Heartbeat.model_validate_json(value))
                    self._pipeline.take(heartbeat)

    def accept(self, event: ToolEvent, sure: bool = False) -> ToolEvent:
        """Checks an entry against what is known, and completes it. Raises `InputError`."""
        with self._lock:
            return self._known.accept(event, self.settings, sure)

    def knows(self, name: str) -> bool:
        with self._lock:
            return self._known.knows(name)

    def in_spindle(self, machine: str | None) -> str | None:
        """The tool that the machine's cuts go to now."""
        with self._lock:
            return machine and self._known.tool_in(machine)

    def watches(self, machine: str | None) -> bool:
        """False for a machine that is fed by a program which sends no heartbeats."""
        with self._lock:
            return machine is not None and self._pipeline.watches(machine, self.settings.machines)

    def entries(self, name: str) -> list[ToolEvent]:
        """Those of a tool that stand and can be undone."""
        with self._lock:
            return self._known.entries(name)

    def status(self) -> Status:
        with self._lock:
            found = dict.fromkeys(trouble for of_one in self._troubles().values() for trouble in of_one)
            waiting = self._entries.waiting() if self.link == "live" else []
            return Status(self.clock(), self.link, list(found), waiting, self._tools.overfull)

    def rows(self) -> list[ToolRow]:
        with self._lock:
            troubles = self._troubles()
            return [self._row(tool, troubles) for tool in self._tools]

    def records(self) -> bytes:
        """A JSON list of each tool's latest record: as on the topic, unless its data is not being counted."""
        with self._lock:
            troubles = self._troubles()
            found = [(tool.raw, self._row(tool, troubles)) for tool in self._tools]
        return b"[%b]" % b",".join(
            to_json({**from_json(raw), "state": row.state, "troubles": row.troubles}) if row.troubles else raw
            for raw, row in found
        )

    def alerts(self) -> list[AlertRow]:
        """Newest first, by when they happened."""
        with self._lock:
            return self._alerts.rows()

    def trace(self, alert: str) -> bytes | None:
        """As JSON, for the alert of that id."""
        with self._lock:
            return self._alerts.trace(alert)

    def operations(self, name: str) -> list[str]:
        with self._lock:
            return sorted(self._known.operations(name), key=lambda operation: (len(operation), operation))

    def tool(self, name: str) -> ToolDetail | None:
        with self._lock:
            if (tool := self._tools.get(name)) is None or tool.record.withdrawn:
                return None
            row, thinned = self._row(tool, self._troubles()), tool.thinned
            points = list(tool.history.points.values())
            signals, photos = self._media(self._signals, tool), self._media(self._photos, tool)
        return ToolDetail(row, history.unpack(points), thinned, next(iter(signals), None), photos)

    def overlay(self, name: str, photo: str) -> bytes:
        """Empty if there is none."""
        with self._lock:
            photos = self._media(self._photos, tool) if (tool := self._tools.get(name)) else []
        return next((media.jpeg for media in photos if media.id == photo), b"")

    def _media(self, cache: MediaCache, tool: Tool) -> list[Media]:
        """Newest first. They are kept under the tool that they were stamped with, but go with their point."""
        name, points = tool.record.tool, tool.history
        own = [media for media in cache.of(name) if not points.is_withdrawn(media.id)]
        moved = (m for giver in self._tools.givers - {name} for m in cache.of(giver) if points.stands(m.id))
        return sorted({media.id: media for media in (*moved, *own)}.values(), reverse=True)[:PHOTOS_PER_TOOL]

    def _row(self, tool: Tool, troubles: dict[str | None, tuple[Trouble, ...]]) -> ToolRow:
        return ToolRow(tool.record, troubles[tool.record.machine] if tool.in_service else ())

    def _troubles(self) -> dict[str | None, tuple[Trouble, ...]]:
        return self._pipeline.troubles(self._tools, self.settings.machines)

    def _take_wear(self, value: bytes) -> None:
        from_json(value, allow_inf_nan=False)  # a NaN in an unknown field would spoil `records` for all
        record = WearRecord.model_validate_json(value)
        dropped = self._tools.take(record, value)
        self._known.take(record)
        if dropped:
            self._known.forget(dropped)
            self._photos.forget(dropped)
            self._signals.forget(dropped)

    def _take_cut(self, cut: CutRecord) -> None:
        self._known.take(cut)
        if cut.preview and not cut.withdrawn:  # a revised cut has none
            facts = cut.model_dump_json(include=_OF_A_CUT).encode()
            self._signals.put(cut.tool, Media(cut.time.timestamp(), cut.cut_id, facts))

    def _take_photo(self, photo: InspectionRecord) -> None:
        self._known.take(photo)
        facts, jpeg = photo.model_dump_json(include=_OF_A_PHOTO), base64.b64decode(photo.overlay_jpeg or "")
        self._photos.put(photo.tool, Media(photo.time.timestamp(), photo.id, facts.encode(), jpeg))
