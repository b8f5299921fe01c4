import random
import re

import pytest

from tests.wearflow.life.test_keeper import at, cut, final
from wearflow.errors import InputError
from wearflow.life.entries import Doubt, KnownTools
from wearflow.life.known import MOVABLE_CUTS
from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.settings import Settings

DAY = 24 * 60
RECORD = final([cut(30)])


def entry(kind, tool, minute=100, now=None, **fields):
    return ToolEvent(kind=kind, tool=tool, time=at(minute), entered=at(now or minute), **fields)


def record(tool, **fields):
    return RECORD.model_copy(update={"tool": tool, "machine": "mill-2", **fields})


def knowing(*facts):
    known = KnownTools()
    for fact in facts:
        known.take(fact)
    return known


def accept(event, *facts, sure=False, **settings):
    return knowing(*facts).accept(event, Settings(**settings), sure)


SHOP = [
    Heartbeat(part="acquire", source="mill-2", time=at(1)),
    entry("mounted", "old", 1, machine="mill-2"),
    entry("retired", "old", 5),
    entry("mounted", "blunt", 6, machine="mill-2"),
    entry("mounted", "T12-0042", 10, machine="mill-2"),
    record("blunt", state="worn_out", time=at(9)),
    record("T12-0042"),
]


@pytest.mark.parametrize(
    ("event", "words"),
    [
        (entry("reading", "T12-0024", vb_um=90), "There is no tool T12-0024. Did you mean T12-0042?"),
        (entry("retired", "zebra"), "There is no tool zebra. Check its name"),
        (entry("reading", "T12-0042", vb_um=0.09), "0.09 mm is 90 µm"),
        (entry("reading", "T12-0042", vb_um=90, cut=300), "is at cut 30"),
        (entry("reading", "old", 31 * DAY, vb_um=90), "its record is closed"),
        (entry("mounted", "new", machine="Mill-2"), "Did you mean mill-2?"),
        (entry("mounted", "new", machine="mil-2"), "Did you mean mill-2?"),
        (entry("mounted", "new"), "Say which machine"),
        (entry("mounted", "  ", machine="mill-2"), "needs a name"),
        (entry("mounted", "old", 99 * DAY, machine="mill-2"), "needs a new name"),
        (entry("mounted", "blunt", machine="mill-2"), "is worn out"),
        (entry("mounted", "T12-0042", machine="mill-2"), "is in mill-2 already, at cut 30"),
        (entry("mounted", "t12-42", machine="mill-2"), "There is a tool T12-0042 already"),
        (entry("mounted", "new", 101, now=100, machine="mill-2"), "has not come yet"),
        (entry("mounted", "new", machine="mill-2", tool_type="bal6"), "Did you mean ball6?"),
        (entry("mounted", "new", 3, now=2 * DAY, machine="mill-2"), "its cuts can no longer be moved"),
        (entry("retired", "old"), "is retired already"),
        (entry("confirm", "T12-0042"), "waiting to be confirmed"),
        (entry("undo", "T12-0042", entry="0000"), "has no entry 0000"),
    ],
)
def test_a_mistake_is_refused_in_words(event, words):
    with pytest.raises(InputError, match=re.escape(words)):
        accept(event, *SHOP, tool_types={"ball6": {}})


@pytest.mark.parametrize(
    "event",
    [
        entry("reading", "old", 29 * DAY, vb_um=90),
        entry("reading", "T12-0042", vb_um=0, cut=30),
        entry("mounted", "T12-0043", machine="mill-3"),
        entry("mounted", "T12-0042", machine="mill-3"),
        entry("mounted", "T12-0042", machine="mill-2", tool_type="ball6"),
        entry("undo", "old", 20 * DAY),
    ],
)
def test_ordinary_entries_pass(event):
    assert accept(event, *SHOP).id in (event.id, event.model_copy(update={"entry": SHOP[2].id}).id)


def test_a_first_mounting_and_a_reading_after_it_need_no_flow():
    mounted = accept(entry("mounted", "a", machine="m"))
    assert mounted.replaces == "m (tool unknown)"
    assert accept(entry("reading", "a", 101, vb_um=20), mounted).vb_um == 20


def test_the_settings_name_the_machines_and_a_person_who_is_sure_passes_a_doubt():
    event, settings = entry("mounted", "a", machine="mill-22"), {"machines": {"mill-2": {}}}
    with pytest.raises(Doubt, match="Did you mean mill-2"):
        accept(event, **settings)
    assert accept(event, sure=True, **settings).machine == "mill-22"
    with pytest.raises(InputError, match="new name"):
        accept(entry("mounted", "old", machine="mill-2"), *SHOP, sure=True)


def test_a_mounting_that_takes_unnamed_cuts_gives_them_the_machines_tool_type():
    settings = {"machines": {"mill-2": {"tool_type": "ball"}}, "tool_types": {"ball": {}, "flat": {}}}
    assert accept(entry("mounted", "a", machine="mill-2"), **settings).tool_type == "ball"
    assert accept(entry("mounted", "a", machine="mill-2", tool_type="flat"), **settings).tool_type == "flat"
    assert accept(entry("mounted", "a", machine="mill-2"), *SHOP, **settings).tool_type is None


@pytest.mark.parametrize("seed", range(5))
def test_a_mounting_replaces_what_the_machine_had_at_its_time_in_any_order(seed):
    wrong = entry("mounted", "wrong", 20, machine="mill-2")
    facts = 2 * [*SHOP, wrong, entry("undo", "wrong", 21, entry=wrong.id)]
    facts.append(entry("mounted", "T12-0042", 50, machine="mill-9"))
    random.Random(seed).shuffle(facts)
    nobody = "mill-2 (tool unknown)"
    for minute, replaced in {3: "old", 5.5: nobody, 7: "blunt", 25: "T12-0042", 60: nobody}.items():
        assert accept(entry("mounted", "new", minute, now=100, machine="mill-2"), *facts).replaces == replaced
    assert not knowing(*facts).knows("wrong")


def test_with_no_mountings_the_records_tell_which_tool_was_there():
    read = record("a", time=at(40), source="reading", revision=999)
    facts = record("a", time=at(10)), record("b", time=at(30)), read
    mountings = (entry("mounted", "c", minute, now=100, machine="mill-2") for minute in (5, 20, 99))
    assert [accept(mounting, *facts).replaces for mounting in mountings] == ["a", "b", "b"]


def test_undo_takes_the_last_entry_that_stands_or_the_one_named():
    mounted = entry("mounted", "a", 1, machine="m", replaces="z")
    first, dated_back = entry("reading", "a", 5, vb_um=50), entry("reading", "a", 3, now=6, vb_um=60)
    announced = ToolEvent(kind="mounted", tool="a", machine="m", time=at(9))
    known = knowing(announced, dated_back, first, mounted)
    assert known.accept(entry("undo", "a", entry=first.id[:6]), Settings()).entry == first.id
    for expected in (dated_back, first, mounted):
        known.take(undone := known.accept(entry("undo", "a"), Settings()))
        assert undone.entry == expected.id
    assert (undone.machine, undone.replaces) == ("m", "z")
    with pytest.raises(InputError, match="no entry to undo"):
        known.accept(entry("undo", "a"), Settings())


def test_a_held_photo_can_be_confirmed_or_undone():
    held = record("a", held="photo")
    assert accept(entry("confirm", "a"), held).entry == accept(entry("undo", "a", entry="photo"), held).entry


def test_what_the_flows_can_no_longer_revise_is_refused():
    early, long = entry("reading", "a", 8, vb_um=50), record("a", open_from=at(10), open_from_cut=10)
    dated = entry("mounted", "b", 9, now=9999, machine="mill-2")
    for event in (entry("reading", "a", vb_um=50, cut=9), entry("undo", "a"), dated):
        with pytest.raises(InputError, match="too far back"):
            accept(event, early, long)
    busy = [record("a", time=at(10 + n), revision=n) for n in range(MOVABLE_CUTS)]
    assert accept(dated, *busy[1:]).replaces == "a"
    with pytest.raises(InputError, match="too far back"):
        accept(dated, *busy)
