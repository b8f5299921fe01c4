import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow_app.dashboard.messages import NOW_S, alert, cut, fill, photo, wear
from wearflow_app.dashboard import Board, history
from wearflow_app.dashboard import board as limits
from wearflow_app.dashboard.shelf import Item, Shelf

REVISED = [
    wear(cut=1, ago_s=30, wear_um=10),
    wear(cut=2, ago_s=20, wear_um=20),
    wear(cut=3, ago_s=10, wear_um=30),
    wear(cut=1, ago_s=30, wear_um=40, revision=7, point="r", source="reading", measured_um=45),
    wear(cut=2, ago_s=20, wear_um=50, revision=7),
    wear(cut=3, ago_s=10, wear_um=60, revision=8),
]


def states(board):
    return {row["tool"]: row["state"] for row in board.shop(with_retired=True)["tools"]}


@given(st.permutations(REVISED * 2))
def test_the_highest_revision_wins_in_any_order(messages):
    board = fill(Board(), *messages)
    assert board.records() == b"[" + REVISED[-1][1] + b"]"
    assert [point["wear_um"] for point in board.tool("T1")["points"]] == [10, 40, 50, 60]


def test_bad_messages_change_nothing(board):
    good = wear()[1]
    bad = [b"", b"\xff", b"[]", good[:-1], b"[" * 5000, wear(revision=2**70)[1], good[:-1] + b',"x":NaN}']
    fill(board, *itertools.product([*limits.TOPICS, "other"], bad), wear("good"))
    assert [record["tool"] for record in json.loads(board.records())] == ["good"]
    assert board.alerts() == []


def test_the_most_urgent_come_first(board):
    order = ["broken", "worn_out", "warning", "unknown", "soon", "ok", "retired"]
    fill(board, *(wear(s, state=s) for s in sorted(order) if s != "soon"), wear("soon", remaining_cuts=3))
    assert list(states(board)) == order
    assert len(board.shop()["tools"]) == 6


@pytest.mark.parametrize(("link", "ago_s"), [("no_broker", 0), ("catching_up", 0), ("live", 301)])
def test_doubt_takes_away_ok_and_leaves_bad_news(board, link, ago_s):
    fill(board, *(wear(state, ago_s=ago_s, state=state) for state in ("ok", "warning", "broken")))
    board.link = link
    assert states(board) == {"ok": "unknown", "warning": "warning", "broken": "broken"}
    assert board.shop()["counts"]["ok"] == 0
    assert json.loads(board.records())[0]["state"] == "ok"


@pytest.mark.parametrize(
    ("gaps_s", "silent_s", "state"),
    [
        ([2] * 5, 290, "ok"),
        ([2] * 5, 310, "unknown"),
        ([1800] * 5, 5000, "ok"),
        ([1800] * 5, 6000, "unknown"),
        ([60, 200_000, 60], 600, "unknown"),
        ([200_000], 600, "unknown"),
    ],
)
def test_silence_is_judged_by_the_tools_own_pace(board, gaps_s, silent_s, state):
    agos_s = list(itertools.accumulate(gaps_s, initial=silent_s))[::-1]
    fill(board, *(wear(cut=n, ago_s=ago_s) for n, ago_s in enumerate(agos_s, 1)))
    assert states(board) == {"T1": state}


def test_a_clock_that_is_ahead_does_not_keep_a_tool_fresh():
    now_s = [NOW_S]
    board = fill(Board(lambda: now_s[0]), wear(ago_s=-86_400))
    now_s[0] += 400
    assert states(fill(board, wear(ago_s=-86_400))) == {"T1": "unknown"}


def test_photos_that_measure_nothing_do_not_hide_a_dead_sensor(board):
    for tool, measured_um in (("spoiled", None), ("measured", 95)):
        fill(board, wear(tool, ago_s=400))
        fill(board, wear(tool, revision=4, point="p", source="photo", measured_um=measured_um))
    fill(board, wear("photos only", 0, source="photo"))
    assert states(board) == {"spoiled": "unknown", "measured": "ok", "photos only": "ok"}


def test_cuts_that_no_record_follows_take_away_ok():
    now_s = [NOW_S]
    board = fill(Board(lambda: now_s[0]), wear(), cut(), wear("idle"), wear("gone", state="retired"))

    def after(seconds, *messages):
        now_s[0] += seconds
        return states(fill(board, *messages))["T1"], board.status()["behind"]

    assert after(30, cut(number=2), cut("unrecorded"), cut("gone", 2)) == ("ok", 0)
    assert after(19, cut(number=3), cut(number=4)) == ("ok", 0)
    assert after(2) == ("unknown", 2) and states(board)["idle"] == "ok"
    assert after(30, wear(cut=3), wear("unrecorded")) == ("unknown", 1)
    assert after(0, wear(cut=4), cut(number=4)) == after(30) == ("ok", 0)


def test_a_restart_does_not_hide_a_stopped_life_flow(board):
    board.link = "catching_up"
    fill(board, cut(number=2, ago_s=60), wear(ago_s=70), cut("expired", ago_s=365 * 86_400))
    board.link = "live"
    assert (states(board), board.status()["behind"]) == ({"T1": "unknown"}, 1)


def test_a_long_life_is_thinned_evenly_and_keeps_its_readings(board, monkeypatch):
    monkeypatch.setattr(history, "MAX_POINTS", 100)
    fill(board, wear(cut=77, point="r", source="reading"), *(wear(cut=n) for n in range(1, 2001)))
    found = board.tool("T1")
    cuts = [point["cut"] for point in found["points"]]
    assert found["thinned"] and len(cuts) <= 100 and (cuts[0], cuts[-1]) == (1, 2000)
    assert max(b - a for a, b in itertools.pairwise(cuts)) <= 64
    assert [point["cut"] for point in found["points"] if point["source"] == "reading"] == [77]


def test_retired_tools_give_up_their_points_first(board, monkeypatch):
    monkeypatch.setattr(limits, "MAX_SHOP_POINTS", 400)
    fill(
        board,
        *(wear("old", n, state="retired") for n in range(1, 201)),
        *(wear(cut=n) for n in range(1, 301)),
    )
    assert len(board.tool("T1")["points"]) == 300
    assert board.tool("old")["thinned"] and len(board.tool("old")["points"]) <= 100


def test_retired_tools_are_dropped_first_and_any_other_loss_is_told(board, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TOOLS", 2)
    fill(board, wear("silent", ago_s=900), wear("gone", state="retired"), wear("a", ago_s=5))
    assert states(board).keys() == {"silent", "a"} and not board.status()["overfull"]
    assert states(fill(board, wear("b"))).keys() == {"a", "b"} and board.status()["overfull"]
    assert fill(board, wear("silent", 2)).tool("silent")["thinned"]


def test_alerts_are_told_once_in_event_order_and_end_with_their_episode(board):
    fill(board, alert(episode=2, ago_s=10), alert(ago_s=99), alert(ago_s=99))
    fill(board, wear(ago_s=10, open_alerts=["wear_warning"]))
    assert [(a["episode"], a["open"]) for a in board.alerts()] == [(2, True), (1, False)]
    assert not any(a["open"] for a in fill(board, wear(cut=2)).alerts())


def test_an_open_alert_outlasts_ended_ones(board, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ALERTS", 20)
    fill(board, alert("old", ago_s=9999), *(alert(episode=n, ago_s=100 - n) for n in range(100)))
    assert len(board.alerts()) <= 20 and board.alerts()[-1]["tool"] == "old"


def test_the_newest_signal_and_photos_stay(board):
    fill(board, cut(number=2), cut(ago_s=9), cut(number=2, revision=2))
    found = fill(board, *[photo(id=str(n), ago_s=n) for n in range(20)] * 2, wear()).tool("T1")
    assert found["signal"]["cut"] == 2 and found["signal"]["preview"]["high"] == {"fx": [1, 5, 1]}
    assert [item["id"] for item in found["photos"]] == [str(n) for n in range(12)]


def test_a_full_shelf_gives_up_retired_tools_and_then_older_photos():
    shelf = Shelf(12, 50_000, lambda tool: tool == "gone")
    for time_s, tool in enumerate(["rare", "gone", *["busy"] * 9]):
        shelf.put(tool, Item(time_s, str(time_s), b"{}", bytes(10_000)))
    assert [[item.time_s for item in shelf.of(t)] for t in ("rare", "gone", "busy")] == [[0], [], [10, 9, 8]]
