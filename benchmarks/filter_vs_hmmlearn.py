"""A tool's 300 simulated cuts through our filters, and once through hmmlearn's recursions on the same chains.

`filter_vs_hmmlearn` is the default model's live step, a cut at a time. hmmlearn gets its likelihoods ready
made, and runs the forward pass of each chain in one call, at one rate of wear, as it has no other way.
`paper_filter_vs_hmmlearn` is the paper's m2hmm-bh with 31 modes, a whole tool at a time on both sides.
"""

from collections.abc import Iterator
from unittest import mock

import numpy as np
from hmmlearn.base import BaseHMM
from hmmlearn.hmm import GaussianHMM
from timing import Result, race

from wearflow.force import model
from wearflow.force.recorded import relative_history
from wearflow.hmm import paper
from wearflow.hmm.default import kernels
from wearflow.hmm.interface import ToolHistory

NAMES = tuple(f"feature{i}" for i in range(13))
CUTS = 300


def simulate(tool: int) -> ToolHistory:
    rng = np.random.default_rng(tool)
    cuts = np.arange(1, CUTS + 1)
    wear_um = 40 + cuts * rng.uniform(0.4, 0.5)
    features = np.outer(wear_um / 40, rng.normal(1, 0.05, len(NAMES))) + rng.normal(20, 1, (CUTS, len(NAMES)))
    return ToolHistory(f"tool{tool}", cuts, NAMES, features, cuts, wear_um[:, None])


class GivenLikelihoods(BaseHMM):  # type: ignore[misc]
    def _compute_likelihood(self, X: np.ndarray) -> np.ndarray:
        return X


def default_model() -> Result:
    trained = model.train([simulate(tool) for tool in range(5)])
    observations = list(relative_history(simulate(5), trained.reference_cuts).observations())

    def ours() -> None:
        state = None
        for observation in observations:
            state, _ = model.step(trained, state, observation)

    with mock.patch("wearflow.hmm.default.model.forward", wraps=kernels.forward) as spy:
        ours()
    beliefs, scores, log_prior, *_, burstiness, tail = spy.call_args_list[0].args
    rises, misses, looks = (
        np.concatenate([call.args[at] for call in spy.call_args_list]) for at in (3, 4, 5)
    )
    likelihoods = np.maximum((1 + misses**2 / tail) ** (-0.5 * (tail + 1) * looks[..., None]), 1e-200)
    rises[:] = rises.mean(axis=0)
    readings, regimes, states = beliefs.shape
    chains = []
    for reading, regime in np.ndindex(readings, regimes):
        hmm = GivenLikelihoods(states, implementation="scaling")
        hmm.transmat_ = kernels.advance(np.eye(states)[:, None].copy(), rises[0, [regime]], burstiness)[:, 0]
        hmm.startprob_ = beliefs[reading, regime] @ hmm.transmat_
        chains.append((hmm, np.ascontiguousarray(likelihoods[:, reading])))

    def peer() -> list[float]:
        return [hmm.score(seen) for hmm, seen in chains]

    same = kernels.forward(beliefs, scores, log_prior, rises, misses, looks, np.ones(CUTS), burstiness, tail)
    np.testing.assert_allclose(peer(), same[1].ravel(), atol=1e-3, err_msg="the two filters differ")
    return race("filter_vs_hmmlearn", ours, peer)


def papers_model() -> Result:
    trained, tool = paper.train([simulate(tool) for tool in range(5)], "m2hmm-bh", NAMES), simulate(5)
    (modes,), z = trained.banks, trained.z_scores(tool.features)
    hmms = []
    for stay, means, covariances in zip(modes.stay, modes.means, modes.covariances, strict=True):
        hmm = GaussianHMM(len(stay), covariance_type="full")
        hmm.startprob_ = np.full(len(stay), 1 / len(stay))
        hmm.transmat_ = np.diag(stay) + np.diag(1 - stay[:-1], 1)
        hmm.means_, hmm.covars_ = means, covariances
        hmms.append(hmm)
    hindsight = np.arange(CUTS - trained.settings.delta, CUTS)

    def ours() -> float:
        return float(trained.follow(None, tool.cuts.tolist(), tool.features)[1][-1, 0])

    def peer() -> float:
        wear_um, weights = [], []
        for hmm in hmms:
            gamma, path = hmm.predict_proba(z), hmm.predict(z)
            wear_um.append(gamma[-1] @ modes.levels_um)
            weights.append(gamma[hindsight, path[hindsight]].sum())
        return float(np.average(wear_um, weights=weights))

    assert abs(ours() - peer()) < 1e-6, f"the estimates differ: {ours()} and {peer()} µm"
    return race("paper_filter_vs_hmmlearn", ours, peer)


def measure() -> Iterator[Result]:
    yield default_model()
    yield papers_model()
