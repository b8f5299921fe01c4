"""Tells channels that have died from a tool that no longer cuts."""

import math
from collections.abc import Collection, Mapping
from statistics import median_high

_FAINT = math.log(0.3)
_FAINT_IF_UNSURE = math.log(0.1)
_BACK = math.log(0.4)
_QUIETER_THAN_AIR = math.log(0.012)
_COLLAPSED_SHARE = 0.75


def collapsed(changes: Mapping[str, float], sure: bool) -> bool:
    """Whether nearly all channels fell together, but no lower than a spindle in air would take them.

    `changes` are in log level. They are not `sure` if taken from one cut, which may be a hard spot.
    """
    fallen = [change for change in changes.values() if change < (_FAINT if sure else _FAINT_IF_UNSURE)]
    return len(fallen) > _COLLAPSED_SHARE * len(changes) and median_high(fallen) > _QUIETER_THAN_AIR


def faint(changes: Mapping[str, float], unsure: Collection[str], faulty: Collection[str]) -> list[str]:
    """The channels that give only noise. The `unsure` ones are judged against how far the rest fell."""
    shared = min(max(changes.values(), default=0.0), 0.0)
    found = []
    for channel, change in changes.items():
        limit = _BACK if channel in faulty else _FAINT
        if channel in unsure:
            limit = (
                _FAINT_IF_UNSURE if channel in faulty else max(_FAINT_IF_UNSURE + shared, _QUIETER_THAN_AIR)
            )
        if change < limit:
            found.append(channel)
    return found
