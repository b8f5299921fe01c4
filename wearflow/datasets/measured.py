"""A force dataset together with its wear readings, as training and evaluation need it."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from wearflow.datasets.features import FeatureRows
from wearflow.datasets.force import ForceDataset, open_force_dataset
from wearflow.datasets.wear import Readings, read_wear

MIN_DISTINCT_READINGS = 5  # fewer could agree with a feature by chance

log = logging.getLogger(__name__)


def open_measured_dataset(path: Path, encoding: str | None = None) -> tuple[ForceDataset, Readings]:
    """The dataset and its readings. A feature that only repeats them is left out, whatever its name."""
    dataset = open_force_dataset(path, encoding)
    readings = read_wear(path, dataset.tools, encoding)
    tables = {tool: rows for tool, rows in dataset.sources.items() if isinstance(rows, FeatureRows)}
    if not (answers := _repeats_of_wear(tables, readings)):
        return dataset, readings
    for name in answers:
        log.warning("%s: the column %r repeats the wear readings, so it is not used as a feature", path, name)
    return replace(dataset, sources={tool: rows.without(answers) for tool, rows in tables.items()}), readings


def _repeats_of_wear(tables: dict[str, FeatureRows], readings: Readings) -> list[str]:
    """The features that equal a flute's wear, the worst or the mean, in µm or mm, at every reading."""
    pairs = [
        (rows.values[at], readings[tool][cut])
        for tool, rows in tables.items()
        for at, cut in enumerate(rows.cuts)
        if cut in readings.get(tool, {})
    ]
    if not pairs:
        return []
    features, flutes_um = (np.array(side) for side in zip(*pairs, strict=True))
    repeats = np.zeros(features.shape[1], bool)
    for wear_um in (*flutes_um.T, np.nanmax(flutes_um, axis=1), np.nanmean(flutes_um, axis=1)):
        read = ~np.isnan(wear_um)
        if np.unique(wear_um[read]).size >= MIN_DISTINCT_READINGS:
            for um_per_unit in (1, 1000):
                repeats |= np.isclose(features[read], wear_um[read, None] / um_per_unit, 1e-3).all(axis=0)
    return [next(iter(tables.values())).names[at] for at in np.flatnonzero(repeats)]
