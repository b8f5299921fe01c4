"""The trained model, and its step from one cut to the next."""

import math
from dataclasses import dataclass

import numpy as np

from wearflow.hmm.arrays import HUGE, Floats, check_array
from wearflow.hmm.default.calibration import Calibration, error_scale_um, offers_um
from wearflow.hmm.default.chain import COUNTER, LAW, REGIMES, Chains
from wearflow.hmm.default.kernels import advance, forward, smooth
from wearflow.hmm.default.readings import READINGS, Cuts, Emissions, Reader
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.default.work import Pace, Tally, count, row_of
from wearflow.hmm.interface import Estimate, Observation

_STRANGE_CONDITIONS = 0.05
_LEAST_SHARE = 0.1
"""Signals with less weight are not said to count. A forecast gives the regimes at least this much."""
_SATURATED = 0.9  # of the grid


@dataclass(frozen=True, eq=False)
class Banks:
    """One tool's chains: a bank of regimes for each reading of the signals."""

    work: float
    beliefs: Floats
    """Shape (readings, regimes, states)."""
    scores: Floats
    """How well each regime has foreseen the recent cuts, as a logarithm."""


@dataclass(frozen=True, eq=False)
class DefaultState:
    """What the default model keeps of one tool."""

    tally: Tally
    banks: Banks
    smoothed: Floats
    leads_um: Floats
    """How far each reading was above the blind estimate when it last saw a signal; NaN if it never has."""
    familiarity: float = 1.0
    shift_um: float = 0.0
    """Added to the blind estimate of a tool whose wear was known when it was first seen."""
    start_um: float = 0.0
    """The counter's mean over the `start_cuts` that made its reference."""
    start_cuts: int = 0
    work_a_cut: float = 0.0
    """At its recent mix of operations."""
    cuts: int = 0
    sureness: float = 0.0
    """From 0 to 1: how much signal there has been of late."""


@dataclass(frozen=True, eq=False)
class DefaultModel:
    tuning: Tuning
    reference_cuts: int
    cut_s: float | None
    """A typical training cut's time, which is the unit of work. None if training had no times."""
    smoothing: float
    """A cut's weight in the running mean that the trees see."""
    pace: Pace
    chains: Chains
    reader: Reader | None
    """None if no feature followed wear."""
    calibration: Calibration

    def __post_init__(self) -> None:
        check_array("the reference's cuts", np.array(self.reference_cuts, np.float64), (), 1, 4096)
        check_array("the smoothing", np.array(self.smoothing), (), 0.0, 1.0)
        check_array("a cut's time", np.array(1.0 if self.cut_s is None else self.cut_s), (), 1e-9)
        if self.reader:
            index, trees = self.reader.index, self.reader.trees
            relative = len(index.names) + len(self.pace.names) + 1
            if (index.expected_um.shape[1], index.top_um) != (self.tuning.states, self.chains.top_um):
                raise ValueError("the index and the chains have different wear states")
            if trees and (trees.changes.inputs, trees.levels.inputs) != (
                relative,
                relative + len(index.names),
            ):
                raise ValueError("the trees do not take the model's features and conditions")

    @property
    def feature_names(self) -> tuple[str, ...]:
        return self.reader.index.names if self.reader else ()

    def step(self, state: DefaultState | None, seen: Observation) -> tuple[DefaultState, Estimate]:
        """The estimate after one more cut. A state left by a model of another shape is started afresh."""
        tuning, names = self.tuning, self.feature_names
        if state is None or not self._fits(state):
            state = DefaultState(
                Tally(), self.new_banks(), np.full(len(names), np.nan), np.full(READINGS, np.nan)
            )
        tally, effort = count(state.tally, seen, self.cut_s, tuning)
        given = np.array([row_of(seen.conditions, self.pace.names)], np.float64)
        conditions = self.pace.held(given, tuning)
        pace = float(self.pace.of(conditions)[0])
        banks, work = state.banks, state.banks.work + pace * effort.total
        curves_um = self.chains.at(np.array([work - pace * effort.used, work]))
        blind_um, (unaged_um, counted_um) = (
            float(self._mixed_um(curves_um)[1]),
            curves_um[:, COUNTER].tolist(),
        )
        shift_um = state.shift_um
        if not state.cuts and seen.used_um is not None:
            shift_um, banks = seen.used_um - blind_um, self.new_banks(work, seen.used_um)
        blind_um = min(max(blind_um + shift_um, 0.0), self.chains.top_um)
        start_cuts = state.start_cuts + (seen.learning or not state.cuts)
        start_um = state.start_um + counted_um - unaged_um
        start_um += (start_cuts - state.start_cuts) * (counted_um + shift_um - start_um) / start_cuts

        rows = np.array([row_of(seen.features, names), row_of(seen.reference, names)], np.float64)
        rows[np.abs(rows) > HUGE] = np.nan
        mean, smoothed = smooth(state.smoothed, rows[:1], self.smoothing)
        numbers = np.array([[work], [min(max(start_um, 0.0), self.chains.top_um)], [seen.learning]])
        cuts = Cuts(numbers[0], conditions, rows[:1], smoothed, rows[1:], numbers[1], numbers[2])
        banks, filtered_um, emitted = self.filter(banks, cuts)

        read = emitted.seen[0] if emitted else np.zeros(READINGS)
        # Without a signal, a reading keeps its lead, so the estimate goes on at the blind one's rate.
        leads_um = np.where(read > 0, filtered_um[0] - blind_um, state.leads_um)
        familiarity = float(emitted.start.familiarity[0]) if emitted and read.any() else state.familiarity
        share = float(self.calibration.readings @ read)
        fading = math.exp((state.banks.work - work) / (tuning.mix_lives * self.chains.life))
        # A first cut may be a chamfer or a slot, so a typical cut has a say until there are more.
        mix = state.work_a_cut if state.cuts else pace
        mix += (pace * effort.own - mix) * max(
            1 / (state.cuts + 2), min(mix / (tuning.mix_lives * self.chains.life), 0.2)
        )
        after = DefaultState(
            tally, banks, mean, leads_um, familiarity, shift_um, start_um, start_cuts, mix, state.cuts + 1,
            max(float(read.max()), state.sureness * fading),
        )  # fmt: skip
        strange = self.pace.outside(given, conditions)
        level = float(emitted.start.distance[0]) if emitted else 0.0
        out_of_range = strange > _STRANGE_CONDITIONS or level > tuning.strange_level
        widening = (1 + out_of_range * (tuning.widening + strange)) * (
            1 + tuning.widening * np.isnan(rows[0]).any()
        )
        counting = share * self.calibration.trust < _LEAST_SHARE
        return after, self._estimate(after, blind_um, float(widening), out_of_range, counting)

    def filter(self, banks: Banks, cuts: Cuts) -> tuple[Banks, Floats, Emissions | None]:
        """The banks after these cuts, and each one's wear at each cut, (cuts, readings)."""
        tuning, work = self.tuning, np.concatenate(([banks.work], cuts.work))
        if not self.reader:
            return (
                Banks(float(work[-1]), banks.beliefs, banks.scores),
                np.zeros((len(cuts.work), READINGS)),
                None,
            )
        curves_um, lived = self.chains.at(work), (work[1:] - work[:-1]) / self.chains.life
        emitted = self.reader.read(cuts, curves_um[1:, LAW], tuning)
        beliefs, scores, states = forward(
            banks.beliefs,
            banks.scores,
            self.chains.log_prior,
            (curves_um[1:, REGIMES] - curves_um[:-1, REGIMES]) / self._state_um,
            emitted.misses,
            emitted.seen * np.minimum(tuning.looks_a_life * lived, 1.0)[:, None],
            np.exp(-lived / tuning.hindsight_lives),
            tuning.burstiness,
            tuning.tail,
        )
        return Banks(float(work[-1]), beliefs, scores), states * self._state_um, emitted

    def new_banks(self, work: float = 0.0, wear_um: float | None = None) -> Banks:
        """For a new tool, or for one whose wear after this much work is known."""
        beliefs = np.zeros((READINGS, len(self.chains.log_prior), self.tuning.states))
        if wear_um is None:
            beliefs[..., 0] = 1.0
            beliefs = advance(
                beliefs, self.chains.wear_um[0, REGIMES] / self._state_um, self.tuning.burstiness
            )
        else:
            beliefs[..., round(min(max(wear_um, 0.0), self.chains.top_um) / self._state_um)] = 1.0
        return Banks(work, beliefs, np.zeros(beliefs.shape[:2]))

    def growth_um(self, state: DefaultState, ahead_cuts: Floats) -> Floats:
        """The further wear to expect after so many more cuts of the recent mix. It has no top."""
        curves_um = self.chains.at(state.banks.work + state.work_a_cut * np.concatenate(([0.0], ahead_cuts)))
        log_weights = state.banks.scores + self.chains.log_prior
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        weights = (self.calibration.readings / weights.sum(axis=1)) @ weights
        share = max(state.sureness * self.calibration.trust, _LEAST_SHARE)
        wear_um = share * curves_um[:, REGIMES] @ weights + (1 - share) * self._mixed_um(curves_um)
        return np.maximum.accumulate(wear_um)[1:] - wear_um[0]

    @property
    def _state_um(self) -> float:
        return self.chains.top_um / (self.tuning.states - 1)

    def _fits(self, state: DefaultState) -> bool:
        shape = (READINGS, len(self.chains.log_prior), self.tuning.states)
        found = state.banks.beliefs.shape, state.banks.scores.shape, state.smoothed.shape
        return found == (shape, shape[:2], (len(self.feature_names),))

    def _blind_um(self, work: Floats) -> Floats:
        """The estimate that reads no signal."""
        return self._mixed_um(self.chains.at(work))

    def _mixed_um(self, curves_um: Floats) -> Floats:
        return curves_um[:, COUNTER] + self.calibration.law * (curves_um[:, LAW] - curves_um[:, COUNTER])

    def _estimate(
        self, state: DefaultState, blind_um: float, widening: float, out_of_range: bool, counting: bool
    ) -> Estimate:
        weights, top_um = self.calibration, self.chains.top_um
        blind, familiarity = np.array([[blind_um], [state.familiarity]])
        offers = offers_um(state.leads_um[None] + blind_um, blind, familiarity, top_um, self.tuning)[0]
        offered_um = float(offers @ weights.readings)
        wear_um = min(max(blind_um + weights.trust * offered_um, 0.0), top_um)
        width = state.sureness * weights.width + (1 - state.sureness) * weights.blind_width
        # Past the longest training life, the blind estimate is a guess.
        overrun = min(max(state.banks.work / self.chains.longest_life - 1.0, 0.0), 1.0)
        width *= widening * (1 + (1 - state.sureness * weights.trust) * overrun)
        half_um = float(width * error_scale_um(wear_um, top_um, self.tuning))
        saturated = max(wear_um, blind_um + offered_um * (weights.trust > 0.25)) > _SATURATED * top_um
        return Estimate(
            wear_um, max(wear_um - half_um, 0.0), wear_um + half_um, saturated, out_of_range, counting
        )
