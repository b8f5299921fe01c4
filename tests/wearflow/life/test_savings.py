"""Savings, from records that the real keeper has made."""

import random
from datetime import date, timedelta

import pytest

from tests.wearflow.life.test_keeper import event, run, unmodelled
from wearflow.errors import InputError
from wearflow.life.savings import Period, count_savings
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.condition import SignalHealth
from wearflow.records.events import ToolEvent
from wearflow.settings import Settings

BROKEN = SignalHealth(faults={"breakage": "It snapped."}, breakages=1)
DAY = (EARLIEST_TIME + timedelta(days=10, hours=12)).astimezone()
PERIOD = Period(DAY.date(), DAY.date() + timedelta(1))


def life(tool, parts, day=0, retired=True, breaks_at=None, reason=None, **fields):
    """Two cuts of half a minute to a part."""
    said = {"tool_type": "slotter", "cutting_s": 30.0, **fields}
    inputs = [
        unmodelled(n, **{"part": (n + 1) // 2, **said}, **({"health": BROKEN} if n == breaks_at else {}))
        for n in range(1, 2 * parts + 1)
    ]
    inputs += [event("retired", 2 * parts + 1, reason=reason, tool_type=said["tool_type"])] * retired
    later = DAY.replace(hour=12, minute=0) - EARLIEST_TIME + timedelta(day)
    return [item.model_copy(update={"tool": tool, "time": item.time + later}) for item in inputs]


def entry(kind, about, **fields):
    time = about.time + timedelta(seconds=1)
    return ToolEvent(kind=kind, tool=about.tool, time=time, entered=time, entry=about.id, **fields)


def topics(*lives):
    said = [run(inputs) for inputs in lives]
    events = [item for inputs in lives for item in inputs if isinstance(item, ToolEvent)]
    return [r for records, _ in said for r in records], [a for _, alerts in said for a in alerts], events


def saved(*lives, **slotter):
    return count_savings(*topics(*lives), Settings(tool_types={"slotter": slotter}), PERIOD)


def test_tools_that_outlast_the_counter_save_tools_and_money():
    (row,) = saved(life("a", 12), life("b", 15), life("c", 18), life_parts=10, price=40)
    assert (row.tools_retired, row.parts_a_tool, row.minutes_a_tool) == (3, 15, 15)
    assert (row.tools_by_counter, row.tools_saved, row.money_saved) == pytest.approx((4.5, 1.5, 60))


def test_tools_that_come_out_early_count_against_the_saving():
    (row,) = saved(life("a", 5), life("b", 12), life_parts=10, price=40)
    assert (row.tools_saved, row.money_saved) == pytest.approx((-0.3, -12))


def test_with_two_limits_the_counter_stops_at_the_first():
    (row,) = saved(life("a", 12), life_parts=10, life_minutes=6)
    assert (row.tools_saved, row.money_saved) == (pytest.approx(1), None)


def test_with_no_limit_nothing_is_claimed():
    (row,) = saved(life("a", 12), price=40)
    assert (row.parts_a_tool, row.tools_saved, row.money_saved) == (12, None, None)


def test_only_a_tool_that_was_retired_in_the_period_counts():
    undone = life("undone", 30)
    undone.append(entry("undo", undone[-1]))
    others = life("before", 30, -1), life("after", 30, 2), life("cutting", 30, retired=False), undone
    (row,) = saved(life("first", 11), life("last", 13, 1), *others, life_parts=10)
    assert (row.tools_retired, row.tools_saved) == (2, pytest.approx(0.4))


def test_a_reading_after_the_period_does_not_move_the_retirement():
    tool = life("a", 12)
    tool.append(ToolEvent(kind="reading", tool="a", time=DAY + timedelta(9), vb_um=150))
    assert saved(tool, life_parts=10)[0].tools_saved == pytest.approx(0.2)


def test_a_tool_whose_whole_use_is_unknown_is_left_out():
    lives = life("a", 12), life("found", 2, age_unknown=True), life("unused", 0), life("b", 3, part=None)
    (row,) = saved(*lives, life_parts=10)
    assert (row.tools_retired, row.tools_counted, row.tools_saved) == (4, 1, pytest.approx(0.2))


def test_a_breakage_is_caught_only_if_the_tool_came_out_broken_after_its_alert():
    false = life("false", 5, breaks_at=10)
    (alert,) = run(false)[1]
    false.append(entry("false_alert", alert, alert_kind="breakage"))
    (row,) = saved(
        life("caught", 5, breaks_at=10, reason="broken"),
        life("caught with no reason", 5, breaks_at=10),
        life("only worn", 5, breaks_at=10, reason="worn"),
        life("still there", 5, breaks_at=10, retired=False),
        life("missed", 5, reason="broken"),
        false,
    )
    assert (row.breakages_caught, row.breakages_missed, row.false_breakage_alerts) == (2, 1, 1)


@pytest.mark.parametrize("seed", range(3))
def test_order_and_repeats_change_nothing(seed):
    lives = life("a", 12), life("b", 4, breaks_at=8), life("c", 7, tool_type="drill")
    draws, settings = random.Random(seed), Settings(tool_types={"slotter": {"life_parts": 10}})
    mixed = [draws.sample(topic * 2, 2 * len(topic)) for topic in topics(*lives)]
    rows = count_savings(*mixed, settings, PERIOD)
    assert rows == saved(*lives, life_parts=10)
    assert [row.tool_type for row in rows] == ["drill", "slotter"]


def test_a_period_is_thirty_days_unless_given_and_cannot_run_backwards():
    assert Period.of(last=date(2026, 3, 30)).first == date(2026, 3, 1)
    assert Period.of(last=date.min).first == date.min
    with pytest.raises(InputError, match="before it begins"):
        Period.of(date(2026, 3, 2), date(2026, 3, 1))
