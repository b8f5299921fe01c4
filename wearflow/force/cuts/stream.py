"""A running stream: how far it has come, and what its headers said about each sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from wearflow.records.base import from_us, to_us
from wearflow.records.roles import Role
from wearflow.records.samples import ChunkHeader, Samples

CLOCK_TOLERANCE_S = 0.1
_MAX_SECTIONS = 256


@dataclass(frozen=True, slots=True)
class Labels:
    """What a chunk's header says about its samples, apart from their place and time."""

    tool: str
    tool_type: str | None
    age_unknown: bool
    cut: int | None
    operation: str | None
    part: int | None
    flutes: int | None
    conditions: dict[str, float]
    roles: dict[str, Role]
    clipped: tuple[str, ...]
    zeroed: bool = False
    feed_hold: bool = False

    @classmethod
    def of(cls, header: ChunkHeader) -> Self:
        return cls(
            header.tool,
            header.tool_type,
            header.age_unknown,
            header.cut,
            header.operation,
            header.part,
            header.flutes,
            dict(header.conditions),
            dict(header.roles),
            header.clipped,
            header.zeroed,
            header.feed_hold,
        )

    @property
    def place_in_program(self) -> tuple[str | None, int | None]:
        return self.operation, self.part

    @property
    def tooth_hz(self) -> float | None:
        """The tooth-passing frequency, where the spindle's speed and the flutes are known."""
        return abs(self.conditions.get("spindle_rpm", 0.0)) / 60 * (self.flutes or 0) or None


@dataclass(frozen=True, slots=True)
class Section:
    """A stretch of a stream with the same labels. It lasts until the next one starts."""

    first_sample: int
    labels: Labels
    anchor: tuple[int, int]
    """A sample's index and its time in µs, from which the times of the others are counted."""


@dataclass(frozen=True, slots=True)
class Stream:
    """The stream now running. It keeps its recent sections, as a cut is found some chunks after it starts."""

    machine: str
    name: str
    rate_hz: float
    channels: tuple[str, ...]
    next_sample: int
    sections: tuple[Section, ...]

    @property
    def labels(self) -> Labels | None:
        """Those of the latest sample."""
        return self.sections[-1].labels if self.sections else None

    def extended(self, header: ChunkHeader, labels: Labels, first_sample: int, end_sample: int) -> "Stream":
        """With new samples. Times follow the count, so that a sender's jitter stays out of the results."""
        anchor, sections = (header.first_sample, to_us(header.time)), self.sections
        last = sections[-1] if sections else None
        if last and abs(self._time_us(last.anchor, anchor[0]) - anchor[1]) <= CLOCK_TOLERANCE_S * 1e6:
            anchor = last.anchor
        if not last or (last.anchor, last.labels) != (anchor, labels):
            sections = (*sections, Section(first_sample, labels, anchor))
        if len(sections) > _MAX_SECTIONS:
            oldest, older, *newer = sections
            clipped = tuple(sorted({*oldest.labels.clipped, *older.labels.clipped}))
            sections = (replace(older, labels=replace(older.labels, clipped=clipped)), *newer)
        return Stream(self.machine, self.name, self.rate_hz, self.channels, end_sample, sections)

    def trimmed(self, oldest_sample: int) -> Self:
        """Without the sections that ended before this sample."""
        index = self._index_of(oldest_sample)
        return replace(self, sections=self.sections[index:]) if index else self

    def leap_s(self, header: ChunkHeader) -> float:
        """The length of the gap before a chunk, as far as its time does not bear it out."""
        gap_s = (header.first_sample - self.next_sample) / self.rate_hz
        predicted_us = self._time_us(self.sections[-1].anchor, header.first_sample)
        return min(gap_s, (predicted_us - to_us(header.time)) / 1e6)

    def labels_at(self, sample: int) -> Labels:
        return self.sections[self._index_of(sample)].labels

    def time_of(self, sample: int) -> datetime:
        return from_us(max(self._time_us(self.sections[self._index_of(sample)].anchor, sample), 0))

    def labelled(self, first_sample: int, samples: Samples) -> Iterator[tuple[int, Samples, Labels]]:
        """Recent samples, parted where their labels change, each part with the index of its first."""
        index, start = self._index_of(first_sample), 0
        labels = self.sections[index].labels
        for section in self.sections[index + 1 :]:
            stop = section.first_sample - first_sample
            if stop >= samples.shape[1]:
                break
            yield first_sample + start, samples[:, start:stop], labels
            start, labels = stop, section.labels
        yield first_sample + start, samples[:, start:], labels

    def _index_of(self, sample: int) -> int:
        index = len(self.sections) - 1
        while index and self.sections[index].first_sample > sample:
            index -= 1
        return index

    def _time_us(self, anchor: tuple[int, int], sample: int) -> int:
        return anchor[1] + round((sample - anchor[0]) / self.rate_hz * 1e6)
