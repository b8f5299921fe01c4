"""What an operation's signal usually is, and how far one tool has moved from that.

A cut is expected at its operation's `Reference` plus its tool's `Trend`. Wear and warm-up go into the trend,
so the reference stays that of a fresh tool and serves the next cutter from its first part.
"""

from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.channels import LEVEL, Floats, middle, widened
from wearflow.force.operations.tuning import TUNING

_SLOWEST = 0.15  # the least weight of a cut in a mean
_FIRST_SCATTER = 0.08


@dataclass(frozen=True)
class Reference:
    """One operation's measures on one machine and tool type: a row a measure, a column a channel."""

    usual: Floats
    scatter: Floats
    suspect: Floats
    """The miss of its last cut, where that stood out."""
    cuts: int = 0
    margin: float = 1.0
    """Multiplies the change that counts as damage. False alerts raise it."""
    quiet_margin: float = 1.0
    """The margin with which its last damage would have passed."""
    generation: int = 0
    """How often it has been relearned."""
    unrated: bool = False
    """It began with cuts that gave no sample rate, which were measured elsewhere or by version 1."""

    @classmethod
    def unknown(cls, shape: tuple[int, ...]) -> "Reference":
        return cls(np.full(shape, np.nan), np.zeros(shape), np.full(shape, np.nan))

    def forgotten(self) -> "Reference":
        """In a new generation each tool begins new baselines, and keeps its wear so far."""
        return replace(self.unknown(self.usual.shape), generation=self.generation + 1)

    def fit_for(self, rated: bool, levels: Floats) -> "Reference":
        """Before a cut with these `levels`, less its tool's trend.

        Cuts that were measured elsewhere may have been zeroed otherwise, and the step would read as wear.
        """
        if not self.cuts:
            return replace(self, unrated=not rated)
        if not (self.unrated and rated and np.isfinite(levels).any()):
            return self
        bound = np.minimum(self.bounds()[LEVEL], TUNING.step) if self.cuts > 1 else TUNING.step
        off = np.abs(levels - self.usual[LEVEL]) > bound
        return self.forgotten() if off.any() else replace(self, unrated=False)

    def widened(self, channels: int) -> "Reference":
        if self.usual.shape[1] == channels:
            return self
        usual, suspect = widened(self.usual, channels), widened(self.suspect, channels)
        return replace(self, usual=usual, scatter=widened(self.scatter, channels, 0.0), suspect=suspect)

    def bounds(self) -> Floats:
        """How far a measure must be off to stand out. A scatter from few cuts may be far too small."""
        return TUNING.scatters * self.scatter * (1 + 1 / max(self.cuts - 1, 1))

    def learned(self, seen: Floats, miss: Floats, moves: bool) -> "Reference":
        """`seen` is the cut less its tool's trend, and `miss` is NaN where there is nothing to learn.

        It `moves` only in a program of several operations. With one, the trend alone follows the tool.
        """
        known, share = miss == miss, max(1 / max(self.cuts, 1), _SLOWEST)
        miss = np.where(known, miss, 0.0)
        usual = self.usual + max(1 / (self.cuts + 1), _SLOWEST) * miss if moves else self.usual
        scatter = np.where(known, self.scatter + share * (np.abs(miss) - self.scatter), self.scatter)
        usual, cuts = np.where(usual == usual, usual, seen), min(self.cuts + 1, 1000)
        return replace(self, usual=usual, scatter=scatter, cuts=cuts)


@dataclass(frozen=True)
class Trend:
    """How far one tool's measures lie from its operations' references."""

    offset: Floats
    scatter: float = _FIRST_SCATTER
    """Of the median channel's level."""
    cuts: int = 0
    """Those that were as expected."""

    def widened(self, channels: int) -> "Trend":
        if self.offset.shape[1] == channels:
            return self
        return replace(self, offset=widened(self.offset, channels, 0.0))

    def moved(self, step: Floats) -> "Trend":
        return replace(self, offset=self.offset + step)

    def learned(self, miss: Floats) -> "Trend":
        if np.isnan(miss[LEVEL]).all():
            return self
        follow = max(1 / (self.cuts + 1), TUNING.follow)  # a new cutter's own level is found at once
        scatter = self.scatter + _SLOWEST * (abs(middle(miss[LEVEL])) - self.scatter)
        return Trend(
            self.offset + follow * np.where(miss == miss, miss, 0.0), scatter, min(self.cuts + 1, 1000)
        )
