"""A trained model of the paper: its checks and its step."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.interface import Estimate, Observation
from wearflow.hmm.paper.filter import BankState, start, step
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
        """The estimate after one more cut. A state left by a model of another shape is started afresh."""
        if state is None or state.layout != self._layout:
            state = PaperState(self._layout, observation.cut, tuple(map(start, self.banks)))
        skipped = min(max(observation.cut - state.cut - 1, 0), _MAX_JUMP_CUTS)
        z = self.z_scores(observation.features)
        stepped = [
            step(self.settings, bank, before, z, skipped)
            for bank, before in zip(self.banks, state.banks, strict=True)
        ]
        after = PaperState(self._layout, observation.cut, tuple(bank for bank, _ in stepped))
        return after, replace(_worst([estimate for _, estimate in stepped]), counting=bool(np.isnan(z).all()))

    def z_scores(self, features: Mapping[str, float]) -> NDArray[np.float64]:
        """In the order of `feature_names`, with NaN for an absent one."""
        scaling = zip(self.feature_names, self.centres, self.scales, strict=True)
        z = np.array([(features.get(name, math.nan) - centre) / scale for name, centre, scale in scaling])
        return np.minimum(np.maximum(z, -MAX_Z_SCORE), MAX_Z_SCORE)

    @cached_property
    def _layout(self) -> str:
        """All that decides the shapes in a state. The kernels would read past a state of other shapes."""
        shapes = " ".join("x".join(map(str, bank.means.shape)) for bank in self.banks)
        return f"{self.method} {self.settings.window} {self.settings.hindsight_cuts} {shapes}"


def _worst(flutes: list[Estimate]) -> Estimate:
    if len(flutes) == 1:
        return flutes[0]
    worst = max(flutes, key=lambda flute: flute.wear_um)
    low_um, high_um = max(flute.wear_low_um for flute in flutes), max(flute.wear_high_um for flute in flutes)
    return Estimate(worst.wear_um, low_um, high_um, worst.saturated)
