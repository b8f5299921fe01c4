"""What is remembered of each channel under each set of cutting conditions. Nothing is changed in place."""

import math
from collections.abc import Mapping
from statistics import median_low
from typing import Any, TypedDict

from wearflow.force.monitor.channels import LEVEL, Reading

_MAX_JOBS = 8
_SAME_CONDITION = 0.05
_STALE_GAPS = 12

_RECENT_CUTS = 7
_FIRST_CUTS = 5
_RUN_IN_CUTS = 20
_SETTLED = math.log(1.35)


class Track(TypedDict):
    first: list[float]
    """The levels of the first cuts."""
    learning: bool
    carried: float
    """The channel's log growth when the track began."""
    recent: list[list[Any]]
    """A `Row` for each of the last cuts."""
    loud_cuts: int


class Job(TypedDict):
    """The cuts made under one set of conditions."""

    conditions: dict[str, float]
    cut: int
    gap: int
    """From the job's last cut but one to its last."""
    tracks: dict[str, Track]
    jumped: bool
    marks: list[list[Any]]
    """What a breakage changed: channel, place in the row, the value before and the value after."""


def enter(jobs: list[Job], conditions: Mapping[str, float], cut: int) -> list[Job]:
    """The jobs, led by a copy of the one to which this cut belongs."""
    known = next((job for job in jobs if _alike(job["conditions"], conditions)), None)
    others = [job for job in jobs if job is not known][: _MAX_JOBS - 1]
    if known is None:
        return [Job(conditions=dict(conditions), cut=cut, gap=0, tracks={}, jumped=False, marks=[]), *others]
    job = known.copy()
    job["cut"], job["gap"], job["tracks"] = cut, cut - known["cut"], dict(known["tracks"])
    if 0 < _STALE_GAPS * known["gap"] < job["gap"]:  # the wear since then would look like a step
        job["tracks"] = {channel: {**track, "recent": []} for channel, track in job["tracks"].items()}
    return [job, *others]


def begin(carried: float) -> Track:
    return Track(first=[], learning=True, carried=carried, recent=[], loud_cuts=0)


def extend(track: Track, reading: Reading) -> Track:
    first, learning = track["first"], track["learning"]
    if learning:
        first = [*first, reading.level]
        if len(first) == _FIRST_CUTS:
            ranked = sorted(first)
            learning = ranked[-2] - ranked[0] > _SETTLED  # the highest may be a hard spot
        learning = learning and len(first) < _RUN_IN_CUTS
    recent = [*track["recent"][1 - _RECENT_CUTS :], [reading.level, *reading.shape]]
    return Track(first=first, learning=learning, carried=track["carried"], recent=recent, loud_cuts=0)


def growth(track: Track) -> float | None:
    """Log growth over the first cuts. Only what two cuts in a row reach counts."""
    if len(track["first"]) < _FIRST_CUTS or len(track["recent"]) < 2:
        return None
    level: float = min(track["recent"][-1][LEVEL], track["recent"][-2][LEVEL])
    middle = median_low(track["first"])
    typical = [x for x in track["first"] if abs(x - middle) < _SETTLED]
    return track["carried"] + level - sum(typical) / len(typical)


def usual(track: Track, place: int) -> tuple[float, float] | None:
    """A measure's median over the recent cuts and its range; one hard spot moves neither."""
    values = sorted([row[place] for row in track["recent"] if row[place] is not None])
    if not values:
        return None
    highest = values[-2] if place == LEVEL and len(values) > 1 else values[-1]
    return values[(len(values) - 1) // 2], highest - values[0]


def _alike(known: Mapping[str, float], given: Mapping[str, float]) -> bool:
    return known.keys() == given.keys() and all(
        math.isclose(value, given[name], rel_tol=_SAME_CONDITION) for name, value in known.items()
    )
