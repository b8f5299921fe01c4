"""How far a model's VB max is from the truth, learned from training photos that it had not seen.

The truth is `vb_um` where `labels.csv` has it, and otherwise the width of the marks. A gross miss lies beyond
this error. The micro-tool paper's methods leave out only the photos beyond those that calibrate them, so with
few photos their error is too small.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.datasets.example import Example, spread_out
from wearflow.vision.interface import UnusablePhoto
from wearflow.vision.measure import measure_wear

COVERED = 0.9
DEVIATIONS = 1.645
"""That share of widths lies within this many standard deviations of the truth."""
_MOST_MEASURED = 100
_LEAST_PX = 1.0
"""Neither a mark nor a found border is truer than a pixel."""


@dataclass(frozen=True)
class WidthError:
    """The error is steady for thin wear, and grows in step with wear that is wider than usual."""

    usual_width: float
    """The median VB max in training, as a share of the photo's long side."""
    share: float

    def __post_init__(self) -> None:
        if not (0 <= self.usual_width < math.inf and 0 <= self.share < math.inf):
            raise ValueError("the error of the model's widths is out of range")

    @classmethod
    def fit(cls, marked: Sequence[Example], tried: Sequence[Example]) -> "WidthError | None":
        """`tried` holds the same photos, with the masks that the model found for them."""
        found, true = [], []
        for given, answer in spread_out(list(zip(marked, tried, strict=True)), _MOST_MEASURED):
            try:
                mask = answer.mask()
            except UnusablePhoto:
                continue  # such a photo gets no width, so it has no error
            photo, side_px = given.photo(), max(mask.shape)
            true_px = given.true_vb_px
            true.append(
                (measure_wear(photo, given.mask()).vb_max_px if true_px is None else true_px) / side_px
            )
            found.append(measure_wear(photo, mask).vb_max_px / side_px)
        worn = [width for width in true if width]
        if not worn:
            return None
        usual = float(np.median(worn))
        misses = np.abs(np.subtract(found, true)) / np.hypot(found, usual)
        # The lower, so that among few photos one gross miss does not set the error of all.
        return cls(usual, float(np.quantile(misses, COVERED, method="lower")) / DEVIATIONS)

    def deviation_px(self, vb_max_px: float, long_side_px: int) -> float:
        return max(self.share * math.hypot(vb_max_px, self.usual_width * long_side_px), _LEAST_PX)
