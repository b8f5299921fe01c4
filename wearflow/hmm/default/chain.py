"""The hidden Markov part: left-to-right chains on one wear grid, one for each wear-rate regime."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.curves import WearCurve
from wearflow.hmm.default.pace import Pace

STATES = 96
HEADROOM = 1.5
"""The top of the grid, over the highest training reading."""
REGIMES = np.linspace(-2.0, 2.0, 7)
"""Each mode's wear rate, in standard deviations of the logarithm of the training tools' rates."""
BURSTINESS = 6.0
"""The variance of a chain's advance, in states, is 1 + this times its mean."""
KNOTS = 256


@dataclass(frozen=True)
class Chains:
    """Time is a clock: the cuts made, each weighted by the pace of its conditions."""

    grid_um: Floats
    """The states' wear, in even steps from zero."""
    clock: Floats
    """Rises from zero to the longest training life."""
    counter_um: Floats
    """The training tools' mean wear at each `clock`."""
    shape_um: Floats
    """Their mean wear at each `clock` once all are stretched to the longest life."""
    rates: Floats
    """How fast each mode runs through `shape_um`."""
    log_prior: Floats

    @cached_property
    def life(self) -> float:
        """A typical tool's life on the clock."""
        return float(self.clock[-1] / np.median(self.rates))

    def counted_um(self, clock: float) -> float:
        """The mode that ignores the signals. It goes on rising after the longest training life."""
        return float(min(self.counter_at(np.asarray(clock)), self.grid_um[-1]))

    def counter_at(self, clocks: Floats) -> Floats:
        """The same, with no top."""
        overrun = np.maximum(clocks / self.clock[-1] - 1.0, 0.0)
        return np.interp(clocks, self.clock, self.counter_um) + 0.25 * self.counter_um[-1] * overrun

    def modes_at(self, clocks: Floats) -> Floats:
        """Each mode's wear if no signal corrects it, shape (clocks, modes)."""
        clocks = np.outer(clocks, self.rates)
        overrun = np.maximum(clocks / self.clock[-1] - 1.0, 0.0)
        return np.interp(clocks, self.clock, self.shape_um) + self.shape_um[-1] * overrun

    def new_beliefs(self) -> Floats:
        beliefs = np.zeros((len(self.rates), len(self.grid_um)))
        beliefs[:, 0] = 1.0
        return advance(beliefs, np.full(len(self.rates), self.shape_um[0] / self.grid_um[1]))

    def advanced(self, beliefs: Floats, start: float, end: float) -> Floats:
        """Each mode's belief after the clock has run on, at one cost however far it ran."""
        wear_um = self.modes_at(np.array([start, end]))
        return advance(beliefs, (wear_um[1] - wear_um[0]) / self.grid_um[1])


def advance(beliefs: Floats, mean_states: Floats) -> Floats:
    """Moves each row up by a negative binomial number of states; the top state absorbs.

    Such steps add up, so one jump over many cuts equals the single steps that it skips.
    """
    states = beliefs.shape[1]
    size = np.clip(mean_states, 0.0, 4.0 * states)[:, None] / BURSTINESS
    taken = np.arange(states - 1.0)
    odds = (size + taken) / (taken + 1.0) * (BURSTINESS / (1.0 + BURSTINESS))
    steps = np.cumprod(np.hstack([(1.0 + BURSTINESS) ** -size, odds]), axis=1)
    moved = np.array([np.convolve(row, step)[:states] for row, step in zip(beliefs, steps, strict=True)])
    moved[:, -1] = np.maximum(1.0 - moved[:, :-1].sum(axis=1), 0.0)
    return moved


def fit_chains(curves: Sequence[WearCurve], pace: Pace) -> Chains:
    paces = np.array([pace.of(curve.history.conditions)[0] for curve in curves])
    lives = paces * [curve.life_cuts for curve in curves]
    # Knots crowd at the start, where a tool runs in.
    shares = np.linspace(0.0, 1.0, KNOTS) ** 2
    clock = shares * lives.max()
    counter_um = np.mean([curve.at(clock / p) for curve, p in zip(curves, paces, strict=True)], axis=0)
    stretched_um = np.array([curve.at(shares * curve.life_cuts) for curve in curves])
    # A little steady wear is mixed in, so that no chain stands still where the readings happened to.
    shape_um = 0.9 * stretched_um.mean(axis=0) + 0.1 * shares * stretched_um[:, -1].mean()
    log_rates = np.log(np.maximum(stretched_um[:, -1], 1.0) / lives)
    # One imagined tool that is 40% off keeps the regimes apart when the few real ones agree.
    spread = np.sqrt((np.sum((log_rates - log_rates.mean()) ** 2) + 0.4**2) / len(curves))
    rates = lives.max() / np.exp(np.log(lives).mean()) * np.exp(max(spread, 0.2) * REGIMES)
    top_um = HEADROOM * max(stretched_um.max(), 1.0)
    return Chains(np.linspace(0.0, top_um, STATES), clock, counter_um, shape_um, rates, -0.5 * REGIMES**2)
