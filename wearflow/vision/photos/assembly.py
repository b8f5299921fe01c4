"""Joins the parts of one tool's frames, in whatever order they come."""

import hashlib
from collections.abc import Iterator
from typing import Any

from wearflow.errors import InputError
from wearflow.records.frames import MAX_FRAME_BYTES, FramePart
from wearflow.records.message import Refusal

MAX_OPEN_FRAMES = 8
MAX_OPEN_BYTES = 2 * MAX_FRAME_BYTES  # of one tool; every snapshot holds them
REMEMBERED_FRAMES = 32


class FrameAssembler:
    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        self._open: dict[str, dict[int, bytes]] = dict(stored["open"]) if stored else {}
        self._done: tuple[str, ...] = stored["done"] if stored else ()

    def snapshot(self) -> dict[str, Any]:
        return {"version": 1, "open": dict(self._open), "done": self._done}

    def push(self, part: FramePart) -> list[FramePart | Refusal]:
        header = part.header
        frame = f"{header.frame_id}/{header.parts}"
        if frame in self._done:
            return []
        parts = {
            **self._open.get(frame, {}),
            header.part: part.data,
        }  # a new dict, as a snapshot may hold the old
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
