"""What a replay shows: each tool's record after each of its cuts, and its alerts."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from wearflow.records.results import Alert, WearRecord
from wearflow.replays.engine import Sent


@dataclass(frozen=True)
class Line:
    """A tool's record after one cut, with all that was raised or read there."""

    record: WearRecord
    start_s: float | None = None
    end_s: float | None = None
    """From the start of the recording; None in a dataset, whose cuts have no common clock."""

    def fields(self) -> dict[str, Any]:
        """A line of `replay --json`."""
        span = {} if self.start_s is None else {"start_s": self.start_s, "end_s": self.end_s}
        return self.record.model_dump(mode="json") | span


@dataclass(frozen=True)
class Raised:
    """An alert, and when in the recording it came."""

    alert: Alert
    time_s: float | None = None

    def fields(self) -> dict[str, Any]:
        return self.alert.model_dump(mode="json") | {"time_s": self.time_s}


@dataclass(frozen=True)
class ToolReplay:
    tool: str
    lines: list[Line]
    raised: list[Raised]
    retired: bool = False


def in_order(tools: Iterable[ToolReplay]) -> list[Line]:
    """A recording's lines as they happened, or a dataset's tool by tool."""
    return sorted((line for tool in tools for line in tool.lines), key=lambda line: line.start_s or 0.0)


def all_raised(tools: Iterable[ToolReplay]) -> list[Raised]:
    return sorted((one for tool in tools for one in tool.raised), key=lambda one: one.time_s or 0.0)


def clock(seconds: float) -> str:
    """A place in a recording, such as 0:12.5 or 3:07:45.0."""
    minutes, tenths = divmod(round(10 * max(seconds, 0.0)), 600)
    hours = f"{minutes // 60}:{minutes % 60:02d}" if minutes >= 60 else str(minutes)
    return f"{hours}:{tenths / 10:04.1f}"


def by_tool(sent: Sent, start: datetime | None = None) -> Iterator[ToolReplay]:
    """The tools in the order of their first cuts. Seconds count from `start`, if there is one."""

    def seconds(time: datetime) -> float | None:
        return (time - start).total_seconds() if start else None

    spans: dict[tuple[str, int], tuple[float, float]] = {}
    for cut in sorted(sent.cuts, key=lambda cut: cut.revision):
        if (start_s := seconds(cut.time)) is not None:
            spans[cut.tool, cut.cut] = start_s, round(start_s + cut.end_s - cut.start_s, 6)
    records: dict[str, list[WearRecord]] = defaultdict(list)
    for record in sent.wear:
        records[record.tool].append(record)
    for tool in dict.fromkeys(cut.tool for cut in sorted(sent.cuts, key=lambda cut: cut.time)):
        lines = [Line(line, *spans.get((tool, line.cut), ())) for line in _line_a_cut(records[tool])]
        alerts = sorted((alert for alert in sent.alerts if alert.tool == tool), key=lambda alert: alert.time)
        retired = max(records[tool], key=lambda record: record.revision).state == "retired"
        yield ToolReplay(tool, lines, [Raised(alert, seconds(alert.time)) for alert in alerts], retired)


def _line_a_cut(records: Iterable[WearRecord]) -> list[WearRecord]:
    """A reading shows in the line of its cut. One for a cut that was not recorded shows in the next.

    An alarm follows the last finished cut, so it shows in the next, or in the last if no other came.
    """
    latest = {record.point: record for record in sorted(records, key=lambda record: record.revision)}
    lines: list[WearRecord] = []
    carried: tuple[str, ...] = ()
    last_cut = max((record.cut for record in latest.values() if record.source == "cut"), default=0)
    for record in sorted(latest.values(), key=lambda record: (record.cut, record.source != "cut")):
        amends = record.source == "reading" or (record.source == "alarm" and record.cut == last_cut)
        if record.source != "cut" and not (amends and lines and lines[-1].cut == record.cut):
            carried += record.alerts
            continue
        earlier = carried if record.source == "cut" else lines.pop().alerts
        lines.append(record.model_copy(update={"alerts": tuple(dict.fromkeys(earlier + record.alerts))}))
        carried = ()
    return lines
