"""How much faster than usual a tool wears under its cutting conditions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.curves import WearCurve

PENALTIES = np.geomspace(0.01, 100.0, 13)
SCATTER = 0.25
"""Of the logarithm of the wear rate, between tools under the same conditions."""


@dataclass(frozen=True)
class Pace:
    """A Taylor-like law: the logarithm of the pace is linear in the conditions."""

    names: tuple[str, ...]
    low: Floats
    usual: Floats
    high: Floats
    slope: Floats

    def values(self, conditions: Mapping[str, float]) -> Floats:
        """NaN for a condition that is not given."""
        values = np.array([conditions.get(name, math.nan) for name in self.names], dtype=np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def of(self, conditions: Mapping[str, float]) -> tuple[float, float]:
        """The pace (1 is usual), and how far the conditions are outside the training range (0 to 1)."""
        if not self.names:
            return 1.0, 0.0
        values = self.values(conditions)
        values = np.where(np.isnan(values), self.usual, values)
        # The law is followed a little past the training range, and no further.
        margin = 0.25 * (self.high - self.low)
        held = np.clip(values, self.low - margin, self.high + margin)
        size = np.maximum(np.maximum(np.abs(self.low), np.abs(self.high)), 1e-9)
        outside = float(np.max(np.minimum(np.abs(values - held), size) / size))
        return math.exp(np.clip(self.slope @ (held - self.usual), -5.0, 5.0)), outside


def log_paces(curves: Sequence[WearCurve]) -> Floats:
    """Each tool's wear a cut, as a logarithm, about the mean of all."""
    rates = np.log([max(curve.last_um, 1.0) / curve.last_cut for curve in curves])
    return rates - rates.mean()


def fit_pace(curves: Sequence[WearCurve]) -> Pace:
    given = [{k: v for k, v in curve.history.conditions.items() if math.isfinite(v)} for curve in curves]
    names = tuple(sorted({name for conditions in given for name in conditions}))
    values = np.array([[conditions.get(name, np.nan) for name in names] for conditions in given])
    usual = np.nanmean(values, axis=0)
    values = np.where(np.isnan(values), usual, values)
    low, high = values.min(axis=0), values.max(axis=0)
    varies = high - low > 1e-6 * np.abs(usual)
    slope = np.zeros(len(names))
    if len(curves) >= 3 and varies.any():
        spread = values[:, varies].std(axis=0)
        slope[varies] = _averaged_ridge((values - usual)[:, varies] / spread, log_paces(curves)) / spread
    return Pace(names, low, usual, high, slope)


def _averaged_ridge(x: Floats, y: Floats) -> Floats:
    """Ridge fits averaged by their evidence, with even odds beforehand that `x` says nothing of `y`."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    along = left.T @ y
    penalties = PENALTIES[:, None] * len(y)
    kept = penalties / (penalties + singular**2)
    # Two imagined tools of ordinary scatter keep a chance fit through a few real ones from looking exact.
    total = y @ y + 2 * SCATTER**2
    unexplained = (total - (1 - kept) @ along**2) / total
    odds = 0.5 * np.log(kept).sum(axis=1) - 0.5 * (len(y) + 1) * np.log(unexplained)
    odds = np.exp(np.r_[odds, math.log(len(PENALTIES))] - max(odds.max(), 0.0))
    fits = (singular * along / (penalties + singular**2)) @ right
    return odds[:-1] @ fits / odds.sum()
