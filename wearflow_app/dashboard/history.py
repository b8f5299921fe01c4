"""Every tool's points over its whole life."""

from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from wearflow.records.results import WearRecord
from wearflow_app.dashboard.database import Database

MAX_BYTES = 500_000_000
"""Of the file, which then holds about two million points. Beyond it, tools' cuts are thinned."""

_NEVER_THINNED = 50
_POINTS_A_CHECK = 2_000


class Point(NamedTuple):
    """The record after one input. The fields are the CSV's columns."""

    cut: int
    time_s: float
    source: str
    state: str
    operation: str | None
    counting: bool
    held: bool
    """This measurement was held, so it did not move the estimate here."""
    wear_um: float | None
    wear_low_um: float | None
    wear_high_um: float | None
    measured_um: float | None
    limit_um: float | None
    used_minutes: float | None
    used_parts: int | None
    remaining_minutes: float | None
    remaining_low_minutes: float | None
    remaining_high_minutes: float | None
    remaining_parts: float | None
    remaining_low_parts: float | None
    remaining_high_parts: float | None
    remaining_cuts: float | None
    remaining_low_cuts: float | None
    remaining_high_cuts: float | None
    load_growth: float | None


_COPIED = tuple(name for name in Point._fields if name not in ("time_s", "held"))
_copied = attrgetter("tool", "point", "revision", "withdrawn", *_COPIED)
_COLUMNS = ("tool", "point", "revision", "withdrawn", *_COPIED, "time_s", "held")

_SCHEMA = f"CREATE TABLE points ({', '.join(_COLUMNS)}, PRIMARY KEY (tool, point)) WITHOUT ROWID"
_REVISED = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[2:])
_ADD = f"""INSERT INTO points VALUES ({", ".join("?" * len(_COLUMNS))})
    ON CONFLICT DO UPDATE SET {_REVISED} WHERE excluded.revision >= revision"""
_CUTS = "FROM points WHERE tool = ?1 AND source = 'cut' AND NOT withdrawn"
_EVEN_CUTS = f"""SELECT point FROM (SELECT point, min(cut) {_CUTS} GROUP BY cut / ?2)
    UNION ALL SELECT point FROM (SELECT point, max(cut) {_CUTS}) WHERE point IS NOT NULL"""
"""The first of each run of ?2 cuts, and the last of all."""
_STANDING = f"SELECT {', '.join(Point._fields)} FROM points WHERE tool = ?1 AND NOT withdrawn"
_IN_ORDER = "ORDER BY cut, time_s, source != 'mounted', source != 'cut', revision"


class History:
    """The highest revision of each point. A withdrawn one is kept, so that a repeat cannot bring it back."""

    def __init__(self, is_gone: Callable[[str], bool]) -> None:
        self.thinned: set[str] = set()
        self.givers: set[str] = set()
        """The tools that have had a point withdrawn, which may be another's now."""
        self._outdated: dict[str, set[tuple[float, int]]] = {}
        """By tool, the time and revision of each record that outdated the cuts after it."""
        self._database, self._is_gone = Database(_SCHEMA), is_gone
        self._added, self._most_bytes = 0, MAX_BYTES

    def add(self, record: WearRecord) -> None:
        if record.withdrawn:
            self.givers.add(record.tool)
        time_s = record.time.timestamp()
        if record.outdates:
            self._outdate(record.tool, time_s, record.revision)
        if record.tool in self._outdated and self._is_outdated(record, time_s):
            return
        self._database.write(_ADD, (*_copied(record), time_s, record.held == record.point))
        self._added += 1
        if self._added % _POINTS_A_CHECK == 0 and self._database.used_bytes > self._most_bytes:
            self._make_room()

    def stands(self, tool: str, point: str | None) -> bool | None:
        """False for a point that was withdrawn, and None for one that has not come."""
        found = self._database.run("SELECT withdrawn FROM points WHERE tool = ? AND point = ?", tool, point)
        return not found[0][0] if found else None

    def points(self, tool: str, most_cuts: int | None = None) -> list[Point]:
        """Those that stand, in the order of the tool's life. Of many cuts, `most_cuts` picks evenly."""
        if most_cuts and (stride := self._stride(tool, most_cuts)):
            some = f"{_STANDING} AND (source != 'cut' OR point IN ({_EVEN_CUTS})) {_IN_ORDER}"
            return list(map(Point._make, self._database.run(some, tool, stride)))
        return list(map(Point._make, self._database.run(f"{_STANDING} {_IN_ORDER}", tool)))

    def forget(self, tool: str) -> None:
        self._database.run("DELETE FROM points WHERE tool = ?", tool)
        self.givers.discard(tool)
        self.thinned.discard(tool)
        self._outdated.pop(tool, None)

    def _outdate(self, tool: str, time_s: float, revision: int) -> None:
        """An input came so late that only an outline of the cuts after it is sent again."""
        self._database.run(f"DELETE {_CUTS} AND time_s > ?2 AND revision < ?3", tool, time_s, revision)
        self._outdated.setdefault(tool, set()).add((time_s, revision))
        self.thinned.add(tool)

    def _is_outdated(self, record: WearRecord, time_s: float) -> bool:
        stale = any(time_s > after_s and record.revision < by for after_s, by in self._outdated[record.tool])
        return stale and record.source == "cut" and not record.withdrawn

    def _stride(self, tool: str, most_cuts: int) -> int | None:
        """None if all its cuts fit. A power of two, so that a growing life keeps the picked cuts."""
        [(cuts, span)] = self._database.run(f"SELECT count(*), max(cut) - min(cut) {_CUTS}", tool)
        return 1 << (span // (most_cuts - 2)).bit_length() if cuts > most_cuts else None

    def _make_room(self) -> None:
        """Halves the cuts of retired tools, and then of the longest lives, until a quarter is free."""
        counts = self._database.run("SELECT tool, count(*) FROM points WHERE source = 'cut' GROUP BY tool")
        for tool, cuts in sorted(counts, key=lambda one: (not self._is_gone(one[0]), -one[1])):
            if self._database.used_bytes <= 0.75 * MAX_BYTES:
                break
            if stride := self._stride(tool, max(cuts // 2, _NEVER_THINNED)):
                self._database.run(f"DELETE {_CUTS} AND point NOT IN ({_EVEN_CUTS})", tool, stride)
                self.thinned.add(tool)
        # Readings and photos are never thinned, so a file that is full of them is not searched at each check.
        self._most_bytes = max(MAX_BYTES, self._database.used_bytes * 4 // 3)
