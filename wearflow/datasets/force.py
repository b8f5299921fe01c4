"""A force dataset as the messages that a plant would send. It never reads wear, so replay cannot see it."""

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
from wearflow.errors import InputError
from wearflow.recordings.chunking import stamped_chunks
from wearflow.recordings.reader import FORMATS
from wearflow.records.base import EARLIEST_TIME, derive_id
from wearflow.records.samples import MeasuredCut, SampleChunk

Source = FeatureRows | Signals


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
        """The tool's cuts in order, as one stream of a machine that has the tool's name."""
        source, conditions = self.sources[tool], self.conditions(tool)
        stream = derive_id(tool, source.digest(), self.setup.model_dump_json(), repr(conditions))
        stamp: dict[str, Any] = {"machine": tool, "tool": tool, "stream": stream, "conditions": conditions}
        if isinstance(source, FeatureRows):
            for index, (cut, features) in enumerate(source.features()):
                place = {"cut": cut, "first_sample": index, "time": EARLIEST_TIME + timedelta(seconds=index)}
                yield MeasuredCut.model_validate({**stamp, **place, "features": features})
            return
        first_sample, time, last_cut = 0, EARLIEST_TIME, source.cuts[-1]
        for cut, recording in source.recordings(self.setup.sample_rate_hz):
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
    conditions = read_conditions(conditions_file) if conditions_file else {}
    _check_spelling(conditions_file, conditions, sources)
    return ForceDataset(path, setup, sources, conditions)


def _check_spelling(path: Path | None, listed: Mapping[str, object], tools: Mapping[str, object]) -> None:
    """Rows for absent tools are harmless, unless they were meant for a tool that then has none."""
    unlisted = {_loosely(tool): tool for tool in tools if tool not in listed}
    for name in listed:
        if name not in tools and (tool := unlisted.get(_loosely(name))):
            raise InputError(f"{path}: has the tool {name!r}, but the cuts are of {tool!r}; spell them alike")


def _loosely(tool: str) -> tuple[str | int, ...]:
    """The same for t07 and T7."""
    return tuple(natural_order(tool)[0])
