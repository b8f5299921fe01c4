"""A training tool's wear at every cut, from however few readings it has."""

from dataclasses import dataclass

import numpy as np
import scipy  # its parts load on use, and a flow never fits

from wearflow.hmm.arrays import Floats
from wearflow.hmm.interface import ToolHistory


def textbook_wear(life_share: Floats) -> Floats:
    """Running in, steady wear and a faster end, rising from 0 to 1. It only fills gaps between readings."""
    return -0.25 * np.expm1(-life_share / 0.03) + 0.5 * life_share + 0.25 * life_share**4


@dataclass(frozen=True)
class WearCurve:
    history: ToolHistory
    cuts: Floats
    """Where wear is pinned: the new tool, and each reading."""
    wear_um: Floats
    """Never falls."""
    life_cuts: float

    @property
    def last_cut(self) -> float:
        return float(self.cuts[-1])

    @property
    def last_um(self) -> float:
        return float(self.wear_um[-1])

    def at(self, cuts: Floats) -> Floats:
        """Holds its last value once the tool's life is over."""
        shape = textbook_wear(np.minimum(cuts / self.life_cuts, 1.0))
        pinned = textbook_wear(self.cuts / self.life_cuts)
        return np.interp(shape, pinned, self.wear_um) * np.maximum(shape / pinned[-1], 1.0)

    def doubt_um(self, cuts: Floats) -> Floats:
        """How far `at` may be off (one standard deviation), which grows away from the readings."""
        after = np.clip(np.searchsorted(self.cuts, cuts), 1, len(self.cuts) - 1)
        before = np.where(after > 1, cuts - self.cuts[after - 1], np.inf)
        gap = np.minimum(before, np.abs(self.cuts[after] - cuts))
        return 0.25 * self.last_um * np.minimum(gap / self.life_cuts, 0.5)


def wear_curve(history: ToolHistory) -> WearCurve | None:
    """None for a tool that was never read after a cut."""
    cuts = history.reading_cuts.astype(np.float64)
    if not np.any(cuts > 0):
        return None
    wear_um = np.maximum(scipy.optimize.isotonic_regression(history.worst_um).x, 0.0)
    new_um = wear_um[cuts <= 0].max(initial=0.0)
    life_cuts = max(cuts[-1], float(history.cuts.max(initial=0)))
    return WearCurve(history, np.r_[0.0, cuts[cuts > 0]], np.r_[new_um, wear_um[cuts > 0]], life_cuts)
