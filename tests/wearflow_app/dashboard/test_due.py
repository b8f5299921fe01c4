"""What is due this shift, worked out by hand for machines that make a cut each minute."""

import pytest

from tests.wearflow_app.dashboard.messages import Plant, called, fill, view, wear

DAY_S = 86_400
NEAR = {"state": "warning", "open_alerts": ["wear_warning"]}


def cutting(turns, minutes, ended_s=0.0, first=1, machine="mill-1"):
    """The machine goes round `turns`, a cut a minute. Each tool has far more left than a shift takes."""
    made = dict.fromkeys(turns, first - 1)
    for minute in range(minutes):
        made[tool := turns[minute % len(turns)]] += 1
        ago_s = ended_s + 60 * (minutes - 1 - minute)
        yield wear(tool, made[tool], ago_s, machine=machine, remaining_cuts=9000, remaining_low_cuts=8000)


def left(tool, cuts, low=None, **fields):
    """The tool's present record."""
    said = {"remaining_cuts": cuts, "remaining_low_cuts": cuts if low is None else low, "cut": 1000}
    return wear(tool, revision=99_999, point="now", source="reading", **said | fields)


def listed(board, *fields):
    machines = view(board, "due")["machines"]
    fields = fields or ("when", "in_minutes")
    return {t["tool"]: tuple(t[name] for name in fields) for machine in machines for t in machine["tools"]}


def test_the_same_cuts_left_are_due_sooner_for_a_tool_that_cuts_more(board):
    fill(board, *cutting(["seldom", "often", "often", "often"], 600), left("often", 150), left("seldom", 150))
    assert listed(board) == {"often": ("due", 195)}
    assert view(board, "due")["counts"] == {"due": 1, "later": 1}
    fill(board, left("seldom", 150, low=88))
    assert listed(board)["seldom"] == ("perhaps", 345)


@pytest.mark.parametrize("minutes_today", [0, 30])
def test_on_monday_morning_the_pace_is_fridays(board, minutes_today):
    fill(board, *cutting(["a", "b"], 300, ended_s=3 * DAY_S), *cutting(["a", "b"], minutes_today, first=151))
    assert listed(fill(board, left("a", 61), left("b", 61))) == {"a": ("due", 120), "b": ("due", 120)}


def test_the_pace_follows_a_change_of_mix(board):
    fill(board, *cutting(["a", "b"], 500, ended_s=30_000), left("a", 61))
    assert listed(board) == {"a": ("due", 120)}
    assert listed(fill(board, *cutting(["a", "b", "b", "b"], 500))) == {"a": ("due", 240)}


def test_a_new_job_counts_in_full_and_the_last_jobs_tools_are_not_due(board):
    fill(board, *cutting(["old", "dull"], 60, ended_s=30_000), *cutting(["x"], 480, ended_s=1200))
    fill(board, *cutting(["new"], 20), left("new", 105), left("old", 5), left("dull", 5, **NEAR))
    assert listed(board) == {"new": ("due", 105), "dull": ("next_use", None)}
    assert view(board, "due")["counts"]["idle"] == 1


def test_a_new_cutter_takes_the_pace_of_its_pocket(board):
    fill(board, called("worn", 1, ago_s=9999), called("fresh", 1), called("b", 2, ago_s=99))
    fill(board, *cutting(["worn", "b", "b", "b"], 400, ended_s=60), *cutting(["fresh"], 1))
    fill(board, left("worn", 0, state="retired"), left("fresh", 62))
    assert listed(board) == {"fresh": ("due", 240)}


def test_a_busy_pocket_whose_new_cutter_has_not_been_seen_is_unknown(board):
    fill(board, called("worn", 1, ago_s=9), called("unused", 2), *cutting(["worn", "other"], 10))
    fill(board, left("worn", 0, state="retired"), left("unused", 0, state="retired"))
    assert listed(board, "pocket", "when") == {"worn": ("1", "unknown")}


def test_cuts_that_come_twice_or_move_to_another_tool_count_once(board):
    fill(board, *cutting(["a"], 100), *cutting(["a"], 100), left("a", 60))
    assert listed(board) == {"a": ("due", 60)}
    assert listed(fill(board, *cutting(["b"], 100), left("b", 30))) == {"b": ("due", 30)}


def test_a_short_life_takes_several_cutters_and_bad_news_is_due_now(board):
    fill(board, *cutting(["a", "b", "c"], 600), left("a", 10, cut=50), left("b", 0, cut=40, state="worn_out"))
    fill(board, left("c", 0, cut=2, state="broken"), left("d", None, state="worn_out", machine=None))
    assert listed(board, "when", "cutters") == {
        "a": ("due", 3),
        "b": ("now", 5),
        "c": ("now", 1),
        "d": ("now", 1),
    }


def test_the_age_of_a_tool_that_was_found_in_use_counts_towards_its_life(board):
    fill(board, *cutting(["a"], 20), left("a", 10, cut=20, used_minutes=230, remaining_minutes=10))
    assert listed(board, "cutters") == {"a": (2,)}


def test_a_tool_whose_life_is_unknown_is_never_left_out():
    plant = Plant().run()
    fill(plant.board, *cutting(["fine", "no model", "blind"], 60), left("no model", None))
    fill(plant.board, left("blind", 9000, state="unknown"), left("no pace", 9000, machine="lathe"))
    assert listed(plant.board, "when") == dict.fromkeys(["no pace", "blind", "no model"], ("unknown",))
    assert listed(plant.stop("force").board, "when", "doubt")["fine"] == ("unknown", "Force flow stopped")


def test_a_warning_hides_no_doubt():
    plant = Plant().run()
    fill(plant.board, *cutting(["near", "deaf", "strange"], 60), left("near", 9000, **NEAR))
    fill(plant.board, left("deaf", 9000, state="warning", open_alerts=["wear_warning", "sensor_fault"]))
    fill(plant.board, left("strange", 9000, **NEAR, out_of_range=True))
    assert listed(plant.board, "when") == {"deaf": ("unknown",), "strange": ("unknown",)}
    assert listed(plant.stop("life").board, "when")["near"] == ("unknown",)


def test_the_list_is_by_machine_and_pocket(board):
    for machine in ("mill-10", "mill-9"):
        for number in (10, 9):
            tool = f"{machine} {99 - number}"
            fill(board, called(tool, number, machine), left(tool, 0, state="worn_out", machine=machine))
    assert list(listed(board)) == ["mill-9 90", "mill-9 89", "mill-10 90", "mill-10 89"]
