import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.hmm.paper import whole_sequence
from tests.wearflow.hmm.paper.made_up import run, tool
from wearflow.hmm.interface import Observation
from wearflow.hmm.paper import METHODS, PaperState, train
from wearflow.storage.codec import Format

STATE = Format("tool_filter", PaperState)
NAMES = ("f0", "f1", "f2")
TOOLS = [tool(seed) for seed in range(3)]
MODELS = {method: train(TOOLS, method, NAMES) for method in METHODS}
BASES = ["pshmco", "m2hmm-equal"] + [f"m2hmm-{h}{s}" for h in ("bh", "dh", "snph") for s in ("", "-hard")]


def assert_follows_the_equations(model, history):
    observations = list(history.observations())
    z = np.full((history.cuts[-1], len(model.feature_names)), np.nan)
    z[history.cuts - 1] = model.z_scores(history.features)
    expected_um = whole_sequence.estimates_um(model.settings, model.banks[0], z, history.cuts - 1)
    np.testing.assert_allclose([e.wear_um for e in run(model, observations)[1]], expected_um, atol=1e-6)


@pytest.mark.parametrize("form", ["", "-windowed", "-windowed-printed"])
@pytest.mark.parametrize("base", BASES)
def test_the_step_follows_the_papers_equations(base, form):
    assert_follows_the_equations(train(TOOLS, base + form, NAMES), tool(7, 45))


@pytest.mark.parametrize("setting", [1, 3, 13])
@pytest.mark.parametrize("method", ["m2hmm-bh", "m2hmm-dh", "m2hmm-snph", "m2hmm-snph-windowed"])
def test_skipped_cuts_and_missing_features_are_unseen(method, setting):
    # Curved wear gives each state its own pace. With one pace, Viterbi paths through unseen cuts would tie.
    tools = [replace(t, readings_um=t.readings_um**1.5) for t in (tool(seed, 150) for seed in range(3))]
    model = train(tools, method, NAMES, window=setting, delta=setting, r=setting, sigma=setting / 5)
    history = tool(7, 150)
    kept = np.r_[0:8, 9:12, 14:20, 50:66, 100:104, 116:119, 132:135]
    features = history.features[kept]
    features[[2, 3, 20], 0] = features[[3, 5, 30], 1] = features[11] = np.nan
    assert_follows_the_equations(model, replace(history, cuts=history.cuts[kept], features=features))


def test_many_features_get_diagonal_covariances():
    tools = [tool(seed, 30, features=40) for seed in range(3)]
    tools[2].features[::3, 5] = np.nan
    model = train(tools[:2], "m2hmm-snph", tools[0].feature_names)
    assert model.banks[0].covariances.shape == (3, 14, 40)
    assert_follows_the_equations(model, tools[2])


def test_the_exact_window_changes_nothing_for_one_chain():
    windowed = train(TOOLS, "pshmco-windowed", NAMES, window=4)
    wear_um = [[e.wear_um for e in run(m, tool(7).observations())[1]] for m in (windowed, MODELS["pshmco"])]
    np.testing.assert_allclose(*wear_um, atol=1e-9)


def test_the_flute_form_takes_the_largest_of_a_model_for_each_flute():
    def wear_um(tools, method):
        return [e.wear_um for e in run(train(tools, method, NAMES), tool(7).observations())[1]]

    flutes = [
        wear_um([replace(t, readings_um=t.readings_um[:, [i]]) for t in TOOLS], "m2hmm-bh") for i in (0, 1)
    ]
    assert set(np.argmax(flutes, axis=0)) == {0, 1}
    np.testing.assert_allclose(wear_um(TOOLS, "m2hmm-bh-flutes"), np.max(flutes, axis=0))


def test_a_sure_state_gives_its_middle_ninety_percent_and_the_top_one_is_flagged():
    model = MODELS["m2hmm-bh"]
    state, (first,) = run(model, [Observation(1, dict.fromkeys(NAMES, 1.0))])
    _, last = model.step(state, Observation(10**9, {}))
    low_um, high_um = model.banks[0].edges_um[-2:]
    expected_um = low_um + (high_um - low_um) * np.array([0.05, 0.5, 0.95])
    np.testing.assert_allclose([last.wear_low_um, last.wear_um, last.wear_high_um], expected_um)
    assert (first.saturated, last.saturated) == (False, True)


CUTS = st.tuples(
    st.sampled_from([1, 1, 1, 2, 13, 40, 10**9, 10**30]),
    st.dictionaries(st.sampled_from([*NAMES, "other"]), st.floats(allow_nan=False, allow_infinity=False)),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@given(st.sampled_from(METHODS), st.lists(CUTS, min_size=1, max_size=25))
def test_any_cuts_give_ordered_numbers_and_change_no_argument(method, cuts):
    model, state, cut = MODELS[method], None, 0
    for gap, features in cuts:
        cut += gap
        before = state and STATE.encode(state)
        after, estimate = model.step(state, Observation(cut, features))
        np.testing.assert_equal(state and STATE.encode(state), before)
        assert 0 < estimate.wear_low_um <= estimate.wear_um <= estimate.wear_high_um < 250
        state = after


@pytest.mark.parametrize("method", METHODS)
def test_state_is_plain_bounded_and_resumable(method):
    model, observations = MODELS[method], list(tool(7, 300).observations())
    early, _ = run(model, observations[:30])
    late, _ = run(model, observations[:-1])
    stored = pickle.dumps(STATE.encode(late))
    assert b"wearflow" not in stored
    assert len(stored) <= len(pickle.dumps(STATE.encode(early))) + 8
    assert (
        model.step(STATE.decode(pickle.loads(stored)), observations[-1])[1]
        == model.step(late, observations[-1])[1]
    )


def test_a_state_of_another_shape_is_started_afresh():
    observations = list(tool(7).observations())
    foreign, _ = run(train(TOOLS[:2], "m2hmm-bh", NAMES), observations[:-1])
    model = MODELS["m2hmm-bh"]
    assert model.step(foreign, observations[-1])[1] == model.step(None, observations[-1])[1]


@pytest.mark.parametrize("method", METHODS)
def test_many_cuts_at_once_give_what_single_steps_give(method, monkeypatch):
    monkeypatch.setattr("wearflow.hmm.paper.filter._RUN_CUTS", 17)
    model, whole, draws = train(TOOLS, method, NAMES), tool(7, 160), np.random.default_rng(0)
    kept = (draws.random(160) < 0.8) & ~np.isin(whole.cuts, range(50, 90))
    features = np.where(draws.random(whole.features.shape) < 0.3, np.nan, whole.features)[kept]
    history = replace(whole, cuts=whole.cuts[kept], features=features)
    state, stepped = None, []
    for observation in history.observations():
        state, estimate = model.step(state, observation)
        stepped.append((estimate.wear_um, estimate.wear_low_um, estimate.wear_high_um))
    assert model.follow(None, history.cuts.tolist(), features)[1][:, :3] == pytest.approx(np.array(stepped))
