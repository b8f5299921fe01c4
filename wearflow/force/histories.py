"""A dataset as training and evaluation see it: each tool's features beside its wear readings."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from wearflow.datasets.features import FeatureRows
from wearflow.datasets.force import ForceDataset
from wearflow.datasets.measured import open_measured_dataset
from wearflow.errors import InputError
from wearflow.force.cut import Cut
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.force.recorded import RecordedTool
from wearflow.force.windows import measure_cuts
from wearflow.hmm.interface import ToolHistory
from wearflow.recordings.chunking import BULK_SAMPLES
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.tables.table import column_key


def load_histories(
    path: Path,
    progress: Callable[[int, int], None] | None = None,
    encoding: str | None = None,
    own: OwnFunctions = NONE,
) -> list[ToolHistory]:
    """All tools, with readings or without. `progress` gets the cuts done and their total."""
    dataset, readings = open_measured_dataset(path, encoding)
    for tool in readings:
        if tool not in dataset.sources:
            raise InputError(
                f"{path}: the tool {tool!r} has wear readings but no signals or features; add them, remove "
                f"its readings, or spell it as one of {', '.join(dataset.tools[:20])}"
            )
    done, total = 0, sum(map(dataset.cut_count, dataset.tools))
    features: dict[str, dict[int | None, dict[str, float]]] = {tool: {} for tool in dataset.tools}
    recorded: dict[str, dict[int, Cut]] = {tool: {} for tool in dataset.tools}
    for tool in dataset.tools:
        for measured in _measured_cuts(dataset, tool, own):
            features[tool][measured.cut] = measured.features
            recorded[tool][measured.cut or 0] = Cut.of(measured).only(())
            done += 1
            if progress:
                progress(done, total)

    measured_in = {tool: {name for row in cuts.values() for name in row} for tool, cuts in features.items()}
    _check_shared_features(path, {tool: measured_in[tool] for tool in readings})
    names = tuple(sorted(set().union(*measured_in.values())))
    flutes = max((len(row) for cuts in readings.values() for row in cuts.values()), default=1)
    histories: list[ToolHistory] = []
    for tool, cuts in features.items():
        read = readings.get(tool, {})
        rows = [[row.get(name, np.nan) for name in names] for row in cuts.values()]
        histories.append(
            RecordedTool(
                tool=tool,
                cuts=np.array(list(cuts), np.int64),
                feature_names=names,
                features=np.array(rows, np.float64).reshape(len(cuts), len(names)),
                reading_cuts=np.array(list(read), np.int64),
                readings_um=np.array(list(read.values()), np.float64).reshape(
                    len(read), -1 if read else flutes
                ),
                conditions=dataset.conditions(tool),
                recorded=recorded[tool],
            )
        )
    return histories


def _check_shared_features(path: Path, names: dict[str, set[str]]) -> None:
    first = next(iter(names), "")
    for tool in names:
        if not names[tool]:
            raise InputError(f"{path}: the tool {tool!r} has no features; add some, or remove its readings")
        if not names[tool] & names[first]:
            raise InputError(
                f"{path}: the tools {first!r} and {tool!r} share no feature ({min(names[first])}, "
                f"{min(names[tool])}); name the channels alike for all tools"
            )
        missed = {column_key(name): name for name in names[first] - names[tool]}
        for name in sorted(names[tool] - names[first]):
            if meant := missed.get(column_key(name)):
                raise InputError(
                    f"{path}: the tool {tool!r} has {name!r} where {first!r} has {meant!r}; "
                    "name the channels alike for all tools"
                )


def _measured_cuts(dataset: ForceDataset, tool: str, own: OwnFunctions) -> Iterable[MeasuredCut]:
    """Signals take the way of the live flow, so that training sees the very same features."""
    messages = dataset.messages(tool, BULK_SAMPLES)
    if isinstance(dataset.sources[tool], FeatureRows):
        return cast(Iterator[MeasuredCut], messages)
    return measure_cuts(cast(Iterator[SampleChunk], messages), own)
