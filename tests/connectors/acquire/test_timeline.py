import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from connectors import state_file
from connectors.acquire import tool_memory
from connectors.acquire.timeline import Timeline
from connectors.instruments import ControlState
from wearflow.force.mountings import Mountings
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.settings.machines import Machine

START = datetime(2026, 3, 2, tzinfo=UTC)
CONTROLLED = Machine(control={"driver": "simulator"}, tool_types={"4": "drill"})
UNKNOWN = "m (tool unknown)"


def at(seconds):
    return START + timedelta(seconds=seconds)


class Shop:
    """One machine's timeline, the events topic that it follows, and a clock."""

    def __init__(self, folder, machine=CONTROLLED):
        self.path, self.machine, self.now_s, self.topic = folder / "tools.json", machine, 0, []
        self.restart()

    def restart(self):
        self.line = Timeline("m", self.machine, self.path, self.topic.append, lambda: at(self.now_s))
        self.heard = 0
        self.listen()

    def listen(self):
        while self.heard < len(self.topic):
            self.heard += 1
            self.line.hear_event(self.topic[self.heard - 1])

    def control(self, seconds, number, asset=None):
        self.now_s = seconds
        self.line.hear_control(ControlState(at(seconds), number, asset))
        self.listen()
        return self.line.at(at(seconds))

    def enter(self, seconds, kind, tool, dated=None, **fields):
        self.now_s = seconds
        event = ToolEvent(kind=kind, tool=tool, time=at(dated or seconds), entered=at(seconds), **fields)
        self.topic.append(event)
        self.listen()
        return event

    def mount(self, seconds, tool, dated=None, machine="m"):
        replaces = self.line.at(at(dated or seconds)).tool if machine == "m" else None
        return self.enter(seconds, "mounted", tool, dated, machine=machine, replaces=replaces)

    def undo(self, seconds, entry):
        self.enter(
            seconds, "undo", entry.tool, entry=entry.id, machine=entry.machine, replaces=entry.replaces
        )

    def tools(self, *seconds):
        return [self.line.at(at(second)).tool for second in seconds]

    def standing(self):
        undone = {event.entry for event in self.topic}
        return [event for event in self.topic if event.kind == "mounted" and event.id not in undone]


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.fixture
def by_hand(tmp_path):
    return Shop(tmp_path, Machine())


def test_each_pockets_first_tool_has_an_unknown_age_and_those_after_it_are_new(shop):
    assert shop.control(10, "3").age_unknown
    shop.enter(20, "retired", "m-T3")
    shop.restart()
    seen = [shop.control(30, "3"), shop.control(90_000, "4")]
    shop.mount(90_010, "blue")
    seen.append(shop.line.at(at(90_011)))
    assert [(s.tool, s.tool_type, s.age_unknown) for s in seen] == [
        ("m-T3-2", None, False),
        ("m-T4", "drill", True),
        ("blue", "drill", False),
    ]
    assert {e.tool for e in shop.topic if e.age_unknown} == {"m-T3", "m-T4"}


def test_an_asset_is_new_only_if_it_took_anothers_place(shop):
    said = [("3", "a"), ("4", "b"), ("3", "c"), ("3", "a"), (None, "d"), ("8", "c")]
    unknown = [shop.control(10 * n, *tool).age_unknown for n, tool in enumerate(said, 1)]
    assert unknown == [True, True, False, True, True, False]


def test_a_memory_of_version_1_keeps_its_names_and_makes_no_age_unknown(shop):
    old = {"pockets": {"6": ["blue", "ball"]}, "retired": ["m-T5", "m-T5-2"], "mounted": ["blue", "ball"]}
    shop.path.write_text(json.dumps({"version": 1, "changed_at": at(50).isoformat(), **old}))
    shop.topic.append(ToolEvent(kind="retired", tool="m-T5", time=at(40)))
    shop.now_s = 60
    shop.restart()
    seen = [shop.control(100 + int(number), number) for number in "567"]
    assert [(s.tool, s.tool_type) for s in seen] == [("m-T5-3", None), ("blue", "ball"), ("m-T7", None)]
    assert not any(situation.age_unknown for situation in seen)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("mistake", ["mounted", "retired", "elsewhere"])
def test_an_undone_entry_leaves_the_pocket_and_the_announcements_as_without_it(shop, mistake, restart):
    shop.control(10, "3")
    entry = {
        "mounted": lambda: shop.mount(20, "blue"),
        "retired": lambda: shop.enter(20, "retired", "m-T3"),
        "elsewhere": lambda: shop.mount(20, "m-T3", machine="other"),
    }[mistake]()
    shop.control(30, "4")
    assert shop.control(40, "3").tool == ("blue" if mistake == "mounted" else "m-T3-2")
    if restart:
        shop.restart()
    shop.undo(50, entry)
    back = shop.control(60, "3")
    assert (back.tool, back.age_unknown) == ("m-T3", True)
    assert {event.tool for event in shop.standing()} == {"m-T3", "m-T4"}
    assert max(shop.standing(), key=lambda event: event.time).tool == "m-T3"


def test_a_mounting_that_is_dated_back_takes_the_pocket_of_that_time(shop):
    for seconds, number in ((10, "3"), (30, "4"), (40, "3"), (50, "4")):
        shop.control(seconds, number)
    shop.mount(60, "blue", dated=20)
    assert shop.tools(15, 25, 35, 45, 61) == ["m-T3", "blue", "m-T4", "blue", "m-T4"]
    assert [e.tool for e in shop.standing() if e.time > at(20)] == ["m-T4", "m-T4", "blue"]


def test_a_mounting_made_while_acquire_was_away_finds_its_pocket(shop):
    shop.control(10, "3")
    shop.topic.append(
        ToolEvent(kind="mounted", tool="blue", machine="m", time=at(20), entered=at(20), replaces="m-T3")
    )
    shop.now_s = 30
    shop.restart()
    assert [shop.control(40, "4").tool, shop.control(50, "3").tool] == ["m-T4", "blue"]


def test_a_tool_mounted_in_a_second_machine_leaves_the_first(by_hand):
    by_hand.mount(10, "blue")
    by_hand.mount(20, "blue", machine="other")
    by_hand.mount(30, "blue")
    by_hand.restart()
    assert by_hand.tools(15, 25, 35) == ["blue", UNKNOWN, "blue"]


def test_a_retired_asset_that_goes_on_cutting_is_neither_that_tool_nor_a_new_one(shop):
    shop.control(10, "3", "a")
    shop.control(20, "3", "b")
    shop.enter(30, "retired", "b")
    after = shop.line.at(at(31))
    assert (after.tool, after.age_unknown) == ("b-2", True)
    assert shop.line.changes(at(29), at(31)) == [at(30)]


def test_mountings_are_followed_after_a_clock_that_ran_ahead_is_put_right(by_hand):
    by_hand.mount(10, "red")
    by_hand.mount(1820, "green")
    by_hand.now_s = 30
    assert by_hand.tools(30) == ["green"]
    by_hand.mount(40, "blue")
    assert by_hand.line.changed_at == at(40)
    by_hand.restart()
    by_hand.now_s = 2000
    assert by_hand.tools(20, 35, 45, 1900) == ["red", "green", "blue", "blue"]


def test_the_controls_word_holds_after_the_clock_is_put_right(shop):
    shop.control(10, "3")
    shop.control(1820, "4")
    shop.now_s = 30
    assert shop.tools(30) == ["m-T4"]
    shop.mount(40, "blue")
    assert [shop.control(50, "3").tool, shop.control(60, "4").tool] == ["m-T3", "blue"]


def test_a_mounting_from_a_computer_whose_clock_is_ahead_counts_from_now(by_hand):
    by_hand.now_s = 10
    by_hand.line.hear_event(ToolEvent(kind="mounted", tool="red", machine="m", time=at(1810)))
    by_hand.mount(20, "blue")
    assert by_hand.tools(15, 25, 1900) == ["red", "blue", "blue"]


def test_a_full_disk_does_not_stop_it_and_the_memory_is_written_later(by_hand, monkeypatch, caplog):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(state_file.os, "fsync", full)
        by_hand.mount(10, "red")
        by_hand.mount(20, "blue")
        assert by_hand.tools(15, 25) == ["red", "blue"]
    assert caplog.text.count("No space left") == 1
    by_hand.now_s = 40
    by_hand.tools(40)
    by_hand.topic.clear()
    by_hand.restart()
    assert by_hand.tools(41) == ["blue"]


def test_the_memory_is_bounded_and_keeps_the_present(shop, monkeypatch):
    monkeypatch.setattr(tool_memory, "KEPT", 20)
    for n in range(1, 60):
        shop.control(10 * n, "9", f"asset-{n}")
        shop.control(10 * n + 2, "3")
        shop.enter(10 * n + 4, "retired", shop.tools(10 * n + 3)[0])
    shop.restart()
    memory = json.loads(shop.path.read_text())["value"]
    assert max(len(memory[name]) for name in ("pockets", "changes", "announced")) <= 20
    assert shop.control(700, "3").tool == "m-T3-60"


@pytest.mark.parametrize("controlled", [True, False])
@pytest.mark.parametrize("seed", range(12))
def test_its_events_lead_the_force_flow_from_each_stamp_to_the_tool_that_was_there(
    tmp_path, seed, controlled
):
    rng, shop = random.Random(seed), Shop(tmp_path, CONTROLLED if controlled else Machine())
    stamps, entries = {}, []
    shop.control(5, "3") if controlled else shop.mount(5, "first")
    for seconds in range(100, 2500, 100):
        act, here = (
            rng.choice(["change", "change", "mount", "back", "retire", "undo"]),
            shop.tools(seconds)[0],
        )
        if act == "change" and controlled:
            shop.control(seconds, rng.choice("345"))
        elif act in ("mount", "back"):
            earliest = max((entry.time - START).seconds for entry in entries) + 1 if entries else 10
            dated = rng.randrange(earliest, seconds) + 0.5 if act == "back" else None
            entries.append(shop.mount(seconds, f"tool-{seconds}", dated))
        elif act == "retire" and here != UNKNOWN:
            entries.append(shop.enter(seconds, "retired", here))
        elif act == "undo" and entries:
            shop.undo(seconds, entries.pop())
        stamps[seconds + 70] = shop.tools(seconds + 70)[0]
    mountings = Mountings("m")
    for event in rng.sample(shop.topic, len(shop.topic)):
        if event.machine == "m":
            mountings.take(event)
    owners = {seconds: mountings.owner(tool, to_us(at(seconds))) for seconds, tool in stamps.items()}
    assert [owner.tool if owner else stamps[s] for s, owner in owners.items()] == shop.tools(*stamps)
