"""Which side of a change is the cut? The one that shakes more, or else the one further from zero."""

from typing import Literal

import numpy as np

from wearflow.force.cuts.events import Floats, Mask
from wearflow.force.cuts.finding.blocks import MEAN, VARIANCE, Blocks
from wearflow.force.cuts.finding.noise_floor import Channels, NoiseFloor, level_of

_SAME_CUT = 16.0  # in variance: milling that changes by less has only changed its load

Verdict = Literal["cut", "air", "wait"]


def is_mild(before: NoiseFloor, blocks: Blocks, channels: Channels) -> bool:
    """Whether these channels have changed by no more than a cut's load does along its path."""
    half = blocks[:, blocks.shape[1] // 2 :]
    stays_loud = (NoiseFloor.of(half, before.size).spread >= before.spread / _SAME_CUT)[channels].all()
    return bool(stays_loud and np.median(before.load(half, channels)) < _SAME_CUT / 3)


def judge_first_change(before: NoiseFloor, blocks: Blocks) -> Verdict:
    """What `blocks` are, given that they differ from the start of the signal, which could be anything."""
    half = blocks[:, blocks.shape[1] // 2 :]
    after = NoiseFloor.of(half, before.size)
    is_louder = bool((np.median(before.loudness(half), axis=0) > 1).any())
    moved = np.median(before.shift(half), axis=0) > 1
    sinks = moved.any() and (abs(after.level) < abs(before.level))[moved].all()
    is_quieter = before.is_quieter(half).any() and not is_louder
    if not (sinks or is_quieter):
        return "cut"
    if _is_fading(before, half, moved):
        return "wait"
    # Power and current fall to any idle level. A negative level is a force, and in air that is near zero.
    has_fallen = sinks and ((after.level > 0) | (abs(after.level) < abs(before.level) / 4))[moved].all()
    return "air" if is_quieter or (has_fallen and not is_louder) else "cut"


def _is_fading(before: NoiseFloor, blocks: Blocks, moved: Mask) -> bool:
    """Whether the tool is still on its way out, so that it is too early to take these blocks for air."""
    middle = blocks.shape[1] // 2
    early, late = blocks[:, :middle], blocks[:, middle:]
    if not middle:
        return False
    step = abs(level_of(late) - level_of(early))
    noise = 3 * np.sqrt(blocks[VARIANCE].max(axis=0) / before.size + before.wander)
    sinking = step > np.maximum(0.02 * abs(blocks[MEAN, -1] - before.level), noise)
    return bool(sinking[moved].any())


def is_settling(floor: NoiseFloor, blocks: Blocks, last_zero: Floats | None, shortest: int) -> bool:
    """Whether a change is no cut: nothing shakes more, and it is quieter, or back at an earlier level."""
    if ((floor.loudness(blocks) > 1).sum(axis=0) >= shortest).any():
        return False
    loaded = blocks[:, floor.load(blocks) > 1]
    level = level_of(loaded)
    moved = np.median(floor.shift(loaded), axis=0) > 1
    is_back = floor.is_quieter(loaded) | (
        abs(level) < 0.1 * abs(floor.level)
    )  # as after an amplifier's reset
    if last_zero is not None:
        is_back |= abs(level - last_zero) < abs(floor.level - last_zero)
    return bool(moved.any() and is_back[moved].all())
