"""The cut that ends early. With no gate, that is all there is to see of a snapped tool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.force.bands import alarms
from wearflow.force.bands.band import Band, Departure, Outline
from wearflow.force.bands.levels import level_in_air
from wearflow.force.bands.limits import STOPPED
from wearflow.force.bands.open_comparison import OpenComparison
from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import Floats
from wearflow.force.cuts.finding.blocks import Durations
from wearflow.force.cuts.stream import Stream
from wearflow.records.alarms import Alarm
from wearflow.records.base import to_us
from wearflow.records.samples import Samples


@dataclass(frozen=True)
class Waiting:
    """An alarm that a feed hold may yet explain. Positions are sample indices."""

    alarm: Alarm
    key: str
    departure: Departure
    due_at: int
    unless_cut_by: int | None
    """A cut that begins before this explains it too. None if the cut was far too short for that."""


@dataclass(frozen=True)
class Early:
    """A cut that was shorter than the band with this index."""

    band: int
    share: float
    far: bool
    pause_s: float | None
    after: Floats
    """The levels that followed it."""


def early(
    comparison: OpenComparison, bands: Sequence[Band], length: float, air: Samples, margin: float
) -> Early | None:
    """None if the cut has the length of the operation that was due, or of one that it fits clearly better."""
    best = comparison.tracks.likeliest(comparison.points)
    share = length / bands[best].length
    excused = min((alarm.length_share for alarm in bands[best].false_alarms), default=1.0)
    if share >= excused * TUNING.too_short**margin or length >= TUNING.too_short * bands[0].length:
        return None
    began = comparison.began
    after = level_in_air(began.signal, began.start.zero, air)
    after = began.air if after is None else after
    if comparison.limits[best].most_below(after, STOPPED):  # the sensors fell silent, which air is not
        return None
    # With the length and the signal of another operation, it may be that one after a skipped pass.
    alike = comparison.tracks.alike(comparison.points) if began.trusts_due else range(len(bands))
    twins = [bands[index] for index in alike if index != best]
    twins = [band for band in twins if TUNING.too_short < length / band.length < 1 / TUNING.too_short]
    pauses = [band.pause_s for band in (bands[best], *twins)]
    far = share < excused * TUNING.far_too_short**margin and not twins
    return Early(best, share, far, None if None in pauses else max(filter(None, pauses), default=0.0), after)


def waiting(
    stream: Stream, comparison: OpenComparison, band: Band, name: str | None, found: Early
) -> Waiting | None:
    """None for a cut that is only a little short, where it is not known how soon the next should come."""
    began, point_s = comparison.began, band.signal.point_s
    length_s = comparison.length_s
    if found.far:
        seen_s, next_by = length_s + TUNING.hold_report_s, None
    elif found.pause_s is None:
        return None
    else:
        next_s = length_s + 1.5 * found.pause_s + TUNING.hold_report_s
        seen_s = next_s + Durations.at(stream.rate_hz).longest_delay_s
        next_by = began.start.first_sample + round(next_s * stream.rate_hz)
    outline = comparison.outline()
    in_air = np.broadcast_to(found.after[:, None], (2, len(found.after), 1))
    shown = Outline(np.concatenate([outline.levels, in_air], axis=2), outline.points + outline.step)
    height = comparison.tracks.height(found.band, rose=False)
    evidence = alarms.evidence_of(name, band, comparison.limits[found.band], shown, 0.0, height, rose=False)
    cause = (alarms.SHORT if found.far else alarms.LAST).format(at_s=length_s, usual_s=band.length * point_s)
    alarm = alarms.alarm_of(stream, comparison, seen_s, cause, evidence)
    departure = Departure(to_us(alarm.time), alarm.tool, band.shares_of(None), length_share=found.share)
    due_at = began.start.first_sample + round(seen_s * stream.rate_hz)
    return Waiting(alarm, began.keys[found.band], departure, due_at, next_by)
