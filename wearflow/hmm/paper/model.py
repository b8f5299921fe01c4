"""A trained model of the paper: its checks and its step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from wearflow.hmm.interface import Estimate, Observation
from wearflow.hmm.paper.filter import BankState, follow, start
from wearflow.hmm.paper.kernels import Floats
from wearflow.hmm.paper.methods import Method
from wearflow.hmm.paper.modes import MAX_Z_SCORE, Modes

_MAX_JUMP_CUTS = 2**53


@dataclass(frozen=True, eq=False)
class PaperState:
    """What a model of the paper keeps of one tool."""

    layout: str
    """Names the shapes of the model that made it."""
    cut: int
    banks: tuple[BankState, ...]


@dataclass(frozen=True, eq=False)
class PaperModel:
    settings: Method
    feature_names: tuple[str, ...]
    """The columns asked for, less any that never varied in training."""
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    banks: tuple[Modes, ...]
    """One for the worst flute, or one for each flute."""

    def __post_init__(self) -> None:
        count = len(self.feature_names)
        if not self.banks or not count or not all(isinstance(name, str) for name in self.feature_names):
            raise ValueError("the model has no modes or no feature names")
        if {len(self.centres), len(self.scales), *(bank.means.shape[2] for bank in self.banks)} != {count}:
            raise ValueError("the model does not have a centre, a scale and a mean for each feature")
        if not np.isfinite([self.centres, self.scales]).all() or min(self.scales) <= 0:
            raise ValueError("the model's centres are not finite, or its scales not positive")

    @property
    def method(self) -> str:
        return self.settings.name

    def step(self, state: PaperState | None, observation: Observation) -> tuple[PaperState, Estimate]:
        """The estimate after one more cut."""
        features = np.array([[observation.features.get(name, math.nan) for name in self.feature_names]])
        after, ((wear_um, low_um, high_um, top),) = self.follow(state, [observation.cut], features)
        counting = bool(np.isnan(features).all())
        return after, Estimate(
            float(wear_um), float(low_um), float(high_um), bool(top > 0.5), counting=counting
        )

    def follow(
        self, state: PaperState | None, cuts: Sequence[int], features: Floats
    ) -> tuple[PaperState, Floats]:
        """Any number of steps. A state left by a model of another shape is started afresh.

        `features` has a column for each of `feature_names`, with NaN for an absent one. Each cut gets a row:
        the worst flute's wear, the ends of the interval, and the chance that it is in the top state.
        """
        if state is None or state.layout != self._layout:
            state = PaperState(self._layout, cuts[0], tuple(map(start, self.banks)))
        gaps = [min(max(cut - before - 1, 0), _MAX_JUMP_CUTS) for before, cut in pairwise([state.cut, *cuts])]
        z, skipped = self.z_scores(features), np.array(gaps)
        banks, flutes = zip(
            *(follow(self.settings, *pair, z, skipped) for pair in zip(self.banks, state.banks, strict=True)),
            strict=True,
        )
        return PaperState(self._layout, cuts[-1], banks), _worst(flutes)

    def z_scores(self, features: Floats) -> Floats:
        return np.minimum(np.maximum((features - self.centres) / self.scales, -MAX_Z_SCORE), MAX_Z_SCORE)

    @cached_property
    def _layout(self) -> str:
        """All that decides the shapes in a state. The kernels would read past a state of other shapes."""
        shapes = " ".join("x".join(map(str, bank.means.shape)) for bank in self.banks)
        return f"{self.method} {self.settings.window} {self.settings.hindsight_cuts} {shapes}"


def _worst(flutes: Sequence[Floats]) -> Floats:
    if len(flutes) == 1:
        return flutes[0]
    each = np.array(flutes)
    worst: Floats = each.max(axis=0)
    worst[:, -1] = each[each[..., 0].argmax(axis=0), np.arange(len(worst)), -1]
    return worst
