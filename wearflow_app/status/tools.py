"""Each tool's latest record, in bounded memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from wearflow.records.results import WearRecord

MAX_TOOLS = 20_000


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
        self._tools: dict[str, Tool] = {}

    def __iter__(self) -> Iterator[Tool]:
        """Leaves out those of which nothing is left."""
        return (tool for tool in self._tools.values() if not tool.record.withdrawn)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def is_gone(self, name: str) -> bool:
        return name in self._tools and not self._tools[name].in_service

    def take(self, record: WearRecord, raw: bytes) -> list[Tool]:
        """Returns the tools that gave way: those out of service first, and then the longest silent."""
        if (tool := self._tools.get(record.tool)) is None:
            tool = self._tools[record.tool] = Tool(record, raw)
        if record.revision >= tool.record.revision:
            tool.record, tool.raw = record, raw
        tool.sources.add(record.source)
        tool.reached_s = max(tool.reached_s, record.time.timestamp())
        return self._make_room() if len(self._tools) > MAX_TOOLS else []

    def _make_room(self) -> list[Tool]:
        """A fiftieth goes at once, to sort seldom."""
        by_need = sorted(self._tools.values(), key=lambda tool: (tool.in_service, tool.reached_s))
        dropped = by_need[: 1 + MAX_TOOLS // 50]
        for tool in dropped:
            del self._tools[tool.record.tool]
            self.overfull |= tool.in_service
        return dropped
