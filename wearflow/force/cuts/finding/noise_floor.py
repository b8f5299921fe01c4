"""What each channel looks like while the tool cuts air, and how far a block of signal is from that."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wearflow.force.cuts.events import Floats, Mask
from wearflow.force.cuts.finding.blocks import FLOOR, MEAN, VARIANCE, Blocks
from wearflow.kernels import kernel

Channels = Mask | slice
ALL = slice(None)
LOUDNESS, SHIFT, QUIETNESS = range(3)

_ENOUGH_SAMPLES = 32
_FOLLOW = 1.1  # the most that spread and wander change in one update, so that a slow entry is not learnt


def level_of(blocks: Blocks) -> Floats:
    return np.sort(blocks[MEAN], axis=0)[blocks.shape[1] // 2]


def _high(values: Floats) -> Floats:
    """Each channel's upper quantile: it takes in regular pulses, such as a tachometer's, but no spike."""
    return np.sort(values, axis=0)[-1 - (len(values) + 2) // 8]


@dataclass(frozen=True)
class NoiseFloor:
    """Each channel's level and noise in air. Every measure is a ratio to that noise, so units drop out."""

    level: Floats
    spread: Floats  # variance within a block
    wander: Floats  # variance of the blocks' means
    usual_spread: Floats  # the same, without what the last cut left ringing
    size: int  # samples in a block; the fewer, the more a block's variance scatters

    @classmethod
    def of(cls, blocks: Blocks, size: int) -> Self:
        level, spread = level_of(blocks), _high(blocks[VARIANCE])
        return cls(level, spread, _high((blocks[MEAN] - level) ** 2), spread, size)

    def following(self, blocks: Blocks) -> Self:
        """The floor after more air. It follows drift at once, and changes of noise slowly."""
        seen = self.of(blocks, self.size)
        least = self.spread / 1000 + blocks[FLOOR, -1] / 100  # from zero, no factor would ever lift them
        spread = np.minimum(
            np.maximum(seen.spread, self.usual_spread / _FOLLOW), self.spread * _FOLLOW + least
        )
        wander = np.minimum(np.maximum(seen.wander, self.wander / _FOLLOW), self.wander * _FOLLOW + least)
        usual = np.minimum(spread, self.usual_spread * _FOLLOW + least)
        return type(self)(seen.level, spread, wander, usual, self.size)

    def widened(self, blocks: Blocks) -> Self:
        """With these blocks' noise, if greater: a first estimate rests on few, and may be too narrow."""
        seen = self.of(blocks, self.size)
        spread, wander = np.maximum(self.spread, seen.spread), np.maximum(self.wander, seen.wander)
        return replace(seen, spread=spread, wander=wander, usual_spread=spread)

    def settled(self, blocks: Blocks) -> Self:
        """The air after a cut or a step. The old noise stands unless these few blocks contradict it."""
        seen = self.of(blocks, self.size)
        spread = np.where(self.is_quieter(blocks), seen.spread, np.maximum(self.spread, seen.spread))
        return replace(
            self, level=seen.level, spread=spread, usual_spread=np.minimum(spread, self.usual_spread)
        )

    @property
    def wanders(self) -> bool:
        """Whether a channel's level moves far more than its noise explains, as under a turning tool."""
        return bool((self.wander * self.size > 15 * self.spread).any())

    @property
    def _clear_factor(self) -> float:
        return 3 + 24 / self.size

    def ratios(self, blocks: Blocks) -> Floats:
        """LOUDNESS, SHIFT and QUIETNESS by block and channel. All are ratios of squares.

        Each is above 1 where, in turn, the variance has clearly risen, the level has clearly moved, and the
        variance has clearly fallen.
        """
        blocks, fall_factor = np.ascontiguousarray(blocks), 3 + 200 / self.size
        return _ratios(blocks, self.level, self.spread, self.wander, self._clear_factor, fall_factor)

    def loudness(self, blocks: Blocks) -> Floats:
        return self.ratios(blocks)[LOUDNESS]

    def shift(self, blocks: Blocks) -> Floats:
        return self.ratios(blocks)[SHIFT]

    def load(self, blocks: Blocks, channels: Channels = ALL) -> Floats:
        """By block, on the channel that responds most; above 1 where this is not air."""
        ratios = self.ratios(blocks)
        return (ratios[LOUDNESS] + ratios[SHIFT])[:, channels].max(axis=1)

    def is_quieter(self, blocks: Blocks) -> Mask:
        """By channel, whether the variance has fallen. Over enough samples, a smaller fall will do."""
        if blocks.shape[1] * self.size < _ENOUGH_SAMPLES:
            return self.ratios(blocks)[QUIETNESS].min(axis=0) > 1
        return self.spread > self._clear_factor * blocks[VARIANCE:].max(axis=(0, 1))


@kernel(error_model="numpy")
def _ratios(
    blocks: Blocks, level: Floats, spread: Floats, wander: Floats, rise: float, fall: float
) -> Floats:
    ratios = np.empty_like(blocks)
    for block in range(blocks.shape[1]):
        for channel in range(blocks.shape[2]):
            variance, least = blocks[VARIANCE, block, channel], blocks[FLOOR, block, channel]
            noise, moved = max(spread[channel], least), blocks[MEAN, block, channel] - level[channel]
            ratios[LOUDNESS, block, channel] = variance / (rise * noise)
            ratios[SHIFT, block, channel] = moved * moved / (9 * noise + 25 * wander[channel])
            ratios[QUIETNESS, block, channel] = spread[channel] / (fall * max(variance, least))
    return ratios
