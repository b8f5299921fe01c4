from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import nbinom, t
from sklearn.ensemble import ExtraTreesRegressor

from wearflow.hmm.default import Tuning
from wearflow.hmm.default.forest import Forest, fit_forest
from wearflow.hmm.default.kernels import advance, forward, smooth

BURSTINESS = 4.0
BELIEF = np.random.default_rng(0).dirichlet(np.ones(30))[None, None]
means = st.floats(0.001, 40.0)


def transitions(mean, states=30):
    steps = np.arange(states) - np.arange(states)[:, None]
    law = nbinom(mean / BURSTINESS, 1 / (1 + BURSTINESS))
    matrix = law.pmf(steps)
    matrix[:, -1] = law.sf(steps[:, -1] - 1)
    return matrix


@given(means)
def test_advance_is_a_left_to_right_transition_matrix(mean):
    moved = advance(BELIEF, np.array([mean]), BURSTINESS)
    np.testing.assert_allclose(moved, BELIEF @ transitions(mean), atol=1e-12)


@given(means, means)
def test_a_jump_equals_the_steps_that_it_skips(first, second):
    stepped = advance(advance(BELIEF, np.array([first]), BURSTINESS), np.array([second]), BURSTINESS)
    np.testing.assert_allclose(advance(BELIEF, np.array([first + second]), BURSTINESS), stepped, atol=1e-12)


def test_the_filter_is_the_forward_algorithm_over_regimes_and_states():
    rng = np.random.default_rng(1)
    steps, misses, log_prior = rng.uniform(0.1, 3, (6, 3)), rng.normal(0, 2, (6, 1, 30)), rng.normal(size=3)
    beliefs = np.tile(BELIEF, (1, 3, 1))
    *_, got = forward(
        beliefs, np.zeros((1, 3)), log_prior, steps, misses, np.ones((6, 1)), np.ones(6), 4.0, 5.0
    )
    joint = softmax(log_prior)[:, None] * beliefs[0]
    for cut in range(6):
        joint = np.array([row @ transitions(mean) for row, mean in zip(joint, steps[cut], strict=True)])
        joint *= t(5).pdf(misses[cut, 0])
        assert got[cut, 0] == pytest.approx(joint.sum(axis=0) @ np.arange(30) / joint.sum())


def test_smoothing_passes_over_gaps():
    last, rows = smooth(np.array([np.nan]), np.array([[4.0], [np.nan], [8.0]]), 0.25)
    np.testing.assert_equal((last, rows.ravel()), ([5.0], [4.0, np.nan, 5.0]))


def test_the_trees_give_what_scikit_learn_gives():
    rng = np.random.default_rng(2)
    rows, new = rng.normal(size=(2, 80, 5)).astype(np.float32).astype(float)
    targets, weights = rows[:, 0] ** 2 + rows[:, 1], rng.uniform(0.5, 2, 80)
    tuning = Tuning(trees=5, leaf_cuts=3)
    theirs = ExtraTreesRegressor(5, min_samples_leaf=3, random_state=0)
    ours = fit_forest(rows, targets, weights, tuning)
    np.testing.assert_allclose(ours.predict(new), theirs.fit(rows, targets, weights).predict(new))
    assert ours.predict(np.full((1, 5), np.nan)) == pytest.approx(np.average(targets, weights=weights))


def test_a_tree_that_loops_is_refused():
    children, column = np.array([[1, 2], [0, 0], [0, 0]], np.int32), np.array([0, -1, -1], np.int32)
    stump = Forest(1, np.zeros(1, np.int32), children, column, np.zeros(3), np.array([0.25, 10, 30]))
    assert stump.predict(np.array([[-1.0], [1.0], [np.nan]])).tolist() == [10, 30, 25]
    with pytest.raises(ValueError, match="do not form trees"):
        replace(stump, children=np.array([[0, 2], [0, 0], [0, 0]], np.int32))
