"""The trained model, and its step from one cut to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearflow.hmm.default.arrays import Floats
from wearflow.hmm.default.calibration import Calibration, error_scale_um
from wearflow.hmm.default.chain import Chains
from wearflow.hmm.default.emission import Emission, emission
from wearflow.hmm.default.index import HealthIndex
from wearflow.hmm.default.memory import remember
from wearflow.hmm.default.pace import Pace
from wearflow.hmm.default.scale import Scale
from wearflow.hmm.interface import Estimate, Observation

LOOKS_A_LIFE = 40.0
"""Neighbouring cuts share their errors, so a whole life counts as this many independent observations."""
HINDSIGHT = 0.5
"""The share of a life over which the evidence for a mode fades."""
STRANGE_CONDITIONS = 0.05
STRANGE_SIGNALS = 0.5
"""Past either, on their scales from 0 to 1, a cut is out of range."""
WIDENING = 0.25
"""The least that is added to the interval out of range or with a feature lost: it was not tested there."""
LEAST_MODE_SHARE = 0.1
"""Of a forecast. The counter stands still wherever the training readings did, and the modes never do."""


@dataclass(frozen=True, eq=False)
class DefaultState:
    cut: int
    clock: float
    beliefs: Floats
    scores: Floats
    signals: list[dict[str, Any]]
    sight: float


@dataclass(frozen=True)
class DefaultModel:
    chains: Chains
    pace: Pace
    index: HealthIndex
    scale: Scale
    calibration: Calibration

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.index.names

    def step(self, state: DefaultState | None, observation: Observation) -> tuple[DefaultState, Estimate]:
        state = self._new_state() if state is None else state
        pace, strange = self.pace.of(observation.conditions)
        clock = state.clock + pace * max(int(observation.cut) - state.cut, 0)
        lived = (clock - state.clock) / self.chains.life
        beliefs = self.chains.advanced(state.beliefs, state.clock, clock)
        scores = state.scores * math.exp(-lived / HINDSIGHT)
        foreseen_um = self._mixed_um(beliefs, scores)

        signals = remember(
            self.index, self.scale, state.signals, observation, self.chains.counted_um(clock), foreseen_um
        )
        emitted = emission(self.index, self.scale, signals[0], self.chains.grid_um, foreseen_um)
        beliefs = beliefs * emitted.likelihood ** (emitted.seen * min(1.0, LOOKS_A_LIFE * lived))
        evidence = beliefs.sum(axis=1)
        beliefs, scores = beliefs / evidence[:, None], scores + np.log(evidence)

        # Features overlap, so losing a few costs little. What was seen before fades slowly.
        seen = (1 - (1 - emitted.seen) ** 2) * (1 - strange)
        sight = max(seen, state.sight * math.exp(-2 * lived / HINDSIGHT))
        after = DefaultState(max(int(observation.cut), state.cut), clock, beliefs, scores, signals, sight)
        return after, self._estimate(self._mixed_um(beliefs, scores), clock, sight, seen, strange, emitted)

    def growth_um(self, state: DefaultState, ahead_cuts: Floats, conditions: Mapping[str, float]) -> Floats:
        """The further wear to expect after so many more cuts: 0 at 0, strictly rising, and with no top."""
        clocks = state.clock + self.pace.of(conditions)[0] * np.append(0.0, ahead_cuts)
        share = max(state.sight * self.calibration.trust, LEAST_MODE_SHARE)
        modes_um = (self.chains.modes_at(clocks) * self._weights(state.scores)).sum(axis=1)
        wear_um: Floats = share * modes_um + (1 - share) * self.chains.counter_at(clocks)
        return np.reshape(wear_um[1:] - wear_um[0], np.shape(ahead_cuts))

    def _estimate(
        self, filtered_um: float, clock: float, sight: float, seen: float, strange: float, emitted: Emission
    ) -> Estimate:
        trust, top_um = self.calibration.trust, self.chains.grid_um[-1]
        counted_um = self.chains.counted_um(clock)
        offered_um = trust * (filtered_um - counted_um)
        wear_um = counted_um + sight * offered_um
        width = seen * self.calibration.width + (1 - seen) * self.calibration.blind_width
        # Past the longest training life, the counter is a guess.
        overrun = min(max(float(clock / self.chains.clock[-1]) - 1.0, 0.0), 1.0)
        width *= 1 + (1 - seen * trust) * overrun
        out_of_range = strange > STRANGE_CONDITIONS or emitted.strange > STRANGE_SIGNALS
        if out_of_range:
            width *= 1 + WIDENING + (1 - WIDENING) * max(strange, emitted.strange)
        if emitted.lost:
            width *= 1 + WIDENING
        half_um = math.hypot(width * error_scale_um(wear_um, top_um), (1 - seen) * offered_um)
        high_um = wear_um + max(half_um, float(emitted.too_high * trust * (top_um - wear_um)))
        highest_um = max(wear_um, filtered_um) if sight * trust > 0.25 else wear_um
        saturated = bool(highest_um > 0.9 * top_um)
        return Estimate(wear_um, max(wear_um - half_um, 0.0), high_um, saturated, out_of_range, not seen)

    def _new_state(self) -> DefaultState:
        return DefaultState(0, 0.0, self.chains.new_beliefs(), np.zeros(len(self.chains.rates)), [], 0.0)

    def _mixed_um(self, beliefs: Floats, scores: Floats) -> float:
        """Soft switching: each mode's expected wear, weighted by how well it foresaw the recent cuts."""
        return float(self._weights(scores) @ beliefs @ self.chains.grid_um)

    def _weights(self, scores: Floats) -> Floats:
        log_weights = scores + self.chains.log_prior
        weights: Floats = np.exp(log_weights - log_weights.max())
        return weights / float(weights.sum())
