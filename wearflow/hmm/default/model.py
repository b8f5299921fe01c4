"""The trained model, and its step from one cut to the next."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from wearflow.hmm.arrays import HUGE, Floats, check_array
from wearflow.hmm.default.calibration import Calibration, error_scale_um, offers_um
from wearflow.hmm.default.chain import LAW, REGIMES, Chains, blind_wear_um
from wearflow.hmm.default.index import HealthIndex, Start
from wearflow.hmm.default.kernels import advance, forward, smooth
from wearflow.hmm.default.progress import Progress
from wearflow.hmm.default.readings import READINGS, Cuts, Reader
from wearflow.hmm.default.tuning import Tuning
from wearflow.hmm.default.work import Pace, row_of
from wearflow.hmm.interface import Estimate, Observation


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

    progress: Progress
    banks: Banks
    smoothed: Floats
    leads_um: Floats
    """How far each reading was above the blind estimate when it last saw a signal; NaN if it never has."""
    familiarity: float = 1.0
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
        tuning, names, weights = self.tuning, self.feature_names, self.calibration
        if state is None or not self._fits(state):
            unknown = np.full(len(names), np.nan), np.full(READINGS, np.nan)
            state = DefaultState(Progress(), self.new_banks(), *unknown)
        given = np.array([row_of(seen.conditions, self.pace.names)], np.float64)
        conditions = self.pace.held(given, tuning)
        pace = float(self.pace.of(conditions)[0])
        done, blind_um = state.progress.after(seen, pace, self.cut_s, self.chains, weights.law, tuning)
        known = seen.used_um is not None and done.cuts == 1
        banks = self.new_banks(done.work, blind_um) if known else state.banks

        features, reference = np.array(
            [[row_of(row, names)] for row in (seen.features, seen.reference)], float
        )
        features[np.abs(features) > HUGE] = np.nan
        mean, smoothed = smooth(state.smoothed, features, self.smoothing)
        read, leads_um, familiarity, level = np.zeros(READINGS), state.leads_um, state.familiarity, 0.0
        if self.reader:
            start = _start(self, self.reader.index, reference.tobytes(), done.start_um, done.unseen)
            work, learning = np.array([[done.work], [seen.learning]])
            banks, (filtered_um,), (read,) = self.filter(
                banks, self.reader, Cuts(work, conditions, features, smoothed, start, learning)
            )
            # Without a signal, a reading keeps its lead, so the estimate goes on at the blind one's rate.
            leads_um, level = np.where(read > 0, filtered_um - blind_um, leads_um), float(start.distance[0])
            familiarity = float(start.familiarity[0]) if read.any() else familiarity

        fading = math.exp((state.progress.work - done.work) / (tuning.mix_lives * self.chains.life))
        sureness = max(*read.tolist(), state.sureness * fading)
        after = DefaultState(done, banks, mean, leads_um, familiarity, sureness)
        strange = self.pace.outside(given, conditions)
        out_of_range = strange > tuning.strange_conditions or level > tuning.strange_level
        widening = 1 + out_of_range * (tuning.widening + strange)
        widening *= 1 + tuning.widening * math.isnan(features.sum())
        counting = float(weights.readings @ read) * weights.trust < self.tuning.least_share
        return after, self._estimate(after, blind_um, widening, out_of_range, counting)

    def filter(self, banks: Banks, reader: Reader, cuts: Cuts) -> tuple[Banks, Floats, Floats]:
        """The banks after these cuts; then each one's wear, and how much it saw, as (cuts, readings)."""
        tuning, work = self.tuning, np.concatenate(([banks.work], cuts.work))
        curves_um, lived = self.chains.at(work), (work[1:] - work[:-1]) / self.chains.life
        emitted = reader.read(cuts, curves_um[1:, LAW], tuning)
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
        return Banks(float(work[-1]), beliefs, scores), states * self._state_um, emitted.seen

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
        curves_um = self.chains.at(
            state.progress.work + state.progress.work_a_cut * np.concatenate(([0.0], ahead_cuts))
        )
        log_weights = state.banks.scores + self.chains.log_prior
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        weights = (self.calibration.readings / weights.sum(axis=1)) @ weights
        share = max(state.sureness * self.calibration.trust, self.tuning.least_share)
        wear_um = share * curves_um[:, REGIMES] @ weights + (1 - share) * blind_wear_um(
            curves_um, self.calibration.law
        )
        return np.maximum.accumulate(wear_um)[1:] - wear_um[0]

    @property
    def _state_um(self) -> float:
        return self.chains.top_um / (self.tuning.states - 1)

    def _fits(self, state: DefaultState) -> bool:
        shape = (READINGS, len(self.chains.log_prior), self.tuning.states)
        found = state.banks.beliefs.shape, state.banks.scores.shape, state.smoothed.shape
        return found == (shape, shape[:2], (len(self.feature_names),))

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
        overrun = min(max(state.progress.work / self.chains.longest_life - 1.0, 0.0), 1.0)
        width *= widening * (1 + (1 - state.sureness * weights.trust) * overrun)
        half_um = float(width * error_scale_um(wear_um, top_um, self.tuning))
        saturated = (
            max(wear_um, blind_um + offered_um * (weights.trust > self.tuning.least_share))
            > self.tuning.saturation * top_um
        )
        return Estimate(
            wear_um, max(wear_um - half_um, 0.0), wear_um + half_um, saturated, out_of_range, counting
        )


@lru_cache(maxsize=4096)
def _start(
    model: DefaultModel, index: HealthIndex, reference: bytes, start_um: float, unseen: float
) -> Start:
    """Cached, since it stays the same once a tool's reference is complete."""
    values = np.frombuffer(reference)[None]
    start, unseen_lives = np.array([[start_um], [unseen / model.chains.life]])
    return index.start(np.where(np.abs(values) <= HUGE, values, np.nan), start, unseen_lives, model.tuning)
