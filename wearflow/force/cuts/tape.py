"""The last second or so of a stream: its samples, and statistics over fixed blocks of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import njit
from numpy.typing import NDArray

from wearflow.records.samples import Samples

BLOCK_S = 0.02
_MIN_BLOCK = 4
_NO_STEP_YET = 1e30

MEAN, VARIANCE, FLOOR = range(3)
Blocks = NDArray[np.float64]
"""Shape (3, blocks, channels). FLOOR is the variance that the channel's resolution could hide."""

Run = tuple[int, Samples]
"""Samples with no gap among them, and the stream's index of the first."""


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def block_statistics(
    samples: Samples, size: int, previous: NDArray[np.float64], smallest_step: NDArray[np.float64]
) -> Blocks:
    """Of the whole blocks. Updates each channel's `previous` sample and the `smallest_step` it ever took."""
    blocks = np.empty((3, samples.shape[1] // size, len(samples)))
    for channel in range(len(samples)):
        for block in range(blocks.shape[1]):
            values = samples[channel, block * size : (block + 1) * size]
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


@dataclass
class Tape:
    """Blocks count the samples received, so a short gap shifts them; `runs` still shows where it was."""

    size: int  # samples in a block
    received: int
    pieces: list[tuple[int, int, Samples]]  # samples received before it, index in the stream, samples
    partial: Samples  # of the block that is not yet full
    blocks: Blocks
    first_block: int
    previous: NDArray[np.float64]
    smallest_step: NDArray[np.float64]

    @classmethod
    def blank(cls, channels: int, rate_hz: float) -> Self:
        return cls(
            size=max(_MIN_BLOCK, round(BLOCK_S * rate_hz)),
            received=0,
            pieces=[],
            partial=np.empty((channels, 0), np.float32),
            blocks=np.empty((3, 0, channels)),
            first_block=0,
            previous=np.full(channels, np.nan),
            smallest_step=np.full(channels, _NO_STEP_YET),
        )

    @property
    def end_block(self) -> int:
        return self.received // self.size

    def append(self, first_sample: int, samples: Samples) -> None:
        count = samples.shape[1]
        joined = np.empty((len(samples), self.partial.shape[1] + count), np.float32)
        np.concatenate((self.partial, samples), axis=1, out=joined)
        piece = (self.received, first_sample, joined[:, -count:])
        if self.pieces:
            position, first, last = self.pieces[-1]
            if (
                last.shape[1] < self.size and first + last.shape[1] == first_sample
            ):  # few pieces, if tiny chunks
                self.pieces.pop()
                piece = (position, first, np.concatenate((last, samples), axis=1))
        self.pieces.append(piece)
        self.received += count
        new = block_statistics(joined, self.size, self.previous, self.smallest_step)
        self.blocks = np.concatenate((self.blocks, new), axis=1)
        self.partial = joined[:, new.shape[1] * self.size :]

    def between(self, start: int, stop: int) -> Blocks:
        return self.blocks[:, start - self.first_block : stop - self.first_block]

    def runs(self, start: int, stop: int) -> list[Run]:
        """The samples of these blocks, the partial one included."""
        runs = []
        for position, first, samples in self.pieces:
            low, high = max(start * self.size - position, 0), stop * self.size - position
            if low < min(high, samples.shape[1]):
                runs.append((first + low, samples[:, low:high]))
        return runs

    def forget_statistics_before(self, block: int) -> None:
        if block > self.first_block:
            self.blocks, self.first_block = self.blocks[:, block - self.first_block :], block

    def forget_samples_before(self, block: int) -> None:
        keep = block * self.size
        if keep <= self.pieces[0][0]:
            return
        while self.pieces[0][0] + self.pieces[0][2].shape[1] <= keep:
            del self.pieces[0]
        position, first, samples = self.pieces[0]
        self.pieces[0] = (keep, first + keep - position, samples[:, keep - position :])
