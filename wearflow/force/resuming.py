"""Where the tools stood, by the `cuts` topic, for a force flow that starts with no state."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from wearflow.force.tracked import Sent, TrackedCut, unnumbered_id
from wearflow.records.base import to_us
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut

MOST_CUTS = 200_000
"""That are held while the topic is read. Beyond it, the tools that have rested longest keep their last."""
_MOST_STREAMS = 1_000
"""Of one machine."""

EarlierCuts = Callable[[], Iterable[CutRecord]]
"""Reads the `cuts` topic from its beginning."""


@dataclass(frozen=True, slots=True)
class StreamEnd:
    """Where a tool's last cut in a stream of samples ended, by the time and from the stream's start."""

    time_us: int
    end_s: float


@dataclass(frozen=True)
class StreamEnds:
    """How far one machine's streams had been counted, by tool and stream."""

    machine: str
    ends: dict[str, StreamEnd]

    def cover(self, cut: MeasuredCut) -> bool:
        """Whether it comes again. Samples that begin in mid-cut give a piece of it, whose id is another."""
        end = self.ends.get(_stream_of(cut))
        return bool(end and to_us(cut.time) < end.time_us and cut.start_s < end.end_s)


def resumed(records: Iterable[CutRecord]) -> list[StreamEnds | TrackedCut]:
    """What each machine's history is to take before its first new cut."""
    topic = _Topic()
    for record in records:
        topic.take(record)
    return [*topic.ends(), *topic.cuts()]


@dataclass(frozen=True, slots=True)
class _Latest:
    """A cut's highest revision for one tool."""

    cut: TrackedCut
    revision: int
    number: int
    wear_um: float | None


@dataclass
class _Topic:
    tools: dict[str, dict[str, _Latest]] = field(default_factory=dict)
    measured: dict[str, TrackedCut] = field(default_factory=dict)
    """By id, from the one record of a cut that has its features."""
    thinned_us: dict[str, int] = field(default_factory=dict)
    stream_ends: dict[str, dict[str, StreamEnd]] = field(default_factory=dict)
    """By machine."""
    held: int = 0

    def take(self, record: CutRecord) -> None:
        time_us, latest = to_us(record.time), self.tools.setdefault(record.tool, {})
        end = StreamEnd(time_us + round(1e6 * min(max(record.end_s - record.start_s, 0), 1e7)), record.end_s)
        ends = self.stream_ends.setdefault(record.machine, {})
        if end.time_us >= ends.setdefault(_stream_of(record), end).time_us:
            ends[_stream_of(record)] = end
        if time_us < self.thinned_us.get(record.tool, 0):
            return
        cut, known = _as_tracked(record), latest.get(record.cut_id)
        if record.features:
            self.measured[record.cut_id] = cut
        if known is None or record.revision >= known.revision:
            latest[record.cut_id] = _Latest(cut, record.revision, record.cut, record.wear_um)
        self.held += known is None
        if self.held > MOST_CUTS + len(self.tools):
            self._thin()

    def cuts(self) -> Iterator[TrackedCut]:
        for tool, latest in self.tools.items():
            standing, highest = _standing(latest), max(item.revision for item in latest.values())
            for item in standing:
                measured = self.measured.get(item.cut.id, item.cut).cut
                number = measured.number if measured.tool == tool else 0
                sent = Sent(highest if item is standing[-1] else item.revision)
                if item is standing[0] and item.number > 1 and item.revision > 1:  # those before it are gone
                    number, sent = item.number, replace(sent, wear_um=item.wear_um)
                cut = replace(
                    measured, tool=tool, tool_type=item.cut.cut.tool_type, number=number and item.number
                )
                yield replace(item.cut, cut=cut, sent=sent)

    def ends(self) -> Iterator[StreamEnds]:
        for machine, ends in self.stream_ends.items():
            latest = sorted(ends.items(), key=lambda item: item[1].time_us)[-_MOST_STREAMS:]
            yield StreamEnds(machine, dict(latest))

    def _thin(self) -> None:
        last = {tool: standing[-1] for tool, cuts in self.tools.items() if (standing := _standing(cuts))}
        for tool in sorted(self.tools, key=lambda tool: last[tool].cut.time_us if tool in last else 0):
            latest = self.tools[tool]
            if self.held <= MOST_CUTS // 2:
                return
            kept = last.get(tool) or next(iter(latest.values()))
            for id, item in latest.items():
                if item is not kept and not item.cut.withdrawn:
                    self.measured.pop(id, None)
            highest = max(item.revision for item in latest.values())
            self.held -= len(latest) - 1
            self.tools[tool], self.thinned_us[tool] = (
                {kept.cut.id: replace(kept, revision=highest)},
                kept.cut.time_us,
            )


def _standing(latest: dict[str, _Latest]) -> list[_Latest]:
    return sorted(
        (i for i in latest.values() if not i.cut.withdrawn), key=lambda i: (i.cut.time_us, i.cut.id)
    )


def _stream_of(cut: MeasuredCut) -> str:
    return f"{cut.tool}\n{cut.stream}"


def _as_tracked(record: CutRecord) -> TrackedCut:
    """The cut as it was measured: without the number and the operation that the flow gave it."""
    counted = record.cut_id == unnumbered_id(record)
    recognised = (record.operation or "").isdigit()
    given = ["cut"] * counted + ["operation", "part"] * recognised
    cut = TrackedCut.of(record.model_copy(update=dict.fromkeys(given)))
    return replace(cut, id=record.cut_id, measured=None, withdrawn=record.withdrawn)
