"""A bank of modes, moved on by one cut or by many, with a state of bounded size.

A skipped cut number is a cut at which nothing was seen: the chain moves on, and the hindsight counts it.

Unlike the paper, we carry the forward and Viterbi vectors from cut to cut, with the same result. A missing
feature is marginalised out.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wearflow.hmm.paper.kernels import Flags, Floats, Ints, forward
from wearflow.hmm.paper.methods import Method
from wearflow.hmm.paper.modes import Modes
from wearflow.hmm.paper.runs import Bank, Run, run_full, run_windowed, summarise

_RUN_CUTS = 512  # bounds the emissions that are held at once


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


def follow(
    method: Method, modes: Modes, state: BankState, z: Floats, skipped: Ints
) -> tuple[BankState, Floats]:
    """Takes in cuts with features `z` (T, F), each after its `skipped` unseen cuts.

    Gives a row for each: the wear, the ends of its interval, and the chance of the top state.
    """
    kept = (method.window if method.windowed else method.hindsight_cuts) - 1
    blanks, bank, posteriors = np.minimum(skipped, kept), _bank(method, modes), []
    starts = sorted({*range(0, len(z), _RUN_CUTS), *np.flatnonzero(skipped > kept).tolist()})
    for first, end in pairwise([*starts, len(z)]):
        if jump := int(skipped[first] - blanks[first]):
            state = _jumped(method, modes, state, jump)
        ends = (blanks[first:end] + 1).cumsum()
        new = np.full((ends[-1], z.shape[1]), np.nan)
        new[ends - 1] = z[first:end]
        run = Run(np.concatenate((state.recent, new)), modes.log_emissions(new), ends)
        state, found = (_windowed if method.windowed else _full)(method, bank, run, state)
        posteriors.append(found)
    return state, summarise(np.concatenate(posteriors), modes.edges_um)


def _full(method: Method, bank: Bank, run: Run, state: BankState) -> tuple[BankState, Floats]:
    entered = np.concatenate((state.entered, np.empty(run.log_emissions.shape)))
    best_entered = np.concatenate((state.best_entered, np.empty(run.log_emissions.shape, bool)))
    found, log_prior, log_best = run_full(bank, run, state.log_prior, state.log_best, entered, best_entered)
    last = slice(-method.hindsight_cuts, None)
    recent, entered, best_entered = run.rows[last], entered[last], best_entered[last]
    return BankState(log_prior, recent, state.log_emissions, log_best, entered, best_entered), found


def _windowed(method: Method, bank: Bank, run: Run, state: BankState) -> tuple[BankState, Floats]:
    emissions = np.concatenate((state.log_emissions, run.log_emissions))
    found, log_prior, first = run_windowed(
        bank, run, state.log_prior, emissions, method.window, method.printed
    )
    recent = run.rows[-method.window :]
    return BankState(
        log_prior, recent, emissions[first:], state.log_best, state.entered, state.best_entered
    ), found


def _bank(method: Method, modes: Modes) -> Bank:
    arrays = *modes.log_transitions, modes.exemplars, modes.bounds, modes.members
    return Bank(*arrays, method.discounts, method.hindsight == "snph", method.hard)


def _jumped(method: Method, modes: Modes, state: BankState, cuts: int) -> BankState:
    """After unseen cuts beyond those that the hindsight counts, which also empty the window."""
    if not method.windowed:
        log_best = _jump_best(modes, state.log_best, cuts)
        return replace(state, log_prior=_jump_prior(modes, state.log_prior, cuts), log_best=log_best)
    log_prior, window = state.log_prior, state.log_emissions
    if len(window):
        unused = np.empty(window.shape), np.empty(window.shape, bool)
        log_prior = forward(log_prior, log_prior, window, *modes.log_transitions, *unused)[2]
    return replace(state, log_prior=_jump_prior(modes, log_prior, cuts), log_emissions=window[:0])


def _jump_prior(modes: Modes, log_prior: Floats, cuts: int) -> Floats:
    """The forward vector after `cuts` unseen cuts, by repeated squaring."""
    states = modes.stay.shape[1]
    stay = modes.stay[..., None]
    transitions = np.linalg.matrix_power(stay * np.eye(states) + (1 - stay) * np.eye(states, k=1), cuts)
    with np.errstate(divide="ignore"):
        return np.ascontiguousarray(np.logaddexp.reduce(log_prior[..., None] + np.log(transitions), axis=1))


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
