"""A force dataset as the messages that a plant would send. It never reads wear, so replay cannot see it."""

import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from wearflow.datasets import phm2010
from wearflow.datasets.features import FeatureRows, read_features
from wearflow.datasets.folder import find, find_table, natural_order
from wearflow.datasets.setup import Setup, read_conditions, read_setup
from wearflow.datasets.signals import CutFiles, Signals, find_signals, number_cuts
from wearflow.datasets.tool_names import misspelt
from wearflow.errors import InputError
from wearflow.recordings.chunking import stamped_chunks
from wearflow.recordings.columns import listing
from wearflow.recordings.reader import FORMATS
from wearflow.recordings.recording import RATE_TOLERANCE, Recording
from wearflow.records.base import EARLIEST_TIME, derive_id
from wearflow.records.samples import MeasuredCut, SampleChunk

Source = FeatureRows | Signals

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ForceDataset:
    path: Path
    setup: Setup
    sources: Mapping[str, Source]
    tool_conditions: Mapping[str, Mapping[str, float]]

    @property
    def tools(self) -> tuple[str, ...]:
        return tuple(sorted(self.sources, key=natural_order))

    def cut_count(self, tool: str) -> int:
        return len(self.sources[tool].cuts)

    def conditions(self, tool: str) -> dict[str, float]:
        """The tool's row of conditions.csv, over the spindle speed of dataset.toml."""
        shared = {"spindle_rpm": self.setup.spindle_rpm} if self.setup.spindle_rpm else {}
        return {**shared, **self.tool_conditions.get(tool, {})}

    def messages(self, tool: str) -> Iterator[SampleChunk | MeasuredCut]:
        """The tool's cuts in order, as a stream of a machine that has the tool's name."""
        source, conditions = self.sources[tool], self.conditions(tool)
        stream = derive_id(tool, source.digest(), self.setup.model_dump_json(), repr(conditions))
        stamp: dict[str, Any] = {"machine": tool, "tool": tool, "stream": stream, "conditions": conditions}
        if isinstance(source, FeatureRows):
            for index, (cut, features) in enumerate(source.features()):
                place = {"cut": cut, "first_sample": index, "time": EARLIEST_TIME + timedelta(seconds=index)}
                yield MeasuredCut.model_validate({**stamp, **place, "features": features})
            return
        first_sample, time, last_cut = 0, EARLIEST_TIME, source.cuts[-1]
        before: Recording | None = None
        for cut, recording in source.recordings(self.setup.sample_rate_hz):
            if before and _needs_new_stream(before, recording):
                stamp["stream"], first_sample = derive_id(stream, cut), 0
            before = recording
            length = yield from stamped_chunks(
                recording,
                **stamp,
                flutes=self.setup.flutes,
                cut=cut,
                first_sample=first_sample,
                time=time,
                end_of_cut=True,
                end_of_stream=cut == last_cut,
            )
            first_sample += length
            time += timedelta(seconds=length / recording.rate_hz)


def _needs_new_stream(before: Recording, recording: Recording) -> bool:
    """A stream has one rate and one list of channels. Exports vary in both, as when a sensor is dead."""
    if not math.isclose(before.rate_hz, recording.rate_hz, rel_tol=RATE_TOLERANCE):
        raise InputError(
            f"{recording.path}: has {recording.rate_hz:g} Hz, but {before.path.name} has "
            f"{before.rate_hz:g} Hz; features change with the rate, so give all of a tool's cuts the same"
        )
    return (before.rate_hz, before.channels) != (recording.rate_hz, recording.channels)


def open_force_dataset(path: Path) -> ForceDataset:
    setup_file, conditions_file = find(path, "dataset.toml"), find_table(path, "conditions")
    setup = read_setup(setup_file) if setup_file else Setup()
    features_file, signals_folder = find_table(path, "features"), find(path, "signals")
    sources: Mapping[str, Source] = find_signals(signals_folder) if signals_folder else {}
    if features_file and sources:
        raise InputError(
            f"{path}: has both {features_file.name} and signals/; move one of them out of the folder"
        )
    if features_file:
        sources = read_features(features_file)
    elif not sources and (files := phm2010.cut_files(path)):
        sources = {tool: CutFiles(number_cuts(paths), phm2010.open_cut) for tool, paths in files.items()}
        known = Setup(sample_rate_hz=phm2010.RATE_HZ, spindle_rpm=phm2010.SPINDLE_RPM, flutes=phm2010.FLUTES)
        setup = known.model_copy(update=setup.model_dump(exclude_none=True))
    if not sources:
        raise InputError(
            f"{path}: no cuts found; add features.csv, or signals/<tool>.parquet, or signals/<tool>/ with "
            f"a numbered file a cut ({', '.join(FORMATS)})"
        )
    conditions = read_conditions(conditions_file, sources) if conditions_file else {}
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
