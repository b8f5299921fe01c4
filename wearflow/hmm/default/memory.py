"""What is kept of a tool's signals: its first cuts and its last few, under each set of conditions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wearflow.hmm.default.index import FEWEST_FOR_A_MEDIAN, LARGEST_FEATURE, HealthIndex
from wearflow.hmm.default.scale import RUNNING_IN, Scale
from wearflow.hmm.interface import Observation

SAME_CONDITION = 0.03
"""A feed or speed that moves by less than this share has not changed."""
MOST_CONDITION_SETS = 4


def remember(
    index: HealthIndex,
    scale: Scale,
    memories: Sequence[dict[str, Any]],
    observation: Observation,
    counted_um: float,
    foreseen_um: float,
) -> list[dict[str, Any]]:
    """The memory for this cut's conditions comes first. New conditions start a new baseline.

    A tool's first baseline is `fresh`. The wear during a later one is what the filter foresaw.
    """
    same = (memory for memory in memories if not _changed(memory["conditions"], observation.conditions))
    signals = next(same, None) or _empty(len(index.names), fresh=not memories)
    values = np.array([observation.features.get(name, math.nan) for name in index.names], dtype=np.float64)
    values[np.abs(values) > LARGEST_FEATURE] = np.nan
    after: dict[str, Any] = signals | {
        "conditions": signals["conditions"] or dict(observation.conditions),
        "recent": np.vstack([signals["recent"][1 - FEWEST_FOR_A_MEDIAN :], values]),
        "recent_cuts": [*signals["recent_cuts"][1 - FEWEST_FOR_A_MEDIAN :], int(observation.cut)],
    }
    if len(signals["recent"]) == FEWEST_FOR_A_MEDIAN:
        gap = max(int(np.diff([*signals["recent_cuts"], observation.cut]).max()), 1)
        slack = math.sqrt(gap) * (RUNNING_IN if signals["cuts"] < index.first_cuts else 1.0)
        after["steps"] = scale.stepped(index, signals["steps"], np.vstack([signals["recent"], values]), slack)
    if not np.isnan(values).all():
        after["cuts"] += 1
        if len(signals["first"]) < max(index.first_cuts, FEWEST_FOR_A_MEDIAN):
            after["first"] = np.vstack([signals["first"], values])
            after["first_um"] = np.append(
                signals["first_um"], counted_um if signals["fresh"] else foreseen_um
            )
    return [after, *(memory for memory in memories if memory is not signals)][:MOST_CONDITION_SETS]


def _empty(features: int, fresh: bool) -> dict[str, Any]:
    return {
        "conditions": {},
        "fresh": fresh,
        "recent": np.zeros((0, features)),
        "recent_cuts": [],
        "first": np.zeros((0, features)),
        "first_um": np.zeros(0),
        "steps": np.zeros(features),
        "cuts": 0,
    }


def _changed(before: Mapping[str, float], now: Mapping[str, float]) -> bool:
    return any(
        abs(now.get(name, value) - value) > SAME_CONDITION * abs(value) for name, value in before.items()
    )
