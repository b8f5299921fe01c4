"""What the windower remembers where a gate delimits the cuts: the air, and each tool's zero."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from wearflow.records.samples import Samples

MIN_CUT_S = 0.01  # a shorter run is a relay's bounce
PAUSE_S = 0.3
_AIR_S = 0.5
_MIN_AIR_SAMPLES = 16
_AIR_PARTS = 4
_STEADY_NOISES = 2.0  # a ramp gives 10
_REMEMBERED_TOOLS = 1024
# These do not drift, and a spindle that speeds up holds its current as steady as any air.
_DRIVE = re.compile("power|current|load(?!.?cell)|speed|rpm", re.IGNORECASE)


@dataclass
class Gate:
    channels: tuple[str, ...]
    air: Samples
    """The latest, since the last cut or gap."""
    air_end: int = 0
    between_cuts: bool = False
    """A run that starts now shows its true start."""
    from_stream_start: bool = False
    """Of the open cut."""
    zeros: dict[str, NDArray[np.float64] | None] = field(default_factory=dict)
    """By tool, oldest first. The first cut settles whether a tool is zeroed, so its features never jump."""

    @classmethod
    def start(cls, channels: tuple[str, ...]) -> Self:
        return cls(channels, np.empty((len(channels), 0), np.float32))

    def add_air(self, first_sample: int, samples: Samples, rate_hz: float) -> None:
        size = _air_samples(rate_hz)
        self.air = np.concatenate((self.air, samples[:, -size:]), axis=1)[:, -size:]
        self.air_end, self.between_cuts = first_sample + samples.shape[1], True

    def forget_air(self) -> None:
        self.air, self.between_cuts = self.air[:, :0], False

    def zero(self, tool: str, rate_hz: float) -> NDArray[np.float64] | None:
        """For a cut that starts now."""
        if tool in self.zeros and self.zeros[tool] is None:
            return None
        if self.air.shape[1] == _air_samples(rate_hz):
            parts = np.array(self.air, np.float64, order="C").reshape(len(self.air), _AIR_PARTS, -1)
            levels, noise = parts.mean(axis=2), np.median(parts.std(axis=2), axis=1)
            # One moving channel shows that the machine is not at rest, and so discredits them all.
            if (np.ptp(levels, axis=1) <= _STEADY_NOISES * noise).all():
                return np.where(
                    [bool(_DRIVE.search(name)) for name in self.channels], 0.0, levels.mean(axis=1)
                )
        return self.zeros.get(tool)

    def keep(self, tool: str, zero: NDArray[np.float64] | None) -> None:
        self.zeros.pop(tool, None)
        self.zeros[tool] = zero
        if len(self.zeros) > _REMEMBERED_TOOLS:
            del self.zeros[next(iter(self.zeros))]


def _air_samples(rate_hz: float) -> int:
    return max(int(_AIR_S * rate_hz) // _AIR_PARTS * _AIR_PARTS, _MIN_AIR_SAMPLES)
