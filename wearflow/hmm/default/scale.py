"""Tells a change in the signals' scale, such as another gain, fixture or feed, from wear.

Sizes are logarithms of amplitudes, and the level is their mean by the index's weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.index import LARGEST_FEATURE, HealthIndex, baseline_of
from wearflow.hmm.interface import ToolHistory

QUICKER = 2.0
"""A step is sudden if it is this many times a typical training tool's largest."""
LEAST_LEVEL_STEP = float(np.log(1.3))
LEAST_FEATURE_STEP = float(np.log(2.0))
MARGIN = float(np.log(1.4))
"""How far a baseline's level may lie outside those of the training tools."""
RUNNING_IN = 2.5
"""A new tool's signals are unsettled, so both bounds are this much wider during a baseline."""
FADE = float(np.log(1.5))
"""How much further it lies when the signals are no longer believed at all."""


@dataclass(frozen=True)
class Scale:
    lowest: float
    """The level of the training tools' baselines, about the usual one."""
    highest: float
    level_step: float
    """A larger change of the level from one cut to the next is sudden."""
    feature_steps: Floats
    """The same for each feature of the index."""

    def strangeness(self, index: HealthIndex, baseline: Floats, usual: Floats, running_in: bool) -> float:
        """From 0 to 1: how far a tool's baseline is outside the training range."""
        level = _rise(index, usual, baseline)
        outside = max(self.lowest - level, level - self.highest) - MARGIN * (
            RUNNING_IN if running_in else 1.0
        )
        return float(np.clip(outside / FADE, 0.0, 1.0))

    def stepped(self, index: HealthIndex, steps: Floats, four: Floats, slack: float) -> Floats:
        """Adds a sudden change amid `four` cuts to each feature's `steps`, or clears them on a step back.

        `slack` multiplies what counts as sudden.
        """
        change = _lasting_changes(_sizes(index, four))[0]
        # Near zero, mere noise is a large ratio, so the step must stand out in the feature's own unit too.
        alone = (np.abs(change) > slack * self.feature_steps) & (np.abs(four[2] - four[1]) > index.spike)
        sudden = slack * self.level_step
        # One channel's step must not pass for that of all, so each feature has a bounded say.
        level = float(_level(index, np.clip(change, -2 * sudden, 2 * sudden)))
        if abs(level) > sudden:
            back = _level(index, steps) * level < 0 and abs(_level(index, steps + change)) < abs(level) / 2
            return np.zeros(len(steps)) if back else steps + np.where(change == change, change, 0.0)
        back_alone = np.abs(steps + change) < np.abs(steps) / 2
        return np.where(back_alone, 0.0, steps + np.where(alone, change, 0.0))


def fit_scale(index: HealthIndex, histories: Sequence[ToolHistory]) -> Scale:
    levels, level_steps, feature_steps = [0.0], [], []
    for history in histories:
        if len(history.cuts) < index.first_cuts + 2 or not index.names:
            continue
        values = history.features[:, [history.feature_names.index(name) for name in index.names]]
        values = np.where(np.abs(values) <= LARGEST_FEATURE, values, np.nan)
        baseline = baseline_of(values[: max(index.first_cuts, 3)], index.first_cuts, index.spike)
        levels.append(_rise(index, index.usual, baseline))
        changes = _lasting_changes(_sizes(index, values[index.first_cuts - 2 :]))
        level_steps.append(np.abs(_level(index, changes)).max())
        feature_steps.append(np.nan_to_num(np.abs(changes)).max(axis=0))
    return Scale(
        min(levels),
        max(levels),
        max(QUICKER * float(np.median(level_steps or [0.0])), LEAST_LEVEL_STEP),
        np.maximum(QUICKER * np.median(feature_steps or [0 * index.weight], axis=0), LEAST_FEATURE_STEP),
    )


def _lasting_changes(sizes: Floats) -> Floats:
    """How far each pair of cuts lies clear above or below the pair before it, so no lone cut counts."""
    low, high = np.minimum(sizes[:-1], sizes[1:]), np.maximum(sizes[:-1], sizes[1:])
    changes: Floats = np.maximum(low[2:] - high[:-2], 0.0) + np.minimum(high[2:] - low[:-2], 0.0)
    return changes


def _rise(index: HealthIndex, before: Floats, now: Floats) -> float:
    return float(_level(index, _sizes(index, now) - _sizes(index, before)))


def _sizes(index: HealthIndex, values: Floats) -> Floats:
    """NaN for a feature that is missing, dead, or no amplitude."""
    known = (index.gains[:, 0] > 0) & ~index.faint(values)
    return np.log(np.where(known, np.abs(values), np.nan))


def _level(index: HealthIndex, sizes: Floats) -> Floats:
    weight = index.weight * (sizes == sizes)
    level: Floats = (weight * np.nan_to_num(sizes)).sum(axis=-1) / np.maximum(weight.sum(axis=-1), 1e-12)
    return level
