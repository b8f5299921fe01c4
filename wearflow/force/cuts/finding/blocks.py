"""The last second or so of a stream: its samples, and statistics over fixed blocks of them."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.force.cuts.events import Floats, Mask, Run
from wearflow.kernels import kernel
from wearflow.records.samples import Samples

BLOCK_S = 0.02
FEWEST_BLOCKS = 3  # stand for any duration at rates so low that blocks are longer
_MIN_BLOCK = 4
_NO_STEP_YET = 1e30

MEAN, VARIANCE, FLOOR = range(3)
Blocks = NDArray[np.float64]
"""Shape (3, blocks, channels). FLOOR is the variance that the channel's resolution could hide."""


@kernel(fastmath={"reassoc"})
def block_statistics(
    samples: Samples, size: int, unsigned: Mask, previous: Floats, smallest_step: Floats
) -> Blocks:
    """Of the whole blocks. Updates each channel's `previous` sample and the `smallest_step` it ever took."""
    blocks = np.empty((3, samples.shape[1] // size, len(samples)))
    for channel in range(len(samples)):
        row = np.abs(samples[channel]) if unsigned[channel] else samples[channel]
        for block in range(blocks.shape[1]):
            values = row[block * size : (block + 1) * size]
            pivot = np.float64(values[0])
            total = squares = 0.0
            for index in range(size):
                offset = values[index] - pivot
                total += offset
                squares += offset * offset
            variance = max(squares - total * total / size, 0.0) / (size - 1)
            step = smallest_step[channel]
            if variance < 100 * step * step:  # otherwise the resolution is known to be too fine to matter
                before = previous[channel]
                for index in range(size):
                    if 0 < abs(values[index] - before) < step:
                        step = abs(values[index] - before)
                    before = values[index]
            smallest_step[channel], previous[channel] = step, values[size - 1]
            blocks[MEAN, block, channel] = pivot + total / size
            blocks[VARIANCE, block, channel] = variance
            blocks[FLOOR, block, channel] = step * step / 4 if step < _NO_STEP_YET else 1 / _NO_STEP_YET
    return blocks


def means_and_variances(samples: Samples, size: int) -> tuple[Floats, Floats]:
    """Of each whole block of `size` samples, as (blocks, channels)."""
    unused = np.zeros(len(samples))
    blocks = block_statistics(np.ascontiguousarray(samples), size, unused != 0, unused, unused.copy())
    return blocks[MEAN], blocks[VARIANCE]


@dataclass(frozen=True)
class Durations:
    """The finder's times, in blocks."""

    pause: int
    """Of air, to end a cut."""
    shortest: int
    """Of load, to make a cut."""
    update: int
    """Between estimates of the noise floor."""
    zero: int
    """Of air before a cut, to give its zero."""
    shown: int
    """Of air on each side of a cut, for its preview."""
    longest_delay_s: float
    """From a cut's start until it is found."""

    @staticmethod
    @lru_cache(maxsize=64)
    def at(rate_hz: float) -> "Durations":
        block_s = _block_size(rate_hz) / rate_hz

        def blocks(seconds: float, fewest: int = FEWEST_BLOCKS) -> int:
            longer = max(block_s / BLOCK_S, 1)
            return max(fewest, round(round(seconds / BLOCK_S) / longer))

        pause = blocks(0.3)
        delay_s = (pause + FEWEST_BLOCKS) * block_s
        return Durations(pause, blocks(0.1), blocks(0.2), blocks(0.2, fewest=5), blocks(0.1), delay_s)


@dataclass(frozen=True, slots=True)
class BufferedRun:
    position: int
    """How many samples the buffer had received before it."""
    first_sample: int
    samples: Samples


@dataclass(frozen=True, slots=True)
class BlockBuffer:
    """Recent samples and their blocks' statistics.

    Blocks count the samples received, so a short gap shifts them; `runs` still shows where it was.
    """

    size: int
    """Samples in a block."""
    unsigned: Mask
    """The channels whose statistics are of their magnitude: a drive's sign is only its direction."""
    received: int
    pieces: tuple[BufferedRun, ...]
    partial: Samples
    """The samples of the block that is not yet full."""
    blocks: Blocks
    first_block: int
    previous: Floats
    smallest_step: Floats

    @classmethod
    def empty(cls, unsigned: Mask, rate_hz: float) -> "BlockBuffer":
        channels = len(unsigned)
        return cls(
            size=_block_size(rate_hz),
            unsigned=unsigned,
            received=0,
            pieces=(),
            partial=np.empty((channels, 0), np.float32),
            blocks=np.empty((3, 0, channels)),
            first_block=0,
            previous=np.full(channels, np.nan),
            smallest_step=np.full(channels, _NO_STEP_YET),
        )

    @property
    def end_block(self) -> int:
        return self.received // self.size

    def extended(self, first_sample: int, samples: Samples) -> "BlockBuffer":
        count = samples.shape[1]
        joined = np.ascontiguousarray(samples)
        if self.partial.size or not isinstance(_owner(joined), bytes):  # a message's bytes cannot change
            joined = np.empty((len(samples), self.partial.shape[1] + count), np.float32)
            np.concatenate((self.partial, samples), axis=1, out=joined)
        pieces, piece = self.pieces, BufferedRun(self.received, first_sample, joined[:, -count:])
        if pieces and (last := pieces[-1]).samples.shape[1] == first_sample - last.first_sample < self.size:
            # Tiny chunks must not make many pieces.
            pieces, piece = (
                pieces[:-1],
                replace(last, samples=np.concatenate((last.samples, samples), axis=1)),
            )
        previous, smallest_step = self.previous.copy(), self.smallest_step.copy()
        new = block_statistics(joined, self.size, self.unsigned, previous, smallest_step)
        return BlockBuffer(
            self.size,
            self.unsigned,
            self.received + count,
            (*pieces, piece),
            joined[:, new.shape[1] * self.size :],
            np.concatenate((self.blocks, new), axis=1),
            self.first_block,
            previous,
            smallest_step,
        )

    def trimmed(self, statistics_from: int, samples_from: int) -> "BlockBuffer":
        """Without the statistics and the samples from before these blocks."""
        first_block, keep, pieces = (
            max(statistics_from, self.first_block),
            samples_from * self.size,
            self.pieces,
        )
        while pieces[0].position + pieces[0].samples.shape[1] <= keep:
            pieces = pieces[1:]
        if (dropped := keep - pieces[0].position) > 0:
            rest = BufferedRun(keep, pieces[0].first_sample + dropped, pieces[0].samples[:, dropped:])
            pieces = (rest, *pieces[1:])
        return BlockBuffer(
            self.size,
            self.unsigned,
            self.received,
            pieces,
            self.partial,
            self.blocks[:, first_block - self.first_block :],
            first_block,
            self.previous,
            self.smallest_step,
        )

    def between(self, start: int, stop: int) -> Blocks:
        return self.blocks[:, start - self.first_block : stop - self.first_block]

    def runs(self, start: int, stop: int) -> list[Run]:
        """The samples of these blocks, the partial one included."""
        runs = []
        for piece in self.pieces:
            low, high = max(start * self.size - piece.position, 0), stop * self.size - piece.position
            if low < min(high, piece.samples.shape[1]):
                runs.append(Run(piece.first_sample + low, piece.samples[:, low:high]))
        return runs

    def samples(self, start: int, stop: int) -> Samples:
        """The same, joined across any gaps."""
        return np.hstack([self.partial[:, :0], *(run.samples for run in self.runs(start, stop))])


def _owner(array: Any) -> object:
    return _owner(array.base) if isinstance(array, np.ndarray) else array


def _block_size(rate_hz: float) -> int:
    return max(_MIN_BLOCK, round(BLOCK_S * rate_hz))
