import itertools

import numpy as np
from hmmlearn.hmm import GaussianHMM
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.hmm.paper import whole_sequence
from tests.wearflow.hmm.paper.made_up import tool
from wearflow.hmm.paper import train
from wearflow.hmm.paper.kernels import alignment_scores, forward, look_back, smooth_first


def smooth(log_prior, log_emissions, log_stay, log_advance):
    entered, best = np.empty(log_emissions.shape), np.empty(log_emissions.shape, bool)
    posterior, ends, _, _ = forward(log_prior, log_prior, log_emissions, log_stay, log_advance, entered, best)
    oldest = np.exp(smooth_first(log_prior, log_emissions, log_stay, log_advance))
    return posterior, *look_back(posterior, ends, entered[:-1], best[:-1]), oldest


@given(st.integers(0, 2**32), st.integers(1, 5), st.integers(1, 4), st.sampled_from([1, 30, 2000]))
def test_recursions_match_listing_every_path(seed, cuts, states, sharpness):
    rng = np.random.default_rng(seed)
    stay = np.append(rng.uniform(0.05, 0.95, states - 1), 1)[None]
    log_prior, log_b = rng.normal(size=(1, states)), sharpness * rng.normal(size=(cuts, 1, states))
    (log_a,) = whole_sequence.log_matrices(stay)
    every = np.array(list(itertools.product(range(states), repeat=cuts)))
    logs = log_prior[0, every[:, 0]] + log_b[np.arange(cuts), 0, every].sum(axis=1)
    logs += log_a[every[:, :-1], every[:, 1:]].sum(axis=1)
    chances = np.exp(logs - np.logaddexp.reduce(logs))
    gamma = np.array([np.bincount(column, chances, states) for column in every.T])
    best = every[logs.argmax()]

    log_advance = np.append(np.diag(log_a, 1), -np.inf)[None]
    posterior, paths, on_path, oldest = smooth(log_prior, log_b, np.log(stay), log_advance)
    assert paths[:, 0].tolist() == best.tolist()
    np.testing.assert_allclose(posterior[0], gamma[-1], atol=1e-9)
    np.testing.assert_allclose(oldest[0], gamma[0], atol=1e-9)
    np.testing.assert_allclose(on_path[:, 0], gamma[np.arange(cuts), best], atol=1e-9)


def test_emissions_and_recursions_match_hmmlearn():
    model = train([tool(0), tool(1)], "m2hmm-bh", ["f0", "f1", "f2"])
    (modes,) = model.banks
    z = model.z_scores(tool(2, 200).features)
    log_b = modes.log_emissions(z)
    posterior, paths, on_path, _ = smooth(np.zeros((3, 14)), log_b, *modes.log_transitions)
    for m, log_a in enumerate(whole_sequence.log_matrices(modes.stay)):
        hmm = GaussianHMM(14, covariance_type="full")
        hmm.startprob_, hmm.transmat_ = np.full(14, 1 / 14), np.exp(log_a)
        hmm.means_, hmm.covars_ = modes.means[m], modes.covariances[m]
        gamma, path = hmm.predict_proba(z), hmm.predict(z)
        assert paths[:, m].tolist() == path.tolist()
        np.testing.assert_allclose(posterior[m], gamma[-1], atol=1e-9)
        np.testing.assert_allclose(on_path[:, m], gamma[np.arange(200), path], atol=1e-9)


@given(st.integers(0, 2**32), st.integers(0, 8))
def test_alignment_matches_the_equations(seed, cuts):
    rng = np.random.default_rng(seed)
    bounds = np.append(0, rng.integers(0, 6, 9).cumsum())[3 * np.arange(3)[:, None] + np.arange(4)]
    exemplars, recent = rng.normal(size=(bounds.max(), 2)), rng.normal(size=(cuts, 2))
    recent[rng.random(cuts) < 0.2, 0] = np.nan
    paths, members = np.sort(rng.integers(0, 3, (cuts, 6)), axis=0), rng.random((6, 3)) < 0.7
    expected = [
        max((whole_sequence.alignment_score(exemplars, b, recent, path) for b in bounds[has]), default=0)
        for path, has in zip(paths.T, members, strict=True)
    ]
    np.testing.assert_allclose(
        alignment_scores(recent, paths, exemplars, bounds, members), expected, rtol=1e-8
    )
