"""All that the page shows: the shop's tools and alerts, with their histories, signals and photos."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain

from pydantic_core import from_json, to_json

from wearflow.life.savings import Period, TypeSavings, count_savings
from wearflow.records.events import ToolEvent
from wearflow.records.learning import TypeRecord
from wearflow.records.results import Alert, WearRecord
from wearflow.settings import Settings
from wearflow_app.dashboard.alerts import AlertRow, AlertRows
from wearflow_app.dashboard.archive import Archive
from wearflow_app.dashboard.entries import EntryLog
from wearflow_app.dashboard.history import History, Point
from wearflow_app.dashboard.media import Media, ToolMedia
from wearflow_app.dashboard.pace import Paces
from wearflow_app.dashboard.rows import ToolRow, in_natural_order
from wearflow_app.dashboard.shop import Machine
from wearflow_app.status.pipeline import Link, Pipeline, Trouble
from wearflow_app.status.tools import Tool
from wearflow_app.status.view import ShopView

TOPICS = ("wear", "alerts", "cuts", "inspections", "events", "heartbeats", "types")

MAX_RECORD_BYTES = 100_000
MAX_TYPES = 5_000

_LARGEST = 2**62  # SQLite's integers have 64 bits


@dataclass(frozen=True)
class Status:
    now_s: float
    link: Link
    troubles: list[Trouble]
    """Every part that should be counting and is not."""
    waiting: list[ToolEvent]
    """People's entries that the life flow has not taken in yet, oldest first."""
    open_alerts: list[AlertRow]
    """Those that nobody has answered come first, and then the newest."""
    retired: int
    overfull: bool


@dataclass(frozen=True)
class ToolDetail:
    row: ToolRow
    in_spindle: bool
    points: list[Point]
    thinned: bool
    """Whether the dashboard has had to let some of its points go."""
    signal: Media | None
    photos: list[Media]


class Board(ShopView):
    """`clock` dates entries, and `timer` times heartbeats. `reasons` is as in `Pipeline`.

    `settings` give the tool types and machines that an entry may name.
    """

    def __init__(
        self,
        clock: Callable[[], float] = time.time,
        timer: Callable[[], float] = time.monotonic,
        settings: Settings | None = None,
        reasons: Mapping[str, str] | None = None,
    ) -> None:
        self.clock, self.settings = clock, settings or Settings.model_construct()
        self.warning: str | None = None
        """Set by its feeder, such as when the log is filling up. It makes no tool unknown."""
        self._saved: tuple[object, list[TypeSavings]] | None = None
        super().__init__(Pipeline(timer, reasons))

    def accept(self, event: ToolEvent, sure: bool = False) -> ToolEvent:
        """Checks an entry against what is known, and completes it. Raises `InputError`."""
        with self._lock:
            self._media.read_cuts()
            return self._known.accept(event, self.settings, sure)

    def knows(self, name: str) -> bool:
        with self._lock:
            return self._known.knows(name)

    def entries(self, name: str) -> list[ToolEvent]:
        """Those of a tool that stand and can be undone."""
        with self._lock:
            return self._known.entries(name)

    def status(self) -> Status:
        with self._lock:
            judged = (trouble for of_one in self._troubles().values() for trouble in of_one)
            troubles = [*self._pipeline.supervised(), *dict.fromkeys(judged)]
            waiting = self._entries.waiting() if self.link == "live" else []
            alerts, retired = self._alert_rows.open(), len(self._tools.retired())
            return Status(self.clock(), self.link, troubles, waiting, alerts, retired, self._tools.overfull)

    def machines(self, with_retired: bool = False) -> list[Machine]:
        """Each that has a tool, and each that `acquire` runs for or is set up for."""
        with self._lock:
            troubles, acquired = self._troubles(), self._pipeline.acquired()
            named = filter(None, (*self.settings.machines, *troubles))
            watched = {name for name in named if self._pipeline.watches(name, self.settings.machines)}
            rows: dict[str | None, list[ToolRow]] = {name: [] for name in watched}
            for tool in self._tools if with_retired else self._tools.in_service():
                rows.setdefault(tool.record.machine, []).append(self._row(tool, troubles))
            emptied: dict[str | None, list[ToolRow]] = {}
            for tool in filter(None, map(self._tools.get, self._magazines.last_tools())):
                if tool.record.state == "retired":
                    emptied.setdefault(tool.record.machine, []).append(self._row(tool, troubles))
            return [
                Machine(
                    name,
                    its_rows,
                    emptied.get(name, []),
                    in_spindle=name and self._known.tool_in(name),
                    troubles=troubles.get(name, ()),
                    heartbeat=acquired.get(name or ""),
                    watched=name in watched,
                    last_cut_s=self._paces.last_cut_s(name),
                )
                for name, its_rows in rows.items()
            ]

    def types(self) -> dict[str | None, TypeRecord]:
        """What `learn` last said of each tool type."""
        with self._lock:
            return dict(self._types)

    def savings(self, period: Period) -> list[TypeSavings]:
        """Counted again only after a retirement, an entry or an alert, and without holding up the topics."""
        with self._lock:
            key = self._archive, self._archive.version, period
            if self._saved and self._saved[0] == key:
                return self._saved[1]
            present, ledger = [tool.record for tool in self._tools], self._archive.ledger()
        rows = count_savings(
            chain(present, ledger.records), ledger.alerts, ledger.events, self.settings, period
        )
        self._saved = key, rows
        return rows

    def cuts_an_hour(self, row: ToolRow) -> float | None:
        with self._lock:
            return self._paces.cuts_an_hour(row.record.tool, row.record.machine)

    def records(self) -> bytes:
        """A JSON list of each tool's latest record: as on the topic, unless its data is not being counted."""
        with self._lock:
            troubles = self._troubles()
            found = [(tool.raw, self._row(tool, troubles)) for tool in self._tools]
        return b"[%b]" % b",".join(
            to_json({**from_json(raw), "state": row.state, "troubles": row.troubles}) if row.troubles else raw
            for raw, row in found
        )

    def alerts(self, tool: str | None = None) -> list[AlertRow]:
        """Newest first, by when they happened; of one tool, or of all."""
        with self._lock:
            return self._alert_rows.newest(tool)

    def trace(self, alert: AlertRow) -> str | None:
        """As JSON."""
        with self._lock:
            return self._archive.trace(alert.tool, alert.id)

    def operations(self, name: str) -> list[str]:
        with self._lock:
            return sorted(self._known.operations(name), key=in_natural_order)

    def tool(self, name: str, most_cuts: int | None = None) -> ToolDetail | None:
        with self._lock:
            if (tool := self._tools.get(name)) is None or tool.record.withdrawn:
                return None
            machine = tool.record.machine
            return ToolDetail(
                self._row(tool, self._troubles()),
                in_spindle=machine is not None and self._known.tool_in(machine) == name,
                points=self._history.points(name, most_cuts),
                thinned=name in self._history.thinned or self._archive.record(name) is not None,
                signal=self._media.signal(name),
                photos=self._media.photos(name),
            )

    def overlay(self, name: str, photo: str) -> bytes:
        """Empty if there is none."""
        with self._lock:
            return next((media.jpeg for media in self._media.photos(name) if media.id == photo), b"")

    def _row(self, tool: Tool, troubles: dict[str | None, tuple[Trouble, ...]]) -> ToolRow:
        record = tool.record
        pocket = self._magazines.pocket(record.tool, record.machine)
        return ToolRow(record, troubles[record.machine] if tool.in_service else (), pocket)

    def _troubles(self) -> dict[str | None, tuple[Trouble, ...]]:
        return self._pipeline.troubles(self._tools, self.settings.machines)

    def _begin(self) -> None:
        super()._begin()
        self._history, self._archive = History(self._tools.is_gone), Archive()
        self._alert_rows = AlertRows(self._alerts, self._tools, self._known, self._history, self._archive)
        self._entries = EntryLog(self._history, self._archive)
        self._paces = Paces(self.settings.shift_hours, self._magazines.pocket)
        self._media = ToolMedia(self._known, self._history, self._tools.is_gone)
        self._types: dict[str | None, TypeRecord] = {}

    def _take(self, topic: str, value: bytes) -> None:
        match topic:
            case "cuts":
                self._media.take_cut(value)
            case "inspections":
                self._media.take_photo(value)
            case "types":
                self._take_type(TypeRecord.model_validate_json(value))
            case _:
                super()._take(topic, value)

    def _take_record(self, record: WearRecord, raw: bytes) -> None:
        counts = record.revision, record.cut, record.used_parts or 0
        if len(raw) > MAX_RECORD_BYTES or max(counts) > _LARGEST or min(counts) < -_LARGEST:
            raise ValueError("no flow could have sent this record")
        if b"NaN" in raw or b"Infinity" in raw:  # as a number in an unknown field, it would spoil `records`
            from_json(raw, allow_inf_nan=False)
        left_with = None if self._tools.get(record.tool) else self._archive.record(record.tool)
        if left_with and from_json(left_with)["revision"] >= record.revision:
            return
        if record.state == "retired" or self._tools.is_gone(record.tool):
            self._archive.version += 1
        self._history.add(record)
        self._paces.take(record)
        self._alert_rows.changed(record.tool)
        super()._take_record(record, raw)

    def _drop_tool(self, tool: Tool) -> None:
        super()._drop_tool(tool)
        self._archive.keep_record(tool)
        self._alert_rows.changed(tool.record.tool)
        self._history.forget(tool.record.tool)
        self._media.forget(tool.record.tool)

    def _take_alert(self, alert: Alert) -> None:
        super()._take_alert(alert)
        self._archive.keep_alert(alert)
        self._alert_rows.changed(alert.tool)

    def _drop_alert(self, alert: Alert) -> None:
        super()._drop_alert(alert)
        self._alert_rows.changed(alert.tool)

    def _take_event(self, event: ToolEvent) -> None:
        super()._take_event(event)
        self._archive.keep_event(event)
        self._entries.take(event)
        self._alert_rows.changed(event.tool)

    def _take_type(self, record: TypeRecord) -> None:
        if record.time >= self._types.get(record.tool_type, record).time:
            self._types[record.tool_type] = record
        if len(self._types) > MAX_TYPES:
            del self._types[min(self._types, key=lambda name: self._types[name].time)]
