"""Tells channels that have died from a tool that no longer cuts, and from a drive that only rests."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from wearflow.force.channels import LEVEL, Floats, Mask, Signals, among, chosen, middle
from wearflow.force.operations.reference import Reference
from wearflow.force.operations.tuning import TUNING

Fault = Literal["missing", "constant", "faint", "clipped"]

_MOST = 0.75
_STEADY_CUTS = 3
_UNNAMED = "every feature"


@dataclass(frozen=True)
class Sensors:
    """The state of one machine's channels."""

    faults: Mapping[str, Fault] = field(default_factory=dict)
    resting: tuple[str, ...] = ()
    """Channels for which zero is no fault: an operator has said so, or a drive came back by itself."""
    clipped: bool = False
    """The last cut did."""


def in_air(signals: Signals, miss: Floats, reference: Reference) -> bool:
    """Whether nearly all channels fell together, but no lower than a spindle in air would take them.

    Drives count only where there is nothing else, as most of them hardly feel the cut.
    """
    known, drives = miss == miss, signals.drives
    voting = known & ~drives if (known & ~drives).any() else known
    limit = np.where(drives, TUNING.idle_drive, TUNING.air) if reference.cuts > 1 else TUNING.faint_if_unsure
    fallen = voting & (miss < np.minimum(limit, -reference.bounds()[LEVEL] / 2))
    most = signals.named and bool(fallen.sum() > _MOST * voting.sum())
    return most and middle(miss[fallen]) > TUNING.quieter_than_air


def checked(before: Sensors, signals: Signals, miss: Floats, reference: Reference) -> Sensors:
    """The channels' state after a cut whose levels are `miss` from those expected."""
    channels, levels = signals.channels, signals.measures[LEVEL]
    heard = np.isfinite(reference.usual[LEVEL])
    if not signals.named:  # any one such feature may be zero or negative in health
        return Sensors({_UNNAMED: "missing"} if np.isnan(levels).all() and heard.any() else {})
    was = {
        fault: among(channels, tuple(c for c, f in before.faults.items() if f == fault))
        for fault in ("faint", "constant")
    }
    flat = (levels == -np.inf) | (signals.drives & (miss < TUNING.quieter_than_air))
    resting = among(channels, before.resting) | (was["constant"] & ~flat & ~signals.sensors)
    # A sensor gives something in every operation. A drive is judged by what it does in this one.
    steady = heard & (reference.cuts >= _STEADY_CUTS) & (reference.scatter[LEVEL] < TUNING.step)
    needed = ~resting & (signals.sensors | steady | was["constant"])
    resting |= flat & ~needed & heard
    causes: dict[Fault, Mask] = {
        "faint": ~signals.drives
        & np.where(was["faint"], ~(miss > TUNING.back), miss < _faint(miss, reference)),
        "constant": flat & needed,
        "missing": np.isnan(levels) & heard,
        "clipped": signals.clipped,
    }
    faults = {channel: fault for fault, mask in causes.items() for channel in chosen(channels, mask)}
    return Sensors(faults, chosen(channels, resting), bool(signals.clipped.any()))


def _faint(miss: Floats, reference: Reference) -> Floats:
    """The miss below which a channel gives only noise. A fall that all channels share is no sensor's."""
    shared = min(np.fmax.reduce(miss, initial=-np.inf), 0.0)
    bound = (
        np.minimum(TUNING.air, -reference.bounds()[LEVEL]) if reference.cuts > 1 else TUNING.faint_if_unsure
    )
    return np.asarray(np.maximum(bound + shared, np.minimum(bound, TUNING.quieter_than_air)))
