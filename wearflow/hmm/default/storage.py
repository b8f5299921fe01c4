"""The model's stored form: plain values and arrays, each named `<part>_<field>`."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.calibration import Calibration
from wearflow.hmm.default.chain import Chains
from wearflow.hmm.default.index import HealthIndex
from wearflow.hmm.default.pace import Pace
from wearflow.hmm.default.scale import Scale
from wearflow.hmm.default.survey import MOST_FIRST_CUTS

HUGE = 1e120
TINY = 1e-12
LONGEST_AXIS = 4096
"""Far above any that training gives; it bounds the cost of a step."""


def stored(parts: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    description: dict[str, Any] = {}
    arrays = {}
    for prefix, part in parts.items():
        for field in fields(part):
            key, value = f"{prefix}_{field.name}", getattr(part, field.name)
            if isinstance(value, np.ndarray):
                arrays[key] = value.copy()
            else:
                description[key] = list(value) if isinstance(value, tuple) else value
    return description, arrays


def restored(
    description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> tuple[Chains, Pace, HealthIndex, Scale, Calibration]:
    def names(key: str) -> tuple[str, ...]:
        value = description.get(key)
        if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
            raise ValueError(f"{key} is not a list of names")
        return tuple(value)

    def number(key: str, low: float, high: float = HUGE) -> float:
        value = description.get(key)
        if not isinstance(value, int | float) or not low <= value <= high:
            raise ValueError(f"{key} is not a number from {low} to {high}")
        return float(value)

    def array(key: str, shape: tuple[int, ...], low: float = -HUGE, high: float = HUGE) -> Floats:
        value = arrays.get(key)
        if value is None or value.shape != shape or value.dtype.kind != "f":
            raise ValueError(f"{key} is not an array of numbers with the shape {shape}")
        if not np.all((low <= value) & (value <= high)):
            raise ValueError(f"{key} holds a value that is not from {low} to {high}")
        return value.astype(np.float64)

    def axis(key: str) -> Floats:
        value = array(key, (np.size(arrays.get(key, ())),), 0.0)
        if not 2 <= len(value) <= LONGEST_AXIS or np.any(np.diff(value) < TINY):
            raise ValueError(f"{key} does not rise through 2 to {LONGEST_AXIS} values")
        return value

    grid_um, clock, rates = axis("chains_grid_um"), axis("chains_clock"), axis("chains_rates")
    if not np.allclose(grid_um, np.linspace(0.0, grid_um[-1], len(grid_um))):
        raise ValueError("chains_grid_um does not rise from zero in even steps")
    chains = Chains(
        grid_um=grid_um,
        clock=clock,
        counter_um=array("chains_counter_um", clock.shape, 0.0),
        shape_um=array("chains_shape_um", clock.shape, 0.0),
        rates=rates,
        log_prior=array("chains_log_prior", rates.shape),
    )
    conditions = names("pace_names")
    law = {key: array(f"pace_{key}", (len(conditions),)) for key in ("low", "usual", "high", "slope")}
    features = names("index_names")
    each = (len(features),)
    index = HealthIndex(
        names=features,
        first_cuts=int(number("index_first_cuts", 1, MOST_FIRST_CUTS)),
        weight=array("index_weight", each, 0.0, 1.0),
        um_per_unit=array("index_um_per_unit", each),
        spike=array("index_spike", each, 0.0),
        restless=array("index_restless", each, 0.0, 1.0),
        usual=array("index_usual", each),
        gains=array("index_gains", (*each, 2), 0.0),
        proportional=array("index_proportional", each, 0.0, 1.0),
        expected_um=array("index_expected_um", (*each, len(grid_um))),
        start_um=number("index_start_um", 0.0, grid_um[-1]),
        offset_um=number("index_offset_um", -HUGE),
        head_start=number("index_head_start", 0.0, 1.0),
        noise_um=number("index_noise_um", TINY),
    )
    amplitude = index.gains[:, 0] > 0
    if not (index.um_per_unit.all() and index.usual[amplitude].all() and index.gains[amplitude].all()):
        raise ValueError("a feature of the index has a scale of zero")
    scale = Scale(
        lowest=number("scale_lowest", -HUGE, 0.0),
        highest=number("scale_highest", 0.0),
        level_step=number("scale_level_step", TINY),
        feature_steps=array("scale_feature_steps", each, TINY),
    )
    calibration = Calibration(
        trust=number("calibration_trust", 0.0, 1.0),
        width=number("calibration_width", 0.0),
        blind_width=number("calibration_blind_width", 0.0),
    )
    return chains, Pace(conditions, **law), index, scale, calibration
