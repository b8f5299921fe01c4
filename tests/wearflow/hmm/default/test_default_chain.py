import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import nbinom

from wearflow.hmm.default.chain import BURSTINESS, advance

BELIEF = np.random.default_rng(0).dirichlet(np.ones(30))[None]
means = st.floats(0.001, 40.0)


@given(means)
def test_advance_is_a_left_to_right_transition_matrix(mean):
    steps = np.arange(30) - np.arange(30)[:, None]
    law = nbinom(mean / BURSTINESS, 1 / (1 + BURSTINESS))
    matrix = law.pmf(steps)
    matrix[:, -1] = law.sf(steps[:, -1] - 1)
    np.testing.assert_allclose(advance(BELIEF, np.array([mean])), BELIEF @ matrix, atol=1e-12)


@given(means, means)
def test_a_jump_equals_the_steps_that_it_skips(first, second):
    stepped = advance(advance(BELIEF, np.array([first])), np.array([second]))
    np.testing.assert_allclose(advance(BELIEF, np.array([first + second])), stepped, atol=1e-12)
