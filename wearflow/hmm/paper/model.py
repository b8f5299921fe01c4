"""A trained model of the paper: its step, and its stored form."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.interface import Estimate, FilterState, Observation
from wearflow.hmm.paper.filter import start, step
from wearflow.hmm.paper.methods import Method, parse_method
from wearflow.hmm.paper.modes import MAX_Z_SCORE, Modes

_HYPERPARAMETERS = ("window", "delta", "sigma", "r")
_MAX_JUMP_CUTS = 2**53


@dataclass(frozen=True, eq=False)
class PaperModel:
    settings: Method
    feature_names: tuple[str, ...]
    """The columns asked for, less any that never varied in training."""
    centres: tuple[float, ...]
    scales: tuple[float, ...]
    banks: tuple[Modes, ...]
    """One for the worst flute, or one for each flute."""

    @property
    def method(self) -> str:
        return self.settings.name

    def step(self, state: FilterState | None, observation: Observation) -> tuple[FilterState, Estimate]:
        """The estimate after one more cut. A state left by a model of another shape is started afresh."""
        if state is None or state.get("layout") != self._layout:
            state = {"cut": observation.cut, "banks": [start(self.settings, bank) for bank in self.banks]}
        skipped = min(max(observation.cut - state["cut"] - 1, 0), _MAX_JUMP_CUTS)
        z = self.z_scores(observation.features)
        stepped = [
            step(self.settings, bank, before, z, skipped)
            for bank, before in zip(self.banks, state["banks"], strict=True)
        ]
        after = {"layout": self._layout, "cut": observation.cut, "banks": [bank for bank, _ in stepped]}
        return after, _worst([estimate for _, estimate in stepped])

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

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        description = {
            "method": self.method,
            "hyperparameters": {name: getattr(self.settings, name) for name in _HYPERPARAMETERS},
            "feature_names": list(self.feature_names),
            "banks": len(self.banks),
        }
        arrays = {"centres": np.array(self.centres), "scales": np.array(self.scales)}
        for index, bank in enumerate(self.banks):
            arrays |= {
                f"bank{index}_{part.name}": getattr(bank, part.name) for part in dataclasses.fields(bank)
            }
        return description, arrays

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Raises ValueError for parts that `to_parts` could not have given."""
        try:
            settings = parse_method(description["method"], **description["hyperparameters"])
            names = tuple(description["feature_names"])
            centres, scales = (arrays[name].astype(float, casting="safe") for name in ("centres", "scales"))
            banks = tuple(
                Modes.from_arrays(
                    {part.name: arrays[f"bank{index}_{part.name}"] for part in dataclasses.fields(Modes)},
                    len(names),
                )
                for index in range(description["banks"])
            )
        except KeyError as error:
            raise ValueError(f"the model lacks {error}") from None
        except TypeError as error:
            raise ValueError(f"a part of the model has the wrong type: {error}") from None
        if not banks or not names or not all(isinstance(name, str) for name in names):
            raise ValueError("the model has no modes or no feature names")
        if centres.shape != (len(names),) or scales.shape != (len(names),):
            raise ValueError("the model does not have a centre and a scale for each feature")
        if not np.isfinite([centres, scales]).all() or (scales <= 0).any():
            raise ValueError("the model's centres are not finite, or its scales not positive")
        return cls(settings, names, tuple(centres.tolist()), tuple(scales.tolist()), banks)


def _worst(flutes: list[Estimate]) -> Estimate:
    if len(flutes) == 1:
        return flutes[0]
    worst = max(flutes, key=lambda flute: flute.wear_um)
    low_um, high_um = max(flute.wear_low_um for flute in flutes), max(flute.wear_high_um for flute in flutes)
    return Estimate(worst.wear_um, low_um, high_um, worst.saturated)
