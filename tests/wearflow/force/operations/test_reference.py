import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow.force.made_up import Shop, alerts, cut_of, healths, judged, observed
from wearflow.force.cut import watched
from wearflow.force.operations import References, judge
from wearflow.force.operations.tuning import TUNING
from wearflow.force.step import ToolState, assess
from wearflow.storage.codec import Format

ORDER = [0, 1, 2, 3] * 50


def growths(cuts, first_cuts=10):
    """Of the mean channel, as a filter sees it."""
    return np.array(
        [
            np.mean([x / o.reference[name] - 1 for name, x in o.features.items()]) if o.features else np.nan
            for o in observed(cuts, first_cuts)
        ]
    )


def true_growths(count):
    return (1 + np.arange(1, count + 1) / count) / (1 + 6 / count) - 1


@pytest.mark.parametrize("named", [False, True])
def test_every_operation_shows_the_same_growth(named):
    seen = growths(Shop(4).cuts(ORDER, named=named))
    np.testing.assert_allclose(seen[20:], true_growths(200)[20:], atol=0.09)


def test_skew_is_shifted_and_a_mean_near_zero_is_scaled_as_its_channel():
    def cut(number):
        gain, skew, mean = [(1.0, 0.01, 0.001), (4.0, -0.5, -2.0)][number % 2 == 0]
        worn = max(number - 10, 0) / 100
        features = {"Fx__rms": 10 * gain, "Fx__skew": skew + worn, "Fx__mean": mean + gain * worn}
        return cut_of(number, features, operation=str(gain))

    last = observed([cut(number) for number in range(1, 41)])[-1]
    gain = last.reference["Fx__rms"] / 10
    changes = {name: x - last.reference[name] for name, x in last.features.items()}
    assert changes == pytest.approx({"Fx__rms": 0, "Fx__skew": 0.3, "Fx__mean": 0.3 * gain})


@pytest.mark.parametrize("named", [False, True])
def test_a_new_job_in_mid_life_keeps_the_wear_so_far(named):
    cuts = Shop(7, 2).cuts([0, 1, 2, 3] * 25 + [4, 5, 6] * 33, named=named)
    assert growths(cuts)[-10:].mean() == pytest.approx(true_growths(199)[-5], abs=0.12)
    assert alerts(cuts, "load_growth") == []
    assert judged(cuts)[-1].part == pytest.approx(58, abs=2)


@pytest.mark.parametrize(
    ("factor", "named"), [(0.4, False), (0.75, True), (1.3, False), (1.7, True), (3, False)]
)
@pytest.mark.parametrize("order", [ORDER, [0] * 200])
def test_a_step_in_all_channels_is_not_wear_in_either_direction(order, factor, named):
    cuts = Shop(4).cuts(order, gain=lambda number: factor if number > 100 else 1, named=named)
    assert [j.verdict for j in judged(cuts)[99:103]] == ["usual", "odd", "stepped", "usual"]
    seen = growths(cuts)
    assert np.nanmax(np.abs(seen - true_growths(200))[20:]) < 0.15
    assert np.isnan(seen).sum() < 10
    assert alerts(cuts, "load_growth") == ([(102, "breakage")] if factor == 3 else [])


def test_wear_over_cuts_that_were_not_recorded_is_no_step():
    cuts = Shop(1).cuts([0] * 200)
    assert growths(cuts[:40] + cuts[160:])[-5:].mean() == pytest.approx(true_growths(200)[-3], abs=0.06)


def test_a_level_that_steps_back_up_to_where_it_was_is_no_damage():
    assert alerts(Shop(1).cuts([0] * 40, 0, lambda number: 0.45 if 10 < number < 20 else 1)) == []


def test_a_step_in_one_channel_is_divided_out_and_the_others_go_on():
    cuts = Shop(4).cuts(ORDER, gain=lambda number: np.array([3 if number > 100 else 1, 1, 1, 1]), named=True)
    assert np.abs(growths(cuts) - true_growths(200))[20:].max() < 0.1
    assert alerts(cuts, "load_growth") == []


def test_a_step_in_one_operation_is_its_own():
    cuts = Shop(4).cuts(ORDER, gain=lambda number: 1.5 if number > 100 and number % 4 == 1 else 1, named=True)
    assert np.nanmax(np.abs(growths(cuts) - true_growths(200))[20:]) < 0.12
    assert {j.verdict for j in judged(cuts)[106:]} == {"usual"}


@pytest.mark.parametrize("at", [1, 2, 3, 5, 50])
def test_a_hard_spot_leaves_no_trace_in_the_baseline(at):
    cuts = Shop(1).cuts([0] * 200, gain=lambda number: 3 if number == at else 1, named=True)
    assert growths(cuts)[-10:].mean() == pytest.approx(true_growths(200)[-5], abs=0.06)


@pytest.mark.parametrize("named", [False, True])
def test_a_new_cutter_is_watched_from_its_first_part_and_its_lower_load_is_no_alert(named):
    shop = Shop(4)
    worn = shop.cuts(ORDER, growth=2.0, named=named, tool="old")
    fresh = shop.cuts(ORDER[:40], growth=0.2, named=named, tool="new")
    assert alerts(worn + fresh, "load_growth") == []
    assert [j.operation for j in judged(worn + fresh)[200:204]] == [j.operation for j in judged(worn)[-4:]]
    assert healths(worn + fresh)[-1].load_growth == pytest.approx(0.15, abs=0.05)
    snapped = shop.cuts(ORDER[:4], 0, lambda number: 0.05 if number > 2 else 1, named, tool="new")
    assert alerts(worn + snapped, "load_growth") == [(3, "breakage")]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tool_type", [None, "one for all"])
def test_a_magazine_of_tools_that_do_different_work_raises_nothing(seed, tool_type):
    shop, tools = Shop(60, seed), range(20)
    shop.gains *= np.exp(shop.draws.normal(0, 0.7, (60, 4)) * (shop.draws.random((60, 4)) < 0.25))
    shop.lengths_s = shop.draws.choice([2.0, 2.1, 3.0, 5.0, 8.0], 60)
    by_tool = [
        shop.cuts([3 * n, 3 * n + 1, 3 * n + 2] * 6, 0.1, tool=f"T{n}", tool_type=tool_type) for n in tools
    ]
    cuts = [cut for part in range(6) for own in by_tool for cut in own[3 * part : 3 * part + 3]]
    assert [
        (cut.tool, cut.number) for cut, j in zip(cuts, judged(cuts), strict=True) if j.faults or j.breakage
    ] == []


def test_another_tool_type_has_references_of_its_own():
    shop = Shop(1)
    drill = shop.cuts([0] * 9, 0, lambda _: 0.05, True, tool="b", tool_type="drill")
    assert alerts(shop.cuts([0] * 9, 0, named=True, tool="a", tool_type="mill") + drill) == []


def test_after_a_lower_gain_a_new_cutter_is_not_broken_for_good():
    shop = Shop(1)
    cuts = shop.cuts([0] * 9, 0, named=True, tool="a") + shop.cuts([0] * 9, 0, lambda _: 0.1, True, tool="b")
    assert ["breakage" in health.faults for health in healths(cuts)[8:]] == [0, 1, 1, 1, 0, 0, 0, 0, 0, 0]


def test_air_ends_when_the_tool_cuts_again_and_further_damage_is_counted():
    gains = {10: 0.05, 11: 0.05, **dict.fromkeys(range(20, 33), 2.2), **dict.fromkeys(range(33, 36), 5)}
    found = healths(Shop(1).cuts([0] * 35, 0, lambda number: gains.get(number, 1)))
    assert [found[n - 1].breakages for n in (9, 10, 11, 12, 20, 21, 33, 34, 35)] == [
        0,
        1,
        1,
        0,
        0,
        2,
        2,
        3,
        3,
    ]


def test_the_state_is_bounded_however_many_conditions_and_tools(monkeypatch):
    for module in ("judging", "recognition"):
        few = replace(TUNING, most_operations=40, most_tools=40)
        monkeypatch.setattr(f"wearflow.force.operations.{module}.TUNING", few)
    state, sizes = None, []
    for number in range(301, 501):
        cut = cut_of(number, {"Fx__std": 1.0}, tool=f"t{number}", conditions={"feed": 2.0 ** (number - 700)})
        state, _ = judge(state, cut)
        if number % 100 == 0:
            sizes.append(len(pickle.dumps(state)))
    assert sizes[1] < 1.02 * sizes[0]


NAMES = [f"{c}__{f}" for c in ("Fx", "load") for f in ("std", "rms", "mean", "skew", "peak_rate", "max")]
VALUES = st.sampled_from([0.0, 0.01, 1.0, 1.0, 1.1, 3.0]) | st.floats(allow_nan=False, allow_infinity=False)
CUTS = st.tuples(
    st.dictionaries(st.sampled_from([*NAMES, "f1", "c_var"]), VALUES),
    st.fixed_dictionaries(
        {
            "conditions": st.dictionaries(st.just("feed"), st.sampled_from([0.0, 1.0, 2.0])),
            "cutting_s": st.sampled_from([None, 0.0, 1.0, 9.0]),
            "operation": st.sampled_from([None, None, "a"]),
            "clipped": st.sampled_from([(), (), ("Fx",)]),
        }
    ),
)
MACHINE, TOOL = Format("machine_history", References), Format("tool_filter", ToolState)


@pytest.mark.filterwarnings("error")
@given(st.lists(CUTS, max_size=30))
def test_any_cuts_change_no_state_survive_storage_and_need_only_the_watched_features(inputs):
    machine = tool = None
    for number, (features, fields) in enumerate(inputs, 1):
        cut, before = cut_of(number, features, **fields), pickle.dumps((machine, tool))
        after, judgement = judge(machine, cut)
        tool_after, assessment = assess(None, tool, cut, judgement)
        assert pickle.dumps((machine, tool)) == before
        stored = machine and MACHINE.decode(MACHINE.encode(machine))
        few = cut.only(watched(cut.names))
        assert judge(stored, few)[1] == judgement
        assert assess(None, tool and TOOL.decode(TOOL.encode(tool)), few, judgement)[1] == assessment
        machine, tool = after, tool_after
