from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.control.cuts import CutsState, find_cuts
from connectors.instruments import ControlState

START = datetime(2026, 3, 2, tzinfo=UTC)
IDLE = {"execution": "ended", "spindle_rpm": 0, "feed_mm_per_min": 0, "spindle_load": 0}
CUTTING = {"execution": "running", "spindle_rpm": 2000, "feed_mm_per_min": 400, "spindle_load": 30}
UNKNOWN = dict.fromkeys([*IDLE, "tool_number", "program", "sequence"])


def states(*script):
    """Each step of the script is what changes, then for how many seconds it holds."""
    state = ControlState(START, "3", program="12", sequence="10", **IDLE)
    yield state
    for changes, seconds in (*script, (IDLE, 0)):
        yield (state := replace(state, **changes))
        state = replace(state, time=state.time + timedelta(seconds=seconds))


def cuts_in(said):
    known, found = CutsState(), []
    for state in said:
        known, cuts = find_cuts(known, state)
        found += cuts
    return found


def cuts(*script):
    return cuts_in(states(*script))


def test_tool_and_sequence_number_part_a_run_into_operations():
    run = [
        ({"execution": "running", "tool_number": "5", "sequence": "10"}, 6),  # the last part's tool
        (CUTTING | {"tool_number": "3"}, 20),
        ({"sequence": "20"}, 8),
        ({"sequence": "10"}, 9),
        ({"tool_number": "5"}, 7),
        (IDLE, 60),
    ]
    found = [(cut.operation, cut.cutting_s, cut.part) for cut in cuts(*run, *run)]
    part = [("O12 T3 N10", 20), ("O12 T3 N20", 8), ("O12 T3 N10 (2)", 9), ("O12 T5 N10", 7)]
    assert found == [(*operation, number) for number in (1, 2) for operation in part]


def test_the_load_is_read_only_where_speed_and_feed_are_steady():
    [cut] = cuts(
        (CUTTING | {"spindle_rpm": 900, "spindle_load": 140, "axis_loads": {"Z": 31}}, 1),
        ({"spindle_rpm": 2000, "spindle_load": 95}, 1),
        ({"feed_mm_per_min": 20_000, "spindle_load": 1}, 5),
        ({"feed_mm_per_min": 400, "spindle_load": 20}, 12),
        ({"feed_mm_per_min": 500, "spindle_load": 30}, 10),
        ({"feed_mm_per_min": 0, "spindle_load": 1}, 4),
        ({"feed_mm_per_min": 400, "spindle_rpm": 1200, "spindle_load": 110}, 1),
    )
    assert cut.features == {"spindle_load__mean": 25, "spindle_load__std": 5, "Z__mean": 31}
    assert (cut.conditions, cut.cutting_s) == ({"spindle_rpm": 2000, "feed_mm_per_min": 450}, 25)


@pytest.mark.parametrize(("load", "floor"), [(3, 7), (3.4, 0.7), (0.25, 0.07)])
def test_the_floor_follows_the_loads_step(load, floor):
    assert cuts((CUTTING | {"spindle_load": load}, 20))[0].floors == {"spindle_load": floor}


def test_axes_are_judged_where_there_is_no_spindle_load():
    said = list(states((CUTTING | {"spindle_load": None, "axis_loads": {"Z": 40}}, 20)))
    assert cuts_in(said)[0].features == {}  # as for a second spindle that has none
    [cut] = cuts_in(replace(state, spindle_load=None) for state in said)
    assert (cut.features, cut.floors) == ({"Z__mean": 40, "Z__std": 0}, {"Z": 7})


def test_a_feed_hold_adds_no_time_and_ends_no_cut():
    hold = {"execution": "feed_hold", "spindle_load": 1}
    [cut] = cuts((CUTTING, 10), (hold, 300), (CUTTING, 10))
    assert (cut.cutting_s, cut.features["spindle_load__mean"], cut.truncated) == (20, 30, False)


@pytest.mark.parametrize("stop", [UNKNOWN, {"execution": "paused", "spindle_rpm": 0}])
def test_a_part_goes_on_after_a_gap_or_a_stop_and_the_rest_of_its_cut_is_not_judged(stop):
    back = CUTTING | {"tool_number": "3", "program": "12", "sequence": "10"}
    found = cuts(
        (CUTTING, 20), ({"execution": "feed_hold"}, 1), (stop, 50), (back, 8), ({"sequence": "20"}, 9)
    )
    assert [(c.part, c.cutting_s, c.truncated) for c in found] == [(1, 20, True), (1, 8, True), (1, 9, False)]


def test_a_short_run_is_set_up_unless_the_control_counts_parts():
    runs = [step for seconds in (30, 6, 6, 30) for step in ((CUTTING, seconds), (IDLE, 20))]
    assert [(cut.part, cut.cutting_s) for cut in cuts(*runs)] == [(1, 30), (1, 6), (1, 6), (4, 30)]
    counted = [(changes | {"part_count": at // 2}, seconds) for at, (changes, seconds) in enumerate(runs)]
    assert [cut.part for cut in cuts(*counted)] == [1, 2, 3, 4]


@pytest.mark.parametrize("ends", [True, False])
@pytest.mark.parametrize("counts_in", [0, 1, 2])
def test_the_counter_gives_a_looping_programs_parts_and_never_splits_one(counts_in, ends):
    script = [({"part_count": 0}, 1)]
    for part in range(4):
        for at in range(3):
            script += [(CUTTING | {"sequence": str(at)}, 5), ({"part_count": part + (at >= counts_in)}, 5)]
        script += [(IDLE, 5)] * ends
    assert [cut.part for cut in cuts(*script)] == [part for part in (1, 2, 3, 4) for _ in range(3)]


def test_a_program_that_numbers_every_block_has_one_operation_for_each_tool():
    run = [*((CUTTING | {"sequence": str(n)}, 0.5) for n in range(100)), (IDLE, 9)]
    assert [(cut.operation, cut.cutting_s) for cut in cuts(*run, *run)] == [("O12 T3", 46), ("O12 T3", 50)]


def test_with_no_execution_state_the_spindle_tells_the_cuts():
    on, off = CUTTING | {"execution": None}, IDLE | {"execution": None}
    said = list(states((off, 1), (on, 12), (off, 5), (on, 14), (off, 5)))[1:-1]
    assert [(c.operation, c.cutting_s, c.part) for c in cuts_in(said)] == [(None, 12, None), (None, 14, None)]


def test_lengths_follow_the_controls_clock_even_when_it_is_set():
    def backlog(shift_s):
        for at, state in enumerate(
            states((CUTTING, 20), ({"spindle_load": 31}, 5), ({"spindle_load": 32}, 7))
        ):
            yield replace(state, time=START, stamp=state.time + timedelta(seconds=shift_s * (at > 2)))

    assert [cuts_in(backlog(shift_s))[0].cutting_s for shift_s in (0, -3600)] == [32, 27]


CHANGES = st.fixed_dictionaries(
    {},
    optional={
        "execution": st.sampled_from([None, "running", "running", "feed_hold", "paused", "ended"]),
        "tool_number": st.sampled_from([None, "1", "2"]),
        "sequence": st.sampled_from([None, "1", "2"]),
        "spindle_rpm": st.sampled_from([None, 0, 900, 900, 4000]),
        "feed_mm_per_min": st.sampled_from([None, 0, 0.001, 300, 1e9]),
        "spindle_load": st.sampled_from([None, 0, 40]),
        "part_count": st.sampled_from([None, 1, 2]),
    },
)


@given(st.lists(st.tuples(CHANGES, st.sampled_from([0, 1, 4, 30])), max_size=40))
def test_cuts_never_overlap_and_a_repeated_report_changes_none(script):
    found = cuts((CUTTING, 12), *script)
    ends = [cut.time + timedelta(seconds=cut.cutting_s) for cut in found]
    assert found and all(end <= cut.time for end, cut in zip(ends, found[1:], strict=False))
    halved = [step for changes, seconds in script for step in ((changes, seconds / 2), ({}, seconds / 2))]
    assert cuts((CUTTING, 12), *halved) == found
