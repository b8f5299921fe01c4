"""The picture behind an alert: one channel over the tool's last cuts, against what was expected."""

import numpy as np

from wearflow.force.channels import LEVEL, RIPPLE, Floats, widened
from wearflow.force.operations.tuning import TUNING
from wearflow.records.condition import Trace

_CUTS = 12
_MOST_LOG = 30.0


def remembered(misses: Floats, miss: Floats) -> Floats:
    """The last cuts' misses of the level and the ripple, with one more."""
    return np.concatenate([widened(misses[1 - _CUTS :], miss.shape[1]), miss[None, : RIPPLE + 1]])


def trace(
    misses: Floats, expected: Floats, measure: int, at: int, channel: str, margin: float
) -> Trace | None:
    """Cuts of other operations are drawn on the scale of this one."""
    usual, values = expected[measure, at], misses[:, measure, at]
    known = np.flatnonzero(values == values)
    if usual != usual or not len(known):
        return None

    def sizes(logarithms: Floats) -> tuple[float, ...]:
        return tuple(float(f"{x:.4g}") for x in np.exp(np.clip(usual + logarithms, -_MOST_LOG, _MOST_LOG)))

    above = margin * (TUNING.jump if measure == LEVEL else TUNING.ripple)
    return Trace(
        channel=(channel if measure == LEVEL else f"{channel} ripple")[:300],
        along="cuts",
        at=tuple((known + 1.0 - len(values)).tolist()),
        level=sizes(values[known]),
        low=sizes(np.full(len(known), margin * TUNING.air)),
        high=sizes(np.full(len(known), above)),
    )
