"""What a delimiter takes, and what it gives: the start, the samples and the end of each cut."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wearflow.force.cuts.stream import Labels, Stream
from wearflow.records.samples import Samples

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


class Piece(NamedTuple):
    """The samples of a chunk that were not seen before."""

    stream: Stream
    first_sample: int
    samples: Samples
    missing: int
    """Samples lost just before it."""
    cutting: bool | None
    labels: Labels
    previous: Labels | None
    """Those of the piece before it; None at the start of a stream."""

    @property
    def changes_tool(self) -> bool:
        return self.previous is not None and self.previous.tool != self.labels.tool


class Run(NamedTuple):
    """Samples with no gap among them. As an event, they are the open cut's next samples."""

    first_sample: int
    samples: Samples


@dataclass(frozen=True)
class Air:
    """What a delimiter takes for air just before a cut: each channel's level, and the latest samples."""

    level: Floats
    samples: Samples


@dataclass(frozen=True)
class Begin:
    """A cut starts. It replaces one that began and has not ended."""

    first_sample: int
    air: Air | None = None
    shown: Sequence[Run] = ()
    """What came before it, for the preview."""
    truncated: bool = False
    provisional: bool = False
    """It may yet turn out to be air."""
    felt: bool = True
    """False if there are force channels and none stood out, so that the tool may have been cutting before."""


@dataclass(frozen=True)
class End:
    """The open cut is complete."""

    truncated: bool = False
    shown: Sequence[Run] = ()
    """What came after it, for the preview."""
    in_air: bool = False
    """Air in the signal ended it, and not a gate, a number or the end of the stream."""


@dataclass(frozen=True)
class Discard:
    """Whatever is open was no cut."""


Event = Begin | Run | End | Discard
