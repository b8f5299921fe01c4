"""What the finder keeps between chunks."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from wearflow.force.cuts.events import Floats, Mask
from wearflow.force.cuts.finding.blocks import BlockBuffer, Durations
from wearflow.force.cuts.finding.engagement import Engagement
from wearflow.force.cuts.finding.noise_floor import NoiseFloor

Mode = Literal["starting", "undecided", "air", "cut"]
"""`starting` has too few blocks to judge. `undecided` has seen no change yet, so it may be air or a cut."""


@dataclass(frozen=True, slots=True)
class FinderState:
    """Of one unbroken stretch of signal. Positions count blocks from its start."""

    rate_hz: float
    forces: Mask
    """By channel."""
    buffer: BlockBuffer
    after_gap: bool = False
    """Samples were lost just before the stretch."""
    tooth_hz: float | None = None
    mode: Mode = "starting"
    cursor: int = 0
    """The next block to judge."""
    given: int = 0
    """The next block to give to the open cut."""
    floor: NoiseFloor | None = None
    air_from: int = 0
    next_update: int = 0
    """When the noise floor is next estimated."""
    last_zero: Floats | None = None
    """The level in air before the last cut."""
    engagement: Engagement | None = None
    """Of the open cut, or of the last one."""

    @classmethod
    def start(cls, roles: tuple[str, ...], rate_hz: float) -> "FinderState":
        by_channel = np.array(roles)
        return cls(rate_hz, by_channel == "force", BlockBuffer.empty(by_channel == "drive", rate_hz))

    def resumed(self) -> "FinderState":
        """For what follows a short break. It knows the air that was found before."""
        fresh = FinderState(self.rate_hz, self.forces, BlockBuffer.empty(self.buffer.unsigned, self.rate_hz))
        return replace(fresh, floor=self.floor, engagement=self.engagement) if self.engagement else fresh

    @property
    def pause_samples(self) -> int:
        return Durations.at(self.rate_hz).pause * self.buffer.size
