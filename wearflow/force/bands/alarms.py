"""An alarm's words and its trace."""

import numpy as np

from wearflow.force.bands.band import HIGH, LOW, Band, Outline
from wearflow.force.bands.comparison import ENTERED, MISSING, ROSE
from wearflow.force.bands.limits import IDLE, LOWER, TOP, UPPER, Limits
from wearflow.force.bands.open_comparison import Leaving, OpenComparison
from wearflow.force.channels import Floats, chosen
from wearflow.force.cuts.stream import Stream
from wearflow.records.alarms import Alarm
from wearflow.records.base import derive_id
from wearflow.records.condition import Evidence, Trace

_SNAPPED = "The signal fell to air {at_s:.1f} s into the cut: the tool has snapped."
_FELL = "The signal fell below its band {at_s:.1f} s into the cut: the tool may have broken or slipped."
_ROSE = (
    "The signal rose above its band {at_s:.1f} s into the cut, and stayed: the tool may be broken or jammed."
)
_MISSING = "There is only air where the tool should be cutting: it has snapped, or it or the part is missing."
_EARLY = "The cut ended after {at_s:.1f} s of its usual {usual_s:.1f} s"
SHORT = f"{_EARLY}: the tool has snapped, but the program may also have been stopped."
LAST = f"{_EARLY}, and none followed: the tool has snapped, but the program may also have been stopped."


def alarm_of(stream: Stream, cut: OpenComparison, seen_s: float, cause: str, evidence: Evidence) -> Alarm:
    """`seen_s` counts from the cut's start. A cut has one alarm at most, so the cut gives its id."""
    start, labels = cut.began.start, cut.began.start.labels
    return Alarm(
        id=derive_id("alarm", stream.machine, stream.name, start.first_sample),
        tool=labels.tool,
        tool_type=labels.tool_type,
        machine=stream.machine,
        time=cut.time_at(seen_s),
        cut_time=start.time,
        cut=labels.cut,
        cause=cause,
        evidence=evidence,
    )


def of_departure(stream: Stream, cut: OpenComparison, band: Band, name: str | None, seen: Leaving) -> Alarm:
    index, kind, seen_s = seen.left.band, seen.left.kind, cut.seen_s(seen.left)
    limits, rose = cut.limits[index], kind == ROSE
    entry = band.lead if kind == MISSING else cut.tracks.bands[index, ENTERED]
    evidence = evidence_of(name, band, limits, seen.outline, entry, cut.tracks.height(index, rose), rose)
    fell = _SNAPPED if limits.most_below(seen.levels, IDLE) else _FELL
    cause = _MISSING if kind == MISSING else _ROSE if rose else fell
    return alarm_of(stream, cut, seen_s, cause.format(at_s=seen_s), evidence)


def evidence_of(
    name: str | None, band: Band, limits: Limits, outline: Outline, entry: float, height: Floats, rose: bool
) -> Evidence:
    """The channels that are outside at the end of `outline`, and the trace of the one that is furthest out.

    The band is drawn from the point `entry` on, times each channel's `height`.
    """
    side, edge = (HIGH, UPPER) if rose else (LOW, LOWER)
    at = (np.arange(outline.levels.shape[2]) + 1) * outline.step
    along = limits.along[np.clip((at - entry - 1) / band.usual.step, 0, len(limits.along) - 1).astype(int)]
    along[:, edge] *= height
    along[at <= entry, LOWER] = 0.0
    last, loads = outline.levels[side, :, -1], band.loads
    with np.errstate(all="ignore"):
        outside = (
            last / along[-1, UPPER]
            if rose
            else np.where(along[-1, LOWER], along[-1, LOWER], loads.top) / last
        )
    outside = np.where((limits.channels[TOP] > 0) & np.isfinite(outside), outside, 0.0)
    channel = int(outside.argmax())
    rows = np.array([outline.levels[side, channel], along[:, LOWER, channel], along[:, UPPER, channel]])
    seen = np.isfinite(rows).all(axis=0)
    at_s, level, low, high = (_short(row[seen]) for row in (at * band.signal.point_s, *rows))
    channels = band.signal.channels
    trace = Trace(channel=channels[channel], along="seconds", at=at_s, level=level, low=low, high=high)
    return Evidence(operation=name, channels=chosen(channels, outside >= min(outside.max(), 1)), trace=trace)


def _short(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.4g}") for value in values.tolist())
