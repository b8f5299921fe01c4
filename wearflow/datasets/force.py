"""A force dataset as the messages that a plant would send. It never reads wear, so replay cannot see it."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from wearflow.datasets import phm2010
from wearflow.datasets.conditions import ToolConditions, read_conditions
from wearflow.datasets.features import FeatureRows, read_features
from wearflow.datasets.folder import find, find_table, natural_order
from wearflow.datasets.setup import Setup, read_setup
from wearflow.datasets.signals import CutFiles, Signals, find_signals, number_cuts
from wearflow.datasets.tool_names import misspelt
from wearflow.errors import InputError
from wearflow.recordings.chunking import stamped_chunks
from wearflow.recordings.columns import matches
from wearflow.recordings.recording import RATE_TOLERANCE, Recording, roles_by_unit
from wearflow.records.base import EARLIEST_TIME, derive_id
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.tables.meanings import describe, listing, say_columns

Source = FeatureRows | Signals

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ForceDataset:
    path: Path
    setup: Setup
    sources: Mapping[str, Source]
    tool_conditions: Mapping[str, ToolConditions]
    _said: set[str] = field(default_factory=set, compare=False, repr=False)

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted(self.sources, key=natural_order))

    def cut_count(self, tool: str) -> int:
        return len(self.sources[tool].cuts)

    def conditions(self, tool: str, cut: int | None = None, operation: str | None = None) -> dict[str, float]:
        """Those of conditions.csv at that cut, by default the first, over the speed of dataset.toml."""
        shared = {"spindle_rpm": self.setup.spindle_rpm} if self.setup.spindle_rpm else {}
        if not (rows := self.tool_conditions.get(tool)):
            return shared
        if operation and rows.lacks(operation) and self._is_news(f"no row for {operation}"):
            log.warning("%s: has no row for the operation %r of %r", rows.path, operation, tool)
        return shared | (rows.at(cut, operation) if cut else rows.at(self.sources[tool].cuts[0], ""))

    def messages(self, tool: str, size: int | None = None) -> Iterator[SampleChunk | MeasuredCut]:
        """The tool's cuts in order, in chunks of `size`, as the stream of a machine with its name."""
        source, rows = self.sources[tool], self.tool_conditions.get(tool)
        stream = derive_id(tool, source.digest(), self.setup.model_dump_json(), repr(rows and rows.changes))
        if isinstance(source, FeatureRows):
            return self._measured_cuts(tool, stream, source)
        return self._chunks(tool, stream, source, size)

    def _is_news(self, remark: str) -> bool:
        news = remark not in self._said
        self._said.add(remark)
        return news

    def _say(self, place: Path, description: str, channels: Sequence[str]) -> None:
        """Once for each layout, of which most datasets have one."""
        if self._is_news(description.partition(" Hz; ")[2] or description):
            say_columns(place, description)
            if stray := [name for name in self.setup.roles if not matches(name, channels)]:
                log.warning(
                    "%s: has no channel %s, to which dataset.toml gives a role", place, listing(stray)
                )

    def _measured_cuts(self, tool: str, stream: str, rows: FeatureRows) -> Iterator[MeasuredCut]:
        roles = roles_by_unit(rows.units, self.setup.roles)
        self._say(self.path, describe((name, f"{role} channel") for name, role in roles.items()), list(roles))
        for row, cut in enumerate(rows.cuts):
            yield MeasuredCut(
                machine=tool,
                tool=tool,
                stream=stream,
                cut=cut,
                operation=rows.operations[row],
                part=rows.parts[row],
                conditions=self.conditions(tool, cut, rows.operations[row]),
                roles=roles,
                first_sample=row,
                time=_start(rows.cuts[0]) + timedelta(seconds=row),
                cutting_s=rows.cutting_s[row],
                sample_rate_hz=self.setup.sample_rate_hz,
                zeroed=self.setup.zeroed,
                features=rows.features(row),
            )

    def _chunks(self, tool: str, stream: str, source: Signals, size: int | None) -> Iterator[SampleChunk]:
        stamp: dict[str, Any] = {"machine": tool, "tool": tool, "stream": stream}
        first_sample, time, last_cut = 0, _start(source.cuts[0]), source.cuts[-1]
        before: Recording | None = None
        for found in source.recordings(self.setup.sample_rate_hz):
            cut, recording = found.cut, replace(found.recording, given_roles=self.setup.roles)
            self._say(recording.path, recording.describe(), recording.channels)
            if before and _needs_new_stream(before, recording):
                stamp["stream"], first_sample = derive_id(stream, cut), 0
            before = recording
            length = yield from stamped_chunks(
                recording,
                size=size,
                **stamp,
                flutes=self.setup.flutes,
                zeroed=bool(self.setup.zeroed),
                cut=cut,
                operation=found.operation,
                part=found.part,
                conditions=self.conditions(tool, cut, found.operation),
                first_sample=first_sample,
                time=time,
                end_of_cut=True,
                end_of_stream=cut == last_cut,
            )
            first_sample += length
            time += timedelta(seconds=length / recording.rate_hz)


def _start(first_cut: int) -> datetime:
    """Cuts are ordered by time, so a dataset that carries on a tool's life begins after the one before it."""
    return EARLIEST_TIME + min(first_cut - 1, 1_000_000) * timedelta(minutes=10)


def _needs_new_stream(before: Recording, recording: Recording) -> bool:
    """A stream has one rate and one list of channels. Exports vary in both, as when a sensor is dead."""
    if not math.isclose(before.rate_hz, recording.rate_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{recording.path}: has {recording.rate_hz:g} Hz, but {before.path.name} has "
            f"{before.rate_hz:g} Hz; features change with the rate, so give all of a tool's cuts the same"
        )
    return (before.rate_hz, before.channels) != (recording.rate_hz, recording.channels)


def open_force_dataset(path: Path, encoding: str | None = None) -> ForceDataset:
    setup, conditions_file = read_setup(path, encoding), find_table(path, "conditions")
    features_file, signals_folder = find_table(path, "features"), find(path, "signals")
    sources: Mapping[str, Source] = find_signals(signals_folder, setup.read_options) if signals_folder else {}
    if features_file and sources:
        raise InputError(
            f"{path}: has both {features_file.name} and signals/; move one of them out of the folder"
        )
    if features_file:
        sources = read_features(features_file, setup.encoding)
    elif not sources and (files := phm2010.cut_files(path)):
        sources = {
            tool: CutFiles(number_cuts(paths), setup.read_options, phm2010.CHANNELS)
            for tool, paths in files.items()
        }
        known = Setup(sample_rate_hz=phm2010.RATE_HZ, spindle_rpm=phm2010.SPINDLE_RPM, flutes=phm2010.FLUTES)
        setup = known.model_copy(update=setup.model_dump(exclude_unset=True))
    if not sources:
        raise InputError(
            f"{path}: no cuts found; add features.csv, or signals/<tool>.parquet, or signals/<tool>/ with "
            "a numbered file a cut"
        )
    conditions = read_conditions(conditions_file, sources, setup.encoding) if conditions_file else {}
    if conditions_file:
        _check_listed(conditions_file, conditions, sources)
    return ForceDataset(path, setup, sources, conditions)


def _check_listed(path: Path, listed: Mapping[str, object], tools: Mapping[str, object]) -> None:
    """Rows for absent tools are harmless, unless they were meant for a tool that then has none."""
    unlisted = [tool for tool in tools if tool not in listed]
    if pair := misspelt((name for name in listed if name not in tools), unlisted):
        raise InputError(
            f"{path}: has the tool {pair[0]!r}, but the cuts are of {pair[1]!r}; spell them alike"
        )
    if unlisted:
        log.warning("%s: has no row for %s; taking the usual conditions", path, listing(unlisted))
