"""Holds an open cut's points against the bands of the operations that it may be.

A *track* is one band at one feed override. The cut has left its band when no track explains it any more.
Each track takes the cut's own start as its height, so a gain that changed between cuts is no departure.
"""

import math
from dataclasses import dataclass

import numpy as np

from wearflow.force.bands.limits import (
    AIR,
    ENTRY,
    IDLE,
    LENGTH,
    LOWER,
    STEP,
    STOPPED,
    TAIL,
    TOP,
    UPPER,
    USUAL_HIGH,
    USUAL_LOW,
    WAIT,
    Limits,
)
from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import Floats, Mask
from wearflow.kernels import kernel
from wearflow.records.samples import Samples

INSIDE, FELL, ROSE, MISSING = range(4)

# Of a band: the point of entry (-1 before it), the points in air before that, and the sum of its misfits.
ENTERED, IN_AIR, MISFIT = range(3)
# Of a track: its points below and above the band, inside it, and after the exit; and whether it holds.
_BELOW, _ABOVE, _WITHIN, _AFTER, _STATUS = range(5)
_HOLDS, _LEFT, _ENDED = range(3)
_REACHED, _LEAST = range(2)

_SPEEDS = np.array(TUNING.speeds)
_FALL, _RISE = TUNING.fall_points, TUNING.rise_points
_MOST = 0.75  # of the channels must fall, so that one dead amplifier is no broken tool
_OVERRUN = 1.15
_ALIKE = 0.02  # a point's worth of misfit that does not tell two operations apart
_RAMP_POINTS = 2
_step = kernel(_nrt=False)
"""For what allocates nothing. Counting the references to each row would take most of its time."""


@dataclass(frozen=True)
class Tracks:
    """The arrays of a comparison, which it writes to. Their first axis runs over bands, the due one first."""

    bands: Floats
    counts: Floats
    """(bands, speeds, 5)."""
    heights: Floats
    """(bands, speeds, 2, channels): the most and the least that the cut has been of the usual level."""

    @classmethod
    def start(cls, bands: int, channels: int) -> "Tracks":
        heights = np.zeros((bands, len(_SPEEDS), 2, channels))
        heights[:, :, _LEAST] = np.inf
        return cls(np.tile([-1.0, 0.0, 0.0], (bands, 1)), np.zeros((bands, len(_SPEEDS), 5)), heights)

    def copy(self) -> "Tracks":
        return Tracks(self.bands.copy(), self.counts.copy(), self.heights.copy())

    def compare(
        self, points: Samples, first: int, limits: Limits, air: Floats, trusts_due: bool
    ) -> tuple[int, int, int]:
        """Up to the first departure: its kind or INSIDE, its band, and its point from the cut's start.

        `air` is each channel's level before this cut, or 0.
        """
        return _compare(points, first, *limits, air, trusts_due, self.bands, self.counts, self.heights)

    def likeliest(self, points: int) -> int:
        """The band that fits best after so many points."""
        return int(_likeliest(self.bands, points))

    def alike(self, points: int) -> list[int]:
        """The bands that fit about as well as the due one, or better."""
        return np.flatnonzero(self.bands[:, MISFIT] <= self.bands[0, MISFIT] + _ALIKE * points).tolist()

    def height(self, band: int, rose: bool) -> Floats:
        """The factor on each channel's upper or lower limit, at the programmed feed."""
        reached, least = self.heights[band, 0]
        return (
            np.where(least < np.inf, np.maximum(least, 1.0), 1.0) if rose else np.where(reached, reached, 1)
        )


@_step
def _engagement(point: Floats, channels: Floats, air: Floats, votes: Mask) -> tuple[bool, bool]:
    """Whether the tool is in the material, and whether it is in air. Marks the channels that vote now."""
    voters = loaded = idle = 0
    for channel in range(len(point)):
        # Air that is fainter than usual shows a lower gain, at which a cut might pass for air.
        level, usual_air = point[channel], channels[AIR, channel]
        gain = air[channel] / usual_air if 0 < air[channel] < usual_air else 1.0
        votes[channel] = channels[TOP, channel] > 0 and level >= channels[STOPPED, channel] * gain
        if votes[channel]:
            voters += 1
            loaded += level > channels[ENTRY, channel] * gain
            idle += level < channels[IDLE, channel] * gain
    return 2 * loaded > voters, idle > _MOST * voters


@_step
def _follow(
    point: Floats, votes: Mask, air: Floats, limits: Floats, tops: Floats, height: Floats, ramps: bool
) -> tuple[bool, bool, bool, bool]:
    """One point on one track: whether load is expected, and the point is below, above or out of place."""
    voters = expected = able = below = above = misplaced = 0
    for channel in range(len(point)):
        if not votes[channel]:
            continue
        voters, level, usual = voters + 1, point[channel], limits[USUAL_HIGH, channel]
        above += level > limits[UPPER, channel] * max(height[_LEAST, channel], 1.0)
        misplaced += level > max(4 * usual, 0.3 * tops[channel])
        if limits[LOWER, channel] > 0:
            expected, lower = expected + 1, limits[LOWER, channel] * height[_REACHED, channel]
            if lower > air[channel]:  # one that has shown no load in this cut cannot fall
                able, below = able + 1, below + (level < lower)
            height[_REACHED, channel] = max(height[_REACHED, channel], min(level / usual, 1.0))
            if not ramps:
                height[_LEAST, channel] = min(height[_LEAST, channel], level / limits[USUAL_LOW, channel])
    fell = below > _MOST * able and 2 * able > expected
    return expected > 0, fell, 2 * above > voters, not expected and 2 * misplaced > voters


@_step
def _misfit(point: Floats, usual: Floats) -> float:
    total, count = 0.0, 0
    for channel, level in enumerate(point):
        low, high = usual[USUAL_LOW, channel], usual[USUAL_HIGH, channel]
        if level > 0 and high > 0:
            total, count = total + math.log(max(low / level, level / high, 1.0)), count + 1
    return total / max(count, 1)


@_step
def _advance(
    point: Floats,
    votes: Mask,
    air: Floats,
    since: float,
    loaded: bool,
    along: Floats,
    tops: Floats,
    lengths: Floats,
    counts: Floats,
    heights: Floats,
) -> None:
    """One point on every track of one band, `since` points after the entry."""
    for track in range(len(_SPEEDS)):
        count, speed = counts[track], _SPEEDS[track]
        place = (since + 0.5) * speed
        ended = place > _OVERRUN * lengths[LENGTH] + 2
        if count[_STATUS] == _ENDED:
            continue
        if not loaded and place - count[_BELOW] * speed > lengths[LENGTH] - 1 - speed:  # it has come out
            count[_AFTER], count[_BELOW] = count[_AFTER] + 1, 0
            ended = count[_AFTER] > lengths[TAIL] / min(speed, 1.0) + 1
        elif not ended:
            limits, ramps = along[min(int(place / lengths[STEP]), len(along) - 1)], since < _RAMP_POINTS
            expected, fell, rose, misplaced = _follow(point, votes, air, limits, tops, heights[track], ramps)
            fell |= not (expected or loaded) and count[_BELOW] > 0  # the air came before its place
            count[_ABOVE], count[_BELOW] = (count[_ABOVE] + 1) * rose, (count[_BELOW] + 1) * fell
            count[_WITHIN] = 0 if rose or fell or misplaced else count[_WITHIN] + expected
            if count[_BELOW] >= _FALL or count[_ABOVE] >= _RISE or misplaced:
                count[_STATUS] = _LEFT
            elif count[_WITHIN] >= 2:
                count[_STATUS] = _HOLDS
        if ended:
            count[_STATUS], count[_BELOW], count[_ABOVE] = _ENDED, 0, 0


@_step
def _verdict(at: int, lengths: Floats, band: Floats, counts: Floats, is_due: bool) -> int:
    """INSIDE if the band explains the cut, its departure if it has one, and -1 if it has merely run out."""
    if band[ENTERED] < 0:
        return MISSING if at + 1 >= lengths[WAIT] and band[IN_AIR] >= _FALL else INSIDE
    below = above = 0.0
    for count in counts:
        if count[_STATUS] == _HOLDS:
            return INSIDE
        below, above = max(below, count[_BELOW]), max(above, count[_ABOVE])
    if below < _FALL:
        return ROSE if above >= _RISE else -1
    fell_at = at + 1 - below - band[ENTERED]
    at_exit = 0.96 * lengths[LENGTH] - 2 <= fell_at <= _OVERRUN * lengths[LENGTH] + 2
    return INSIDE if is_due and at_exit else FELL  # there, it is only a gate that stays on


@kernel
def _departure(at: int, lengths: Floats, bands: Floats, counts: Floats, trusts_due: bool) -> tuple[int, int]:
    """Its kind and its band, unless any band that the cut may be explains it."""
    likeliest, kind, best = _likeliest(bands, at + 1), INSIDE, 0
    for index, band in enumerate(bands):
        if trusts_due and band[MISFIT] > bands[0, MISFIT] + _ALIKE * (at + 1):
            continue
        verdict = _verdict(at, lengths[index], band, counts[index], index == 0)
        if verdict == INSIDE:
            return INSIDE, 0
        if verdict > 0 and (kind == INSIDE or index == likeliest):
            kind, best = verdict, index
    return kind, best


@kernel
def _likeliest(bands: Floats, points: int) -> int:
    """A rival must fit clearly better than the due band."""
    best, least = 0, bands[0, MISFIT] - _ALIKE * points
    for index in range(1, len(bands)):
        if bands[index, MISFIT] < least:
            best, least = index, bands[index, MISFIT]
    return best


@kernel
def _compare(
    points: Samples,
    first: int,
    along: Floats,
    channels: Floats,
    lengths: Floats,
    air: Floats,
    trusts_due: bool,
    bands: Floats,
    counts: Floats,
    heights: Floats,
) -> tuple[int, int, int]:
    point, votes = np.empty(len(points)), np.empty(len(points), np.bool_)
    for at in range(first, first + points.shape[1]):
        for channel in range(len(point)):
            point[channel] = points[channel, at - first]
        tells_apart = False
        for i, band in enumerate(bands):
            loaded, in_air = _engagement(point, channels[i], air, votes)
            if band[ENTERED] < 0:
                band[ENTERED], band[IN_AIR] = at if loaded else -1, band[IN_AIR] + 1 if in_air else 0
            since, misfit = at - band[ENTERED], 1.0
            if band[ENTERED] >= 0:
                tops = channels[i, TOP]
                _advance(point, votes, air, since, loaded, along[i], tops, lengths[i], counts[i], heights[i])
                misfit = _misfit(point, along[i, min(int(since / lengths[i, STEP]), along.shape[1] - 1)])
            if i == 0:  # the departure itself must not make a lighter operation look likelier
                tells_apart = not in_air and counts[0, 0, _BELOW] == 0 and counts[0, 0, _ABOVE] == 0
                tells_apart &= band[ENTERED] < 0 or (loaded and since > 0)
            band[MISFIT] += misfit * tells_apart
        kind, best = _departure(at, lengths, bands, counts, trusts_due)
        if kind != INSIDE:
            return kind, best, at
    return INSIDE, 0, 0
