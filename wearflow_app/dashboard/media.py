"""Each tool's newest photos and its last signal, within a budget of bytes."""

import base64
import contextlib
from collections.abc import Callable
from typing import NamedTuple

from wearflow.life.known import ShopFacts
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow_app.dashboard.history import History
from wearflow_app.dashboard.newest_cuts import NewestCuts

PHOTOS_PER_TOOL = 12
MAX_PHOTO_BYTES = 64_000_000
MAX_SIGNAL_BYTES = 32_000_000

_OF_A_CUT = {"cut", "operation", "start_s", "end_s", "truncated", "missing_samples", "clipped", "preview"}
_OF_A_PHOTO = {"id", "cut", "edge", "problem", "wear_class", "vb_max_um", "vb_max_px", "area_um2"}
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


class ToolMedia:
    """It also tells `known` of the cuts and photos, which may name a tool before the life flow does."""

    def __init__(self, known: ShopFacts, history: History, is_gone: Callable[[str], bool]) -> None:
        self._known, self._history, self._unread = known, history, NewestCuts()
        self._photos = MediaCache(PHOTOS_PER_TOOL, MAX_PHOTO_BYTES, is_gone)
        self._signals = MediaCache(1, MAX_SIGNAL_BYTES, is_gone)

    def take_cut(self, value: bytes) -> None:
        if not self._unread.hold(value):
            self._read_cut(value)
        elif self._unread.is_full:
            self.read_cuts()

    def take_photo(self, value: bytes) -> None:
        photo = InspectionRecord.model_validate_json(value)
        facts, jpeg = photo.model_dump_json(include=_OF_A_PHOTO), base64.b64decode(photo.overlay_jpeg or "")
        self._known.take(photo)
        self._photos.put(photo.tool, Media(photo.time.timestamp(), photo.id, facts.encode(), jpeg))

    def read_cuts(self) -> None:
        """Parses the cuts that have been put off."""
        for value in self._unread.release():
            with contextlib.suppress(ValueError):
                self._read_cut(value)

    def signal(self, tool: str) -> Media | None:
        self.read_cuts()
        return next(iter(self._standing(self._signals, tool)), None)

    def photos(self, tool: str) -> list[Media]:
        return self._standing(self._photos, tool)

    def forget(self, tool: str) -> None:
        self._photos.forget(tool)
        self._signals.forget(tool)

    def _read_cut(self, value: bytes) -> None:
        self._known.take(cut := CutRecord.model_validate_json(value))
        if cut.preview and not cut.withdrawn:  # a revised cut has none
            facts = cut.model_dump_json(include=_OF_A_CUT).encode()
            self._signals.put(cut.tool, Media(cut.time.timestamp(), cut.cut_id, facts))

    def _standing(self, cache: MediaCache, tool: str) -> list[Media]:
        """Newest first. They are kept under the tool that they were stamped with, but go with their point."""
        stands, givers = self._history.stands, self._history.givers - {tool}
        own = [media for media in cache.of(tool) if stands(tool, media.id) is not False]
        moved = (media for giver in givers for media in cache.of(giver) if stands(tool, media.id))
        return sorted({media.id: media for media in (*moved, *own)}.values(), reverse=True)[:PHOTOS_PER_TOOL]
