"""What the topics say of the shop, in bounded memory."""

import base64
import contextlib
import json
import math
import struct
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from wearflow.records.results import Alert, CutRecord, InspectionRecord, WearRecord
from wearflow_app.dashboard import history, standing
from wearflow_app.dashboard.backlog import Backlog
from wearflow_app.dashboard.shelf import Item, Shelf

TOPICS = ("wear", "alerts", "cuts", "inspections")

MAX_TOOLS = 5_000
MAX_SHOP_POINTS = 500_000
MAX_ALERTS = 2_000
MAX_RECORD_BYTES = 100_000
PHOTOS_PER_TOOL = 12
MAX_PHOTO_BYTES = 64_000_000
MAX_SIGNAL_BYTES = 32_000_000

_DAY_S = 86_400
_RECENT_CUTS = 16
_SHORT_HISTORY = 50
_OF_A_CUT = {"cut", "start_s", "end_s", "truncated", "missing_samples", "clipped", "preview"}
_OF_A_PHOTO = {"id", "cut", "edge", "problem", "wear_class", "vb_max_um", "vb_max_px", "area_um2"}

Json = dict[str, Any]


@dataclass
class _Tool:
    revision: int
    raw: bytes = b""
    summary: Json = field(default_factory=dict)
    heard_s: float = 0.0
    quiet_after_s: float = standing.QUIET_FLOOR_S
    cut_times_s: list[float] = field(default_factory=list)
    curve: history.History = field(default_factory=history.History)

    @property
    def retired(self) -> bool:
        return self.summary["state"] == "retired"


class Board:
    """Any thread may call any method. Its feeder sets `link` while the topics are not being followed."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self.link: standing.Link = "live"
        self._clock = clock
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self._tools: dict[str, _Tool] = {}
            self._alerts: dict[tuple[str, str, int], Json] = {}
            self._photos = Shelf(PHOTOS_PER_TOOL, MAX_PHOTO_BYTES, self._is_retired)
            self._signals = Shelf(1, MAX_SIGNAL_BYTES, self._is_retired)
            self._backlog = Backlog(MAX_TOOLS)
            self._points = 0
            self._overfull = False
            self._dropped = bytearray(2**20)  # by a name's hash: a tool that comes back has lost points

    def take(self, topic: str, value: bytes) -> None:
        """In any order, and any number of times. Bad messages are passed over."""
        takers = (self._take_wear, self._take_alert, self._take_cut, self._take_photo)
        if topic in TOPICS:
            with self._lock, contextlib.suppress(ValueError, struct.error):
                takers[TOPICS.index(topic)](value)

    def knows(self, name: str) -> bool:
        return name in self._tools

    def records(self) -> bytes:
        """A JSON list of each tool's latest record, byte for byte."""
        with self._lock:
            return b"[" + b",".join(tool.raw for tool in self._tools.values()) + b"]"

    def status(self) -> Json:
        with self._lock:
            now_s = self._clock()
            behind = self._backlog.count_overdue(now_s) if self.link == "live" else 0
            return {"now_s": now_s, "link": self.link, "overfull": self._overfull, "behind": behind}

    def shop(self, with_retired: bool = False) -> Json:
        with self._lock:
            rows = [self._row(tool) for tool in self._tools.values()]
        counts = Counter(row["state"] for row in rows)
        return {
            "counts": {state: counts[state] for state in standing.BY_URGENCY},
            "tools": sorted(
                (r for r in rows if with_retired or r["state"] != "retired"), key=standing.urgency
            ),
        }

    def alerts(self, name: str | None = None) -> list[Json]:
        """Newest first, by when they happened."""
        with self._lock:
            still_open = self._open_alerts()
            chosen = [
                {**alert, "open": key in still_open}
                for key, alert in self._alerts.items()
                if name in (None, alert["tool"])
            ]
        return sorted(chosen, key=lambda alert: (-alert["time_s"], alert["tool"], alert["kind"]))

    def tool(self, name: str) -> Json | None:
        with self._lock:
            if (tool := self._tools.get(name)) is None:
                return None
            row, raw, thinned = self._row(tool), tool.raw, tool.curve.thinned
            points = list(tool.curve.points.values())
            photos, signals = self._photos.of(name), self._signals.of(name)
        return {
            "tool": {**row, "notes": json.loads(raw)["notes"]},
            "points": history.unpack(points),
            "thinned": thinned,
            "signal": {**json.loads(signals[0].facts), "time_s": signals[0].time_s} if signals else None,
            "photos": [{**json.loads(p.facts), "time_s": p.time_s, "overlay": bool(p.jpeg)} for p in photos],
            "alerts": self.alerts(name),
        }

    def overlay(self, name: str, photo: str) -> bytes:
        """Empty if there is none."""
        with self._lock:
            return next((item.jpeg for item in self._photos.of(name) if item.id == photo), b"")

    def _row(self, tool: _Tool) -> Json:
        now_s = self._clock()
        behind = self._backlog.overdue(tool.summary["tool"], now_s)
        return standing.judged(tool.summary, self.link, behind, now_s - tool.heard_s > tool.quiet_after_s)

    def _was_dropped(self, name: str) -> bool:
        return bool(self._dropped[hash(name) % len(self._dropped)])

    def _is_retired(self, name: str) -> bool:
        return name in self._tools and self._tools[name].retired

    def _open_alerts(self) -> set[tuple[str, str, int]]:
        """Of each kind a tool's last episode, unless a record from that time on says that it is over."""
        still_open = set()
        for key in {key[:2]: key for key in sorted(self._alerts)}.values():
            tool = self._tools.get(key[0])
            unheard = tool is None or tool.summary["time_s"] < self._alerts[key]["time_s"]
            if unheard or (tool and not tool.retired and key[1] in tool.summary["open_alerts"]):
                still_open.add(key)
        return still_open

    def _take_wear(self, value: bytes) -> None:
        if len(value) > MAX_RECORD_BYTES:
            return
        from_json(value, allow_inf_nan=False)  # a NaN in an unknown field would spoil `records` for all
        record = WearRecord.model_validate_json(value)
        point, time_s = history.pack(record), record.time.timestamp()
        if (tool := self._tools.get(record.tool)) is None:
            tool = self._tools[record.tool] = _Tool(record.revision)
            tool.curve.thinned = self._was_dropped(record.tool)
        if record.revision >= tool.revision and value != tool.raw:
            tool.revision, tool.raw, tool.summary = record.revision, value, standing.summary(record)
            # Photos that measure nothing must not hide a dead sensor, nor may a clock that is ahead.
            if not (record.source == "photo" and record.measured_um is None and tool.cut_times_s):
                tool.heard_s = min(time_s, self._clock())
            self._backlog.settle(record.tool, math.inf if tool.retired else record.cut)
        if record.source == "cut" and time_s not in tool.cut_times_s:
            tool.cut_times_s = sorted([*tool.cut_times_s, time_s])[-_RECENT_CUTS:]
            tool.quiet_after_s = standing.quiet_after_s(tool.cut_times_s)
        self._points -= len(tool.curve.points)
        tool.curve.add(record.point, point)
        self._points += len(tool.curve.points)
        if len(self._tools) > MAX_TOOLS:
            self._drop_a_tool()
        if self._points > MAX_SHOP_POINTS:
            self._thin_a_curve()

    def _drop_a_tool(self) -> None:
        name = min(self._tools, key=lambda name: (not self._tools[name].retired, self._tools[name].heard_s))
        tool = self._tools.pop(name)
        self._overfull |= not tool.retired
        self._dropped[hash(name) % len(self._dropped)] = True
        self._points -= len(tool.curve.points)
        self._photos.forget(name)
        self._signals.forget(name)
        self._backlog.settle(name, math.inf)

    def _thin_a_curve(self) -> None:
        def spare(tool: _Tool) -> tuple[bool, int]:
            return len(tool.curve.points) > _SHORT_HISTORY and tool.retired, len(tool.curve.points)

        curve = max(self._tools.values(), key=spare).curve
        self._points -= len(curve.points)
        curve.thin()
        self._points += len(curve.points)

    def _take_alert(self, value: bytes) -> None:
        alert = Alert.model_validate_json(value)
        self._alerts[alert.tool, alert.kind, alert.episode] = {
            **alert.model_dump(include={"tool", "machine", "kind", "episode", "cut"}),
            "cause": alert.cause[:2000],
            "time_s": alert.time.timestamp(),
        }
        if len(self._alerts) > MAX_ALERTS:
            still_open = self._open_alerts()
            order = sorted(
                (not self._is_retired(key[0]), key in still_open, kept["time_s"], key)
                for key, kept in self._alerts.items()
            )
            for *_, key in order[: MAX_ALERTS // 10]:
                del self._alerts[key]

    def _take_cut(self, value: bytes) -> None:
        cut = CutRecord.model_validate_json(value)
        self._await_record(cut)
        if cut.preview:  # a revised cut has none
            facts = cut.model_dump_json(include=_OF_A_CUT).encode()
            self._signals.put(cut.tool, Item(cut.time.timestamp(), cut.cut_id, facts))

    def _await_record(self, cut: CutRecord) -> None:
        now_s, time_s, live = self._clock(), cut.time.timestamp(), self.link == "live"
        if tool := self._tools.get(cut.tool):
            due = not tool.retired and cut.cut > tool.summary["cut"]
        else:  # an old cut's record may have expired before it
            due = not self._was_dropped(cut.tool) and (live or now_s - time_s < _DAY_S)
        if due:  # one that was there before the start has been waiting already
            self._backlog.add(cut.tool, cut.cut, now_s if live else min(now_s, time_s))

    def _take_photo(self, value: bytes) -> None:
        photo = InspectionRecord.model_validate_json(value)
        facts, jpeg = photo.model_dump_json(include=_OF_A_PHOTO), base64.b64decode(photo.overlay_jpeg or "")
        self._photos.put(photo.tool, Item(photo.time.timestamp(), photo.id, facts.encode(), jpeg))
