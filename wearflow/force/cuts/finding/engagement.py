"""Follows a cut's load block by block, to say where the tool entered and where it left."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from wearflow.force.cuts.events import Floats, Mask
from wearflow.force.cuts.finding.blocks import FLOOR, MEAN, VARIANCE, Blocks
from wearflow.force.cuts.finding.noise_floor import LOUDNESS, QUIETNESS, SHIFT, NoiseFloor
from wearflow.kernels import kernel

_EDGE = 0.2**2  # a cut is where the signal is above a fifth of its usual size; loads are squares
_STAYS = 0.75  # a faint cut opens above a load of 1 and stays open above this
_LOUD = 16.0
_MEMORY = 250  # blocks over which the usual size is averaged


@dataclass(frozen=True, slots=True)
class Engagement:
    """A cut's usual load, and how far the cut reaches.

    The average is of logarithms, so that a hard spot does not make the rest of the cut look like air.
    """

    log_load: float
    weight: int
    stop: int  # the block after the last one that belongs to the cut
    shaking: int = 0  # blocks that shook, less those that did not
    lone: bool = False  # one loaded block has come since, which may be a spike

    @classmethod
    def entering(cls, floor: NoiseFloor, blocks: Blocks, first: int, shortest: int) -> tuple[Self, int]:
        """A new cut and its first block, from the blocks that follow a departure from air."""
        load = floor.load(blocks)
        typical = np.argsort(load, kind="stable")[-shortest]
        loaded = load > max(_EDGE * load[typical], 1.0)
        entry = first + _first_of_pair(loaded)
        return cls(math.log(load[typical]), shortest, entry + 1), entry

    @classmethod
    def left(cls, floor: NoiseFloor, cut: NoiseFloor, blocks: Blocks, first: int) -> Self:
        """A cut that was only recognised by the air after it. `blocks` hold its end."""
        blocks = blocks.copy()
        blocks[FLOOR] = blocks[FLOOR, -1]  # only the air has shown how fine the resolution is
        usual = np.stack([cut.level, cut.spread, blocks[FLOOR, -1]])[:, None]
        load = max(float(floor.load(usual)[0]), 1.0)
        loaded = floor.load(blocks) > max(_EDGE * load, _STAYS)
        after = _first_of_pair(loaded[::-1]) if loaded.any() else len(loaded) - 1
        return cls(math.log(load), 1, first + len(loaded) - after)

    @property
    def threshold(self) -> float:
        """The load above which a block belongs to the cut."""
        return _threshold(self.log_load)

    def followed(self, floor: NoiseFloor, blocks: Blocks, first: int, pause: int) -> tuple[Self, int, bool]:
        """The cut, the next block to judge, and whether it has ended. `blocks` start one before `first`."""
        blocks = np.ascontiguousarray(blocks)
        rows = _describe(blocks, floor.ratios(blocks)).tolist()
        log_load, weight, stop, shaking, lone = self.log_load, self.weight, self.stop, self.shaking, self.lone
        for seen, (block_load, is_calm, is_shaking, is_quieter) in enumerate(rows, first + 1):
            # A cut that shook is over when the shaking is, wherever the level has drifted meanwhile.
            if block_load > _threshold(log_load) and not (is_calm and (is_quieter or shaking >= pause)):
                lone = not lone and seen > stop + 1
                if not lone:
                    stop, weight = seen, min(weight + 1, _MEMORY)
                    log_load += (math.log(block_load) - log_load) / weight
                    shaking = min(max(shaking + (1 if is_shaking else -1), -_MEMORY), _MEMORY)
            elif seen - stop >= pause:
                return type(self)(log_load, weight, stop, shaking, lone), seen, True
        return type(self)(log_load, weight, stop, shaking, lone), first + len(rows), False


@kernel
def _describe(blocks: Blocks, ratios: Floats) -> Floats:
    """For each block but the first: its load, and as 1 or 0 whether it is calm, shaking and quieter."""
    rows = np.zeros((blocks.shape[1] - 1, 4))
    for block in range(1, blocks.shape[1]):
        most, calm, shaking, quieter = -1.0, True, False, False
        for channel in range(blocks.shape[2]):
            loudness = ratios[LOUDNESS, block, channel]
            load = loudness + ratios[SHIFT, block, channel]
            # Where the channel that responds most is quieter than "air", that was a lighter cut.
            if load > most:
                most, quieter = load, ratios[QUIETNESS, block, channel] > 1
            # A ramp has variance too, but less than the square of its rise from block to block.
            rise = blocks[MEAN, block, channel] - blocks[MEAN, block - 1, channel]
            shaking |= loudness > _LOUD and blocks[VARIANCE, block, channel] > rise * rise
            calm &= loudness < _STAYS
        row = rows[block - 1]
        row[0], row[1], row[2], row[3] = most, calm, shaking, quieter
    return rows


def _threshold(log_load: float) -> float:
    return max(_EDGE * math.exp(log_load), _STAYS)


def _first_of_pair(loaded: Mask) -> int:
    """The first loaded block that is no lone spike; where teeth come so slowly that all are, the first."""
    paired = loaded[:-1] & loaded[1:]
    return int(paired.argmax() if paired.any() else loaded.argmax())
