"""What leaves a band, on made-up signals."""

from itertools import takewhile

import numpy as np
import pytest

from connectors.simulator.production import ProductionMachine
from connectors.simulator.program import BRACKET
from tests.wearflow.force.bands.shift import (
    AIR,
    GATES,
    NAMES,
    Shift,
    at_speed,
    four_operations,
    milled,
    profile,
    recorded_names,
    scaled,
    seconds,
    snapped,
    taught,
    watch,
)
from tests.wearflow.force.streams import START, chunk
from wearflow.force.cut import Cut
from wearflow.force.operations import judge
from wearflow.force.windows import measure_cuts
from wearflow.records.base import EARLIEST_TIME


@GATES
@NAMES
def test_a_snap_in_the_fourth_part_is_one_alarm_and_a_new_cutter_is_back_in_band(gate, named):
    shift, loads = taught(gate, named, parts=3), four_operations()
    snap_s = shift.part([*loads[:2], snapped(loads[2]), AIR[3]])[2] + 0.65
    shift.part(AIR)
    shift.header = shift.header | {"tool": "t2"}
    shift.part(loads, 2)
    seen = watch(shift.chunks())
    (alarm,), cut = seen.alarms, seen.cuts[14]
    assert seen.sent_s[0] - snap_s == pytest.approx(0.9 if gate is None else 0.17, abs=0.06)
    assert ("may also have been stopped" in alarm.cause) == (gate is None)
    assert (alarm.tool, alarm.tool_type, alarm.machine, alarm.cut_time) == ("t1", "mill10", "mill", cut.time)
    names = recorded_names(seen.cuts)
    assert alarm.evidence.operation == names[14] == names[10] == names[-2] == ("op3" if named else "3")
    assert seen.in_band == [None] * 12 + [True] * 2 + [False] * (1 if gate is None else 6) + [True] * 8


def test_the_trace_shows_the_level_inside_its_band_and_then_below_it():
    shift = taught()
    shift.part([snapped(four_operations()[0])])
    (alarm,) = watch(shift.chunks()).alarms
    trace = alarm.evidence.trace
    at, level, low, high = map(np.array, (trace.at, trace.level, trace.low, trace.high))
    assert (trace.channel, trace.along, at[-1]) == ("Fx", "seconds", 0.95)
    assert level[at <= 0.8] == pytest.approx(200 * np.sqrt(1 + 0.8**2 / 2), rel=0.02)
    assert ((low < level) & (level < high)).tolist() == (at <= 0.8).tolist()


@pytest.mark.parametrize("gate", [0.0, 0.4])
def test_a_tool_that_is_missing_from_the_start_is_seen_under_a_gate(gate):
    shift = taught(gate)
    entry_s = shift.part(AIR)[0]
    seen = watch(shift.chunks())
    (alarm,) = seen.alarms
    assert "missing" in alarm.cause
    assert seen.sent_s[0] - entry_s == pytest.approx(0.45 + gate, abs=0.06)
    assert alarm.evidence.channels == ("Fx", "Fy", "Fz")


@GATES
@pytest.mark.parametrize(
    ("factor", "words", "within_s"), [(3.0, "rose above", 0.55), (0.35, "fell below", 0.2)]
)
def test_a_lasting_step_within_the_cut_leaves_the_band(gate, factor, words, within_s):
    shift = taught(gate)
    step_s = shift.part([scaled(four_operations()[0], factor, 0.4)])[0] + 0.64
    (alarm,) = watch(shift.chunks()).alarms
    assert words in alarm.cause
    assert seconds(alarm.time) - step_s == pytest.approx(within_s - 0.05, abs=0.06)


@GATES
def test_a_new_cutter_is_watched_in_its_first_cut(gate):
    shift = taught(gate)
    shift.header = shift.header | {"tool": "t2"}
    shift.part([snapped(0.9 * four_operations()[0], 0.4)])
    assert [(alarm.tool, alarm.evidence.operation) for alarm in watch(shift.air(1).chunks()).alarms] == [
        ("t2", "1")
    ]


def test_further_damage_is_reported_too():
    shift, loads = taught(), four_operations()
    shift.part([scaled(loads[0], 0.4), snapped(0.4 * loads[1]), *AIR[2:]])
    assert [alarm.evidence.operation for alarm in watch(shift.chunks()).alarms] == ["1", "2"]


def test_with_no_gate_a_late_snap_is_seen_when_the_next_cut_fails_to_come():
    shift = taught(None)
    shift.part([snapped(four_operations()[0], 0.8)])
    (alarm,) = watch(shift.air(4).chunks()).alarms
    assert "after 1.3 s of its usual 1.6 s, and none followed" in alarm.cause


@pytest.mark.parametrize("share", [0.15, 0.6])
def test_a_pass_with_air_in_it_is_watched_on_both_sides_of_that(share):
    load = milled(300, 3.0, profile)
    shift = taught(loads=[load], parts=5)
    snap_s = shift.part([snapped(load, share)])[0] + 3 * share
    seen = watch(shift.chunks())
    assert len(seen.alarms) == 1
    assert 0 < seen.sent_s[0] - snap_s < 0.3


def test_a_long_cut_is_answered_as_fast_as_a_short_one():
    load = milled(300, 30.0)
    shift = taught(named=True, loads=[load], parts=3)
    snap_s = shift.part([snapped(load, 0.6)])[0] + 18
    assert watch(shift.chunks(0.2)).sent_s == [pytest.approx(snap_s + 0.2)]


def test_a_snap_is_seen_at_another_feed_and_gain_with_one_channel_dead():
    shift = taught()
    shift.gain = np.array([[0.3], [0.0], [0.3]])
    shift.part([snapped(at_speed(four_operations()[0], 0.7))])
    (alarm,) = watch(shift.chunks()).alarms
    assert alarm.evidence.channels == ("Fx", "Fz")


def test_the_band_tightens_as_parts_come():
    def alarms_after(parts):
        shift = taught(named=True, loads=four_operations()[:1], parts=parts)
        shift.part([scaled(four_operations()[0], 0.53)])
        return len(watch(shift.chunks(1.0)).alarms)

    assert (alarms_after(3), alarms_after(15)) == (0, 1)


def drive(load_percent, length_s):
    return np.full((1, round(100 * length_s)), load_percent)


@pytest.mark.parametrize(("load_percent", "alarms"), [(20.0, 1), (1.0, 0)])
def test_a_drive_in_whole_percent_is_watched_only_where_the_cut_shows_in_it(load_percent, alarms):
    options = {"rate_hz": 100.0, "channels": ("Sload",), "idle": (30.0,), "noise": 0.0, "whole_numbers": True}
    shift = taught(named=True, loads=[drive(load_percent, 2), drive(load_percent / 2, 3)], **options)
    shift.part([snapped(drive(load_percent, 2))])
    assert len(watch(shift.chunks()).alarms) == alarms


def test_each_pass_of_a_named_operation_has_its_own_band():
    shift = Shift(None, named=True)
    for shift.parts in range(1, 6):
        shift.cut(milled(200, 2.0), "pocket")
        shift.cut(milled(200, 0.6), "pocket")
        shift.cut(milled(200, 0.7 if shift.parts == 5 else 1.5), "pocket")
    (alarm,) = watch(shift.air(1).chunks()).alarms
    assert "after 0.7 s of its usual 1.5 s" in alarm.cause


def test_records_take_the_alarms_names_though_judging_has_seen_other_cuts_before():
    earlier, shift = Shift(), taught()
    earlier.part([*four_operations()[2:], *four_operations()[:2]], 3)
    shift.part([snapped(four_operations()[0])])
    seen = watch(shift.chunks(1.0))
    names = recorded_names([*measure_cuts(earlier.chunks(1.0)), *seen.cuts])
    assert (names[2], names[-5], names[-1], seen.alarms[0].evidence.operation) == ("3", "1", "1", "1")


def test_a_cut_that_left_its_band_spoils_no_reference():
    shift, state = taught(), None
    shift.part([snapped(four_operations()[0]), *four_operations()[1:]])
    shift.part(four_operations())
    said = []
    for cut in watch(shift.chunks(1.0)).cuts:
        state, judgement = judge(state, Cut.of(cut))
        said.append((judgement.verdict, judgement.breakage))
    assert said[16:] == [("odd", None)] + [("usual", None)] * 7


def test_the_simulated_shop_raises_one_alarm_for_its_one_snap_and_no_other():
    machine, first, chunks = ProductionMachine("mill-4", BRACKET, START, lambda *_: EARLIEST_TIME), 0, []
    pockets = {operation.name: pocket for pocket in BRACKET.pockets for operation in pocket.operations}
    for block in takewhile(lambda block: block.part < 10, machine.blocks()):
        pocket = pockets[block.operation]
        said = {"tool": pocket.number, "tool_type": pocket.tool_type, "operation": block.operation}
        said |= {"part": block.part, "channels": machine.process.channels}
        chunks.append(chunk(block.samples, first, machine.process.sample_rate_hz, **said))
        first += block.samples.shape[1]
    seen = watch(chunks)
    assert [(alarm.tool, alarm.evidence.operation) for alarm in seen.alarms] == [("1", "face")]
    assert [(cut.part, cut.in_band) for cut in seen.cuts[24:] if not cut.in_band] == [(8, False)]
