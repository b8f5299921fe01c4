"""How much each mode counts: the three hindsights, and soft or hard switching."""

import numpy as np

from wearflow.hmm.paper.kernels import Floats, Ints, alignment_scores
from wearflow.hmm.paper.methods import Method
from wearflow.hmm.paper.modes import Modes


def mode_weights(method: Method, modes: Modes, paths: Ints, on_path: Floats, recent: Floats) -> Floats:
    """Weights that sum to 1, from the last cuts' Viterbi states, the probabilities of these, and features."""
    cuts = min(method.hindsight_cuts, len(paths))
    if method.hindsight == "bh":  # eq 10
        weights = on_path[-cuts:].sum(axis=0)
    elif method.hindsight == "dh":  # eq 11
        weights = np.exp(-0.5 * (np.arange(1 - cuts, 1) / method.sigma) ** 2) @ on_path[-cuts:]
    elif method.hindsight == "snph":
        seen = ~np.isnan(recent[-cuts:]).all(axis=1)
        weights = alignment_scores(
            recent[-cuts:][seen], paths[-cuts:][seen], modes.exemplars, modes.bounds, modes.members
        )
    else:
        weights = np.zeros(len(modes.stay))
    total = weights.sum()
    return weights / total if total > 0 else np.full(len(weights), 1 / len(weights))


def switch(method: Method, weights: Floats, posteriors: Floats) -> Floats:
    """One posterior over the wear states, by eq 17 or eq 18."""
    if not method.hard:
        return weights @ posteriors
    # Modes that are sure of their paths tie. Rounding must not choose: the last has the most tools.
    return posteriors[np.flatnonzero(weights >= weights.max() - 1e-9)[-1]]
