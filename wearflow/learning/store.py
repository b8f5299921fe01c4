"""What the learner keeps of the topics, in one SQLite file: each tool's entries, and enough of its cuts.

The topics stay the record. This saves reading a year of cuts for each fit, and can be built again from them.
Inputs are stored in one transaction with the position after them, so a kill loses none.
"""

import json
import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from wearflow.life.known import MOVABLE_CUTS
from wearflow.records.base import derive_id, to_us
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow.settings.catalogue import UNIDENTIFIED

Input = CutRecord | InspectionRecord | ToolEvent

MOST_TOOLS = 300
"""Of each type. The one that was heard of longest ago is forgotten."""
MOST_WAITING_CUTS = 250_000
"""Of retired tools that are not trained on, and may yet be measured: about half a gigabyte in all."""
MOST_WHOLE_CUTS = 500
"""A longer life is thinned to about so many."""
_FIRST_CUTS, _RUN_CUTS = 60, 7

_LEFT_OUT = {"features", "preview", "outlook", "notes", "model_id", "wear_um", "wear_low_um", "wear_high_um"}
"""With the estimates, a reading far below the model in use would be held, and could not show it wrong."""
_REVISED = {"tool", "tool_type", "cut", "revision", "withdrawn", "operation", "part", "health", "age_unknown"}
_TRACES = {"health": {"evidence"}}

_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS position (id INTEGER PRIMARY KEY, position TEXT);
CREATE TABLE IF NOT EXISTS names (id TEXT PRIMARY KEY, names TEXT);
CREATE TABLE IF NOT EXISTS measured (cut_id TEXT PRIMARY KEY, names TEXT, features BLOB, record TEXT);
CREATE TABLE IF NOT EXISTS cuts (
    tool TEXT, cut_id TEXT, revision INTEGER, number INTEGER, machine TEXT, time_us INTEGER, revised TEXT,
    PRIMARY KEY (tool, cut_id));
CREATE INDEX IF NOT EXISTS cuts_by_id ON cuts (cut_id);
CREATE INDEX IF NOT EXISTS cuts_by_machine ON cuts (machine, time_us);
CREATE TRIGGER IF NOT EXISTS last_owner AFTER DELETE ON cuts
    WHEN NOT EXISTS (SELECT 1 FROM cuts WHERE cut_id = old.cut_id)
    BEGIN DELETE FROM measured WHERE cut_id = old.cut_id; END;
CREATE TABLE IF NOT EXISTS entries (
    tool TEXT, id TEXT, kind TEXT, replaces TEXT, time_us INTEGER, record TEXT, PRIMARY KEY (tool, id));
CREATE INDEX IF NOT EXISTS entries_by_replaced ON entries (replaces) WHERE replaces IS NOT NULL;
CREATE TABLE IF NOT EXISTS tools (
    name TEXT PRIMARY KEY, tool_type TEXT, typed_us INTEGER DEFAULT -1, pocket TEXT,
    heard_us INTEGER DEFAULT 0, entry_us INTEGER DEFAULT -1, entry_cut INTEGER DEFAULT 0,
    retired INTEGER DEFAULT 0, stale INTEGER DEFAULT 1, held INTEGER DEFAULT 0, closed INTEGER DEFAULT 0,
    summary TEXT);
CREATE INDEX IF NOT EXISTS tools_by_type ON tools (tool_type, heard_us);
CREATE TABLE IF NOT EXISTS verdicts (tool_type TEXT PRIMARY KEY, digest TEXT, verdict TEXT);
"""


class StoredTool(NamedTuple):
    name: str
    pocket: str | None
    stale: bool
    """Its summary has to be made again."""
    closed: bool
    """Its cuts are gone."""
    summary: str | None


def is_kept(number: int, last: int) -> bool:
    """A long life is thinned to its first cuts, its last, and short runs in between.

    As the life grows, what is kept is always among what was kept before.
    """
    every = 1 << (max(last - 1, 0) // MOST_WHOLE_CUTS).bit_length()
    return number <= _FIRST_CUTS or number == last or number // _RUN_CUTS % every == 0


class Store:
    """Takes inputs in any order, and with repeats. Tools of no type go by the empty name."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._db = sqlite3.connect(path)
        self._db.create_function("is_kept", 2, is_kept, deterministic=True)
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    @property
    def position(self) -> str | None:
        return next(iter(self._column("SELECT position FROM position")), None)

    def take(self, items: Iterable[Input], position: str | None = None) -> set[str]:
        """The types of which there is now something new to learn or to say."""
        touched: set[str | None] = set()
        with self._db:
            for item in items:
                touched |= self._take_cut(item) if isinstance(item, CutRecord) else self._take_entry(item)
            self._db.execute("REPLACE INTO position VALUES (1, ?)", (position,))
        return {name for name in touched if name is not None and name != UNIDENTIFIED}

    def tool_types(self) -> list[str]:
        return self._column("SELECT DISTINCT tool_type FROM tools WHERE tool_type != ?", UNIDENTIFIED)

    def tools(self, tool_type: str) -> list[StoredTool]:
        """The latest first, with those that are held."""
        rows = self._db.execute(
            "SELECT name, pocket, stale, closed, summary FROM (SELECT *, row_number() OVER "
            "(ORDER BY heard_us DESC, name DESC) AS place FROM tools WHERE tool_type = ?) "
            "WHERE place <= ? OR held ORDER BY place",
            (tool_type, MOST_TOOLS),
        )
        return [StoredTool(*row) for row in rows]

    def entries(self, tool: str) -> Iterator[InspectionRecord | ToolEvent]:
        """With those of the tools that it replaced or was replaced by, as mountings move photos."""
        rows = self._db.execute(
            "SELECT kind, record FROM entries WHERE tool IN (SELECT :tool UNION "
            "SELECT replaces FROM entries WHERE tool = :tool UNION "
            "SELECT tool FROM entries WHERE replaces = :tool) ORDER BY time_us, id",
            {"tool": tool},
        )
        for kind, record in rows:
            yield (InspectionRecord if kind == "photo" else ToolEvent).model_validate_json(record)

    def cuts(self, tool: str) -> Iterator[CutRecord]:
        """The same whether `thin` has been at them yet or not."""
        rows = self._db.execute(
            "SELECT record, revised, names.names, features FROM cuts JOIN measured USING (cut_id) "
            "JOIN names ON names.id = measured.names WHERE tool = :tool AND number "
            "AND is_kept(number, (SELECT max(number) FROM cuts WHERE tool = :tool)) ORDER BY time_us, cut_id",
            {"tool": tool},
        )
        for record, revised, names, packed in rows:
            cut = CutRecord(**json.loads(record), **json.loads(revised), features={})
            yield cut.model_copy(
                update={"features": dict(zip(_names(names), array("d", packed), strict=True))}
            )

    def put_summary(self, tool: str, summary: str, retired: bool) -> None:
        with self._db:
            self._db.execute(
                "UPDATE tools SET summary = ?, retired = ?, stale = 0 WHERE name = ?",
                (summary, retired, tool),
            )

    def verdict(self, tool_type: str, digest: str) -> str | None:
        """The last one, if it was reached on what has this digest."""
        found = self._column(
            "SELECT verdict FROM verdicts WHERE tool_type = ? AND digest = ?", tool_type, digest
        )
        return next(iter(found), None)

    def put_verdict(self, tool_type: str, digest: str, verdict: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO verdicts VALUES (?, ?, ?)", (tool_type, digest, verdict))

    def hold(self, tool_type: str, tools: Iterable[str]) -> None:
        """Keeps the cuts of these tools, however old they grow, in place of those held before."""
        with self._db:
            self._db.execute(
                "UPDATE tools SET held = name IN (SELECT value FROM json_each(?)) WHERE tool_type = ?",
                (json.dumps(list(tools)), tool_type),
            )

    def thin(self) -> None:
        """Thins long lives, but for the cuts that a mounting can still move to another tool."""
        with self._db:
            self._db.execute("CREATE TEMP TABLE lasts (tool TEXT PRIMARY KEY, last INTEGER)")
            self._db.execute("INSERT INTO lasts SELECT tool, max(number) FROM cuts GROUP BY tool")
            for machine in self._column("SELECT DISTINCT machine FROM cuts"):
                self._db.execute(
                    "DELETE FROM cuts WHERE machine = :machine AND time_us < (SELECT DISTINCT time_us "
                    "FROM cuts WHERE machine = :machine ORDER BY time_us DESC LIMIT 1 OFFSET :movable) "
                    "AND NOT (number AND is_kept(number, "
                    "(SELECT last FROM lasts WHERE lasts.tool = cuts.tool)))",
                    {"machine": machine, "movable": MOVABLE_CUTS},
                )
            self._db.execute("DROP TABLE lasts")

    def forget_oldest(self) -> None:
        """Only once all has been read and reviewed, lest a tool go whose readings are still on their way."""
        gone = self._column(
            "SELECT name FROM (SELECT name, held, row_number() OVER (PARTITION BY tool_type "
            "ORDER BY heard_us DESC, name DESC) AS place FROM tools) WHERE place > ? AND NOT held",
            MOST_TOOLS,
        )
        closing = self._column(
            "SELECT name FROM (SELECT name, sum((SELECT count(*) FROM cuts WHERE tool = name)) OVER "
            "(ORDER BY heard_us DESC, name DESC) AS total FROM tools "
            "WHERE retired AND NOT (held OR stale OR closed)) WHERE total > ?",
            MOST_WAITING_CUTS,
        )
        with self._db:
            self._db.executemany("DELETE FROM cuts WHERE tool = ?", zip([*gone, *closing]))
            self._db.executemany("DELETE FROM entries WHERE tool = ? AND kind = 'photo'", zip(closing))
            self._db.executemany("UPDATE tools SET closed = 1 WHERE name = ?", zip(closing))
            self._db.executemany("DELETE FROM entries WHERE tool = ?", zip(gone))
            self._db.executemany("DELETE FROM tools WHERE name = ?", zip(gone))
            # A control announces every tool change, and that only matters for where photos belong.
            self._db.execute(
                "DELETE FROM entries AS old WHERE kind = 'announced' AND NOT EXISTS "
                "(SELECT 1 FROM entries WHERE replaces = old.tool) AND (tool, time_us) NOT IN "
                "(SELECT tool, max(time_us) FROM entries WHERE kind = 'announced' GROUP BY tool)"
            )

    def _column(self, query: str, *values: Any) -> list[Any]:
        return [row[0] for row in self._db.execute(query, values)]

    def _take_cut(self, cut: CutRecord) -> set[str | None]:
        time_us, number = to_us(cut.time), 0 if cut.withdrawn else cut.cut
        touched = self._hear(cut.tool, time_us, None if cut.withdrawn else cut.tool_type or "")
        names, names_id = _named(tuple(cut.features))
        self._db.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", (names_id, names))
        changed = self._db.execute(
            "INSERT INTO measured VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET names = excluded.names, "
            "features = excluded.features, record = excluded.record "
            "WHERE length(excluded.features) > length(features)",
            (
                cut.cut_id,
                names_id,
                array("d", cut.features.values()).tobytes(),
                cut.model_dump_json(exclude=_LEFT_OUT | _REVISED, exclude_defaults=True),
            ),
        ).rowcount
        revised = cut.model_dump_json(include=_REVISED, exclude=_TRACES, exclude_defaults=True)
        changed += self._db.execute(
            "INSERT INTO cuts VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET revision = "
            "excluded.revision, number = excluded.number, revised = excluded.revised "
            "WHERE excluded.revision > revision",
            (cut.tool, cut.cut_id, cut.revision, number, cut.machine, time_us, revised),
        ).rowcount
        if not changed:
            return touched
        # Cuts after a tool's last entry teach nothing yet, unless they show that it is not retired.
        return touched | self._make_stale(
            "name IN (SELECT tool FROM cuts WHERE cut_id = ?) "
            "AND (retired OR entry_us >= ? OR entry_cut >= ?)",
            cut.cut_id,
            time_us,
            cut.cut,
        )

    def _take_entry(self, item: InspectionRecord | ToolEvent) -> set[str | None]:
        time_us = to_us(item.time)
        if isinstance(item, InspectionRecord):
            if item.vb_max_um is None:
                return set()
            kind, replaces, tool_type = "photo", None, None
        else:
            announced = item.kind == "mounted" and not (item.entered or item.replaces)
            kind, replaces = "announced" if announced else item.kind, item.replaces
            tool_type = item.tool_type if item.kind == "mounted" else None
        touched = self._hear(item.tool, time_us, tool_type)
        record = item.model_dump_json(exclude={"overlay_jpeg", "outline"}, exclude_defaults=True)
        row = item.tool, item.id, kind, replaces, time_us, record
        if not self._db.execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?, ?, ?)", row).rowcount:
            return touched
        if isinstance(item, ToolEvent) and item.tool_number:
            self._db.execute("UPDATE tools SET pocket = ? WHERE name = ?", (item.tool_number, item.tool))
        if kind == "announced":
            return touched | self._make_stale("name = ? AND retired", item.tool)
        self._db.execute(
            "UPDATE tools SET entry_us = max(entry_us, ?), entry_cut = max(entry_cut, ?) WHERE name = ?",
            (time_us, item.cut or 0, item.tool),
        )
        related = "name IN (?, ?) OR name IN (SELECT tool FROM entries WHERE replaces = ?)"
        return touched | self._make_stale(related, item.tool, replaces, item.tool)

    def _hear(self, tool: str, time_us: int, tool_type: str | None) -> set[str | None]:
        """A tool's type is the last that was named. Returns the old and the new one, if they differ."""
        old, typed_us = self._db.execute(
            "INSERT INTO tools (name, heard_us) VALUES (?, ?) ON CONFLICT DO UPDATE "
            "SET heard_us = max(heard_us, excluded.heard_us) RETURNING tool_type, typed_us",
            (tool, time_us),
        ).fetchall()[0]
        if tool_type is None or (old is not None and not (tool_type and time_us >= typed_us)):
            return set()
        named_us = time_us if tool_type else -1
        self._db.execute(
            "UPDATE tools SET tool_type = ?, typed_us = ? WHERE name = ?", (tool_type, named_us, tool)
        )
        return {old, tool_type} if old != tool_type else set()

    def _make_stale(self, where: str, *values: Any) -> set[str | None]:
        return set(self._column(f"UPDATE tools SET stale = 1 WHERE {where} RETURNING tool_type", *values))


@lru_cache(maxsize=256)
def _named(names: tuple[str, ...]) -> tuple[str, str]:
    return json.dumps(names), derive_id(*names)


@lru_cache(maxsize=256)
def _names(text: str) -> list[str]:
    return json.loads(text)
