"""Each of the monitor's thresholds, with a case on either side of it."""

from dataclasses import replace

import pytest

from tests.wearflow.force.made_up import alerts, cut_of, healths, judged, observed

USUAL = {"std": 10.0, "band_high": 1.0, "skew": 0.0, "kurtosis": 0.0, "peak_rate": 1.0}


def cut(number, channels="xyz", changed="xyz", skew=0.0, operation="slot", **factors):
    """Force channels as usual, but for the `changed` ones' features, which are multiplied."""
    features = {}
    for axis in channels:
        features |= {
            f"F{axis}__{n}": x * (factors.get(n, 1) if axis in changed else 1) for n, x in USUAL.items()
        }
        features[f"F{axis}__skew"] = skew * (axis in changed)
    return cut_of(number, features, operation=operation)


def then(*changes, usual=30):
    """Steady cuts, then one for each of `changes`."""
    return [cut(number, **change) for number, change in enumerate([*[{}] * usual, *changes], 1)]


def kinds(cuts):
    return [kind for _, kind in alerts(cuts, "load_growth")]


def drive(number, load):
    return cut_of(number, {"spindle_load__mean": load, "spindle_load__std": load / 100}, operation="slot")


@pytest.mark.parametrize(
    ("change", "quiet", "loud", "kind"),
    [
        (lambda x: {"std": x}, 1.7, 1.9, "breakage"),
        (lambda x: {"std": x}, 0.33, 0.27, "breakage"),
        (lambda x: {"band_high": x}, 1.6, 1.8, "breakage"),
        (lambda x: {"peak_rate": x}, 1.4, 1.6, "breakage"),
        (lambda x: {"std": x, "skew": 0.5}, 1.12, 1.18, "breakage"),
        (lambda x: {"std": 1.18, "skew": x}, 0.12, 0.18, "breakage"),
        (lambda x: {"std": x, "changed": "x"}, 0.33, 0.27, "sensor_fault"),
    ],
    ids=["jump", "air", "ripple", "uneven teeth", "rise with a new shape", "new shape", "faint"],
)
def test_a_lasting_change_is_raised_only_past_its_bound(change, quiet, loud, kind):
    assert kinds(then(*[change(quiet)] * 3)) == []
    assert kinds(then(*[change(loud)] * 3)) == [kind]


def test_a_fall_below_a_spindle_in_air_is_the_sensors():
    assert kinds(then({"std": 0.015})) == ["breakage"]
    assert kinds(then({"std": 0.009})) == ["sensor_fault"]


def test_after_one_cut_a_fall_must_be_deeper():
    assert kinds(then({"std": 0.12, "changed": "x"}, usual=1)) == []
    assert kinds(then({"std": 0.08, "changed": "x"}, usual=1)) == ["sensor_fault"]


@pytest.mark.parametrize(("load", "raised"), [(55, []), (45, ["breakage"])])
def test_a_drive_is_in_air_at_half_its_load(load, raised):
    assert kinds([drive(number, load if number > 10 else 100) for number in range(1, 12)]) == raised


@pytest.mark.parametrize(("level", "faulty"), [(0.36, True), (0.44, False)])
def test_a_faint_channel_must_come_well_back(level, faulty):
    cuts = then({"std": 0.1, "changed": "x"}, {"std": level, "changed": "x"})
    assert ("sensor_fault" in healths(cuts)[-1].faults) == faulty


def test_a_cut_stands_out_by_less_in_all_channels_than_in_one():
    assert [judged(then({"std": x}))[-1].verdict for x in (1.17, 1.23)] == ["usual", "odd"]
    assert [judged(then({"std": x, "changed": "x"}))[-1].doubted for x in (1.9, 2.1)] == [(), ("Fx",)]


def test_an_unsteady_operation_needs_a_larger_change():
    def last(changed, swing, level):
        swings = [{"std": 1 + swing * (-1) ** n, "changed": changed} for n in range(40)]
        return judged(then(*swings, {"std": level, "changed": changed}, usual=2))[-1]

    assert [last("xyz", 0.065, x).verdict for x in (1.22, 1.4)] == ["usual", "odd"]
    assert [last("x", 0.2, x).doubted for x in (2.2, 3.2)] == [(), ("Fx",)]


def test_the_trend_follows_a_small_rise_within_three_cuts_but_not_one_cut():
    assert {j.verdict for j in judged(then(*[{"std": 1.18}] * 3, {"std": 1.35}))} == {"usual"}
    assert judged(then({"std": 1.18}, {"std": 0.92}))[-1].verdict == "usual"


def growing(*levels, first=(1,) * 30):
    return healths([cut(number, std=level) for number, level in enumerate([*first, *levels], 1)])


def ramp(start, end, cuts=20):
    return [start + (end - start) * n / cuts for n in range(1, cuts + 1)]


def test_load_growth_is_raised_at_forty_percent():
    assert ["load_growth" in growing(*ramp(1, x), x)[-1].faults for x in (1.37, 1.43)] == [False, True]


def test_load_growth_ends_once_the_load_has_been_nearly_back_for_five_cuts():
    def still_open(level, cuts):
        return "load_growth" in growing(*ramp(1, 1.5), *ramp(1.5, 1.12), *[level] * cuts)[-1].faults

    assert [still_open(1.12, 9), still_open(1.08, 4), still_open(1.08, 5)] == [True, True, False]


def test_a_tool_is_read_against_its_first_five_cuts_or_twenty_if_it_runs_in():
    def against(*first):
        return 2 / (1 + growing(*ramp(first[-1], 2), 2, first=first)[-1].load_growth)

    assert against(1, 1.1, 1.2, 1.3, 1.3) == pytest.approx(1.18)
    assert against(1, 1.12, 1.26, 1.4, *[1.4] * 16) == pytest.approx(1.359)


def test_while_it_runs_in_only_a_doubled_load_is_raised():
    def raised(rise):
        levels = [min(1.15**n, rise) for n in range(19)]
        return any("load_growth" in health.faults for health in growing(first=levels))

    assert [raised(4), raised(12)] == [False, True]


def test_an_operation_that_begins_in_mid_life_is_learned_in_three_cuts():
    found = observed(then(*[{"operation": "face", "std": 3}] * 5))
    assert [bool(seen.features) for seen in found[-5:]] == [False, False, False, True, True]


@pytest.mark.parametrize(("first_cuts", "unread"), [(5, 7), (20, 8)])
def test_a_step_is_measured_over_at_most_six_cuts(first_cuts, unread):
    assert sum(not seen.features for seen in observed(then(*[{"std": 1.5}] * 15), first_cuts)) == unread


def second(repeats=1, **other):
    """Whether a cut that differs from the first ones, with no names given, is taken for their operation."""
    usual = {"cutting_s": 10.0, "conditions": {"feed": 100.0}, "profile": (1.0,) * 6}
    cuts = [replace(cut(number, operation=None), **usual) for number in range(1, repeats + 1)]
    cuts.append(replace(cut(repeats + 1, operation=None, std=other.pop("std", 1)), **usual | other))
    *_, before, last = judged(cuts)
    return before.references == last.references


@pytest.mark.parametrize(
    ("name", "same", "other"),
    [
        ("cutting_s", 10.35, 10.55),
        ("std", 1.16, 1.25),
        ("profile", (1.13, 0.87) * 3, (1.24, 0.76) * 3),
        ("conditions", {"feed": 120.0}, {"feed": 130.0}),
    ],
)
def test_a_second_cut_is_the_same_operation_only_if_it_is_close(name, same, other):
    assert [second(**{name: x}) for x in (same, other)] == [True, False]


def test_a_condition_that_has_held_still_may_move_little():
    assert [second(20, conditions={"feed": x}) for x in (102.5, 104.0)] == [True, False]


def test_once_the_order_has_repeated_the_cut_that_is_due_is_taken_at_any_level():
    assert [second(repeats, std=3) for repeats in (2, 3)] == [False, True]
