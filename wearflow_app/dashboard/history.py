"""One tool's points over its whole life, in little memory."""

import math
import struct
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, get_args

from wearflow.records.results import WearRecord

MAX_POINTS = 2_000

_SOURCES: tuple[str, ...] = get_args(WearRecord.model_fields["source"].annotation)
_STATES: tuple[str, ...] = get_args(WearRecord.model_fields["state"].annotation)


class Point(NamedTuple):
    """The record after one input. The fields are the CSV's columns, and from `wear_um` on are numbers."""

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
    used_parts: float | None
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


class _Head(NamedTuple):
    """The start of a packed point. Its first three fields put points in order."""

    cut: int
    time_s: float
    source: int
    revision: int
    state: int
    counting: bool
    held: bool
    withdrawn: bool


_NUMBERS = Point._fields[Point._fields.index("wear_um") :]
_HEAD = struct.Struct("<qdBqB???")
_BODY = struct.Struct(f"<{len(_NUMBERS)}d")  # a third of the memory of a tuple


def pack(record: WearRecord) -> bytes:
    """Raises `struct.error` for a cut or a revision that no flow could have counted."""
    source, state = _SOURCES.index(record.source), _STATES.index(record.state)
    flags = record.counting, record.held == record.point, record.withdrawn
    numbers = (getattr(record, name) for name in _NUMBERS)
    return (
        _HEAD.pack(record.cut, record.time.timestamp(), source, record.revision, state, *flags)
        + _BODY.pack(*(math.nan if number is None else number for number in numbers))
        + (record.operation or "").encode()
    )


def _head(packed: bytes) -> _Head:
    return _Head._make(_HEAD.unpack_from(packed))


def unpack(points: Iterable[bytes]) -> list[Point]:
    """Those that stand, in the order of the tool's life."""
    standing = []
    for head, packed in sorted((_head(packed), packed) for packed in points):
        if not head.withdrawn:
            operation = packed[_HEAD.size + _BODY.size :].decode() or None
            said = _SOURCES[head.source], _STATES[head.state], operation, head.counting, head.held
            numbers = (None if math.isnan(x) else x for x in _BODY.unpack_from(packed, _HEAD.size))
            standing.append(Point(head.cut, head.time_s, *said, *numbers))
    return standing


class History:
    """The highest revision of each point. A withdrawn one is kept, so that a repeat cannot bring it back."""

    def __init__(self) -> None:
        self.points: dict[int, bytes] = {}
        self.thinned_sources: set[str] = set()

    def add(self, name: str, point: bytes) -> None:
        key = hash(name)  # 64 bits, however long the name
        if key not in self.points or _head(point).revision >= _head(self.points[key]).revision:
            self.points[key] = point
        if len(self.points) > MAX_POINTS:
            self.thin()

    def get(self, name: str | None) -> bytes | None:
        return self.points.get(hash(name))

    def stands(self, name: str | None) -> bool:
        return (point := self.get(name)) is not None and not _head(point).withdrawn

    def is_withdrawn(self, name: str | None) -> bool:
        return (point := self.get(name)) is not None and _head(point).withdrawn

    def thin(self) -> None:
        """Halves the commonest kind of point, evenly over the cuts, so that rare readings stay."""
        heads = {key: _head(point) for key, point in self.points.items()}
        kinds = {key: (head.source, head.withdrawn) for key, head in heads.items()}
        commonest = Counter(kinds.values()).most_common(1)[0][0]
        ordered = sorted((head, key) for key, head in heads.items() if kinds[key] == commonest)
        first, stride = ordered[0][0].cut, 1
        while len(kept := {(h.cut - first) // stride: k for h, k in ordered[::-1]}) > (len(ordered) + 1) // 2:
            stride *= 2
        for key in {key for _, key in ordered[:-1]} - set(kept.values()):
            del self.points[key]
            self.thinned_sources.add(_SOURCES[commonest[0]])
