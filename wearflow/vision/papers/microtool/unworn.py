"""The unworn flank as one fixed camera sees it, so that its reflections are not taken for wear."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from wearflow.recordings.photo import Mask
from wearflow.vision.papers.microtool.area import Area
from wearflow.vision.papers.microtool.lines import Grey

STEPS = 40
"""Stored levels for each factor of e in brightness."""
_GRAIN = 1 / 70
"""Of the flank's depth: the size of the grinding marks, which differ from tool to tool."""
_PRIOR_SPREAD = 0.3 * STEPS
"""Counts as one more photo, so that a place seen once is not taken as certain."""
_LIGHT_REACH = 0.08
"""The share of the area's length over which the light is taken to be even."""
_GREYS_PER_SPREAD = 32
_FARTHEST = 2.8
"""In spreads. Beyond it a glint says no more than a dull stripe does."""


@dataclass(frozen=True)
class UnwornFlank:
    """Rows go into the flank from the edge, and columns along it from `first_px`."""

    first_px: int
    level: Grey
    """The usual log brightness, in `STEPS`."""
    spread: Grey
    """Its standard deviation between photos. It is wide where a reflection comes and goes."""
    grain_px: float

    def __post_init__(self) -> None:
        arrays = {(array.shape, array.ndim, array.dtype.name) for array in (self.level, self.spread)}
        if arrays != {(self.level.shape, 2, "uint8")} or not self.spread.size or not self.spread.all():
            raise ValueError("the picture of the unworn flank has the wrong shape or type")
        if not (0 < self.grain_px < 100 and abs(self.first_px) < 100_000):
            raise ValueError("the picture of the unworn flank is out of range")

    @classmethod
    def fit(cls, marked: Sequence[tuple[Area, Mask]]) -> "UnwornFlank":
        """From all of a new tool's flank, and from what is not marked on the worn ones."""
        first = min(area.first_px for area, _ in marked)
        rows = max(len(area.grey) for area, _ in marked)
        columns = max(area.first_px + area.grey.shape[1] for area, _ in marked) - first
        grain = _GRAIN * float(np.median([len(area.grey) for area, _ in marked]))
        margin = np.ones((2 * round(2 * grain) + 1,) * 2, np.uint8)
        sums = np.zeros((3, rows, columns))
        for area, mark in marked:
            seen = area.inside & (cv2.dilate(mark.astype(np.uint8), margin) == 0)
            level = _log_levels(area, 2 * grain, 1.3 * grain)
            place = np.s_[:, : len(seen), area.first_px - first : area.first_px - first + seen.shape[1]]
            sums[place] += [seen, seen * level, seen * level**2]
        count, total, squares = (cv2.GaussianBlur(one, (0, 0), 12 * grain, sigmaY=2 * grain) for one in sums)
        mean = (total + 1e-3 * total.sum() / count.sum()) / (count + 1e-3)
        variance = (squares - 2 * mean * total + mean**2 * count + _PRIOR_SPREAD**2) / (count + 1)
        level, spread = (np.rint(one).clip(1, 255).astype(np.uint8) for one in (mean, np.sqrt(variance)))
        return cls(first, level, spread, grain)

    def departure(self, area: Area) -> Area:
        """The area, as bright at each place as it is unlike the unworn flank, be it lighter or darker."""
        rows = np.arange(len(area.grey)).clip(max=len(self.level) - 1)
        columns = (np.arange(area.grey.shape[1]) + area.first_px - self.first_px).clip(
            0, self.level.shape[1] - 1
        )
        usual, spread = (one.take(rows, 0).take(columns, 1) for one in (self.level, self.spread))
        change = _log_levels(area, self.grain_px, self.grain_px) - usual
        # The far flank shows how the light has changed, at each place along the edge.
        sums = np.array([(change * area.far).sum(axis=0), area.far.sum(axis=0)], np.float32)
        total, count = cv2.blur(sums, (int(_LIGHT_REACH * len(columns)) | 1, 1))
        spreads = np.abs(change - total / np.maximum(count, 1e-3)) / spread
        grey = cv2.convertScaleAbs(np.minimum(spreads, _FARTHEST), alpha=_GREYS_PER_SPREAD)
        return replace(area, grey=cast(Grey, grey), spread=_GREYS_PER_SPREAD)


def _log_levels(area: Area, along: float, across: float) -> NDArray[Any]:
    smooth = cv2.GaussianBlur(area.grey, (0, 0), 3 * along, sigmaY=across)
    return cv2.LUT(smooth, (STEPS * np.log(np.arange(256) + area.spread / 4)).astype(np.float32))
