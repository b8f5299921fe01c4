"""Which side of a change is the cut? The one that shakes more, or else the one further from zero."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from wearflow.force.cuts.air import Air, Floats, Mask, level_of
from wearflow.force.cuts.tape import MEAN, VARIANCE, Blocks

_SAME_CUT = 16.0  # in variance: milling that changes by less has only changed its load

Verdict = Literal["cut", "air", "same", "wait"]


def judge_lead(lead: Air, blocks: Blocks, both_mill: Callable[[], bool]) -> Verdict:
    """What `blocks` are, given that they differ from the start of the signal, which could be anything."""
    half = blocks[:, blocks.shape[1] // 2 :]
    after = Air.of(half, lead.size)
    is_louder = bool((np.median(lead.loudness(half), axis=0) > 1).any())
    is_mild = np.median(lead.load(half)) < _SAME_CUT / 3 and (after.spread >= lead.spread / _SAME_CUT).all()
    if is_mild and both_mill():
        return "same"
    moved = np.median(lead.shift(half), axis=0) > 1
    sinks = moved.any() and (abs(after.level) < abs(lead.level))[moved].all()
    is_hushed = lead.hushed(half).any() and not is_louder
    if not (sinks or is_hushed):
        return "cut"
    if _is_fading(lead, half, moved):
        return "wait"
    # Power and current fall to any idle level. A negative level is a force, and in air that is near zero.
    has_fallen = sinks and ((after.level > 0) | (abs(after.level) < abs(lead.level) / 4))[moved].all()
    return "air" if is_hushed or (has_fallen and not is_louder) else "cut"


def _is_fading(lead: Air, blocks: Blocks, moved: Mask) -> bool:
    """The tool is still on its way out, so it is too early to take these blocks for air."""
    middle = blocks.shape[1] // 2
    early, late = blocks[:, :middle], blocks[:, middle:]
    if not middle:
        return False
    step = abs(level_of(late) - level_of(early))
    noise = 3 * np.sqrt(blocks[VARIANCE].max(axis=0) / lead.size + lead.wander)
    sinking = step > np.maximum(0.02 * abs(blocks[MEAN, -1] - lead.level), noise)
    return bool(sinking[moved].any())


def is_settling(air: Air, blocks: Blocks, home: Floats | None, shortest: int) -> bool:
    """A change that is no cut: nothing shakes more, and it is quieter, or a return to an earlier level."""
    if ((air.loudness(blocks) > 1).sum(axis=0) >= shortest).any():
        return False
    loaded = blocks[:, air.load(blocks) > 1]
    level = level_of(loaded)
    moved = np.median(air.shift(loaded), axis=0) > 1
    is_back = air.hushed(loaded) | (abs(level) < 0.1 * abs(air.level))  # as after an amplifier's reset
    if home is not None:
        is_back |= abs(level - home) < abs(air.level - home)
    return bool(moved.any() and is_back[moved].all())
