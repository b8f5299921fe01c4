"""A machine is told what is true now of the tool in its spindle, or that nothing is known."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.wearflow_app.dashboard.messages import wear
from tests.wearflow_app.outputs.shop import BROKEN, DUE, Shop
from wearflow_app.outputs import present
from wearflow_app.outputs.verdict import Verdict


def running(skew_s=0.0):
    return Shop(skew_s).mount("T1", 1).cut(remaining_parts=12.9).run(6)


@pytest.mark.parametrize("skew_s", [0, -7200, 7200])
def test_the_verdict_follows_the_tool_in_the_spindle_whatever_the_clocks_say(skew_s):
    shop = running(skew_s)
    assert shop.verdict == Verdict("T1", None, False, False, 1, 90, 12)
    assert shop.cut(**DUE).verdict == Verdict("T1", None, False, True, 1, 204.3, 0)
    assert shop.run(1).mount("T2", 2).verdict == Verdict("T2", "T2 has no record.", False, False, 2)
    assert shop.cut("T2", **BROKEN).verdict == Verdict("T2", None, True, False, 2, 90, -1)
    assert shop.run(1).mount("T1", 1).verdict.due
    assert shop.cut(state="unknown").verdict == Verdict("T1", "The state of T1 is unknown.", False, False, 1)


@pytest.mark.parametrize("part", ["mill-1", "force", "life"])
def test_it_is_not_valid_while_a_part_is_stopped_or_behind(part):
    shop = running()
    del shop.parts[part]
    verdict = shop.run(17).verdict
    assert (verdict.valid, verdict.wear_um, verdict.parts_left) == (
        False,
        -1,
        -1,
    ) and "stopped" in verdict.doubt
    shop.parts[part] = {"behind_s": 60}
    assert not shop.run(10).verdict.valid
    shop.parts[part] = {}
    assert shop.run(5).verdict.valid


def test_another_machines_trouble_does_not_count_and_a_camera_holds_back_no_stop():
    shop = running()
    del shop.parts["mill-2"]
    assert shop.run(20).verdict.valid
    shop.parts["mill-1"] = {"down": ("camera 1",)}
    verdict = shop.run(1).cut(**BROKEN).verdict
    assert verdict.broken and not verdict.valid


def test_a_restart_replays_no_old_stop_and_does_not_clear_a_standing_one():
    shop = running().cut(**BROKEN).run(1).cut().run(1).cut(**DUE).run(1).restart().run(6)
    assert not any(verdict.broken for verdict in shop.verdicts)
    assert {verdict.due for verdict in shop.verdicts} == {None, True}
    assert shop.verdicts[0].writes() == [("valid", False), ("wear_um", -1), ("parts_left", -1)]
    assert shop.verdict.valid and shop.verdict.due


@settings(max_examples=25)
@given(st.lists(st.booleans(), min_size=1, max_size=30), st.integers(1, 10), st.booleans())
def test_a_backlog_sets_no_stop_that_has_ended_even_if_the_heartbeats_miss_it(broken, a_second, flow_knows):
    shop = running()
    del shop.parts["mill-1"]
    shop.run(200)
    shop.parts |= {"mill-1": {}, "force": {"behind_s": 200 * flow_knows}}
    shop.run(1)
    for number, is_broken in enumerate([*broken, False]):
        shop.cut(ago_s=190 - 5 * number, **(BROKEN if is_broken else {}))
        shop.run(number % a_second == 0)
    assert not shop.verdict.valid
    shop.parts["force"] = {}
    assert shop.run(5).verdict.valid and not any(verdict.broken for verdict in shop.verdicts)


def test_a_tool_that_is_still_broken_after_a_backlog_is_reported():
    shop = running().run(600).cut(ago_s=500).cut(ago_s=400, **BROKEN)
    assert shop.verdict.broken is None
    assert shop.run(4).verdict.broken


@pytest.mark.parametrize(("ago_s", "broken"), [(1, True), (300, None)])
def test_an_alarm_stops_at_once_unless_it_is_old(ago_s, broken):
    assert running().run(600).cut(ago_s=ago_s, source="alarm", **BROKEN).verdict.broken is broken


def test_a_long_cut_and_a_revised_past_are_no_backlog():
    shop = running()
    shop.verdicts.clear()
    for _ in range(3):
        shop.run(300).cut(ago_s=299)
    shop.send(wear("T1", 1, revision=2 * shop.cuts - 1, **BROKEN))
    assert all(verdict.valid and not verdict.broken for verdict in shop.verdicts)


def test_an_unnamed_tool_does_not_inherit_the_stop_of_an_earlier_one():
    unnamed = "mill-1 (tool unknown)"
    shop = Shop().cut(unnamed, **BROKEN).run(6)
    assert shop.verdict.broken
    shop.mount("T1", 1).cut().run(1).cut(source="retired", state="retired")
    assert (shop.verdict.tool, shop.verdict.broken, shop.verdict.valid) == (unnamed, False, False)


def test_flags_fall_before_the_tool_number_changes_and_rise_after():
    order = [signal for signal, _ in Verdict("T2", None, True, False, 2, 90, 3).writes()]
    assert order == ["due", "wear_um", "parts_left", "tool_number", "broken", "valid"]


def test_memory_is_bounded_and_bad_messages_are_passed_over(monkeypatch):
    monkeypatch.setattr("wearflow_app.status.tools.MAX_GONE", 15)
    monkeypatch.setattr("wearflow_app.status.alerts.MAX_ALERTS", 20)
    shop = running()
    for number in range(100):
        shop.cut(f"old-{number}", state="retired", machine="mill-2").alert(f"old-{number}").run(1)
    for topic in present.TOPICS:
        shop.send((topic, b"\xff{"))
    tools = [alert.tool for alert, _ in shop.present.alerts()]
    assert len(tools) <= 20 and "old-99" in tools and len(shop.present._known.records) <= 20
    assert shop.verdict.valid
