"""Tells channels that have died from a tool that no longer cuts, and from a drive that only rests."""

import numpy as np

from wearflow.force.channels import LEVEL, Floats, Mask, middle
from wearflow.force.operations.reference import Reference
from wearflow.force.operations.tuning import TUNING

_MOST = 0.75
_STEADY_CUTS = 3


def in_air(miss: Floats, reference: Reference, drives: Mask) -> bool:
    """Whether nearly all channels fell together, but no lower than a spindle in air would take them.

    Drives count only where there is nothing else, as most of them hardly feel the cut.
    """
    known = miss == miss
    voting = known & ~drives if (known & ~drives).any() else known
    limit = np.where(drives, TUNING.idle_drive, TUNING.air) if reference.cuts > 1 else TUNING.faint_if_unsure
    fallen = voting & (miss < np.minimum(limit, -reference.bounds()[LEVEL] / 2))
    return bool(fallen.sum() > _MOST * voting.sum()) and middle(miss[fallen]) > TUNING.quieter_than_air


def flat(levels: Floats, reference: Reference, sensors: Mask) -> Mask:
    """The channels that give nothing at all. Only a sensor must give something in every operation."""
    steady = (reference.cuts >= _STEADY_CUTS) & (reference.scatter[LEVEL] < TUNING.step)
    return (levels == -np.inf) & (sensors | (steady & np.isfinite(reference.usual[LEVEL])))


def faint(miss: Floats, reference: Reference, drives: Mask, was_faulty: Mask) -> Mask:
    """The channels that give only noise. One that was faulty stays so until it is known to be back."""
    if reference.cuts > 1:
        limit = np.minimum(TUNING.air, -reference.bounds()[LEVEL])
    else:  # against how far the rest fell
        shared = min(np.fmax.reduce(miss, initial=-np.inf), 0.0)
        limit = max(TUNING.faint_if_unsure + shared, TUNING.quieter_than_air)
    return ~drives & np.where(was_faulty, ~(miss > TUNING.back) & (miss == miss), miss < limit)
