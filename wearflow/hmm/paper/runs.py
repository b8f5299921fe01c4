"""A run of cuts through a bank of modes: each mode's recursions, the hindsight, and the switching.

The gamma of eqs 10, 11 and 19 is normalised within each mode. As printed it holds the whole sequence's
likelihood, and one mode would take all the weight. We read eq 13 as a run of one state, with its signs
swapped, and eq 15 leaves out the states that a training tool lacks.

The loops check no bounds. Shapes: T cuts, M modes, S states, F features.
"""

from typing import NamedTuple

import numpy as np

from wearflow.hmm.paper.kernels import (
    Flags,
    Floats,
    Ints,
    alignment_scores,
    forward,
    look_back,
    mixture,
    smooth_first,
)
from wearflow.kernels import kernel


class Bank(NamedTuple):
    """What the loops need of the modes and the method."""

    log_stay: Floats
    log_advance: Floats
    exemplars: Floats
    bounds: Ints
    members: Flags
    discounts: Floats
    """The weight of each cut in the hindsight, the newest last: eq 10 or 11. Zeros weigh all modes alike."""
    aligns: bool
    """The semi-nonparametric hindsight serves instead, over as many cuts."""
    hard: bool


class Run(NamedTuple):
    """The new cuts, with a row of NaN for each unseen cut that the hindsight counts."""

    rows: Floats
    """The features, after those of the recent cuts."""
    log_emissions: Floats
    """Of the new rows, (T, M, S)."""
    ends: Ints
    """For each estimate that is wanted, how many of the new rows it follows."""


@kernel
def run_full(
    bank: Bank, run: Run, log_prior: Floats, log_best: Floats, entered: Floats, best_entered: Flags
) -> tuple[Floats, Floats, Floats]:
    """Carries both recursions on, which gives what they would give over the tool's whole life.

    `entered` and `best_entered` have a row for each of `run.rows`, and the new ones are filled in.
    Returns the posterior at each end, and the two vectors after the run.
    """
    posteriors = np.empty((len(run.ends), log_prior.shape[1]))
    done, earlier = 0, len(run.rows) - len(run.log_emissions)
    for at, new_rows in enumerate(run.ends):
        emissions, end = run.log_emissions[done:new_rows], earlier + new_rows
        last, states, log_prior, log_best = forward(
            log_prior,
            log_best,
            emissions,
            bank.log_stay,
            bank.log_advance,
            entered[earlier + done :],
            best_entered[earlier + done :],
        )
        weights = _weights(bank, last, states, entered[:end], best_entered[:end], run.rows[:end])
        _switch(bank, weights, last, posteriors[at])
        done = new_rows
    return posteriors, log_prior, log_best


@kernel
def run_windowed(
    bank: Bank, run: Run, log_prior: Floats, emissions: Floats, window: int, printed: bool
) -> tuple[Floats, Floats, int]:
    """Runs both recursions over the window alone, from a prior that stands for all earlier cuts.

    `emissions` are the window's, then the run's.
    Returns the posterior at each end, the prior after the run, and the row at which the window then begins.
    """
    posteriors, stay, advance = np.empty((len(run.ends), log_prior.shape[1])), bank.log_stay, bank.log_advance
    entered = np.empty((window, *log_prior.shape))
    best_entered, first = np.empty(entered.shape, np.bool_), 0
    for at, new_rows in enumerate(run.ends):
        to_come = len(run.log_emissions) - new_rows
        end = len(emissions) - to_come
        if end - first > window:
            left, first = emissions[first : end - window], end - window
            log_prior = forward(log_prior, log_prior, left, stay, advance, entered, best_entered)[2]
        cuts, rows = end - first, run.rows[: len(run.rows) - to_come]
        last, states, _, _ = forward(
            log_prior, log_prior, emissions[first:end], stay, advance, entered, best_entered
        )
        weights = _weights(bank, last, states, entered[:cuts], best_entered[:cuts], rows)
        _switch(bank, weights, last, posteriors[at])
        if printed and cuts == window:  # eqs 6 and 19
            oldest = smooth_first(log_prior, emissions[first:end], stay, advance)
            log_prior, first = mixture(oldest, weights), first + 1
    return posteriors, log_prior, first


@kernel
def _weights(
    bank: Bank, last: Floats, states: Ints, entered: Floats, best_entered: Flags, rows: Floats
) -> Floats:
    """How much each mode counts, summing to 1. `last` and `states` are as `forward` gives them."""
    cuts, weights = min(len(bank.discounts), len(entered)), np.zeros(len(last))
    # The last transition leads to the cut to come.
    paths, on_path = look_back(last, states, entered[-cuts:-1], best_entered[-cuts:-1])
    recent, seen = np.empty((cuts, rows.shape[1])), 0
    for t in range(cuts):
        known = False
        for f in range(rows.shape[1]):
            recent[seen, f] = x = rows[t - cuts, f]
            known |= x == x
        for m in range(len(weights)):
            paths[seen, m] = paths[t, m]
            weights[m] += bank.discounts[t - cuts] * on_path[t, m]
        seen += known
    if bank.aligns:
        weights = alignment_scores(recent[:seen], paths[:seen], bank.exemplars, bank.bounds, bank.members)
    total = sum(weights)
    for m in range(len(weights)):
        weights[m] = weights[m] / total if total > 0 else 1 / len(weights)
    return weights


@kernel
def _switch(bank: Bank, weights: Floats, posteriors: Floats, out: Floats) -> None:
    """One posterior over the wear states, by eq 17 or eq 18."""
    best, most = 0, 0.0
    for m in range(len(weights)):
        # Modes that are sure of their paths tie. Rounding must not choose: the last has the most tools.
        if weights[m] >= most - 1e-9:
            best, most = m, max(most, weights[m])
    for s in range(len(out)):
        out[s] = posteriors[best, s] if bank.hard else 0.0
        for m in range(0 if bank.hard else len(weights)):
            out[s] += weights[m] * posteriors[m, s]


@kernel
def summarise(posteriors: Floats, edges_um: Floats) -> Floats:
    """Eq 5, the 5% and 95% quantiles and the top state's chance. Wear is spread evenly within a state."""
    rows = np.zeros((len(posteriors), 4))
    for t, posterior in enumerate(posteriors):
        wear_um, low_um, high_um, below = 0.0, edges_um[0], edges_um[0], 0.0
        for s, chance in enumerate(posterior):
            wear_um += chance * (edges_um[s] + edges_um[s + 1]) / 2
            if chance > 0:
                width_um = edges_um[s + 1] - edges_um[s]
                if below <= 0.05:
                    low_um = edges_um[s] + width_um * min((0.05 - below) / chance, 1.0)
                if below <= 0.95:
                    high_um = edges_um[s] + width_um * min((0.95 - below) / chance, 1.0)
            below += chance
        rows[t, 0], rows[t, 3] = wear_um, posterior[-1]
        rows[t, 1], rows[t, 2] = min(low_um, wear_um), max(high_um, wear_um)
    return rows
