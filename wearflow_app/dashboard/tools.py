"""Each tool's latest record and its history, in bounded memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from wearflow.records.results import WearRecord
from wearflow_app.dashboard.history import History, pack

MAX_TOOLS = 5_000
MAX_SHOP_POINTS = 500_000

_SHORT_HISTORY = 50


@dataclass
class Tool:
    record: WearRecord
    """Of the highest revision."""
    raw: bytes
    """The same, as on the topic."""
    was_dropped: bool
    """It had to give way once, so its history lacks the points before that."""
    history: History = field(default_factory=History)
    sources: set[str] = field(default_factory=set)
    """The kinds of input that it has had."""
    reached_s: float = -math.inf
    """The latest time of any of its records, withdrawn ones too."""

    @property
    def in_service(self) -> bool:
        return self.record.state != "retired" and not self.record.withdrawn

    @property
    def thinned(self) -> bool:
        return self.was_dropped or bool(self.history.thinned_sources)


class Tools:
    """Tools that are out of service give way first."""

    def __init__(self) -> None:
        self.overfull = False
        """Whether a tool in service has had to give way."""
        self.givers: set[str] = set()
        """The tools that have had a point withdrawn, which may be another's now."""
        self._tools: dict[str, Tool] = {}
        self._points = 0
        self._dropped = bytearray(2**20)  # by a name's hash

    def __iter__(self) -> Iterator[Tool]:
        """Leaves out those of which nothing is left."""
        return (tool for tool in self._tools.values() if not tool.record.withdrawn)

    def get(self, name: str) -> Tool | None:
        return self._tools.get(name)

    def is_gone(self, name: str) -> bool:
        return name in self._tools and not self._tools[name].in_service

    def was_dropped(self, name: str) -> bool:
        return bool(self._dropped[hash(name) % len(self._dropped)])

    def take(self, record: WearRecord, raw: bytes) -> str | None:
        """Returns the name of the tool that gave way, if one did."""
        point = pack(record)
        if (tool := self._tools.get(record.tool)) is None:
            tool = self._tools[record.tool] = Tool(record, raw, self.was_dropped(record.tool))
        if record.revision >= tool.record.revision:
            tool.record, tool.raw = record, raw
        if record.withdrawn:
            self.givers.add(record.tool)
        tool.sources.add(record.source)
        tool.reached_s = max(tool.reached_s, record.time.timestamp())
        self._points -= len(tool.history.points)
        tool.history.add(record.point, point)
        self._points += len(tool.history.points)
        if self._points > MAX_SHOP_POINTS:
            self._thin_a_history()
        return self._drop_a_tool() if len(self._tools) > MAX_TOOLS else None

    def _drop_a_tool(self) -> str:
        tool = min(self._tools.values(), key=lambda tool: (tool.in_service, tool.reached_s))
        del self._tools[name := tool.record.tool]
        self.givers.discard(name)
        self.overfull |= tool.in_service
        self._dropped[hash(name) % len(self._dropped)] = True
        self._points -= len(tool.history.points)
        return name

    def _thin_a_history(self) -> None:
        def spare(tool: Tool) -> tuple[bool, int]:
            return len(tool.history.points) > _SHORT_HISTORY and not tool.in_service, len(tool.history.points)

        history = max(self._tools.values(), key=spare).history
        self._points -= len(history.points)
        history.thin()
        self._points += len(history.points)
