"""Each tool's latest record, in bounded memory."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from wearflow.records.results import WearRecord

MAX_IN_SERVICE = 20_000
MAX_GONE = 5_000
"""Of tools that are retired, or of which nothing is left."""


@dataclass(slots=True)
class Tool:
    record: WearRecord
    """Of the highest revision."""
    raw: bytes
    """The same, as on the topic."""
    sources: set[str] = field(default_factory=set)
    """The kinds of input that it has had."""
    reached_s: float = -math.inf
    """The latest time of any of its records, withdrawn ones too."""

    @property
    def in_service(self) -> bool:
        return self.record.state != "retired" and not self.record.withdrawn


class Tools:
    def __init__(self) -> None:
        self.overfull = False
        """Whether a tool in service has had to give way."""
        self._in_service: dict[str, Tool] = {}
        self._gone: dict[str, Tool] = {}

    def __iter__(self) -> Iterator[Tool]:
        """Leaves out those of which nothing is left."""
        return chain(self.in_service(), self.retired())

    def in_service(self) -> Iterable[Tool]:
        return self._in_service.values()

    def retired(self) -> list[Tool]:
        return [tool for tool in self._gone.values() if not tool.record.withdrawn]

    def get(self, name: str) -> Tool | None:
        return self._in_service.get(name) or self._gone.get(name)

    def is_gone(self, name: str) -> bool:
        return name in self._gone

    def take(self, record: WearRecord, raw: bytes) -> list[Tool]:
        """Returns the tools that gave way, which are the longest silent."""
        tool = self.get(record.tool) or Tool(record, raw)
        if record.revision >= tool.record.revision:
            tool.record, tool.raw = record, raw
        tool.sources.add(record.source)
        tool.reached_s = max(tool.reached_s, record.time.timestamp())
        if tool.in_service:
            table, other, most = self._in_service, self._gone, MAX_IN_SERVICE
        else:
            table, other, most = self._gone, self._in_service, MAX_GONE
        table[record.tool] = tool
        other.pop(record.tool, None)
        if len(table) <= most:
            return []
        self.overfull |= tool.in_service
        by_age = sorted(table, key=lambda name: table[name].reached_s)
        return [table.pop(name) for name in by_age[: 1 + most // 50]]  # several at once, to sort seldom
