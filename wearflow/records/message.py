"""A message as bytes, whichever way it travels, and what is said of one that is refused."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from pydantic import Field

from wearflow.errors import InputError
from wearflow.records.base import Record, derive_id

MAX_MESSAGE_BYTES = 990_000
"""With its key, this fits a broker's and a client's default limit."""
_MAX_AHEAD_S = 86_400  # more than a wrong time zone


class Origin(NamedTuple):
    """Where a message stood."""

    topic: str = ""
    partition: int = 0
    offset: int = 0


@dataclass(frozen=True, slots=True)
class Message:
    key: str
    value: bytes
    origin: Origin = Origin()  # noqa: RUF009 (immutable)
    loss: str | None = None
    """Set in place of a value, where a source finds that messages are gone."""
    stamped_s: float | None = None
    """Kafka's own timestamp, which is the same at every replay."""

    def check_time(self, time: datetime) -> None:
        """An input from the future would stay its tool's last word, and hide all that follows."""
        if self.stamped_s is not None and time.timestamp() > self.stamped_s + _MAX_AHEAD_S:
            raise InputError(f"its time, {time:%Y-%m-%d}, is over a day after it was sent; check the clock")


@dataclass(frozen=True, slots=True)
class Refusal:
    """A step's result that says it has given up on earlier input."""

    reason: str


class Rejection(Record):
    """`wearflow.rejected`: a message that a flow refused. The flow's state is as it was before."""

    id: str
    topic: str
    partition: int
    offset: int
    key: str
    reason: str = Field(description="In words.")


def reject(origin: Origin, key: str, reason: str) -> Rejection:
    key, reason = key[:200], reason[:1000]
    return Rejection(id=derive_id(*origin, reason), key=key, reason=reason, **origin._asdict())
