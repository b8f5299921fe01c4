"""Sudden changes against the reference: steps of the level, and the marks of a damaged edge."""

import numpy as np

from wearflow.force.channels import KURTOSIS, LEVEL, RIPPLE, SKEW, UNEVENNESS, Floats, Mask, middle
from wearflow.force.operations.reference import Reference, Trend
from wearflow.force.operations.tuning import TUNING

_MOST = 0.75
_ALIKE = np.log(2.5)  # of two steps' sizes
_SHAPE_SCATTERS = 1.7  # times the usual bounds; moments are heavy-tailed
_SHAPE_CUTS = 3


def common_step(miss: Floats, trend: Trend) -> float:
    """The change that most channels' levels share, if it is too sudden for wear; else 0."""
    levels = miss[LEVEL]
    shared = middle(levels)
    if abs(shared) <= max(TUNING.step, TUNING.step_scatters * trend.scatter):
        return 0.0
    return shared if (levels / shared > 1 / 3).sum() >= _MOST * (levels == levels).sum() else 0.0


def lone_steps(miss: Floats, reference: Reference) -> Mask:
    """The channels whose own level is far off, as from interference or another amplifier setting."""
    return np.abs(miss[LEVEL]) > np.maximum(TUNING.lone_step, reference.bounds()[LEVEL])


def repeated(miss: Floats, earlier: Floats, off: Mask, shared: float) -> Mask:
    """Which of the measures that are `off` were as far off in an earlier cut.

    With a `shared` step all channels go together, also one whose own noise hides it.
    """
    with np.errstate(all="ignore"):
        again = off & (np.abs(np.log(miss / earlier)) < _ALIKE)
    return off & (2 * again[LEVEL].sum() > off[LEVEL].sum()) if shared else again | (off & again[LEVEL])


def rippled(miss: Floats, reference: Reference) -> Mask:
    """The channels that shake far more at much the same load, if they are a third of those that can tell."""
    rise = miss[RIPPLE]
    found = (rise > np.maximum(TUNING.ripple, reference.bounds()[RIPPLE] / 2)) & (
        rise - miss[LEVEL] > TUNING.ripple / 2
    )
    return found & (reference.cuts >= _SHAPE_CUTS) & (3 * found.sum() >= (rise == rise).sum())


def damaged(miss: Floats, reference: Reference) -> Mask:
    """Marks, by measure and channel, of teeth that became uneven or a rise that came with a new shape."""
    marks = np.zeros(miss.shape, bool)
    if reference.cuts < _SHAPE_CUTS:
        return marks
    bounds = reference.bounds()
    uneven = miss[UNEVENNESS] > np.maximum(TUNING.unevenness, bounds[UNEVENNESS])
    risen = miss[LEVEL] > np.maximum(TUNING.shape_level, bounds[LEVEL] / 2)
    shape = slice(SKEW, KURTOSIS + 1)
    reshaped = (np.abs(miss[shape]) > np.maximum(TUNING.shape, _SHAPE_SCATTERS * bounds[shape])).any(axis=0)
    marks[UNEVENNESS], marks[LEVEL] = uneven, risen & reshaped & ~uneven
    channels = (miss[LEVEL] == miss[LEVEL]).sum()
    # A jump in every channel is likelier a hard spot, so more of them must have changed shape.
    share = 2 / 3 if (miss[LEVEL] > TUNING.jump).sum() == channels else 1 / 2
    # Power and current cannot show single teeth, so two channels that do are enough.
    return marks & (uneven.sum() >= 2 or marks.sum() >= share * channels)
