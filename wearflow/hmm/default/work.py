"""Work, the time axis of wear: cutting time, weighted by the operation's load and the conditions.

Its unit is a typical training cut. *Effort* is work before the conditions are allowed for.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from wearflow.hmm.arrays import Floats, check_array, check_names
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.interface import Observation

_PENALTIES = np.geomspace(0.01, 100.0, 13)
_LARGEST_LOG_PACE = 4.0
_MOST_EFFORT = 1e12  # keeps sums finite, whatever a message claims


@dataclass(frozen=True)
class Tally:
    """What one tool has done."""

    cut: int = 0
    timed_cuts: int = 0
    cutting_s: float = 0.0
    settled_s: float = 0.0
    """The cutting time since its reference was taken. Until then, its operations' loads are not known."""
    loaded_s: float = 0.0
    """The same, each second weighted by its load."""
    used: float = 0.0
    """The effort that it is said to have made before it was first seen."""


@dataclass(frozen=True)
class Effort:
    own: float
    """Of the cut itself."""
    skipped: float
    """Of the cuts since the last one that was seen."""
    used: float
    """Of an age that has just become known."""

    @property
    def total(self) -> float:
        return self.own + self.skipped + self.used


def count(tally: Tally, seen: Observation, cut_s: float | None, tuning: Tuning) -> tuple[Tally, Effort]:
    """The tally after one more cut. `cut_s` is a typical training cut's time, where training had times.

    Load counts against the tool's own mean, so neither a gain nor the order of operations changes the total.
    A cut with no time counts as one of the tool's usual ones.
    """
    cuts = max(int(seen.cut) - tally.cut, 0)
    usual = tally.cutting_s / tally.timed_cuts / cut_s if cut_s and tally.timed_cuts else 1.0
    timed_cuts, cutting_s, own = tally.timed_cuts, tally.cutting_s, usual
    settled_s, loaded_s = tally.settled_s, tally.loaded_s
    if cuts and seen.cutting_s is not None:
        own_s = min(seen.cutting_s, _MOST_EFFORT)
        timed_cuts, cutting_s = timed_cuts + 1, cutting_s + own_s
        own = own_s / cut_s if cut_s else own_s and own_s / cutting_s * timed_cuts
        if own_s and not seen.learning:
            load = seen.load**tuning.load_power
            settled_s, loaded_s = settled_s + own_s, loaded_s + own_s * load
            own *= load * settled_s / max(loaded_s, 1e-300)
    unit_s = cut_s or (cutting_s and cutting_s / timed_cuts)
    # A model with no times can only turn minutes into cuts by the tool's own, and does so once.
    used = seen.used_s / unit_s if seen.used_s and cut_s else seen.used_cuts
    used = used or tally.used or (seen.used_s / unit_s if unit_s else 0.0)
    used = min(max(used, tally.used), _MOST_EFFORT)
    after = Tally(tally.cut + cuts, timed_cuts, cutting_s, settled_s, loaded_s, used)
    return after, Effort(own if cuts else 0.0, min(max(cuts - 1, 0) * usual, _MOST_EFFORT), used - tally.used)


@dataclass(frozen=True, eq=False)
class Pace:
    """A Taylor-like law: the logarithm of the work that an effort makes is linear in the conditions."""

    names: tuple[str, ...]
    low: Floats
    usual: Floats
    high: Floats
    slope: Floats

    def __post_init__(self) -> None:
        check_names("conditions", self.names)
        for name in ("low", "usual", "high", "slope"):
            check_array(f"the conditions' {name}", getattr(self, name), (len(self.names),))

    def held(self, conditions: Floats, tuning: Tuning) -> Floats:
        """The conditions, kept near the training range. One that is NaN becomes the usual."""
        margin = tuning.condition_margin * (self.high - self.low)
        held: Floats = np.minimum(np.maximum(conditions, self.low - margin), self.high + margin)
        return np.where(held == held, held, self.usual)

    def of(self, held: Floats) -> Floats:
        """1 at the usual conditions."""
        log_pace = (held - self.usual) @ self.slope
        return np.exp(np.minimum(np.maximum(log_pace, -_LARGEST_LOG_PACE), _LARGEST_LOG_PACE))

    def outside(self, conditions: Floats, held: Floats) -> float:
        """How far the furthest condition had to be moved, as a share of its size, from 0 to 1."""
        size = np.maximum(np.maximum(-self.low, self.high), 1e-9)
        return float(np.fmax.reduce(np.minimum(np.abs(conditions - held), size) / size, None, initial=0.0))


def row_of(values: Mapping[str, float], names: Sequence[str]) -> list[float]:
    return list(map(values.get, names, repeat(math.nan)))


def fit_pace(names: tuple[str, ...], conditions: Sequence[Floats], log_rates: Floats, tuning: Tuning) -> Pace:
    """From each tool's conditions, (cuts, names), and how fast it wore for its effort."""
    known = [np.ma.masked_invalid(rows) for rows in conditions]
    means = np.ma.vstack([rows.mean(axis=0) for rows in known])
    given = np.flatnonzero(means.count(axis=0))
    known, means = [rows[:, given] for rows in known], means[:, given]
    usual, every = means.mean(axis=0).filled(), np.ma.vstack(known)
    low, high = (bound(every.filled(np.nan)) for bound in (np.fmin.reduce, np.fmax.reduce))
    varies = high - low > 1e-6 * np.abs(usual)
    slope = np.zeros(len(usual))
    if len(conditions) >= 3 and varies.any():
        offsets = (means - usual)[:, varies].filled(0.0)
        total = (
            np.ma.vstack([((rows - usual) ** 2).mean(axis=0) for rows in known]).mean(axis=0).filled()[varies]
        )
        fitted = _averaged_ridge(offsets / total**0.5, log_rates - log_rates.mean(), tuning.rate_scatter)
        # Only what differs between tools teaches a law, so a condition that mostly jitters gets little say.
        slope[varies] = fitted / total**0.5 * (offsets**2).mean(axis=0) / total
    return Pace(tuple(names[at] for at in given), low, usual, high, slope)


def _averaged_ridge(x: Floats, y: Floats, scatter: float) -> Floats:
    """Ridge fits averaged by their evidence, with even odds beforehand that `x` says nothing of `y`."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    along = left.T @ y
    penalties = _PENALTIES[:, None] * len(y)
    kept = penalties / (penalties + singular**2)
    # A prior on the scatter, worth two tools, keeps a chance fit through a few from looking exact.
    total = y @ y + 2 * scatter**2
    unexplained = (total - (1 - kept) @ along**2) / total
    odds = 0.5 * np.log(kept).sum(axis=1) - 0.5 * (len(y) + 1) * np.log(unexplained)
    odds = np.exp(np.r_[odds, math.log(len(_PENALTIES))] - max(odds.max(), 0.0))
    fits = (singular * along / (penalties + singular**2)) @ right
    return odds[:-1] @ fits / odds.sum()
