"""The operator's say: false alerts, relearning and sensitivity."""

from datetime import timedelta

import pytest

from tests.wearflow.force.bands.shift import AIR, four_operations, scaled, snapped, taught, watch
from tests.wearflow.force.streams import START
from wearflow.force.watching import MachineWatcher
from wearflow.records.events import ToolEvent
from wearflow.settings.catalogue import ByToolType, WatchRules

FIRST, SECOND, THIRD, FOURTH = USUAL = four_operations()


def event(kind, at_s, **fields):
    said = {"tool": "t1", "tool_type": "mill10", "machine": "mill", "time": START + timedelta(seconds=at_s)}
    return ToolEvent(kind=kind, **said | fields)


def false_alert(alarm, at_s):
    return event("false_alert", at_s, entry="an alert", alert_kind="breakage", alert_time=alarm.time)


def with_events(shift, *events):
    """Each arrives when the signal has come to its time."""
    return sorted([*events, *shift.chunks(0.5)], key=lambda item: getattr(item, "header", item).time)


@pytest.mark.parametrize(
    ("gate", "odd"),
    [
        (0.0, scaled(FIRST, 3.0)),
        (0.0, scaled(FIRST, 0.3)),
        (0.4, snapped(FIRST)),
        (0.0, AIR[0]),
        (None, snapped(FIRST)),
    ],
)
@pytest.mark.parametrize("named", [True, False])
def test_after_a_false_alert_the_same_signal_raises_nothing_and_other_operations_are_still_watched(
    gate, named, odd
):
    shift = taught(gate, named)
    shift.part([odd, *USUAL[1:]])
    (alarm,), said_s = watch(shift.chunks()).alarms, shift.now_s
    shift.part(USUAL)
    shift.part([odd, *USUAL[1:]])
    shift.part(USUAL)
    shift.part([*USUAL[:3], snapped(FOURTH)])
    shift.air(1)
    assert [alarm.evidence.operation[-1] for alarm in watch(shift.chunks(0.5)).alarms] == ["1", "1", "4"]
    answered = watch(with_events(shift, false_alert(alarm, said_s)))
    assert [alarm.evidence.operation[-1] for alarm in answered.alarms] == ["1", "4"]


@pytest.mark.parametrize("undone", [False, True])
def test_answers_that_are_read_before_the_backlog_wait_for_their_time(undone):
    shift = taught()
    shift.part([scaled(FIRST, 3.0), *USUAL[1:]])
    answer = false_alert(watch(shift.chunks()).alarms[0], shift.now_s)
    shift.part(USUAL)
    undo = event("undo", shift.now_s, entry=answer.id, alert_kind="breakage", alert_time=answer.alert_time)
    shift.part([scaled(FIRST, 3.0)])
    seen = watch([answer, *[undo] * undone, *shift.chunks(0.5)], restart_at={2, 130})
    assert seen.in_band[16::4] == [False, True, not undone]


@pytest.mark.parametrize(("named", "operation"), [(True, "op1"), (False, "1"), (False, None)])
def test_relearning_forgets_the_band_and_takes_the_changed_program(named, operation):
    shift = taught(named=named)
    relearn = event("relearn", shift.now_s, operation=operation)
    shift.part([scaled(FIRST, 0.3), *USUAL[1:]], 7)
    seen = watch(with_events(shift, relearn))
    assert seen.alarms == []
    assert (seen.in_band[16:28:4], seen.in_band[-4:]) == ([None] * 3, [True] * 4)
    assert seen.in_band[17] is (True if operation else None)
    assert watch([relearn, *shift.chunks(0.5), relearn]).in_band == seen.in_band


def test_relearning_another_tool_type_changes_nothing():
    shift = taught()
    relearn = event("relearn", shift.now_s, tool_type="drill")
    shift.part([scaled(FIRST, 0.3)])
    assert len(watch(with_events(shift, relearn)).alarms) == 1


@pytest.mark.parametrize(("margin", "alarms"), [(0.7, [1, 1]), (1.0, [0, 1]), (2.0, [0, 0])])
def test_the_tool_types_margin_scales_the_band(margin, alarms):
    def raised(factor):
        shift = taught()
        shift.part([scaled(FIRST, factor)])
        return len(watch(shift.chunks(1.0), WatchRules(ByToolType(None, {"mill10": margin}))).alarms)

    assert [raised(0.57), raised(0.4)] == alarms


def test_the_newest_answer_counts_though_many_old_ones_are_heard_after_it():
    """As at a start of `acquire`, which reads a year's events from several partitions."""
    watcher, events = MachineWatcher(), [event("relearn", -3600.0 * hour) for hour in range(100)]
    for answer in events:
        watcher.push(answer)
    assert watcher.state.bands.answers == tuple(events[:64])
