"""How to weigh the modes of evidence and how wide to make the interval, from training tools left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from wearflow.hmm.arrays import Floats, check_array
from wearflow.hmm.default.readings import INDEX, LEVEL_TREES, READINGS
from wearflow.hmm.default.tuning import Tuning
from wearflow.kernels import kernel

_STEPS = np.linspace(0.0, 1.0, 21)
_SPLITS = np.array([split for split in product(range(9), repeat=READINGS) if sum(split) == 8]) + 1 / 3
_SPLITS /= _SPLITS.sum(axis=1, keepdims=True)
_NORMAL_90 = 1.645


@dataclass(frozen=True, eq=False)
class Calibration:
    law: float
    """The wear law's weight in the estimate that reads no signal; the counter has the rest."""
    trust: float
    """The signals' weight against that estimate."""
    readings: Floats
    """Each reading's share of the trust."""
    width: float
    """Half the 90% interval, as a share of `error_scale_um`."""
    blind_width: float
    """The same when no signal can be read."""

    def __post_init__(self) -> None:
        check_array("the readings' weights", self.readings, (READINGS,), 0.0, 1.0)
        check_array("the weights", np.array([self.law, self.trust, self.readings[INDEX] - 1e-9]), (3,), 0, 1)
        check_array("the interval's widths", np.array([self.width, self.blind_width]), (2,), 0.0)


@dataclass(frozen=True, eq=False)
class Trial:
    """One training tool, followed by a model that never saw it. The arrays run over its cuts."""

    counter_um: Floats
    law_um: Floats
    readings_um: Floats
    """Each filtered reading, (cuts, readings); NaN until it has had a signal to go by."""
    familiarity: Floats
    true_um: Floats
    doubt_um: Floats
    """Of `true_um`, between readings."""
    top_um: float


def error_scale_um(wear_um: Floats | float, top_um: float, tuning: Tuning) -> Floats | float:
    """Errors grow with wear, but are not nil on a new tool. `top_um` is the top of the wear grid."""
    return wear_um + tuning.error_floor * top_um


def offers_um(
    readings_um: Floats, blind_um: Floats, familiarity: Floats, top_um: float, tuning: Tuning
) -> Floats:
    """What each reading would add to the blind estimate, (cuts, readings).

    The index stands in for trees that are off their ground: at a strange level, or past their training wear.
    """
    return _offers_um(readings_um, blind_um, familiarity, tuning.headroom / top_um, tuning.trees_reach)


@kernel
def _offers_um(
    readings_um: Floats, blind_um: Floats, familiarity: Floats, per_um: float, reach: float
) -> Floats:
    offers = np.zeros(readings_um.shape)
    for t, offer in enumerate(offers):
        for r in range(READINGS):
            offer[r] = readings_um[t, r] - blind_um[t] if readings_um[t, r] == readings_um[t, r] else 0.0
        index = offer[INDEX]
        offer[LEVEL_TREES] = index + familiarity[t] * (offer[LEVEL_TREES] - index)
        past = min(max((index + blind_um[t]) * per_um - reach, 0.0) / (1.001 - reach), 1.0)
        for r in range(READINGS):
            offer[r] += past * max(index - offer[r], 0.0)
    return offers


def calibrate(
    trials: Sequence[Trial], chance_of_a_trend: float, top_um: float, tuning: Tuning
) -> Calibration:
    """Each weight is its posterior mean, so that a few tools move it only a little from its prior."""
    # Beforehand, the signals are either useless or, if they trend, likely to deserve much trust.
    trusts = _STEPS**tuning.trust_prior / np.sum(_STEPS**tuning.trust_prior) * chance_of_a_trend
    trusts[0] = 2 * (1 - chance_of_a_trend) + 1e-4
    splits = np.prod(_SPLITS ** (np.array(tuning.reading_prior) - 1), axis=1)
    if len(trials) < 2:
        # No tool can be left out to expose a drifting sensor, so only a near-certain trend earns trust.
        trust = float(trusts @ _STEPS / trusts.sum()) * chance_of_a_trend**3
        width = tuning.untested_width
        return Calibration(0.0, trust, splits @ _SPLITS / splits.sum(), width, (1 + tuning.widening) * width)

    laws = _likelihood(
        [(t.counter_um, (t.law_um - t.counter_um)[:, None]) for t in trials], _STEPS[:, None], trials, tuning
    )
    laws *= 1 - _STEPS  # the counter assumes no form, so it is the likelier beforehand
    law = float(laws @ _STEPS / laws.sum())
    blind = [t.counter_um + law * (t.law_um - t.counter_um) for t in trials]
    offers = [
        offers_um(t.readings_um, um, t.familiarity, t.top_um, tuning)
        for t, um in zip(trials, blind, strict=True)
    ]
    candidates = (_STEPS[:, None, None] * _SPLITS).reshape(-1, READINGS)
    belief = np.outer(trusts, splits).ravel() * _likelihood(
        list(zip(blind, offers, strict=True)), candidates, trials, tuning
    )
    weights = belief @ candidates / belief.sum()
    trust = float(weights.sum())

    width = _width(
        [um + offer @ weights for um, offer in zip(blind, offers, strict=True)], trials, top_um, tuning
    )
    blind_width = max(_width(blind, trials, top_um, tuning), (1 + tuning.widening * trust) * width)
    shares = (weights + 1e-6) / (trust + READINGS * 1e-6)
    return Calibration(law, min(trust, 1.0), shares, width, blind_width)


def _likelihood(
    offered: Sequence[tuple[Floats, Floats]], weights: Floats, trials: Sequence[Trial], tuning: Tuning
) -> Floats:
    """Of each row of `weights`, by the mean over tools of the RMSE of a base plus the weighted offers."""
    errors_um = sum(
        np.sqrt(np.mean((base + weights @ offers.T - trial.true_um) ** 2 + trial.doubt_um**2, axis=1) + 1e-9)
        for (base, offers), trial in zip(offered, trials, strict=True)
    )
    likelihood: Floats = (errors_um / np.min(errors_um)) ** (-tuning.looks_a_tool * (len(trials) - 1))
    return likelihood + 1e-300


def _width(estimates_um: Sequence[Floats], trials: Sequence[Trial], top_um: float, tuning: Tuning) -> float:
    square = np.mean(
        [
            np.mean(((um - t.true_um) ** 2 + t.doubt_um**2) / error_scale_um(um, top_um, tuning) ** 2)
            for um, t in zip(estimates_um, trials, strict=True)
        ]
    )
    tools = len(trials)
    allowance = tuning.two_tool_variance if tools == 2 else 1 + tuning.few_tool_variance / tools**2
    return float(np.sqrt((tools * allowance * _NORMAL_90**2 * square + tuning.usual_width**2) / (tools + 1)))
