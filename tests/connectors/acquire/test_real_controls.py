"""Whose tool a control's words mean, and when a cutter has been replaced."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from connectors.acquire.control import ControlFollower
from connectors.acquire.samples import SampleStamper
from connectors.acquire.timeline import Timeline
from connectors.instruments import Block, ControlState
from tests.connectors.acquire.test_stamping import ListDaq
from wearflow.force.mountings import Mountings
from wearflow.force.windows import measure_cuts
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.settings.machines import Machine

START = datetime(2026, 3, 2, tzinfo=UTC)
OKUMA = {"tool_number": "22", "tool_asset": "4711.22"}


def at(seconds):
    return START + timedelta(seconds=seconds)


class Plant:
    """Machines that follow one events topic."""

    def __init__(self, folder):
        self.folder, self.now_s, self.topic, self.cuts, self.settings = folder, 0, [], [], {}
        self.restart()

    def restart(self):
        self.lines, self.followers, self.heard = {}, {}, 0
        for name in "ab":
            machine = Machine(control={"driver": "simulator"}, **self.settings)
            line = Timeline(name, machine, self.folder / name, self.topic.append, lambda: at(self.now_s))
            self.lines[name], self.followers[name] = (
                line,
                ControlFollower(name, machine, line, self.cuts.append),
            )
        self.listen()

    def listen(self):
        while self.heard < len(self.topic):
            self.heard += 1
            for line in self.lines.values():
                line.hear_event(self.topic[self.heard - 1])

    def say(self, name="a", listen=True, **state):
        self.now_s += 10
        self.followers[name].hear(ControlState(at(self.now_s), **state))
        if listen:
            self.listen()
        return self.lines[name].at(at(self.now_s))

    def part(self, name="a", **tool):
        """Makes one, and gives its cut."""
        self.say(name, execution="ended", **tool)
        self.say(name, execution="running", spindle_rpm=900, **tool)
        self.say(name, execution="ended", **tool)
        return self.cuts[-1]

    def enter(self, kind, tool, **fields):
        self.now_s += 10
        self.topic.append(
            event := ToolEvent(kind=kind, tool=tool, time=at(self.now_s), entered=at(self.now_s), **fields)
        )
        self.listen()
        return event

    def retired(self):
        undone = {event.entry for event in self.topic if event.kind == "undo"}
        return [event.tool for event in self.topic if event.kind == "retired" and event.id not in undone]


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path)


@pytest.mark.parametrize("lose_memory", [False, True])
def test_a_mazak_has_a_cutter_for_each_suffix(plant, lose_memory):
    def tools(suffixes):
        return [plant.say(tool_number="5", tool_suffix=suffix).tool for suffix in suffixes]

    assert tools("CAC2") == ["a-T5", "a-T5A", "a-T5", "a-T5.2"]
    plant.enter("retired", "a-T5A")
    if lose_memory:
        (plant.folder / "a").unlink()
    plant.restart()
    assert tools("AC") == ["a-T5A-2", "a-T5"]


@pytest.mark.parametrize(
    ("said", "names"),
    [
        ({"tool_asset": "7"}, ["a-T7", "b-T7"]),
        ({"tool_asset": "T07", "tool_number": "7"}, ["a-T7", "b-T7"]),
        ({"tool_asset": "31", "tool_number": "7"}, ["a-31", "b-31"]),
        (OKUMA, ["4711.22", "b-4711.22"]),
        ({"tool_asset": "EM-22", "tool_number": "22"}, ["EM-22", "EM-22"]),
    ],
)
def test_only_a_global_asset_id_is_one_tool_in_two_machines(plant, said, names):
    assert [plant.say(name, **said).tool for name in "abab"] == names * 2
    plant.restart()
    assert [plant.say(name, **said).tool for name in "ba"] == names[::-1]


@pytest.mark.parametrize(
    ("shared", "asset", "names"), [(True, "7", ["7", "7"]), (False, "EM", ["EM", "b-EM"])]
)
def test_the_settings_overrule_the_form_of_an_id(plant, shared, asset, names):
    plant.settings = {"shared_asset_ids": shared}
    plant.restart()
    assert [plant.say(name, tool_asset=asset).tool for name in "ab"] == names


def test_two_machines_that_name_one_id_at_once_are_parted_and_the_cuts_follow(plant):
    assert [plant.say(name, listen=False, **OKUMA).tool for name in "ab"] == ["4711.22"] * 2
    plant.listen()
    assert [plant.say(name, **OKUMA).tool for name in "ab"] == ["4711.22", "b-4711.22"]
    mountings = Mountings("b")
    for event in plant.topic:
        if event.machine == "b":
            mountings.take(event)
    assert mountings.owner("4711.22", to_us(at(21))).tool == "b-4711.22"


def test_a_plain_id_keeps_the_record_of_the_last_release_in_the_machine_that_had_it_first(plant):
    for name, seconds in (("a", -900), ("b", -600)):
        old = {"version": 1, "changed_at": at(seconds).isoformat(), "pockets": {}, "retired": []}
        (plant.folder / name).write_text(json.dumps(old | {"mounted": ["7", None]}))
        plant.topic.append(ToolEvent(kind="mounted", tool="7", machine=name, time=at(seconds)))
    plant.restart()
    assert [plant.say(name, tool_asset="7", tool_suffix="A").tool for name in "ba"] == ["b-T7", "7"]


@pytest.mark.parametrize("lose_memory", [False, True])
@pytest.mark.parametrize("how", ["retire", "mount", "reset", "retire, then reset", "mount, then reset"])
def test_a_replaced_cutter_is_retired_and_the_next_is_new_though_the_id_stays(plant, how, lose_memory):
    assert plant.part(**OKUMA, tool_life={"MINUTES": 80}).age_unknown
    if "retire" in how:
        plant.enter("retired", "4711.22")
    if "mount" in how:
        plant.enter("mounted", "blue", machine="a", replaces="4711.22")
    plant.part(tool_number="3")
    plant.say(**OKUMA, tool_life={"MINUTES": 80})
    first = plant.part(**OKUMA, tool_life={"MINUTES": 0 if "reset" in how else 81})
    if lose_memory:
        (plant.folder / "a").unlink()
    plant.restart()
    second = plant.part(**OKUMA, tool_life={"MINUTES": 1 if "reset" in how else 82})
    new = "blue" if "mount" in how else "4711.22-2"
    assert [(cut.tool, cut.age_unknown) for cut in (first, second)] == [(new, False)] * 2
    assert set(plant.retired()) == {"4711.22"}


@pytest.mark.parametrize(
    ("counts", "tool"),
    [
        ([160, 156], "a-T3"),
        ([160, 2], "a-T3-2"),
        ([9, 0, 1, 0], "a-T3-3"),
        ([-30, -29], "a-T3"),
        ([-80, -90], "a-T3-2"),
    ],
)
def test_only_a_reset_of_the_life_counter_is_a_new_cutter_after_a_restart_too(plant, counts, tool):
    for count in counts:
        plant.restart()
        cut = plant.part(tool_number="3", tool_life={"life": count})
    assert (cut.tool, cut.part) == (tool, len(counts))


def test_the_next_tools_counter_shown_a_moment_early_is_no_reset(plant):
    plant.part(tool_number="3", tool_life={"life": 50})
    plant.say(tool_number="3", tool_life={"life": 1})
    plant.followers["a"].hear(ControlState(at(plant.now_s + 0.3), "4", tool_life={"life": 1}))
    assert plant.part(tool_number="3", tool_life={"life": 50}).tool == "a-T3"
    assert not plant.retired()


def test_undoing_a_mounting_takes_back_the_retirement(plant):
    plant.say(tool_number="3")
    entry = plant.enter("mounted", "blue", machine="a", replaces="a-T3")
    assert plant.retired() == ["a-T3"]
    plant.enter("undo", "blue", entry=entry.id, machine="a", replaces="a-T3")
    assert (plant.retired(), plant.say(tool_number="3").tool) == ([], "a-T3")


def test_a_new_asset_retires_the_one_before_it_unless_that_cuts_elsewhere(plant):
    for name, asset in (("a", "red"), ("a", "green"), ("b", "green"), ("a", "blue")):
        plant.say(name, tool_number="3", tool_asset=asset)
    assert plant.retired() == ["red"]
    assert plant.say("b", tool_number="9", tool_asset="red").tool == "red"


@pytest.mark.parametrize("gate", [False, True])
def test_the_program_gates_a_daq_and_a_hold_is_dated_a_report_early(plant, gate):
    plant.settings = {"daq": {"driver": "simulator"}}
    plant.restart()
    running = {"tool_number": "3", "execution": "running", "spindle_rpm": 900, "program": "P"}
    for changes in ({"execution": "ended"}, {"sequence": "1"}, {"execution": "feed_hold", "sequence": "1"}):
        plant.say(**running | changes)
    for changes in ({"sequence": "1"}, {"sequence": "2"}, {"spindle_rpm": 0}, {"execution": "ended"}):
        plant.say(**running | changes)
    chunks, signal = [], np.random.default_rng(0).normal(size=(1, 70_000))
    machine = Machine(control={"driver": "simulator"}, gate="g" if gate else None)
    stamper = SampleStamper("a", machine, plant.lines["a"], chunks.extend)
    daq = ListDaq(Block(np.vstack([signal, np.arange(70_000) // 2000 == 6][: 1 + gate]), time=at(10)))
    daq.channels = ("Fx", "g")[: 1 + gate]
    stamper.poll(daq)
    stamper.end(cut_short=False)
    found = [(cut.operation, cut.part, cut.start_s, cut.end_s) for cut in measure_cuts(chunks)]
    assert found == ([(None, 1, 12, 14)] if gate else [("P T3 N1", 1, 10, 40), ("P T3 N2", 1, 40, 50)])
    held = [chunk for chunk in chunks if chunk.header.feed_hold]
    assert (held[0].header.time, sum(chunk.samples.shape[1] for chunk in held)) == (at(28.9), 11_100)
    assert not plant.cuts
