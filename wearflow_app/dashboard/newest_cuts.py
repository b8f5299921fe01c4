"""Skips the cuts that no page will show. Parsing them all would be most of the dashboard's start."""

from pydantic import BaseModel

from wearflow.records.base import Name, Time

MAX_BYTES = 32_000_000

_END_OF_HEAD = b',"features":'
_HAS_SIGNAL = b'"preview":{'


class _Head(BaseModel):
    """The start of a cut's record, as the force flow writes it."""

    tool: Name
    time: Time


class NewestCuts:
    """Each tool's newest cut that has a signal, still as JSON."""

    def __init__(self) -> None:
        self._cuts: dict[str, tuple[Time, bytes]] = {}
        self._bytes = 0

    @property
    def is_full(self) -> bool:
        return self._bytes > MAX_BYTES

    def hold(self, value: bytes) -> bool:
        """False if only parsing the whole would tell what it is."""
        if value.rfind(_HAS_SIGNAL) < 0:
            return False
        try:
            head = _Head.model_validate_json(value[: value.index(_END_OF_HEAD)] + b"}")
        except ValueError:
            return False
        time, held = self._cuts.get(head.tool, (head.time, b""))
        if head.time >= time:
            self._cuts[head.tool] = head.time, value
            self._bytes += len(value) - len(held)
        return True

    def release(self) -> list[bytes]:
        held, self._cuts, self._bytes = self._cuts, {}, 0
        return [value for _, value in held.values()]
