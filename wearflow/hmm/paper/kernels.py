"""Array-only loops for several stay-or-advance chains at once. They check no bounds.

Shapes: T cuts, M modes, S states, F features.
"""

import math

import numpy as np
from numpy.typing import NDArray

from wearflow.kernels import kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

_NEGLIGIBLE = -40.0  # the exponential of this is lost beside 1 in a double


@kernel
def log_gaussians(rows: Floats, means: Floats, whiteners: Floats, log_peaks: Floats) -> Floats:
    """The log density of each of `rows` (T, F) under K Gaussians.

    `means` is (F, K). `whiteners` is (F(F+1)/2, K): the inverse Cholesky factors' lower triangles, by rows.
    The Gaussians lie along the last axis, so that the inner loops vectorise.
    """
    features, count = means.shape
    result = np.empty((len(rows), count))
    white = np.zeros(count)
    offsets = np.empty((features, count))
    for t in range(len(rows)):
        density, entry = result[t], 0
        for k in range(count):
            density[k] = log_peaks[k]
        for i in range(features):
            x = rows[t, i]
            for k in range(count):
                offsets[i, k] = x - means[i, k]
            for j in range(i + 1):
                for k in range(count):
                    white[k] += whiteners[entry, k] * offsets[j, k]
                entry += 1
            for k in range(count):
                density[k] -= 0.5 * white[k] * white[k]
                white[k] = 0.0
    return result


@kernel
def _log_sum(a: float, b: float) -> float:
    """`np.logaddexp`, which spares the exponential where it would be lost."""
    larger, smaller = (a, b) if a > b else (b, a)
    return larger + math.log1p(math.exp(smaller - larger)) if smaller > larger + _NEGLIGIBLE else larger


@kernel
def forward(
    log_prior: Floats,
    log_best: Floats,
    log_emissions: Floats,
    log_stay: Floats,
    log_advance: Floats,
    entered: Floats,
    best_entered: Flags,
) -> tuple[Floats, Ints, Floats, Floats]:
    """The forward and Viterbi (eq 9) recursions over `log_emissions` (T, M, S), T at least 1.

    `log_prior` and `log_best` (M, S) are the two vectors just before the first cut is seen. Returns:
    the last cut's posterior (M, S); the state where the best path ends (M,); both vectors for the cut after.
    For each state after each of the T transitions, it writes to the first rows of `entered` the chance that
    it was entered from the state below, and to `best_entered` whether its best path was.
    """
    cuts, modes, states = log_emissions.shape
    alpha, delta = log_prior.copy(), log_best.copy()
    posterior = np.empty((modes, states))
    ends = np.zeros(modes, np.int64)
    for t in range(cuts):
        for m in range(modes):
            top_alpha = top_delta = -np.inf
            for s in range(states):
                alpha[m, s] += log_emissions[t, m, s]
                delta[m, s] += log_emissions[t, m, s]
                if alpha[m, s] > top_alpha:
                    top_alpha = alpha[m, s]
                if delta[m, s] > top_delta:
                    top_delta = delta[m, s]
                    ends[m] = s
            if t == cuts - 1:
                total = 0.0
                for s in range(states):
                    relative = alpha[m, s] - top_alpha
                    posterior[m, s] = math.exp(relative) if relative > _NEGLIGIBLE else 0.0
                    total += posterior[m, s]
                for s in range(states):
                    posterior[m, s] /= total
            # Downwards, so that each state still sees the old value of the one below it.
            for s in range(states - 1, -1, -1):
                stay = alpha[m, s] - top_alpha + log_stay[m, s]
                rise = alpha[m, s - 1] - top_alpha + log_advance[m, s - 1] if s else -np.inf
                larger, smaller = (rise, stay) if rise > stay else (stay, rise)
                odds = math.exp(smaller - larger) if smaller > larger + _NEGLIGIBLE else 0.0
                alpha[m, s] = larger + math.log1p(odds) if odds else larger
                entered[t, m, s] = (1.0 if rise > stay else odds) / (1.0 + odds)

                stay = delta[m, s] - top_delta + log_stay[m, s]
                rise = delta[m, s - 1] - top_delta + log_advance[m, s - 1] if s else -np.inf
                delta[m, s] = rise if rise > stay else stay
                best_entered[t, m, s] = rise > stay
    return posterior, ends, alpha, delta


@kernel
def look_back(posterior: Floats, ends: Ints, entered: Floats, best_entered: Flags) -> tuple[Ints, Floats]:
    """Smooths and back-tracks from the newest cut, over the T − 1 transitions that led to it.

    Returns the Viterbi paths (T, M), and the smoothed probability of each path's state (T, M).
    """
    transitions, modes, states = entered.shape
    gamma = posterior.copy()
    paths = np.empty((transitions + 1, modes), np.int64)
    on_path = np.empty((transitions + 1, modes))
    for m in range(modes):
        state = ends[m]
        for t in range(transitions, -1, -1):
            if t < transitions:
                for s in range(1, states):
                    share = gamma[m, s] * entered[t, m, s]
                    gamma[m, s] -= share
                    gamma[m, s - 1] += share
                if state > 0 and best_entered[t, m, state]:
                    state -= 1
            paths[t, m] = state
            on_path[t, m] = gamma[m, state]
    return paths, on_path


@kernel
def smooth_first(log_prior: Floats, log_emissions: Floats, log_stay: Floats, log_advance: Floats) -> Floats:
    """The log posterior of the first cut's state given all T cuts, (M, S).

    Eq 6 multiplies this into itself at every cut, so a state of probability 1e-400 may yet come to lead.
    Unlike `look_back`, it therefore stays in logs.
    """
    cuts, modes, states = log_emissions.shape
    result = np.zeros((modes, states))
    for m in range(modes):
        for t in range(cuts - 1, 0, -1):
            for s in range(states):
                result[m, s] += log_emissions[t, m, s] + log_stay[m, s]
                if s + 1 < states:
                    rise = result[m, s + 1] + log_emissions[t, m, s + 1] + log_advance[m, s]
                    result[m, s] = _log_sum(result[m, s], rise)
        total = -np.inf
        for s in range(states):
            result[m, s] += log_prior[m, s] + log_emissions[0, m, s]
            total = _log_sum(total, result[m, s])
        for s in range(states):
            result[m, s] -= total
    return result


@kernel
def mixture(log_posteriors: Floats, weights: Floats) -> Floats:
    """The log of the modes' weighted mean, (M, S), with the same row for every mode."""
    modes, states = log_posteriors.shape
    result = np.full((modes, states), -np.inf)
    for m in range(modes):
        if weights[m] > 0:
            log_weight = math.log(weights[m])
            for s in range(states):
                result[0, s] = _log_sum(result[0, s], log_posteriors[m, s] + log_weight)
    for m in range(1, modes):
        for s in range(states):
            result[m, s] = result[0, s]
    return result


@kernel
def alignment_scores(recent: Floats, paths: Ints, exemplars: Floats, bounds: Ints, members: Flags) -> Floats:
    """Eqs 12 to 16: how closely each mode's best training tool matches the `recent` (T, F) cuts.

    `paths` (T, M) gives those cuts' states. Tool q's cuts in state s are the rows `bounds[q, s]` up to
    `bounds[q, s + 1]` of `exemplars`, and `members` (M, tools) says which tools a mode has.
    A NaN in `recent` adds no distance.
    """
    cuts, modes = paths.shape
    tools, states = bounds.shape[0], bounds.shape[1] - 1
    scores = np.zeros(modes)
    # Modes mostly agree on the path, so each run of cuts is aligned once for each tool and state.
    aligned_end = np.zeros((cuts, states), np.int64)
    aligned = np.empty((cuts, states))
    for q in range(tools):
        for t in range(cuts):
            for s in range(states):
                aligned_end[t, s] = 0
        for m in range(modes):
            if not members[m, q]:
                continue
            distance, overlap, start = 0.0, 0, 0
            while start < cuts:
                state, end = paths[start, m], start + 1
                while end < cuts and paths[end, m] == state:
                    end += 1
                first, stored = bounds[q, state], bounds[q, state + 1] - bounds[q, state]
                length = stored if stored < end - start else end - start
                if length:
                    if aligned_end[start, state] != end:
                        nearest = np.inf
                        # The shorter run slides along the longer, so one of these ranges is a single offset.
                        for row in range(first, first + stored - length + 1):
                            for cut in range(start, end - length + 1):
                                squares = 0.0
                                for j in range(length):
                                    for f in range(recent.shape[1]):
                                        gap = recent[cut + j, f] - exemplars[row + j, f]
                                        squares += gap * gap if gap == gap else 0.0
                                    if squares >= nearest:
                                        break
                                if squares < nearest:
                                    nearest = squares
                        aligned_end[start, state], aligned[start, state] = end, math.sqrt(nearest)
                    distance += aligned[start, state]
                    overlap += length
                start = end
            score = overlap / (distance + 1e-12)  # an exact match would divide by zero
            if score > scores[m]:
                scores[m] = score
    return scores
