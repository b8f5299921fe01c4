"""One cut's estimate, at cut 300 with 31 modes, against hmmlearn giving the same estimate.

hmmlearn has no streaming step, so it smooths and decodes all 300 cuts for each mode, as the paper does.
The features are simulated.
"""

from collections.abc import Iterator

import numpy as np
from hmmlearn.hmm import GaussianHMM
from timing import Result, race

from wearflow.hmm.interface import ToolHistory
from wearflow.hmm.paper import train

NAMES = tuple(f"feature{i}" for i in range(13))
CUT = 300


def simulate(tool: int) -> ToolHistory:
    rng = np.random.default_rng(tool)
    cuts = np.arange(1, 321)
    wear_um = 40 + cuts * rng.uniform(0.4, 0.5)
    features = np.outer(wear_um / 40, rng.normal(1, 0.05, len(NAMES))) + rng.normal(size=(320, len(NAMES)))
    return ToolHistory(f"tool{tool}", cuts, NAMES, features, cuts, wear_um[:, None])


def measure() -> Iterator[Result]:
    model = train([simulate(tool) for tool in range(5)], "m2hmm-bh", NAMES)
    (modes,) = model.banks
    assert len(modes.stay) == 31
    observations = list(simulate(5).observations())[:CUT]
    state = None
    for observation in observations[:-1]:
        state, _ = model.step(state, observation)

    z = np.array([model.z_scores(observation.features) for observation in observations])
    hmms = []
    for stay, means, covariances in zip(modes.stay, modes.means, modes.covariances, strict=True):
        hmm = GaussianHMM(len(stay), covariance_type="full")
        hmm.startprob_ = np.full(len(stay), 1 / len(stay))
        hmm.transmat_ = np.diag(stay) + np.diag(1 - stay[:-1], 1)
        hmm.means_, hmm.covars_ = means, covariances
        hmms.append(hmm)
    hindsight = np.arange(CUT - model.settings.delta, CUT)

    def ours() -> float:
        return model.step(state, observations[-1])[1].wear_um

    def peer() -> float:
        wear_um, weights = [], []
        for hmm in hmms:
            gamma, path = hmm.predict_proba(z), hmm.predict(z)
            wear_um.append(gamma[-1] @ modes.levels_um)
            weights.append(gamma[hindsight, path[hindsight]].sum())
        return float(np.average(wear_um, weights=weights))

    assert abs(ours() - peer()) < 1e-6, f"the estimates differ: {ours()} and {peer()} µm"
    yield race("filter_vs_hmmlearn", ours, peer)
