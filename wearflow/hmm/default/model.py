"""The trained model, and its step from one cut to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from wearflow.hmm.default.arrays import Floats, checked
from wearflow.hmm.default.chain import Chains
from wearflow.hmm.default.index import FEWEST_FOR_A_MEDIAN, HealthIndex, baseline_of, despiked, median
from wearflow.hmm.default.pace import Pace
from wearflow.hmm.interface import Estimate, FilterState, Observation

LOOKS_A_LIFE = 40.0
"""Neighbouring cuts share their errors, so a whole life counts as this many independent observations."""
TAIL = 4.0
"""Degrees of freedom of the Student t emissions."""
HINDSIGHT = 0.5
"""The share of a life over which the evidence for a mode fades."""


@dataclass(frozen=True)
class Calibration:
    """What the training tools, left out in turn, say of the model."""

    trust: float
    """The weight of the modes that read the signals; the counter has the rest."""
    width: float
    """Half the 90% interval, as a share of `DefaultModel.error_scale_um`."""
    blind_width: float
    """The same for the counter alone."""


@dataclass(frozen=True)
class DefaultModel:
    chains: Chains
    pace: Pace
    index: HealthIndex
    calibration: Calibration

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.index.names

    def step(self, state: FilterState | None, observation: Observation) -> tuple[FilterState, Estimate]:
        state = self._new_state() if state is None else state
        pace, strange = self.pace.of(observation.conditions)
        clock = state["clock"] + pace * max(observation.cut - state["cut"], 0)
        lived = (clock - state["clock"]) / self.chains.life
        beliefs = self.chains.advanced(state["beliefs"], state["clock"], clock)
        scores = state["scores"] * math.exp(-lived / HINDSIGHT)
        counted_um = self.chains.counted_um(clock)

        values = np.array([observation.features.get(name, math.nan) for name in self.index.names])
        values = np.where(np.abs(values) < 1e150, values, np.nan)
        recent = np.vstack([state["recent"][1 - FEWEST_FOR_A_MEDIAN :], values])
        first, first_um = state["first"], state["first_um"]
        if len(first) < max(self.index.first_cuts, FEWEST_FOR_A_MEDIAN):
            first, first_um = np.vstack([first, values]), np.append(first_um, counted_um)
        likelihood, seen = self._emission(recent, first, float(first_um[: self.index.first_cuts].mean()))
        if len(first_um) > self.index.first_cuts or len(first_um) == len(state["first_um"]):
            beliefs = beliefs * likelihood ** (seen * min(1.0, LOOKS_A_LIFE * lived))
            evidence = beliefs.sum(axis=1)
            beliefs, scores = beliefs / evidence[:, None], scores + np.log(evidence)
        sight = state["sight"] + (seen - state["sight"]) * -math.expm1(-10 * lived)

        log_weights = scores + self.chains.log_prior
        weights = np.exp(log_weights - log_weights.max())
        filtered_um = float(weights @ beliefs @ self.chains.grid_um / weights.sum())
        after = {
            "cut": max(observation.cut, state["cut"]),
            "clock": clock,
            "beliefs": beliefs,
            "scores": scores,
            "recent": recent,
            "first": first,
            "first_um": first_um,
            "sight": sight,
        }
        return after, self._estimate(filtered_um, counted_um, sight, strange)

    def error_scale_um(self, wear_um: Any) -> Any:
        """Errors grow with wear, but are not nil on a new tool."""
        return (wear_um + self.chains.counter_um[-1] / 2) / 2

    def _new_state(self) -> FilterState:
        no_cuts = np.zeros((0, len(self.index.names)))
        return {
            "cut": 0,
            "clock": 0.0,
            "beliefs": self.chains.new_beliefs(),
            "scores": np.zeros(len(self.chains.rates)),
            "recent": no_cuts,
            "first": no_cuts,
            "first_um": np.zeros(0),
            "sight": 1.0,
        }

    def _emission(self, recent: Floats, first: Floats, start_um: float) -> tuple[Floats, float]:
        index, grid_um = self.index, self.chains.grid_um
        values = despiked(recent[-1], median(recent), index.spike)
        changes_um = index.changes_um(values, baseline_of(first, index.first_cuts, index.spike))
        usable = (changes_um > -0.5 * grid_um[-1]) & (changes_um < 3 * grid_um[-1])
        weight = index.weight * usable
        seen = float(weight.sum())
        if seen == 0:
            return np.ones(len(grid_um)), 0.0
        expected_um = weight @ index.expected_um / seen
        read_um = weight[usable] @ np.minimum(changes_um[usable], grid_um[-1]) / seen
        miss = (read_um + np.interp(start_um, grid_um, expected_um) - expected_um) / index.noise_um
        return (1 + miss**2 / TAIL) ** (-(TAIL + 1) / 2), seen

    def _estimate(self, filtered_um: float, counted_um: float, sight: float, strange: float) -> Estimate:
        calibration = self.calibration
        wear_um = counted_um + calibration.trust * sight * (filtered_um - counted_um)
        width = sight * calibration.width + (1 - sight) * calibration.blind_width
        half_um = float(width * (1 + strange) * self.error_scale_um(wear_um))
        saturated = bool(max(filtered_um, counted_um) > 0.95 * self.chains.grid_um[-1])
        return Estimate(wear_um, max(wear_um - half_um, 0.0), wear_um + half_um, saturated)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        description: dict[str, Any] = {}
        arrays = {}
        for part in fields(self):
            for member in fields(getattr(self, part.name)):
                key, value = f"{part.name}_{member.name}", getattr(getattr(self, part.name), member.name)
                if isinstance(value, np.ndarray):
                    arrays[key] = value
                else:
                    description[key] = list(value) if isinstance(value, tuple) else value
        return description, arrays

    @classmethod
    def from_parts(cls, description: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        def part(prefix: str, kind: Any) -> Any:
            keys = [f"{prefix}_{member.name}" for member in fields(kind)]
            if any(key not in arrays and key not in description for key in keys):
                raise ValueError(f"part of the {prefix} is missing")
            values = [
                checked(arrays, key, arrays[key].shape) if key in arrays else description[key] for key in keys
            ]
            return kind(*(tuple(value) if isinstance(value, list) else value for value in values))

        return cls(
            part("chains", Chains),
            part("pace", Pace),
            part("index", HealthIndex),
            part("calibration", Calibration),
        )
