"""Which points are sent again after an input that comes very late.

It moves every later point of the curve, but a few of them show where the curve now runs.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from wearflow.life.inputs import SOURCES
from wearflow.life.record import Step
from wearflow.storage.ledger import Folded

REVISED_IN_FULL = 400
"""Up to so many cuts that have had a record all get a new one."""
_EVEN_POINTS = 32
_MOST_CORNERS = 48
_NEAR = 0.005
"""Of the curve's highest value: a point this near the outline is not needed."""


def left_out(folded: Sequence[Folded[bytes, Step]], known: Collection[str]) -> set[str]:
    """The ids of the cuts that get no new record. Only `known` ones may: sent before, and with no alert."""
    cuts = [(f.entry.id, f.result) for f in folded if f.result and SOURCES[f.entry.rank] == "cut"]
    kept = np.array([id not in known or bool(step.raised) for id, step in cuts], bool)
    if np.count_nonzero(~kept) <= REVISED_IN_FULL:
        return set()
    alerts = [step.state.episodes.open for _, step in cuts]
    kept[1:] |= [before != after for before, after in pairwise(alerts)]
    kept[np.linspace(0, len(cuts) - 1, _EVEN_POINTS).round().astype(int)] = True
    curves = np.array([_drawn(step) for _, step in cuts]).T
    near, places = _NEAR * np.abs(curves).max(), np.arange(len(cuts))
    for _ in range(_MOST_CORNERS):
        misses = np.max([np.abs(curve - np.interp(places, places[kept], curve[kept])) for curve in curves], 0)
        if misses.max() <= near:
            break
        kept[misses.argmax()] = True
    return {id for (id, _), keep in zip(cuts, kept, strict=True) if not keep}


def _drawn(step: Step) -> tuple[float, float, float]:
    if wear := step.standing.wear:
        return wear.wear_um, wear.wear_low_um, wear.wear_high_um
    return step.state.last_cut.health.load_growth or 0.0, 0.0, 0.0
