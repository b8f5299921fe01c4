"""Joins the parts of one tool's frames, in whatever order they come."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from wearflow.errors import InputError
from wearflow.records.frames import MAX_FRAME_BYTES, FramePart
from wearflow.records.message import Refusal
from wearflow.storage.codec import Format

MAX_OPEN_FRAMES = 8
MAX_OPEN_BYTES = 2 * MAX_FRAME_BYTES  # of one tool; every snapshot holds them
REMEMBERED_FRAMES = 32


@dataclass(frozen=True)
class FrameParts:
    """One tool's frames, each named by its id and its count of parts."""

    open: dict[str, dict[int, bytes]]
    """The parts so far of those that are not whole, the oldest first."""
    done: tuple[str, ...]
    """The last that came whole, whose parts are ignored if they come again."""


FORMAT = Format("frame_parts", FrameParts)


class FrameAssembler:
    def __init__(self, state: FrameParts | None = None) -> None:
        self._open = dict(state.open) if state else {}
        self._done = state.done if state else ()

    @property
    def state(self) -> FrameParts:
        return FrameParts(dict(self._open), self._done)

    def push(self, part: FramePart) -> list[FramePart | Refusal]:
        header = part.header
        frame = f"{header.frame_id}/{header.parts}"
        if frame in self._done:
            return []
        parts = self._open.get(frame, {}) | {header.part: part.data}  # a new dict: a state may hold the old
        if sum(map(len, parts.values())) > MAX_FRAME_BYTES:
            raise InputError(f"the frame is larger than {MAX_FRAME_BYTES} bytes")
        if len(parts) < header.parts:
            self._open[frame] = parts
            return list(self._give_up())
        self._open.pop(frame, None)
        file = b"".join(parts[index] for index in range(header.parts))
        if hashlib.sha256(file).hexdigest() != header.sha256:
            return [Refusal("the frame's bytes do not match its sha256; send all its parts again")]
        self._done = (*self._done, frame)[-REMEMBERED_FRAMES:]
        return [FramePart(header, file)]

    def _give_up(self) -> Iterator[Refusal]:
        """On the oldest frames, until the rest are within the limits."""
        while len(self._open) > MAX_OPEN_FRAMES or self._open_bytes() > MAX_OPEN_BYTES:
            lost = next(iter(self._open))
            arrived = len(self._open.pop(lost))
            yield Refusal(f"gave up on the earlier frame {lost}: only {arrived} of its parts arrived")

    def _open_bytes(self) -> int:
        return sum(sum(map(len, parts.values())) for parts in self._open.values())
