"""A mechanistic model of slot milling with a tool that wears.

A flute at angle φ takes a chip of thickness h = feed · sin φ. Its force in each direction is
depth · (cutting coefficient · h + edge coefficient), and the edge coefficient grows with its flank wear.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from wearflow.errors import InputError
from wearflow.records.samples import Samples

Floats = NDArray[np.float64]

# Tangential, radial and axial, of the size found for carbide in steel.
_CUTTING_N_MM2 = np.array([1900.0, 750.0, 400.0])
_EDGE_N_MM = np.array([18.0, 22.0, 6.0])
_EDGE_N_MM_PER_UM = np.array([0.20, 0.32, 0.12])

# The first flute is the one that fails. A chip leaves it short of its radius, and blunt.
_CHIP_SHARE_OF_FEED = 0.4
_CHIP_RUBS_LIKE_UM = 250.0

_DIAMETER_MM = 10.0
_ANGLES = 720  # steps of the table that holds one revolution
_RAMP_S = 0.04  # of entry and of exit
_G_PER_N = 0.002

# One value a channel.
IDLE = np.array([0.0, 0.0, 0.0, 0.0, 350.0])
"""What the channels truly are in air: the spindle draws power to turn."""
_NOISE = np.array([1.5, 1.5, 2.0, 0.01, 4.0])
_OFFSET = np.array([15.0, 15.0, 25.0, 0.0, 0.0])
_DRIFT_PER_S = np.array([0.03, 0.03, 0.06, 0.0, 0.0])

_TOOL, _CUT, _AIR = range(3)  # separate random streams


@dataclass(frozen=True)
class Process:
    """One job on one machine. The typical tool reaches about 200 µm of wear after `life_cuts`."""

    sample_rate_hz: float = 10_000.0
    spindle_rpm: float = 6_400.0
    flutes: int = 3
    feed_mm_per_tooth: float = 0.05
    depth_mm: float = 2.0
    cut_s: float = 1.0
    air_s: float = 0.6
    life_cuts: int = 60

    channels: ClassVar[tuple[str, ...]] = (
        "force_x_n",
        "force_y_n",
        "force_z_n",
        "vibration_g",
        "spindle_power_w",
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not 0 < value < np.inf:
                raise InputError(f"the simulated process has {name} = {value}; give a positive number")

    @property
    def feed_mm_per_min(self) -> float:
        return self.feed_mm_per_tooth * self.flutes * self.spindle_rpm

    @property
    def conditions(self) -> dict[str, float]:
        return {
            "spindle_rpm": self.spindle_rpm,
            "feed_mm_per_tooth": self.feed_mm_per_tooth,
            "depth_mm": self.depth_mm,
        }


def air_noise(count: int, random: np.random.Generator) -> Floats:
    """Each channel's noise, as (channels, count)."""
    return _NOISE[:, None] * random.standard_normal((len(_NOISE), count))


class SimulatedTool:
    """One end mill. Cuts count from 1, and each result depends only on the process, the seed and the cut.

    From cut `chipped_at` on, one flute is chipped; from `broken_at` on, it is gone. `wear_um` shows neither.
    """

    def __init__(
        self,
        name: str,
        process: Process,
        seed: int,
        chipped_at: int | None = None,
        broken_at: int | None = None,
    ) -> None:
        self.name = name
        self.process = process
        self.seed = seed
        self.chipped_at = chipped_at
        self.broken_at = broken_at
        random = self._random(_TOOL, 0)
        self._life_cuts = process.life_cuts * random.lognormal(0.0, 0.18)
        self._gain = random.lognormal(0.0, 0.05)
        # Runout sets each flute at its own radius; a flute also removes what the one before it left.
        pitch = 2 * np.pi * np.arange(process.flutes) / process.flutes
        radius_mm = random.uniform(0.001, 0.004) * np.cos(pitch + random.uniform(0, 2 * np.pi))
        self._extra_chip_mm = radius_mm - np.roll(radius_mm, 1)
        self._flute_share = random.lognormal(0.0, 0.05, process.flutes)
        self._flute_share /= self._flute_share.max()
        self._offset = IDLE + _OFFSET * random.standard_normal(len(_OFFSET))
        self._drift_per_s = _DRIFT_PER_S * random.standard_normal(len(_OFFSET))

    def wear_um(self, cut: float) -> Floats:
        """Each flute's flank wear after the cut: break-in, then steady wear, then accelerating wear."""
        used = cut / self._life_cuts
        accelerating = 60 * used**5 if used < 1 else 60 + 300 * (used - 1)
        return self._flute_share * (45 * -np.expm1(-used / 0.05) + 95 * used + accelerating)

    def cut_signal(self, cut: int, worn_cuts: float | None = None) -> Samples:
        """What the cut adds to the air. `worn_cuts` says how worn the tool is, if not by `cut` cuts."""
        process, wear_um = self.process, self.wear_um(cut if worn_cuts is None else worn_cuts)
        random = self._random(_CUT, cut)
        time_s = self._times_s(process.cut_s)
        turns = time_s * process.spindle_rpm / 60 + random.uniform()
        revolution = self._revolution(cut, wear_um, hardness=random.lognormal(0.0, 0.015))
        signal = revolution[:, (turns * _ANGLES).astype(np.int64) % _ANGLES]
        # A worn flank rubs, which shakes the spindle over a broad band.
        signal[3] += (0.04 + 0.0006 * wear_um.mean()) * random.standard_normal(len(time_s))
        signal *= np.minimum(np.minimum(time_s, process.cut_s - time_s) / _RAMP_S, 1.0)
        signal += air_noise(len(time_s), random)
        return np.ascontiguousarray(signal, np.float32)

    def air_signal(self, cut: int) -> Samples:
        """The air before the cut, as the amplifiers give it."""
        time_s = self._times_s(self.process.air_s)
        noise = air_noise(len(time_s), self._random(_AIR, cut))
        return (noise + self._baseline(cut, time_s)).astype(np.float32)

    def amplifier_offsets(self, elapsed_s: float) -> Floats:
        """Each channel's level in air, this long after the amplifiers were reset."""
        return self._offset + self._drift_per_s * elapsed_s

    def pass_signal(self, cut: int) -> Samples:
        """Air, then the cut, as the amplifiers give them. Successive passes join into one stream."""
        baseline = self._baseline(cut, self.process.air_s + self._times_s(self.process.cut_s))
        return np.hstack([self.air_signal(cut), self.cut_signal(cut) + baseline], dtype=np.float32)

    def _revolution(self, cut: int, wear_um: Floats, hardness: float) -> Floats:
        """All channels over one turn of the spindle, without noise."""
        process = self.process
        flute = np.arange(process.flutes)[:, None]
        angle = 2 * np.pi * (np.arange(_ANGLES) / _ANGLES - flute / process.flutes)
        sin, cos = np.sin(angle), np.cos(angle)
        chip_mm, land_um = self._edges(cut, wear_um, sin)
        engaged_mm = process.depth_mm * ((sin > 0) & (chip_mm > 0))
        edge_n_mm = _EDGE_N_MM[:, None] + np.outer(_EDGE_N_MM_PER_UM, land_um)
        shear_n_mm = hardness * _CUTTING_N_MM2[:, None, None] * chip_mm
        tangential, radial, axial = self._gain * engaged_mm * (shear_n_mm + edge_n_mm[:, :, None])
        force_x = (-tangential * cos - radial * sin).sum(axis=0)
        force_y = (tangential * sin - radial * cos).sum(axis=0)
        speed_m_s = np.pi * _DIAMETER_MM / 1000 * process.spindle_rpm / 60
        # The spindle's inertia smooths the teeth out of its power.
        power_w = np.full(_ANGLES, tangential.sum(axis=0).mean() * speed_m_s)
        vibration_g = _G_PER_N * (force_y - force_y.mean())
        return np.stack([force_x, force_y, axial.sum(axis=0), vibration_g, power_w])

    def _edges(self, cut: int, wear_um: Floats, sin: Floats) -> tuple[Floats, Floats]:
        """Each flute's chip at each angle, and the width of the land on which it rubs."""
        process = self.process
        chip_mm = process.feed_mm_per_tooth * sin + self._extra_chip_mm[:, None]
        land_um = wear_um.copy()
        if self.broken_at is not None and cut >= self.broken_at:
            left_mm = np.maximum(chip_mm[0], 0.0)
        elif self.chipped_at is not None and cut >= self.chipped_at:
            left_mm = np.clip(chip_mm[0], 0.0, _CHIP_SHARE_OF_FEED * process.feed_mm_per_tooth)
            land_um[0] += _CHIP_RUBS_LIKE_UM
        else:
            return chip_mm, land_um
        # What the flute leaves, the next one meets a pitch later.
        chip_mm[0] -= left_mm
        if process.flutes > 1:
            chip_mm[1] += np.roll(left_mm, _ANGLES // process.flutes)
        return chip_mm, land_um

    def _baseline(self, cut: int, time_in_pass_s: Floats) -> Floats:
        elapsed_s = (cut - 1) * (self.process.air_s + self.process.cut_s) + time_in_pass_s
        return self._offset[:, None] + np.outer(self._drift_per_s, elapsed_s)

    def _times_s(self, duration_s: float) -> Floats:
        rate_hz = self.process.sample_rate_hz
        return np.arange(round(duration_s * rate_hz), dtype=np.float64) / rate_hz

    def _random(self, purpose: int, cut: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose, cut])
