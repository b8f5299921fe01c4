from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow.hmm.default.shops import MixedShop, Shop, counted, estimates, rmse
from wearflow.errors import InputError
from wearflow.force.model import FORMAT, train
from wearflow.hmm.interface import ToolHistory

pytestmark = pytest.mark.filterwarnings("error")

TOOLS = [history for history, _ in Shop(tools=3, cuts=30).histories(0)]


def against_the_counter(shop):
    """The RMSE over the counter's, and the interval's coverage, on new tools of three such shops."""
    scores = []
    for seed in range(3):
        tools = shop.histories(seed, shop.tools + 4)
        training = [history for history, _ in tools[: shop.tools]]
        model = train(training)
        for history, true in tools[shop.tools :]:
            wear, low, high = estimates(model, history).T
            covered = np.mean((low <= true) & (true <= high))
            scores.append((rmse(wear, true), rmse(counted(training, history.cuts), true), covered))
    ours, counter, coverage = np.mean(scores, axis=0)
    return ours / counter, coverage


@pytest.mark.parametrize(
    "shop",
    [
        Shop(tools=1, cuts=60),
        Shop(tools=2, cuts=60, readings=4),
        Shop(cuts=40, readings=1),
        Shop(cuts=8),
        Shop(tools=6, cuts=30, feed_spread=0.4, rate_spread=0.1, readings=5),
        Shop(tools=6, cuts=30, feed_spread=0.4, rate_spread=0.1, signal=0),
        MixedShop(),
    ],
    ids=[
        "one tool",
        "few readings",
        "one reading",
        "short lives",
        "feeds differ",
        "only the feed tells",
        "lives differ",
    ],
)
def test_it_beats_the_counter_in_simulated_shops(shop):
    ratio, coverage = against_the_counter(shop)
    assert ratio < 0.85
    assert coverage > 0.75


@pytest.mark.parametrize(
    "shop",
    [
        Shop(tools=3, cuts=40, signal=0),
        Shop(tools=3, cuts=8, signal=0, rate_spread=0.12),
        Shop(tools=2, cuts=40, signal=0, wander=0.3, rate_spread=0.12),
        Shop(tools=3, cuts=40, signal=0, readings=2),
        Shop(tools=1, cuts=40, signal=0, wander=0.3, rate_spread=0.12),
    ],
    ids=["noise", "short lives", "wandering", "two readings", "one tool, wandering"],
)
def test_signals_without_wear_leave_it_level_with_the_counter(shop):
    assert against_the_counter(shop)[0] < 1.1


def test_training_is_deterministic_and_ignores_units():
    rescaled = [replace(history, features=history.features * 1e6) for history in TOOLS]
    assert train(TOOLS).id == train(TOOLS).id
    np.testing.assert_allclose(
        estimates(train(rescaled), rescaled[0]), estimates(train(TOOLS), TOOLS[0]), rtol=0.01
    )


def test_features_restrict_the_candidates():
    assert train(TOOLS, features=["s1", "s2"]).feature_names == ("s1", "s2")
    with pytest.raises(InputError, match="no feature 'torque'; its 20 features are named like 's0'"):
        train(TOOLS, features=["torque"])


def test_no_readings_is_refused_with_the_cure():
    tools = [replace(TOOLS[0], reading_cuts=np.zeros(0, int), readings_um=np.zeros((0, 1)))]
    with pytest.raises(InputError, match="add at least one reading"):
        train(tools)


@st.composite
def odd_tools(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    tools = []
    for i in range(draw(st.integers(1, 4))):
        cuts = np.cumsum(rng.choice([1, 1, 1, 7, 10**6], draw(st.integers(0, 12))))
        features = np.arange(len(cuts))[:, None] * [1, -1, 0, 0.1] + rng.normal(size=(len(cuts), 4)) * [
            1,
            0,
            0,
            1,
        ]
        features[rng.random(features.shape) < draw(st.sampled_from([0, 0.3, 0.9]))] = np.nan
        read = np.unique(np.r_[rng.integers(0, 30, draw(st.integers(0, 3))), [5] * (i == 0)]).astype(int)
        wear = rng.uniform(0, draw(st.sampled_from([0, 300])), (len(read), 1))
        conditions = draw(st.dictionaries(st.sampled_from(["feed", "rpm"]), st.sampled_from([0.0, 0.1, 9e3])))
        tools.append(ToolHistory(f"t{i}", cuts, ("a", "b", "c", "d"), features, read, wear, conditions))
    return tools


@settings(max_examples=20)
@given(odd_tools())
def test_odd_training_data_gives_a_model_that_stores_and_runs(tools):
    model = FORMAT.decode(FORMAT.encode(train(tools)))
    for tool in tools:
        assert np.isfinite(estimates(model, tool)).all()
