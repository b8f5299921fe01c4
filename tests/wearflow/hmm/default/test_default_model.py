import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.hmm.default.shops import Shop, estimates, followed, rmse, seen
from wearflow.force.model import outlook, step, train
from wearflow.hmm.default import DefaultState
from wearflow.hmm.interface import Observation
from wearflow.storage.codec import Format

pytestmark = pytest.mark.filterwarnings("error")

*TRAINING, (TOOL, TRUE_UM) = Shop(cuts=120, rate_spread=0.2, noise=0.02, feed_spread=0.1).histories(1, 6)
HALF = len(TOOL.cuts) // 2
HIGHEST_UM = max(history.worst_um.max() for history, _ in TRAINING)
STATE = Format("tool_filter", DefaultState)


@pytest.fixture(scope="module")
def model():
    return train([history for history, _ in TRAINING])


@pytest.fixture(scope="module")
def clean(model):
    return followed(model, seen(model, TOOL))


def altered(model, rows, columns, change):
    features = TOOL.features.copy()
    features[rows, columns] = change(features[rows, columns])
    return followed(model, seen(model, replace(TOOL, features=features)))


def widths(rows):
    return rows[:, 2] - rows[:, 1]


def test_it_finds_the_features_that_carry_wear_and_reads_them(model, clean):
    assert model.feature_names == ("s0", "s1", "s2", "s3")
    assert rmse(clean[:, 0], TRUE_UM) < 15
    assert not clean[model.reference_cuts :, 3:].any()


def test_a_step_changes_no_argument_and_its_state_is_bounded_and_resumes(model, clean):
    state, sizes = None, []
    for observation, expected in zip(seen(model, TOOL), clean, strict=True):
        before = state and STATE.encode(state)
        after, estimate = step(model, state, observation)
        np.testing.assert_equal(state and STATE.encode(state), before)
        assert estimate.wear_um == expected[0]
        stored = pickle.dumps(STATE.encode(after))
        state = STATE.decode(pickle.loads(stored))
        sizes.append(len(stored))
    assert sizes[-1] <= sizes[1] + 16 < 40_000


@pytest.mark.parametrize("row", [30, 80])
def test_one_tripled_cut_is_forgotten(model, clean, row):
    moved = altered(model, row, slice(None), lambda x: 3 * x)[:, 0] - clean[:, 0]
    assert np.abs(moved[row + 10 :]).max() < 3


def test_a_long_disturbance_does_not_lock_the_filter_high(model, clean):
    cuts = seen(model, TOOL)
    cuts[30:45] = [
        replace(cut, features={n: 1.25 * x for n, x in cut.features.items()}) for cut in cuts[30:45]
    ]
    disturbed = followed(model, cuts)
    assert disturbed[44, 0] > clean[44, 0] + 20
    assert abs(disturbed[75, 0] - clean[75, 0]) < 10


@pytest.mark.parametrize("start", [0, HALF])
def test_a_lost_feature_widens_the_interval_and_keeps_the_estimate(model, clean, start):
    rows = altered(model, slice(start, None), 1, lambda x: x * np.nan)[start:]
    assert rmse(rows[:, 0], clean[start:, 0]) < 18
    assert widths(rows).mean() > 1.15 * widths(clean[start:]).mean()


def test_without_signals_it_says_that_it_counts_and_the_interval_is_wider(model, clean):
    blind = altered(model, slice(None), slice(None), lambda x: x * np.nan)
    distrustful = replace(
        model, hmm=replace(model.hmm, calibration=replace(model.hmm.calibration, trust=0.0))
    )
    counted = followed(distrustful, seen(model, TOOL))
    np.testing.assert_allclose(blind[:, 0], counted[:, 0])
    assert blind[:, 4].all() and counted[:, 4].all()
    assert widths(blind).mean() > 1.1 * widths(clean).mean()


def test_a_fast_tool_that_loses_its_signals_keeps_the_wear_that_they_showed(model):
    doubled = replace(TOOL, cuts=TOOL.cuts[:HALF], features=TOOL.features[: 2 * HALF : 2])
    cuts = [*seen(model, doubled), *(Observation(HALF + n, {}, TOOL.conditions) for n in range(1, 60))]
    wear_um = followed(model, cuts)[HALF - 1 :, 0]
    assert wear_um[0] > TRUE_UM[HALF] + 40
    assert (np.diff(wear_um) >= 0).all()


@pytest.mark.parametrize("gain", [0.2, 0.5, 2, 8])
def test_wear_is_read_from_the_change_at_any_level(model, clean, gain):
    rows = altered(model, slice(None), slice(None), lambda x: gain * x)[model.reference_cuts :]
    assert rmse(rows[:, 0], clean[model.reference_cuts :, 0]) < 12
    assert not rows[:, 4].any()
    assert rows[:, 3].all()


@pytest.mark.parametrize("gain", [1e-4, 1e6, -1])
def test_signals_of_another_order_are_not_read(model, gain):
    rows = altered(model, slice(None), slice(None), lambda x: gain * x)
    assert rows[:, 3:].all()
    assert np.abs(rows[:, 0] - TRUE_UM).max() < 70


@pytest.mark.parametrize("column", range(4))
def test_another_gain_in_one_channel_is_not_wear(model, clean, column):
    assert rmse(altered(model, slice(None), column, lambda x: 8 * x)[:, 0], clean[:, 0]) < 20


def test_conditions_far_out_of_range_are_flagged_and_widen_the_interval(model, clean):
    strange = followed(model, seen(model, replace(TOOL, conditions={"feed": 100.0, "rpm": 1.0})))
    assert np.abs(strange[:, 0] - TRUE_UM).max() < 100
    assert strange[:, 3].all()
    assert widths(strange).mean() > 1.5 * widths(clean).mean()


@pytest.mark.parametrize("rows", [slice(None, None, 4), slice(HALF, None)])
def test_cuts_may_skip_or_start_late(model, rows):
    part = replace(TOOL, cuts=TOOL.cuts[rows], features=TOOL.features[rows])
    assert rmse(estimates(model, part)[:, 0], TRUE_UM[rows]) < 25


def test_a_used_tool_reads_as_one_whose_cuts_start_late(model):
    late = seen(model, replace(TOOL, cuts=TOOL.cuts[HALF:], features=TOOL.features[HALF:]))
    used = [replace(cut, cut=cut.cut - HALF, used_cuts=HALF) for cut in late]
    np.testing.assert_allclose(followed(model, used), followed(model, late))
    told_later = followed(model, [replace(cut, used_cuts=HALF * (cut.cut > 20)) for cut in used])
    assert told_later[19, 0] < TRUE_UM[HALF + 19] - 30
    assert abs(told_later[-1, 0] - followed(model, late)[-1, 0]) < 15


def test_a_tool_of_known_wear_starts_there(model):
    late = seen(model, replace(TOOL, cuts=TOOL.cuts[HALF:], features=TOOL.features[HALF:]))
    wear_um = followed(model, [replace(cut, used_um=TRUE_UM[HALF] + 50) for cut in late])[:, 0]
    assert wear_um[0] == pytest.approx(TRUE_UM[HALF] + 50, abs=3)
    assert (wear_um[:30] - TRUE_UM[HALF:][:30]).min() > 25


def test_wear_past_the_training_range_is_followed():
    def halved(tool):
        kept = len(tool.cuts) * 6 // 10
        parts = ("cuts", "features", "reading_cuts", "readings_um")
        return replace(tool, **{part: getattr(tool, part)[:kept] for part in parts})

    training = [halved(history) for history, _ in TRAINING]
    model, highest_um = train(training), max(tool.worst_um.max() for tool in training)
    past = np.argmax(1.3 * highest_um < TRUE_UM)
    assert past and estimates(model, TOOL)[past, 0] > 1.15 * highest_um


def test_the_outlook_is_in_cuts_at_the_tools_own_mix():
    timed = [history for history, _ in TRAINING]
    model = train(timed, features=[])
    model = replace(model, hmm=replace(model.hmm, cut_s=40.0, reader=None))

    def ahead(*times_s):
        state = None
        for number, time_s in enumerate(times_s * (1600 // sum(times_s))):
            cut = Observation(number + 1, {}, cutting_s=time_s)
            state, estimate = step(model, state, cut)
        said = outlook(model, state, cut)
        return estimate.wear_um, np.interp(30, said.growth_um, said.ahead_cuts)

    (plain_um, plain_cuts), (mixed_um, mixed_cuts) = ahead(40), ahead(74, 2, 2, 2)
    assert mixed_um == pytest.approx(plain_um)
    assert mixed_cuts == pytest.approx(2 * plain_cuts, rel=0.15)


def test_growth_starts_at_zero_and_rises_for_ever(model):
    state = None
    for observation in seen(model, TOOL)[:HALF]:
        state, _ = step(model, state, observation)
    growth_um = model.hmm.growth_um(state, np.arange(2000.0))
    assert growth_um[0] == 0
    assert np.all(np.diff(growth_um) > 0)
    assert growth_um[-1] > model.hmm.chains.top_um
    assert growth_um[30] == pytest.approx(TRUE_UM[HALF + 29] - TRUE_UM[HALF - 1], rel=0.4)


def test_a_jump_of_a_billion_cuts_saturates(model):
    first, second, *_ = seen(model, TOOL)
    state, new = step(model, None, first)
    _, worn = step(model, state, replace(second, cut=10**9))
    assert worn.saturated and not new.saturated
    assert worn.wear_um > HIGHEST_UM


features = st.dictionaries(
    st.sampled_from(["s0", "s1", "s2", "s3", "other"]), st.floats() | st.floats(0.001, 0.1)
)
observations = st.builds(
    Observation,
    cut=st.integers(0, 5) | st.integers(0, 10**12),
    features=features,
    conditions=st.dictionaries(st.sampled_from(["feed", "rpm", "other"]), st.floats(-1e12, 1e12)),
    reference=features,
    learning=st.booleans(),
    cutting_s=st.none() | st.floats(0, 1e300),
    load=st.floats(1e-4, 1e4),
    used_cuts=st.integers(0, 10**9),
    used_s=st.floats(0, 1e300),
    used_um=st.none() | st.floats(0, 1e5),
)


@pytest.mark.filterwarnings("ignore:overflow")
@given(st.lists(observations, min_size=3, max_size=8), st.sampled_from([None, 30.0]))
def test_any_input_gives_an_ordered_bounded_estimate_and_an_outlook(model, sequence, cut_s):
    model, state, cut = replace(model, hmm=replace(model.hmm, cut_s=cut_s)), None, 0
    for observation in sequence:
        cut += observation.cut
        state, estimate = step(model, state, replace(observation, cut=cut))
        assert 0 <= estimate.wear_low_um <= estimate.wear_um <= estimate.wear_high_um < 3000
        assert outlook(model, state, observation).growth_um[0] == 0
