"""Simulated tools whose features rise with wear, each in its own way."""

import numpy as np

from wearflow.hmm.interface import ToolHistory


def tool(seed, cuts=60, features=3, noise=0.6):
    rng = np.random.default_rng(seed)
    numbers = np.arange(1, cuts + 1)
    wear_um = 30 + np.linspace(0, 150, cuts) * rng.uniform(0.8, 1.2)
    x = np.outer(wear_um / 30, rng.normal(1, 0.08, features)) + rng.normal(0, noise, (cuts, features))
    flutes_um = np.stack([wear_um, 0.5 * wear_um + 40], axis=1)
    return ToolHistory(f"t{seed}", numbers, tuple(f"f{i}" for i in range(features)), x, numbers, flutes_um)


def run(model, observations):
    """The last state, and every estimate."""
    state, estimates = None, []
    for observation in observations:
        state, estimate = model.step(state, observation)
        estimates.append(estimate)
    return state, estimates
