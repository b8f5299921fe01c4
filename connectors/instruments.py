"""What `wearflow acquire` asks of an instrument.

Making one connects to it. `read` returns within a few seconds. Any error from it closes the instrument, and
a new one is made after a pause; `EOFError` ends it for good. When `read` is called again, what it last gave
is safe.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.records.heartbeats import Execution


@dataclass(frozen=True)
class Block:
    samples: NDArray[Any]
    """Shape (channels, n). A column that holds a NaN is a lost sample."""
    lost_before: int = 0
    """Samples lost since the last block, as in an overrun."""
    clipped: tuple[str, ...] = ()
    """The channels that touched the end of their range."""
    time: datetime | None = None
    """Of the first sample, where it was not taken just now."""
    stream: str | None = None
    """For a source that may give the same samples again, such as a file: an id that follows from them."""
    ends_stream: bool = False
    """After this block, `channels` and `rate_hz` may change."""
    operation: str | None = None
    """The samples' place in the part program, where the instrument is told."""
    part: int | None = None
    """Counts runs of the part program."""


class Daq(Protocol):
    """It may also have `roles`, by channel, where it knows more than their names tell."""

    @property
    def channels(self) -> tuple[str, ...]: ...

    @property
    def rate_hz(self) -> float:
        """The device's true rate."""

    def read(self) -> Block | NDArray[Any] | None:
        """About 100 ms of samples, or None if there are none yet."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Shot:
    file: bytes
    """An encoded photo."""
    time: datetime
    name: str | None = None


class Camera(Protocol):
    def read(self, trigger: bool) -> Shot | None:
        """With `trigger`, a frame exposed after this call. A camera that fires by itself ignores it."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class ControlState:
    """What the control says from `time` on, by our clock. None is unknown: not zero, and no tool change."""

    time: datetime
    tool_number: str | None = None
    tool_asset: str | None = None
    spindle_rpm: float | None = None
    feed_mm_per_min: float | None = None
    """This and the speed are as programmed, where the control tells that."""
    actual_rpm: float | None = None
    actual_feed_mm_per_min: float | None = None
    execution: Execution | None = None
    program: str | None = None
    sequence: str | None = None
    """The place in the program, such as the last N number."""
    part_count: int | None = None
    tool_suffix: str | None = None
    """Tells apart the cutters that share a tool number."""
    tool_life: Mapping[str, float] = field(default_factory=dict)
    """The life counters of the tool in the spindle. Each rises with use; one that counts down is negated."""
    spindle_load: float | None = None
    axis_loads: Mapping[str, float] = field(default_factory=dict)
    stamp: datetime | None = None
    """`time` by the control's own clock, where it has one. Lengths are measured by it, as a backlog may
    come all at once."""


class Control(Protocol):
    def read(self) -> list[ControlState]:
        """Every change since the last call, oldest first. The first call gives the present state."""

    def close(self) -> None: ...


def missing_library(library: str, extra: str) -> InputError:
    return InputError(f'{library} is not installed; in wearflow\'s folder, run: pip install ".[{extra}]"')
