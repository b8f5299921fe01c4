"""A dataset as training and evaluation see it: each tool's features beside its wear readings."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

import numpy as np

from wearflow.datasets.features import FeatureRows
from wearflow.datasets.force import ForceDataset, open_force_dataset
from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError
from wearflow.force.windows import measure_cuts
from wearflow.hmm.interface import ToolHistory
from wearflow.records.samples import MeasuredCut, SampleChunk


def load_histories(path: Path, progress: Callable[[int, int], None] | None = None) -> list[ToolHistory]:
    """All tools, with readings or without. `progress` gets the cuts done and their total."""
    dataset = open_force_dataset(path)
    readings = read_wear(path)
    for tool in readings:
        if tool not in dataset.sources:
            raise InputError(
                f"{path}: the tool {tool!r} has wear readings but no signals or features; add them, remove "
                f"its readings, or spell it as one of {', '.join(dataset.tools[:20])}"
            )
    done, total = 0, sum(map(dataset.cut_count, dataset.tools))
    features: dict[str, dict[int | None, dict[str, float]]] = {tool: {} for tool in dataset.tools}
    for tool in dataset.tools:
        for measured in _measured_cuts(dataset, tool):
            features[tool][measured.cut] = measured.features
            done += 1
            if progress:
                progress(done, total)

    names = tuple(sorted({name for cuts in features.values() for row in cuts.values() for name in row}))
    flutes = max((len(row) for cuts in readings.values() for row in cuts.values()), default=1)
    histories = []
    for tool, cuts in features.items():
        read = readings.get(tool, {})
        rows = [[row.get(name, np.nan) for name in names] for row in cuts.values()]
        histories.append(
            ToolHistory(
                tool=tool,
                cuts=np.array(list(cuts), np.int64),
                feature_names=names,
                features=np.array(rows, np.float64).reshape(len(cuts), len(names)),
                reading_cuts=np.array(list(read), np.int64),
                readings_um=np.array(list(read.values()), np.float64).reshape(
                    len(read), -1 if read else flutes
                ),
                conditions=dataset.conditions(tool),
            )
        )
    return histories


def _measured_cuts(dataset: ForceDataset, tool: str) -> Iterable[MeasuredCut]:
    """Signals take the way of the live flow, so that training sees the very same features."""
    messages = dataset.messages(tool)
    if isinstance(dataset.sources[tool], FeatureRows):
        return cast(Iterator[MeasuredCut], messages)
    return measure_cuts(cast(Iterator[SampleChunk], messages))
