"""A simulated machine in production, with the timeline through which its entries go."""

import itertools
from datetime import UTC, datetime, timedelta

import pytest

from connectors.acquire.station import Station
from connectors.acquire.timeline import Timeline
from connectors.instruments import ControlState
from connectors.simulator.shop import simulation_of
from wearflow.records.events import ToolEvent
from wearflow.settings.machines import Machine

MACHINE = Machine(
    simulated_program="bracket",
    simulated_head_start_minutes=10,
    control={"driver": "simulator"},
    daq={"driver": "simulator"},
)
PART_S = 12.9


class Mill:
    def __init__(self, name, memory=None):
        self.events, self.now = [], datetime.now(UTC)
        self.timeline = Timeline(name, MACHINE, memory, self.events.append)
        self.simulation = simulation_of(name, MACHINE, self.now, self.timeline)

    def part_at(self, event):
        return 1 + int((event.time - self.simulation.start).total_seconds() / PART_S)

    def face_forces_n(self, parts):
        blocks = itertools.takewhile(lambda block: block.part <= parts, self.simulation.blocks())
        return [block.samples[1].std() for block in blocks if block.operation == "face"][1::2]

    def entries(self, tool):
        return [event for event in self.events if event.tool == tool and event.entered]


def test_a_worn_tool_is_measured_as_it_wears_and_changed_for_one_that_cuts_as_new():
    mill = Mill("mill-1")
    forces_n = mill.face_forces_n(20)
    age, *readings, retired = mill.entries("mill-1-T1")
    assert (age.kind, age.used_parts, retired.kind, retired.reason) == ("age", 0, "retired", "worn")
    changed = mill.part_at(retired)
    assert [mill.part_at(reading) for reading in readings] == sorted({*range(4, changed, 4), changed})
    assert readings[0].vb_um < 100 and 190 < readings[-1].vb_um < 260
    assert forces_n[changed] == pytest.approx(forces_n[0], rel=0.15)
    assert forces_n[changed - 1] > 1.3 * forces_n[changed]
    assert mill.timeline.tool_in("1", mill.now) == "mill-1-T1-2"


def test_a_snapped_tool_is_changed_as_broken_five_parts_later():
    mill = Mill("mill-4")
    forces_n = mill.face_forces_n(13)
    retired = mill.entries("mill-4-T1")[-1]
    assert (retired.reason, mill.part_at(retired)) == ("broken", 12)
    assert [force_n > 20 for force_n in forces_n[7:]] == [True, False, False, False, False, True]


@pytest.mark.parametrize("said", [{"kind": "retired"}, {"kind": "mounted", "machine": "mill-1"}])
def test_a_tool_that_the_user_changes_cuts_as_new_and_an_undo_brings_the_worn_one_back(said):
    forces_n = {}
    for undone in (False, True):
        mill = Mill("mill-1")
        names = {"tool": "blue", "replaces": "mill-1-T1"} if "machine" in said else {"tool": "mill-1-T1"}
        time = mill.simulation.start + timedelta(seconds=7.9 * PART_S)
        mill.timeline.hear_event(entry := ToolEvent(time=time, entered=mill.now, **said, **names))
        if undone:
            mill.timeline.hear_event(entry.model_copy(update={"kind": "undo", "entry": entry.id}))
        forces_n[undone] = mill.face_forces_n(9)[-1]
    assert forces_n[True] > 1.1 * forces_n[False]


def test_a_restart_has_no_head_start_and_takes_out_the_earlier_tools_once(tmp_path):
    first = Mill("mill-1", tmp_path / "tools.json")
    first.timeline.hear_control(ControlState(first.now, "1"))
    again = Mill("mill-1", tmp_path / "tools.json")
    assert (first.now - first.simulation.start, again.simulation.start) == (timedelta(minutes=10), again.now)
    for _connection in range(2):
        next(again.simulation.blocks())
    entered = [(event.tool, event.reason) for event in again.events if event.entered]
    assert entered == [(f"mill-1-T{number}", "scheduled") for number in "123"]


def test_the_heartbeat_names_the_program_until_the_control_is_lost(tmp_path):
    station = Station("mill-1", MACHINE, tmp_path, lambda *_: None, datetime.now(UTC))
    control, _ = station.instruments
    control.poll(control.connect())
    assert (station.heartbeat(0).program, station.heartbeat(0).execution) == ("O1040 BRACKET", "running")
    control.lost()
    assert (station.heartbeat(0).program, station.heartbeat(0).execution) == (None, None)


def test_the_control_names_the_right_tools_throughout_a_head_start_and_the_daq_waits_for_it(tmp_path):
    sent = []
    station = Station(
        "mill-1", MACHINE, tmp_path, lambda _, messages: sent.extend(messages), datetime.now(UTC)
    )
    control, daq = station.instruments
    speaking, sampling = control.connect(), daq.connect()
    while control.poll(speaking):
        assert not daq.poll(sampling)
    assert daq.poll(sampling)
    events = [ToolEvent.model_validate_json(message.value) for message in sent if b'"kind"' in message.value]
    assert "undo" not in {event.kind for event in events}
    roughers = [event.tool for event in events if event.kind == "mounted" and event.tool_number == "1"]
    assert list(dict.fromkeys(roughers))[:3] == ["mill-1-T1", "mill-1-T1-2", "mill-1-T1-3"]
