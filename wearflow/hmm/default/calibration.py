"""How far to trust the signals and how wide to make the interval, from training tools left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.default.arrays import Floats

TRUSTS = np.linspace(0.0, 1.0, 21)
LOOKS_A_TOOL = 3.0
"""A tool's errors run together, so all its cuts count as this many independent ones."""
USUAL_WIDTH = 0.2
"""That of one imagined tool, so that a few tools that happen to agree do not give a narrow interval."""
UNTESTED_WIDTH = 0.35
NORMAL_90 = 1.645


@dataclass(frozen=True)
class Calibration:
    trust: float
    """The weight of the modes that read the signals; the counter has the rest."""
    width: float
    """Half the 90% interval, as a share of `error_scale_um`."""
    blind_width: float
    """The same when no signal can be read."""


@dataclass(frozen=True)
class Trial:
    """One training tool, followed by a model that never saw it. The arrays run over its cuts."""

    filtered_um: Floats
    counted_um: Floats
    true_um: Floats
    doubt_um: Floats
    """Of `true_um`, between readings."""


def error_scale_um(wear_um: Floats | float, top_um: float) -> Floats | float:
    """Errors grow with wear, but are not nil on a new tool. `top_um` is the top of the wear grid."""
    return 0.8 * wear_um + 0.13 * top_um


def calibrate(trials: Sequence[Trial], chance_of_a_trend: float, top_um: float) -> Calibration:
    # Beforehand, the signals are either useless or, if they trend, likely to deserve much trust.
    belief = TRUSTS**2 / np.sum(TRUSTS**2) * chance_of_a_trend
    belief[0] = 2 * (1 - chance_of_a_trend) + 1e-4
    tools = len(trials)
    if tools < 2:
        # No tool can be left out to expose a drifting sensor, so only a near-certain trend earns trust.
        trust = float(belief @ TRUSTS / belief.sum()) * chance_of_a_trend**2
        return Calibration(trust, UNTESTED_WIDTH, 1.25 * UNTESTED_WIDTH)

    share = np.concatenate([np.full(len(t.true_um), 1 / len(t.true_um) / tools) for t in trials])
    filtered, counted, true, doubt = np.hstack(
        [(t.filtered_um, t.counted_um, t.true_um, t.doubt_um) for t in trials]
    )
    offered = filtered - counted
    squares = ((counted + TRUSTS[:, None] * offered - true) ** 2 + doubt**2) @ share + 1e-9
    belief *= (squares / squares.min()) ** (-LOOKS_A_TOOL / 2 * (tools - 1))
    trust = float(belief @ TRUSTS / belief.sum())

    # Few tools understate the spread of all. With two, though, each trial's model knew a single tool,
    # and the errors overstate those of the model that knows both.
    allowance = 0.75 if tools == 2 else 1 + 2 / tools

    def width(wear_um: Floats) -> float:
        square = share @ (((wear_um - true) ** 2 + doubt**2) / error_scale_um(wear_um, top_um) ** 2)
        return float(np.sqrt((tools * allowance * NORMAL_90**2 * square + USUAL_WIDTH**2) / (tools + 1)))

    sighted = width(counted + trust * offered)
    return Calibration(trust, sighted, max(width(counted), (1 + 0.25 * trust) * sighted))
