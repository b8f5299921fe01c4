"""One cut's step for a bank of modes, in bounded time and memory.

A skipped cut number is a cut at which nothing was seen: the chain moves on, and the hindsight counts it.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from wearflow.hmm.interface import Estimate
from wearflow.hmm.paper.kernels import Flags, Floats, forward, look_back, smooth_first
from wearflow.hmm.paper.methods import Method
from wearflow.hmm.paper.modes import Modes
from wearflow.hmm.paper.weights import mode_weights, switch

_INTERVAL = np.array([0.05, 0.95])


@dataclass(frozen=True, eq=False)
class BankState:
    """What a bank of modes keeps of one tool. Shapes: T recent cuts, M modes, S states, F features."""

    log_prior: Floats
    """The forward vector for the next cut or, in a windowed form, for the window's first, (M, S)."""
    recent: Floats
    """The features that the hindsight looks at, (T, F)."""
    log_emissions: Floats
    """Of the window's cuts, (T, M, S). Only the windowed forms keep any."""
    log_best: Floats
    """The Viterbi vector, (M, S). Only the full forms use it and the two below."""
    entered: Floats
    best_entered: Flags


def start(modes: Modes) -> BankState:
    """Before the first cut, every state is equally likely."""
    uniform, no_cuts = np.zeros(modes.stay.shape), np.empty((0, *modes.stay.shape))
    return BankState(uniform, np.empty((0, modes.means.shape[2])), no_cuts, uniform, no_cuts, no_cuts > 0)


def step(
    method: Method, modes: Modes, state: BankState, z: Floats, skipped: int
) -> tuple[BankState, Estimate]:
    """Takes in the cut with features `z`, which follows `skipped` unseen cuts."""
    kept = (method.window if method.windowed else method.hindsight_cuts) - 1
    blanks = min(skipped, kept)
    log_emissions, rows = modes.log_emissions(z)[None], z[None]
    if blanks:
        log_emissions = np.concatenate((np.zeros((blanks, *modes.stay.shape)), log_emissions))
        rows = np.concatenate((np.full((blanks, len(z)), np.nan), rows))
    recent = np.concatenate((state.recent, rows))[-kept - 1 :]
    advance = _windowed if method.windowed else _full
    state, posterior = advance(method, modes, state, log_emissions, recent, skipped - blanks)
    return replace(state, recent=recent), _estimate(modes, posterior)


def _full(
    method: Method, modes: Modes, state: BankState, log_emissions: Floats, recent: Floats, jump: int
) -> tuple[BankState, Floats]:
    """Carries both recursions on, which gives what they would give over the tool's whole life."""
    log_prior, log_best = state.log_prior, state.log_best
    if jump:
        log_prior, log_best = _jump_prior(modes, log_prior, jump), _jump_best(modes, log_best, jump)
    posteriors, ends, log_prior, log_best, entered, best_entered = forward(
        log_prior, log_best, log_emissions, *modes.log_transitions
    )
    entered = np.concatenate((state.entered, entered))[-len(recent) :]
    best_entered = np.concatenate((state.best_entered, best_entered))[-len(recent) :]
    # The last transition leads to the cut to come.
    paths, on_path = look_back(posteriors, ends, entered[:-1], best_entered[:-1])
    weights = mode_weights(method, modes, paths, on_path, recent)
    after = replace(state, log_prior=log_prior, log_best=log_best, entered=entered, best_entered=best_entered)
    return after, switch(method, weights, posteriors)


def _windowed(
    method: Method, modes: Modes, state: BankState, log_emissions: Floats, recent: Floats, jump: int
) -> tuple[BankState, Floats]:
    """Runs both recursions over the window alone, from a prior that stands for all earlier cuts."""
    log_prior = state.log_prior
    log_emissions = np.concatenate((state.log_emissions, log_emissions))
    left, window = log_emissions[: -method.window], log_emissions[-method.window :]
    if len(left):
        log_prior = forward(log_prior, log_prior, left, *modes.log_transitions)[2]
    if jump:
        log_prior = _jump_prior(modes, log_prior, jump)
    posteriors, ends, _, _, entered, best_entered = forward(
        log_prior, log_prior, window, *modes.log_transitions
    )
    paths, on_path = look_back(posteriors, ends, entered[:-1], best_entered[:-1])
    weights = mode_weights(method, modes, paths, on_path, recent)
    if method.printed and len(window) == method.window:  # eqs 6 and 19
        counted = weights > 0
        oldest = smooth_first(log_prior, window, *modes.log_transitions)[counted]
        mixture = np.logaddexp.reduce(oldest + np.log(weights[counted, None]))
        log_prior, window = np.tile(mixture, (len(weights), 1)), window[1:]
    return replace(state, log_prior=log_prior, log_emissions=window), switch(method, weights, posteriors)


def _estimate(modes: Modes, posterior: Floats) -> Estimate:
    """Eq 5, with quantiles that take wear as spread evenly within each state."""
    wear_um = float(posterior @ modes.levels_um)
    below = np.zeros(len(modes.edges_um))
    posterior.cumsum(out=below[1:])
    low_um, high_um = np.interp(_INTERVAL, below, modes.edges_um).tolist()
    return Estimate(wear_um, min(low_um, wear_um), max(high_um, wear_um), bool(posterior[-1] > 0.5))


def _jump_prior(modes: Modes, log_prior: Floats, cuts: int) -> Floats:
    """The forward vector after `cuts` unseen cuts, by repeated squaring."""
    states = modes.stay.shape[1]
    stay = modes.stay[..., None]
    transitions = np.linalg.matrix_power(stay * np.eye(states) + (1 - stay) * np.eye(states, k=1), cuts)
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(logsumexp(log_prior[..., None] + np.log(transitions), axis=1))


def _jump_best(modes: Modes, log_best: Floats, cuts: int) -> Floats:
    """The Viterbi vector after `cuts` unseen cuts: the best path waits in its stickiest state."""
    log_stay, log_advance = modes.log_transitions
    states = log_stay.shape[1]
    result = np.full_like(log_best, -np.inf)
    climbed, stickiest = log_best, log_stay
    for rise in range(min(states, cuts + 1)):
        result[:, rise:] = np.maximum(result[:, rise:], climbed + float(cuts - rise) * stickiest)
        climbed = climbed[:, :-1] + log_advance[:, rise:-1]
        stickiest = np.maximum(stickiest[:, :-1], log_stay[:, rise + 1 :])
    return result
