"""One tool's points over its whole life, in little memory."""

import math
import struct
from collections import Counter
from typing import Any, NamedTuple, get_args

from wearflow.records.results import WearRecord

MAX_POINTS = 2_000

SOURCES: tuple[str, ...] = get_args(WearRecord.model_fields["source"].annotation)
STATES: tuple[str, ...] = get_args(WearRecord.model_fields["state"].annotation)
NUMBERS = (
    "wear_um",
    "wear_low_um",
    "wear_high_um",
    "measured_um",
    "limit_um",
    "remaining_cuts",
    "remaining_low_cuts",
    "remaining_high_cuts",
    "load_growth",
)

_PACKED = struct.Struct(f"<qdBqB{len(NUMBERS)}d")  # a third of the memory of a tuple


class _Head(NamedTuple):
    """Its first three fields put points in order."""

    cut: int
    time_s: float
    source: int
    revision: int
    state: int


def pack(record: WearRecord) -> bytes:
    """Raises `struct.error` for a cut or a revision that no flow could have counted."""
    source, state = SOURCES.index(record.source), STATES.index(record.state)
    numbers = (getattr(record, name) for name in NUMBERS)
    return _PACKED.pack(
        *_Head(record.cut, record.time.timestamp(), source, record.revision, state),
        *(math.nan if number is None else number for number in numbers),
    )


def unpack(points: list[bytes]) -> list[dict[str, Any]]:
    """In the order of the tool's life."""
    rows = []
    for cut, time_s, source, _, state, *numbers in sorted(map(_PACKED.unpack, points), key=lambda p: p[:4]):
        row = {name: None if math.isnan(x) else x for name, x in zip(NUMBERS, numbers, strict=True)}
        rows.append({"cut": cut, "time_s": time_s, "source": SOURCES[source], "state": STATES[state], **row})
    return rows


def _head(point: bytes) -> _Head:
    return _Head(*_PACKED.unpack(point)[:5])


class History:
    def __init__(self) -> None:
        self.points: dict[int, bytes] = {}
        self.thinned = False

    def add(self, name: str, point: bytes) -> None:
        key = hash(name)  # 64 bits, however long the name
        if key not in self.points or _head(point).revision >= _head(self.points[key]).revision:
            self.points[key] = point
        if len(self.points) > MAX_POINTS:
            self.thin()

    def thin(self) -> None:
        """Halves the commonest kind of point, evenly over the cuts, so that rare readings stay."""
        heads = {key: _head(point) for key, point in self.points.items()}
        commonest = Counter(head.source for head in heads.values()).most_common(1)[0][0]
        ordered = sorted((head, key) for key, head in heads.items() if head.source == commonest)
        first, stride = ordered[0][0].cut, 1
        while len(kept := {(h.cut - first) // stride: k for h, k in ordered[::-1]}) > (len(ordered) + 1) // 2:
            stride *= 2
        for key in {key for _, key in ordered[:-1]} - set(kept.values()):
            del self.points[key]
            self.thinned = True
