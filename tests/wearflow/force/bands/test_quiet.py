"""What must not pass for a snapped tool, on made-up signals."""

import numpy as np
import pytest

from tests.wearflow.force.bands.shift import (
    GATES,
    NAMES,
    Shift,
    at_speed,
    four_operations,
    milled,
    profile,
    scaled,
    snapped,
    taught,
    watch,
)

FIRST, SECOND, THIRD, FOURTH = USUAL = four_operations()
ODD_PARTS = {
    "a hard spot": [scaled(FIRST, 3.0, 0.4, 0.6), SECOND, scaled(THIRD, 2.5, 0.0, 0.25), FOURTH],
    "a hard blank": [2.5 * load for load in USUAL],
    "a fresh cutter": [0.45 * load for load in USUAL],
    "a fast feed": [at_speed(load, 1.4) for load in USUAL],
    "a slow feed": [at_speed(load, 0.5) for load in USUAL],
    "a feed turned down in mid-cut": [
        np.hstack([FIRST[:, :1600], at_speed(FIRST[:, 1600:], 0.5)]),
        *USUAL[1:],
    ],
    "a skipped pass": [None, SECOND, THIRD, FOURTH],
    "two skipped passes": [FIRST, None, None, FOURTH],
    "a restart": [FIRST, SECOND, THIRD],
    "a cable that breaks": [FIRST * np.where(np.arange(3200) > 1500, [[0], [1], [1]], 1), *USUAL[1:]],
}


def quiet(shift):
    """After two more usual parts, the last of which is compared again."""
    shift.part(USUAL, 2)
    seen = watch(shift.air(5).chunks(1.0))
    assert seen.alarms == []
    assert seen.in_band[-3:] == [True] * 3
    return seen


@GATES
@NAMES
@pytest.mark.parametrize("odd", ODD_PARTS)
def test_an_odd_part_raises_nothing(gate, named, odd):
    shift = taught(gate, named)
    shift.part(ODD_PARTS[odd])
    quiet(shift)


@GATES
@NAMES
def test_nor_do_passes_that_are_run_again(gate, named):
    shift = taught(gate, named)
    shift.part(USUAL[:3])
    for index in (1, 1, 2, 3):
        shift.cut(USUAL[index], f"op{index + 1}")
    quiet(shift)


@GATES
@pytest.mark.parametrize("gain", [0.1, 10.0, np.array([[0.0], [1.0], [5.0]])])
def test_nor_does_a_gain_that_is_changed_between_cuts(gate, gain):
    shift = taught(gate)
    shift.gain = gain
    shift.header = shift.header | {"stream": "after the amplifier was set"} if gate is None else shift.header
    shift.part(USUAL, 2)
    quiet(shift)


@GATES
def test_the_band_follows_wear_and_then_a_fresh_cutter(gate):
    shift = Shift(gate)
    for part in range(20):
        shift.part([load * 1.06**part for load in USUAL])
    shift.header = shift.header | {"tool": "t2"}
    assert quiet(shift).in_band[12:] == [True] * 76


@pytest.mark.parametrize(("override", "early_s"), [(0.6, 0.0), (1.3, 0.0), (1.0, 0.35), (1.2, 0.2)])
@pytest.mark.parametrize("gate", [0.0, 0.4])
def test_a_pass_with_air_in_it_may_come_late_or_at_another_feed(gate, override, early_s):
    load = milled(300, 3.0, profile)
    shift = taught(gate, named=True, loads=[load])
    shift.parts += 1
    shift.cut(at_speed(load, override), "op1", early_s)
    assert watch(shift.chunks()).in_band[-1] is True


def test_a_gate_may_stay_on_after_the_cut():
    shift = taught()
    shift.cut(np.hstack([FIRST, 0 * FOURTH]))
    assert watch(shift.chunks()).in_band[-1] is True


@GATES
def test_an_amplifier_that_dies_in_mid_cut_is_left_to_the_sensor_check(gate):
    shift = taught(gate, idle=(0.0, 0.0, 0.0))
    shift.air(0.7).add(FIRST[:, :1600], True)
    shift.gain = 0.0
    shift.add(FIRST[:, 1600:], True)
    assert watch(shift.air(5).chunks()).alarms == []


@GATES
def test_channels_that_clip_say_nothing(gate):
    shift = taught(gate)
    shift.air(0.7).add(FIRST[:, :1000], True)
    shift.add(np.clip(9 * FIRST[:, 1000:], -900, 900), True, clipped=shift.channels)
    assert watch(shift.air(5).chunks()).alarms == []


@GATES
@pytest.mark.parametrize(("from_share", "to_share"), [(0.0, 0.5), (0.3, 0.4), (0.3, 0.8), (0.5, 1.0)])
def test_lost_samples_are_not_air(gate, from_share, to_share):
    shift = taught(gate)
    entry_s = shift.part(USUAL)[0]
    shift.part(USUAL, 2)
    lost = range(round(2000 * (entry_s + 1.6 * from_share)), round(2000 * (entry_s + 1.6 * to_share)))
    seen = watch(chunk for chunk in shift.chunks() if chunk.header.first_sample not in lost)
    assert seen.alarms == []
    assert seen.in_band[-3:] == [True] * 3


@pytest.mark.parametrize(
    ("gate", "cutting", "late_s"), [(0.0, True, 0.0), (0.0, False, 0.0), (None, None, 0.8)]
)
@NAMES
def test_a_feed_hold_that_is_reported_raises_nothing(gate, named, cutting, late_s):
    shift = taught(gate, named)
    shift.header = shift.header | ({"operation": "op1", "part": 5} if named else {})
    shift.air(0.7).add(FIRST[:, :1200], True)
    shift.air(late_s).air(6.0, cutting, feed_hold=True).add(FIRST[:, 1200:], True)
    shift.air(0.4).part([None, *USUAL[1:]])
    cut = quiet(shift).cuts[16]
    if cutting:  # it is one cut, measured without the hold
        assert (cut.cutting_s, cut.end_s - cut.start_s) == pytest.approx((1.6, 7.6))
        assert cut.features["Fx__mean"] == pytest.approx(200, rel=0.01)


@GATES
@pytest.mark.parametrize("after_s", [0.3, 0.8, 1.5, 2.1])
def test_a_recording_may_end_anywhere(gate, after_s):
    shift = taught(gate)
    entry_s = shift.part(USUAL)[0]
    assert watch(shift.chunks(1.0, until_s=entry_s + after_s)).alarms == []


@pytest.mark.parametrize("gate", [0.0, 0.4])
def test_a_gate_that_ends_early_is_a_stopped_program(gate):
    shift = taught(gate)
    shift.air(0.7).air(gate, True).add(FIRST[:, :1000], True)
    assert watch(shift.air(9).chunks()).alarms == []


@NAMES
@pytest.mark.parametrize("seed", range(3))
def test_a_job_whose_cuts_never_repeat_their_length_is_quiet(named, seed):
    shift, random = Shift(None, named), np.random.default_rng(seed)
    for _ in range(60):
        shift.part([milled(200, random.uniform(0.4, 1.6))])
    assert watch(shift.chunks(2.0)).alarms == []


def test_a_snapped_cut_teaches_nothing():
    shift = taught()
    for _ in range(4):
        shift.part([snapped(FIRST), *USUAL[1:]])
    assert [alarm.evidence.operation for alarm in watch(shift.chunks(1.0)).alarms] == ["1"] * 4
