import copy
import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.hmm.default.shops import Shop, estimates, rmse
from wearflow.hmm.default import DefaultModel, train
from wearflow.hmm.interface import Observation

pytestmark = pytest.mark.filterwarnings("error")

*TRAINING, (TOOL, TRUE_UM) = Shop(cuts=120, rate_spread=0.2, noise=0.02, feed_spread=0.1).histories(1, 6)
MODEL = train([history for history, _ in TRAINING])
CLEAN = estimates(MODEL, TOOL)
HALF = len(TOOL.cuts) // 2


def altered(rows, columns, change):
    features = TOOL.features.copy()
    features[rows, columns] = change(features[rows, columns])
    return estimates(MODEL, replace(TOOL, features=features))


def widths(rows):
    return rows[:, 2] - rows[:, 1]


def test_it_finds_the_features_that_carry_wear():
    assert MODEL.feature_names == ("s0", "s1", "s2", "s3")


def test_a_step_changes_no_argument_and_its_state_stops_growing():
    state, sizes = None, []
    for observation in TOOL.observations():
        before = copy.deepcopy(state)
        after, _ = MODEL.step(state, observation)
        np.testing.assert_equal(state, before)
        state = after
        sizes.append(len(pickle.dumps(state)))
    assert b"wearflow" not in pickle.dumps(state)
    assert sizes[-1] <= sizes[25] + 16 < 10_000


@pytest.mark.parametrize("row", [0, 1, 2, 5, 6, 30, 80])
def test_one_tripled_cut_is_forgotten(row):
    moved = altered(row, slice(None), lambda x: 3 * x)[:, 0] - CLEAN[:, 0]
    assert np.abs(moved[row + 10 :]).max() < 3


def test_a_long_disturbance_does_not_lock_the_filter_high():
    disturbed = altered(slice(30, 45), slice(None), lambda x: 1.25 * x)
    assert disturbed[44, 0] > CLEAN[44, 0] + 20
    assert abs(disturbed[75, 0] - CLEAN[75, 0]) < 10


@pytest.mark.parametrize("start", [0, HALF])
@pytest.mark.parametrize("fault", [lambda x: x * 0, lambda x: x * 1e-3, lambda x: x * 0 + x[0]])
def test_a_dead_or_stuck_feature_counts_as_missing(start, fault):
    missing = altered(slice(start, None), 0, lambda x: x * np.nan)
    np.testing.assert_allclose(
        altered(slice(start, None), 0, fault)[start + 5 :], missing[start + 5 :], atol=2
    )
    assert rmse(missing[:, 0], CLEAN[:, 0]) < 12


def test_without_signals_it_counts_cuts_with_a_wider_interval():
    blind = altered(slice(None), slice(None), lambda x: x * np.nan)
    counter = replace(MODEL, calibration=replace(MODEL.calibration, trust=0.0))
    np.testing.assert_allclose(blind[:, 0], estimates(counter, TOOL)[:, 0])
    assert widths(blind).mean() > 1.1 * widths(CLEAN).mean()


@pytest.mark.parametrize("start", [0, HALF])
@pytest.mark.parametrize("factor", [10, 1e6, -5])
def test_signals_far_out_of_range_do_not_throw_the_estimate(start, factor):
    wild = altered(slice(start, None), slice(None), lambda x: factor * x)
    assert np.abs(wild[:, 0] - TRUE_UM).max() < 70
    assert widths(wild)[start:].mean() > widths(CLEAN)[start:].mean()


def test_a_jump_too_large_to_believe_still_raises_the_upper_bound():
    jumped = altered(slice(30, None), slice(None), lambda x: 2 * x)
    assert abs(jumped[35, 0] - CLEAN[35, 0]) < 15
    assert jumped[35, 2] > max(history.worst_um.max() for history, _ in TRAINING)


def test_conditions_far_out_of_range_widen_the_interval():
    strange = estimates(MODEL, replace(TOOL, conditions={"feed": 100.0, "rpm": 1.0}))
    assert np.abs(strange[:, 0] - TRUE_UM).max() < 100
    assert np.all(widths(strange) > 1.5 * widths(CLEAN))


def test_a_changed_feed_is_not_wear():
    state, wear_um = None, []
    for row, observation in enumerate(TOOL.observations()):
        if row >= HALF:
            features = {name: 1.2 * x for name, x in observation.features.items()}
            observation = Observation(observation.cut, features, {"feed": 1.05 * TOOL.conditions["feed"]})
        state, estimate = MODEL.step(state, observation)
        wear_um.append(estimate.wear_um)
    untold = altered(slice(HALF, None), slice(None), lambda x: 1.2 * x)
    assert (
        abs(wear_um[HALF + 15] - CLEAN[HALF + 15, 0]) < 15 < 40 < untold[HALF + 15, 0] - CLEAN[HALF + 15, 0]
    )


@pytest.mark.parametrize("rows", [slice(None, None, 4), slice(HALF, None)])
def test_cuts_may_skip_or_start_late(rows):
    part = replace(TOOL, cuts=TOOL.cuts[rows], features=TOOL.features[rows])
    assert rmse(estimates(MODEL, part)[:, 0], TRUE_UM[rows]) < 25


@pytest.mark.parametrize("trust", [0.0, MODEL.calibration.trust])
def test_growth_starts_at_zero_and_rises_for_ever(trust):
    model = replace(MODEL, calibration=replace(MODEL.calibration, trust=trust))
    state = None
    for observation in list(TOOL.observations())[:HALF]:
        state, _ = model.step(state, observation)
    growth_um = model.growth_um(state, np.arange(2000.0), TOOL.conditions)
    assert growth_um[0] == 0
    assert np.all(np.diff(growth_um) > 0)
    assert growth_um[-1] > model.chains.grid_um[-1]
    assert growth_um[30] == pytest.approx(TRUE_UM[HALF + 29] - TRUE_UM[HALF - 1], rel=0.4)


def test_a_jump_of_a_billion_cuts_saturates():
    first, second, *_ = TOOL.observations()
    state, new = MODEL.step(None, first)
    _, worn = MODEL.step(state, replace(second, cut=10**9))
    assert worn.saturated and not new.saturated
    assert worn.wear_um > max(history.worst_um.max() for history, _ in TRAINING)


values = st.floats() | st.floats(0.001, 0.1)
cuts = st.tuples(
    st.integers(0, 5) | st.integers(0, 10**12),
    st.dictionaries(st.sampled_from(["s0", "s1", "s2", "s3", "other"]), values),
    st.just({}) | st.dictionaries(st.sampled_from(["feed", "rpm", "other"]), values),
)


@given(st.lists(cuts, min_size=10, max_size=25))
def test_any_input_gives_an_ordered_bounded_estimate(sequence):
    state, cut = None, 0
    for gap, features, conditions in sequence:
        cut += gap
        state, estimate = MODEL.step(state, Observation(cut, features, conditions))
        assert 0 <= estimate.wear_low_um <= estimate.wear_um <= estimate.wear_high_um < 2000


@pytest.mark.parametrize("features", [None, []])
def test_the_stored_model_gives_the_same_estimates(features):
    model = train([history for history, _ in TRAINING], features)
    description, arrays = model.to_parts()
    restored = DefaultModel.from_parts(json.loads(json.dumps(description, allow_nan=False)), arrays)
    np.testing.assert_array_equal(estimates(restored, TOOL), estimates(model, TOOL))


def test_every_damaged_part_is_refused_by_name():
    description, arrays = MODEL.to_parts()
    for key in description:
        for damaged in (None, "text", float("nan"), [1]):
            with pytest.raises(ValueError, match=key):
                DefaultModel.from_parts(description | {key: damaged}, arrays)
    for key, array in arrays.items():
        for damaged in (array * np.nan, array[None], array.astype(str), array[:0]):
            with pytest.raises(ValueError, match=key):
                DefaultModel.from_parts(description, arrays | {key: damaged})
        with pytest.raises(ValueError, match=key):
            DefaultModel.from_parts(description, {k: v for k, v in arrays.items() if k != key})
