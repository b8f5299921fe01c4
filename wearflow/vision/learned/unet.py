"""A small U-Net for close-ups. It sees a region whole, so it marks parts of a chip that trees miss."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wearflow.vision.learned.convolution import (
    Maps,
    convolve,
    doubled_onto,
    gradients,
    halved,
    input_gradient,
)

INPUTS = 7
_CHANNELS = (12, 24, 32, 48)
"""At each level, from the finest."""
CELLS_MULTIPLE = 2 ** (len(_CHANNELS) - 1)
"""What a close-up's rows and columns must divide by."""
_LAYERS = tuple(pairwise((INPUTS, *_CHANNELS, *_CHANNELS[::-1], _CHANNELS[0])))
"""Each convolution's inputs and outputs: down the levels, across the coarsest, up, and across the finest."""

Trace = list[tuple[Maps, Maps]]
"""What each convolution gave, as its gradient needs it."""


@dataclass(frozen=True)
class UNet:
    weights: tuple[Maps, ...]
    """A kernel and a bias for each layer in turn; then those that turn the last maps into log odds."""

    def __post_init__(self) -> None:
        shapes = [shape for ins, outs in _LAYERS for shape in ((3 * outs, 3 * ins), (outs,))]
        if [one.shape for one in self.weights] != [*shapes, (_CHANNELS[0],), (1,)] or not all(
            one.dtype.kind == "f" and np.isfinite(one).all() for one in self.weights
        ):
            raise ValueError("the segmenter's U-Net has the wrong shape or type, or is not finite")

    @classmethod
    def untrained(cls, random: np.random.Generator) -> "UNet":
        weights = []
        for ins, outs in _LAYERS:
            weights += [random.normal(0, (6 * ins) ** -0.5, (3 * outs, 3 * ins)), np.zeros(outs)]
        weights += [random.normal(0, 0.05, _CHANNELS[0]), np.full(1, -1.5)]  # most of a close-up is not worn
        return cls(tuple(one.astype(np.float32) for one in weights))

    def log_odds(self, maps: Maps) -> tuple[Maps, Trace]:
        trace: Trace = []

        def layer(maps: Maps) -> Maps:
            trace.append(convolve(maps, *self.weights[2 * len(trace) :][:2]))
            return trace[-1][0]

        levels = [layer(maps)]
        for _ in _CHANNELS[1:]:
            levels.append(layer(halved(levels[-1]) / 4))
        maps = levels[-1] + layer(levels[-1])
        for finer in levels[-2::-1]:
            maps = doubled_onto(layer(maps), finer)
        return np.tensordot(self.weights[-2], layer(maps), 1) + self.weights[-1], trace

    def gradients(self, of_log_odds: Maps, trace: Trace) -> list[Maps]:
        """Of each of the weights: `log_odds`, backwards. It uses up the trace."""
        found = [np.tensordot(trace[-1][0], of_log_odds, 2), of_log_odds.sum().reshape(1)]

        def layer(of_result: Maps) -> Maps:
            shifted, *own = gradients(of_result, *trace.pop())
            found[:0] = own
            return input_gradient(shifted, self.weights[2 * len(trace)], of_result.shape)

        levels = [layer(self.weights[-2][:, None, None] * of_log_odds)]
        for _ in _CHANNELS[1:]:
            levels.append(layer(halved(levels[-1])))
        of_maps = levels[-1] + layer(levels[-1])
        for finer in levels[-2::-1]:
            of_maps = doubled_onto(layer(of_maps) / 4, finer)
        return [*gradients(of_maps, *trace.pop())[1:], *found]  # the photo itself needs none
