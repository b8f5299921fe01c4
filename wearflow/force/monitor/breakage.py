"""Finds the step from one cut to the next that a damaged edge makes."""

import math
from collections.abc import Mapping
from typing import Any

from wearflow.force.monitor.channels import KURTOSIS, LEVEL, SKEW, UNEVENNESS, Reading
from wearflow.force.monitor.tracks import Track, usual

Marks = list[list[Any]]

_MIN_CUTS = 3
_JUMP = math.log(1.8)
# A step must pass a least size, and a multiple of the range of the recent cuts.
_STEP = {
    LEVEL: (math.log(1.15), 1.5),
    SKEW: (0.15, 2.5),
    KURTOSIS: (0.15, 2.5),
    UNEVENNESS: (math.log(1.5), 2.0),
}


def damage(tracks: Mapping[str, Track], readings: Mapping[str, Reading]) -> Marks:
    """Marks of teeth that became uneven, or of a rise in level that came with a new shape."""
    uneven, reshaped, jumped = [], [], 0
    for channel, reading in readings.items():
        track = tracks[channel]
        rise = _rise(track, reading, LEVEL)
        jumped += bool(rise and rise[1] - rise[0] > _JUMP)
        if teeth := _rise(track, reading, UNEVENNESS):
            uneven.append([channel, UNEVENNESS, *teeth])
        elif rise and (_step(track, reading, SKEW) or _step(track, reading, KURTOSIS)):
            reshaped.append([channel, LEVEL, *rise])
    # A jump in every channel is likelier a hard spot, so more of them must have changed shape.
    share = 2 / 3 if jumped == len(readings) else 1 / 2
    marks = uneven + reshaped
    # Power and current cannot show single teeth, so two channels that do are enough.
    return marks if len(uneven) >= 2 or len(marks) >= share * len(readings) else []


def jump(tracks: Mapping[str, Track], readings: Mapping[str, Reading]) -> Marks:
    """Marks of a large rise in most channels. It is a hard spot unless it lasts."""
    marks = []
    for channel, reading in readings.items():
        if (rise := _rise(tracks[channel], reading, LEVEL)) and rise[1] - rise[0] > _JUMP:
            marks.append([channel, LEVEL, *rise])
    return marks if 2 * len(marks) > len(readings) else []


def undone(marks: Marks, tracks: Mapping[str, Track]) -> bool:
    """Whether, for two cuts, most of what changed has been nearer its old value than its new one."""
    back = 0
    for channel, place, before, after in marks:
        values = [row[place] for row in tracks[channel]["recent"][-2:] if row[place] is not None]
        back += len(values) == 2 and all(abs(x - before) < abs(x - after) for x in values)
    return 2 * back > len(marks)


def _step(track: Track, reading: Reading, place: int) -> tuple[float, float] | None:
    """The measure before and now, if it stepped."""
    now = reading.level if place == LEVEL else reading.shape[place - 1]
    if now is None or len(track["recent"]) < _MIN_CUTS or not (known := usual(track, place)):
        return None
    (before, spread), (least, spreads) = known, _STEP[place]
    return (before, now) if abs(now - before) > max(least, spreads * spread) else None


def _rise(track: Track, reading: Reading, place: int) -> tuple[float, float] | None:
    """A step up, also from the very last cut: the climb of a run-in is none."""
    if not (step := _step(track, reading, place)):
        return None
    last = track["recent"][-1][place]
    before, now = step[0] if last is None else max(step[0], last), step[1]
    return (before, now) if now - before > _STEP[place][0] else None
