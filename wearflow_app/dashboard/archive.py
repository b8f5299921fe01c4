"""What the savings are counted from, and what has left memory: all alerts, entries and last records."""

from collections.abc import Iterator
from typing import NamedTuple

from wearflow.records.events import ToolEvent
from wearflow.records.results import Alert, WearRecord
from wearflow_app.dashboard.database import Database
from wearflow_app.status.tools import Tool

_SCHEMA = """
CREATE TABLE records (tool TEXT PRIMARY KEY, value BLOB);
CREATE TABLE events (id TEXT PRIMARY KEY, value BLOB);
CREATE TABLE alerts (tool TEXT, id TEXT, value BLOB, trace BLOB, PRIMARY KEY (tool, id));
"""


class Ledger(NamedTuple):
    """Each is parsed as it is read, which needs no lock."""

    records: Iterator[WearRecord]
    alerts: Iterator[Alert]
    events: Iterator[ToolEvent]


class Archive:
    """Values are JSON. It grows with the count of tools, and not with their cuts."""

    def __init__(self) -> None:
        self._database = Database(_SCHEMA)
        self.version = 0
        """Rises with all that is kept. The board raises it too, when a retired tool's record changes."""

    def keep_record(self, tool: Tool) -> None:
        self._write("REPLACE INTO records VALUES (?, ?)", (tool.record.tool, tool.raw))

    def keep_event(self, event: ToolEvent) -> None:
        if event.entered or event.kind != "mounted":  # a control announces every tool change
            self._write("REPLACE INTO events VALUES (?, ?)", (event.id, event.model_dump_json()))

    def keep_alert(self, alert: Alert) -> None:
        trace = alert.trace and alert.trace.model_dump_json()
        row = (alert.tool, alert.id, alert.model_dump_json(exclude={"trace"}), trace)
        self._write("REPLACE INTO alerts VALUES (?, ?, ?, ?)", row)

    def ledger(self) -> Ledger:
        records, alerts, events = (self._database.run(f"SELECT value FROM {name}") for name in Ledger._fields)
        return Ledger(
            (WearRecord.model_validate_json(value) for (value,) in records),
            (Alert.model_validate_json(value) for (value,) in alerts),
            (ToolEvent.model_validate_json(value) for (value,) in events),
        )

    def record(self, tool: str) -> bytes | None:
        """The last record that a tool had when it left memory; None for one that never has."""
        found = self._database.run("SELECT value FROM records WHERE tool = ?", tool)
        return found[0][0] if found else None

    def trace(self, tool: str, alert: str) -> str | None:
        found = self._database.run("SELECT trace FROM alerts WHERE tool = ? AND id = ?", tool, alert)
        return found[0][0] if found else None

    def _write(self, statement: str, row: tuple[object, ...]) -> None:
        self._database.write(statement, row)
        self.version += 1
