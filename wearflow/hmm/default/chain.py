"""Wear against work when no signal corrects it: the counter, the wear law, and the chains' regimes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.arrays import LONGEST_AXIS, Floats, check_array
from wearflow.hmm.default.curves import WearCurve
from wearflow.hmm.default.kernels import interpolate
from wearflow.hmm.default.tuning import Tuning

COUNTER, LAW, REGIMES = 0, 1, slice(2, None)
"""The columns of `Chains.wear_um`."""

_KNOTS = 385
_TABLE_LIVES = 4.0
_LAW_START = 0.3  # added to the work before its logarithm, as a cut may have no time


@dataclass(frozen=True, eq=False)
class Chains:
    """Left-to-right chains on one grid of wear states, one for each regime of wear."""

    top_um: float
    """The states' wear rises in even steps from zero to this."""
    life: float
    """A typical training tool's, in work."""
    longest_life: float
    work: Floats
    """Rises from zero."""
    wear_um: Floats
    """At each `work`: the training tools' mean wear, the power law's, then each regime's."""
    log_prior: Floats
    """Of the regimes."""

    def __post_init__(self) -> None:
        check_array(
            "the top and the lives", np.array([self.top_um, self.life, self.longest_life]), (3,), 1e-9
        )
        (knots,) = check_array("work", self.work, (None,), 0.0)
        (regimes,) = check_array("the regimes' prior", self.log_prior, (None,))
        check_array("the wear curves", self.wear_um, (knots, 2 + regimes), 0.0)
        if not 1 <= regimes <= LONGEST_AXIS or knots < 2 or (np.diff(self.work) < 1e-15).any():
            raise ValueError("there are no regimes, or their work does not rise")

    def at(self, work: Floats) -> Floats:
        """A row of `wear_um` for each of `work`. Past the table, each curve goes on straight."""
        return interpolate(self.work, self.wear_um, self.work[1:-1].searchsorted(work), work)


def blind_wear_um(curves_um: Floats, law: float) -> Floats:
    """The estimate that reads no signal, from rows of `Chains.at`. `law` is the wear law's weight."""
    return curves_um[:, COUNTER] + law * (curves_um[:, LAW] - curves_um[:, COUNTER])


@dataclass(frozen=True, eq=False)
class Worn:
    """A training tool's wear against its work."""

    curve: WearCurve
    cuts: Floats
    """From zero to its last cut or reading."""
    work: Floats

    def at(self, work: Floats) -> Floats:
        return self.curve.at(np.interp(work, self.work, self.cuts))


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """log(wear + `floor_um`) = a tool's level + `power` × log(work)."""

    power: float
    levels: Floats
    floor_um: float

    def wear_um(self, work: Floats, levels: Floats) -> Floats:
        """Shape (work, levels)."""
        return np.maximum(np.exp(levels + self.power * np.log(work[:, None] + _LAW_START)) - self.floor_um, 0)


def fit_power_law(tools: Sequence[Worn], tuning: Tuning) -> PowerLaw:
    """The power comes from within the tools, so a slow tool that lasts long does not flatten it."""
    spread = np.linspace(0.0, 1.0, tuning.cuts_a_tool)
    work = np.array([np.quantile(tool.work[1:], spread) for tool in tools])
    wear_um = np.array([tool.at(own) for tool, own in zip(tools, work, strict=True)])
    floor_um = tuning.law_floor * max(float(wear_um.mean()), 1.0)
    # Weighted by wear, since errors are scored in µm and not as ratios.
    x, y, weights = np.log(work + _LAW_START), np.log(wear_um + floor_um), wear_um + floor_um
    along = x - np.average(x, 1, weights, keepdims=True)
    power = float(
        np.clip(
            (np.sum(weights * along * y) + 1e-6) / (np.sum(weights * along**2) + 1e-6), *tuning.law_powers
        )
    )
    return PowerLaw(power, np.average(y - power * x, 1, weights), floor_um)


def fit_chains(tools: Sequence[Worn], tuning: Tuning) -> Chains:
    """Half the regimes run through the training tools' mean curve, and half follow the power law."""
    lives = np.array([tool.work[-1] for tool in tools])
    work = np.linspace(0.0, 1.0, _KNOTS) ** 2 * _TABLE_LIVES * lives.max()  # crowded where a tool runs in
    counter_um = np.mean([tool.at(work) for tool in tools], axis=0)
    counter_um += tuning.counter_overrun * counter_um[-1] * np.maximum(work / lives.max() - 1.0, 0.0)

    deviations = np.linspace(-2.0, 2.0, tuning.regimes)
    shares = np.linspace(0.0, 1.0, _KNOTS) ** 2
    stretched_um = np.array([tool.at(shares * tool.work[-1]) for tool in tools])
    shape_um = (1 - tuning.straightening) * stretched_um.mean(
        axis=0
    ) + tuning.straightening * shares * stretched_um[:, -1].mean()
    life = float(np.exp(np.log(lives).mean()))
    spread = _spread(np.log(np.maximum(stretched_um[:, -1], 1.0) / lives), tuning.rate_scatter, tuning)
    lived = np.outer(work / life, np.exp(spread * deviations))
    curves_um = np.interp(lived, shares, shape_um) + shape_um[-1] * np.maximum(lived - 1.0, 0.0)

    law = fit_power_law(tools, tuning)
    spread = _spread(law.levels, tuning.level_scatter, tuning)
    laws_um = law.wear_um(work, law.levels.mean() + spread * np.r_[0.0, deviations])
    return Chains(
        top_um=tuning.headroom * max(float(stretched_um.max()), 1.0),
        life=life,
        longest_life=float(lives.max()),
        work=work,
        wear_um=np.c_[counter_um, laws_um, curves_um],
        log_prior=np.tile(-0.5 * deviations**2, 2),
    )


def _spread(log_rates: Floats, prior: float, tuning: Tuning) -> float:
    """A standard deviation with a prior worth one tool, which keeps regimes apart when a few tools agree."""
    return max(float(np.sqrt(log_rates.var() + prior**2 / len(log_rates))), tuning.least_spread)
