"""The checks of an operator's answers to alerts, and of a relearning."""

import pytest

from tests.wearflow.life.test_entries import accept, entry, knowing, record
from tests.wearflow.life.test_keeper import at, run
from wearflow.errors import InputError
from wearflow.life.entries import Doubt
from wearflow.records.events import ToolEvent
from wearflow.records.results import Alert


def alert(kind, minute, episode=1):
    where = {"machine": "mill-2", "tool_type": "slotter", "operation": "3", "channels": ("Fx",)}
    id = f"{episode}-{kind}"
    return Alert(id=id, tool="t", kind=kind, episode=episode, cause="", time=at(minute), cut=1, **where)


def tool(*open_alerts, **fields):
    return record("t", **{"open_alerts": open_alerts, "tool_type": "slotter", "operation": "3", **fields})


ALERTS = [
    alert("breakage", 30, 2),
    alert("breakage", 10),
    alert("wear_warning", 20),
    alert("sensor_fault", 25),
]


def test_an_answer_takes_all_that_the_flows_need_from_its_alert_and_its_undo_too():
    shop = [*ALERTS, tool("wear_warning", "breakage")]
    false = accept(entry("false_alert", "t"), *shop)
    assert (false.entry, false.alert_kind, false.alert_time) == ("2-breakage", "breakage", at(30))
    undo = accept(entry("undo", "t", 101), *shop, false)
    assert undo.entry == false.id
    for event in (false, undo):
        assert (event.machine, event.tool_type, event.operation) == ("mill-2", "slotter", "3")
        assert (event.channels, event.changes_reference, event.changes_mounting) == (("Fx",), True, False)
    assert accept(entry("false_alert", "t", 102), *shop, false, undo).entry == "2-breakage"
    assert accept(entry("acknowledge", "t"), *shop, false).alert_kind == "wear_warning"


@pytest.mark.parametrize(("name", "meant"), [("breakage", "2-breakage"), ("1-br", "1-breakage")])
def test_an_alert_that_has_ended_is_named_by_its_kind_or_its_id(name, meant):
    assert accept(entry("false_alert", "t", entry=name), *ALERTS, tool()).entry == meant


def test_an_answer_is_never_dated_before_an_alert_from_a_clock_that_is_ahead():
    assert accept(entry("acknowledge", "t", 29), *ALERTS, tool("breakage")).time == at(30)


@pytest.mark.parametrize(
    ("event", "open_alerts", "words"),
    [
        (entry("acknowledge", "t"), (), "no open alert"),
        (entry("acknowledge", "t"), ("breakage", "wear_warning"), "Name one: breakage, wear_warning"),
        (entry("acknowledge", "t", entry="wear_limit"), (), "has no alert wear_limit"),
        (entry("acknowledge", "t", entry="1-"), (), "has no alert 1-"),
        (entry("acknowledge", "tt"), (), "There is no tool tt"),
        (entry("false_alert", "t"), ("wear_warning",), "Enter a reading"),
        (entry("acknowledge", "t", entry="sensor_fault"), (), "marked as false already"),
        (entry("relearn", "t", operation="4"), (), "has no operation 4"),
    ],
)
def test_an_answer_that_means_no_one_alert_is_refused(event, open_alerts, words):
    earlier = entry("false_alert", "t", 50, entry="1-sensor_fault", alert_kind="sensor_fault")
    with pytest.raises(InputError, match=words):
        accept(event, *ALERTS, earlier, tool(*open_alerts))


def test_a_relearning_names_the_reference_is_doubted_on_a_bad_tool_and_cannot_be_undone():
    relearn = accept(entry("relearn", "t", operation="3"), tool())
    assert (relearn.machine, relearn.tool_type, relearn.changes_reference) == ("mill-2", "slotter", True)
    with pytest.raises(Doubt, match="mark its alert as false first"):
        accept(entry("relearn", "t"), tool(state="broken"))
    assert accept(entry("relearn", "t"), tool(state="broken"), sure=True).operation is None
    with pytest.raises(InputError, match="has not cut yet"):
        accept(entry("relearn", "t"), tool(cut=0), sure=True)
    with pytest.raises(InputError, match="cannot be undone"):
        accept(entry("undo", "t", 101), tool(), relearn)


@pytest.mark.parametrize("kind", ["acknowledge", "false_alert", "relearn"])
def test_the_flow_refuses_another_programs_event_that_names_nothing(kind):
    with pytest.raises(InputError, match=f"{kind} needs"):
        run([entry(kind, "t")])


def test_a_tool_that_only_a_control_retired_is_no_entry_and_may_be_mounted_again():
    shop = [
        ToolEvent(kind="retired", tool="t", time=at(40), entry="next"),
        tool(state="retired", time=at(40)),
    ]
    assert knowing(*shop).entries("t") == []
    assert accept(entry("mounted", "t", machine="mill-2"), *shop).tool == "t"
    with pytest.raises(InputError, match="needs a new name"):
        accept(entry("mounted", "t", machine="mill-2"), *shop, entry("retired", "t", 39))
