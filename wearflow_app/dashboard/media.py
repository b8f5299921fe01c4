"""Each tool's newest photos or signals, within a budget of bytes."""

from collections.abc import Callable
from typing import NamedTuple

_OVERHEAD_BYTES = 600


class Media(NamedTuple):
    """A photo, or the signal of a cut."""

    time_s: float
    id: str
    facts: bytes
    """JSON."""
    jpeg: bytes = b""

    @property
    def size(self) -> int:
        return len(self.facts) + len(self.jpeg) + _OVERHEAD_BYTES


class MediaCache:
    def __init__(self, per_tool: int, max_bytes: int, retired: Callable[[str], bool]) -> None:
        self._per_tool, self._max_bytes, self._retired = per_tool, max_bytes, retired
        self._items: dict[str, list[Media]] = {}
        self._bytes = 0

    def of(self, tool: str) -> list[Media]:
        """Newest first."""
        return self._items.get(tool, [])

    def put(self, tool: str, item: Media) -> None:
        others = (other for other in self.of(tool) if other.id != item.id)
        self._set(tool, sorted([item, *others], reverse=True)[: self._per_tool])
        if self._bytes > self._max_bytes:
            self._make_room()

    def forget(self, tool: str) -> None:
        self._set(tool, [])

    def _set(self, tool: str, items: list[Media]) -> None:
        self._bytes += sum(item.size for item in items) - sum(item.size for item in self._items.pop(tool, []))
        if items:
            self._items[tool] = items

    def _make_room(self) -> None:
        """Retired tools' media go first, and a tool's newest goes last. A tenth is freed, to sort seldom."""
        order = sorted(
            (not self._retired(tool), -place, item.time_s, tool)
            for tool, items in self._items.items()
            for place, item in enumerate(items)
        )
        for *_, tool in order:
            if self._bytes <= 0.9 * self._max_bytes:
                break
            self._set(tool, self.of(tool)[:-1])
