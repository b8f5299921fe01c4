import itertools
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow_app.dashboard.messages import alert, counting, cut, fill, photo, states, view, wear
from wearflow_app.dashboard import Board, history, newest_cuts
from wearflow_app.dashboard.board import TOPICS
from wearflow_app.dashboard.media import Media, MediaCache
from wearflow_app.status import alerts, tools

REVISED = [
    wear(cut=1, ago_s=30, wear_um=10),
    wear(cut=2, ago_s=20, wear_um=20),
    wear(cut=3, ago_s=10, wear_um=30),
    wear(cut=1, ago_s=30, wear_um=40, revision=7, point="r", source="reading", measured_um=45),
    wear(cut=2, ago_s=20, wear_um=50, revision=7),
    wear(cut=3, ago_s=10, wear_um=60, revision=8),
]


@given(st.permutations(REVISED * 2))
def test_the_highest_revision_wins_in_any_order(messages):
    board = fill(counting(), *messages)
    assert board.records() == b"[" + REVISED[-1][1] + b"]"
    assert [point.wear_um for point in board.tool("T1").points] == [10, 40, 50, 60]


def test_bad_messages_change_nothing(board):
    good = wear()[1]
    bad = [b"", b"\xff", b"[]", good[:-1], b"[" * 5000, wear(revision=2**70)[1], good[:-1] + b',"x":NaN}']
    fill(board, *itertools.product([*TOPICS, "other"], bad), wear("good"))
    assert [record["tool"] for record in json.loads(board.records())] == ["good"]
    assert board.alerts() == []


def test_a_long_life_is_charted_evenly_with_its_readings_and_kept_whole(board):
    fill(board, wear(cut=77, point="r", source="reading"), *(wear(cut=n) for n in range(1, 2001)))
    found = board.tool("T1", most_cuts=100)
    cuts = [point.cut for point in found.points]
    assert 50 < len(cuts) <= 100 and (cuts[0], cuts[-1]) == (1, 2000)
    assert max(b - a for a, b in itertools.pairwise(cuts)) <= 32
    assert [point.cut for point in found.points if point.source == "reading"] == [77]
    assert len(board.tool("T1").points) == 2001 and not found.thinned


def test_a_full_file_thins_retired_tools_first_and_keeps_readings(monkeypatch):
    monkeypatch.setattr(history, "MAX_BYTES", 340_000)
    monkeypatch.setattr(history, "_POINTS_A_CHECK", 100)
    board = fill(Board(), wear("old", 77, point="r", source="reading"))
    fill(
        board,
        *(wear("old", n, state="retired") for n in range(1, 1201)),
        *(wear(cut=n) for n in range(1, 1401)),
    )
    old, in_use = board.tool("old"), board.tool("T1")
    assert (len(in_use.points), in_use.thinned) == (1400, False)
    assert old.thinned and len(old.points) < 700 and (old.points[0].cut, old.points[-1].cut) == (1, 1200)
    assert [point.cut for point in old.points if point.source == "reading"] == [77]


def test_a_full_disk_is_told_and_loses_no_point(board):
    file = board._history._database
    file.run("PRAGMA max_page_count = 3")
    fill(board, *(wear(cut=n) for n in range(1, 301)))
    with pytest.raises(OSError, match="free some disk space"):
        board.tool("T1")
    file._connection.execute("PRAGMA max_page_count = 1000")
    assert len(board.tool("T1").points) == 300


FIGURES = ("wear_um", "limit_um", "used_minutes", "remaining_minutes", "remaining_parts")
FIGURES += ("remaining_cuts", "remaining_low_cuts")
EXTREMES = st.sampled_from([None, 0.0, 1.0, -1.0, 5e-324, 1e308, -1e308])


@given(st.fixed_dictionaries(dict.fromkeys(FIGURES, EXTREMES)), st.sampled_from(["ok", "worn_out"]))
def test_no_figure_however_odd_spoils_a_view(figures, state):
    board = fill(counting(), wear(ago_s=9), wear(cut=2, state=state, **figures))
    for name in ("shop", "due", "tool"):
        json.dumps(view(board, name, name="T1"), allow_nan=False)
    assert view(board, "shop")["counts"][state] == 1


OUTLINED = [
    *(wear(cut=n, ago_s=10 - n, wear_um=10 * n) for n in range(1, 6)),
    wear(cut=1, ago_s=8.5, revision=20, point="r", source="reading", wear_um=100, outdates=True),
    wear(cut=3, ago_s=7, revision=20, wear_um=120),
    wear(cut=5, ago_s=5, revision=21, wear_um=140),
]


@given(st.permutations(OUTLINED * 2))
def test_after_a_very_late_reading_no_old_point_stands_among_the_new_in_any_order(messages):
    found = fill(Board(), *messages).tool("T1")
    assert [point.wear_um for point in found.points] == [10, 100, 120, 140] and found.thinned


def test_the_longest_silent_tools_give_way_and_the_loss_of_one_in_service_is_told(board, monkeypatch):
    monkeypatch.setattr(tools, "MAX_IN_SERVICE", 2)
    monkeypatch.setattr(tools, "MAX_GONE", 1)
    fill(board, wear("silent", ago_s=900), wear("a", ago_s=5))
    fill(board, wear("gone", state="retired"), wear("long gone", ago_s=9, state="retired"))
    assert states(board).keys() == {"silent", "a", "gone"} and not board.status().overfull
    assert states(fill(board, wear("b"))).keys() == {"a", "b", "gone"} and board.status().overfull
    assert fill(board, wear("silent", 2)).tool("silent").thinned


def test_a_tool_that_left_memory_is_not_brought_back_to_life_by_an_old_record(board, monkeypatch):
    monkeypatch.setattr(tools, "MAX_GONE", 1)
    fill(board, alert("gone", ago_s=9), wear("gone", 5, ago_s=5, state="retired"), wear("a", state="retired"))
    assert states(fill(board, wear("gone", 4))).keys() == {"a"}
    assert [row.open for row in board.alerts()] == [False]


def test_alerts_are_told_once_in_event_order_and_end_with_their_episode(board):
    fill(board, alert(episode=2, ago_s=10), alert(ago_s=99), alert(ago_s=99))
    fill(board, wear(ago_s=10, open_alerts=["wear_warning"]))
    assert [(a.episode, a.open) for a in board.alerts()] == [(2, True), (1, False)]
    assert not any(a.open for a in fill(board, wear(cut=2)).alerts())


def test_an_open_alert_outlasts_ended_ones(board, monkeypatch):
    monkeypatch.setattr(alerts, "MAX_ALERTS", 20)
    fill(board, alert("old", ago_s=9999), *(alert(episode=n, ago_s=100 - n) for n in range(100)))
    assert len(board.alerts()) <= 20 and board.alerts()[-1].tool == "old"


def test_the_newest_signal_and_photos_stay(board):
    fill(board, cut(number=2), cut(ago_s=9), cut(number=2, revision=2))
    found = fill(board, *[photo(id=str(n), ago_s=n) for n in range(20)] * 2, wear()).tool("T1")
    assert found.signal.id == "c2" and json.loads(found.signal.facts)["preview"]["high"] == {"fx": [1, 5, 1]}
    assert [item.id for item in found.photos] == [str(n) for n in range(12)]


@given(st.permutations([cut(tool, n, ago_s=9 - n) for tool in "ab" for n in (1, 2, 3)]), st.booleans())
def test_the_newest_signal_wins_however_it_is_written_and_however_little_room_there_is(cuts, roomy):
    topic, value = cuts[0]
    spaced = topic, json.dumps(json.loads(value), sort_keys=True).encode()
    with mock.patch.object(newest_cuts, "MAX_BYTES", 10_000 * roomy):
        board = fill(Board(), wear("a"), wear("b"), spaced, *cuts[1:])
    assert [board.tool(name).signal.id for name in "ab"] == ["c3", "c3"]


def test_a_full_cache_gives_up_retired_tools_and_then_older_photos():
    cache = MediaCache(12, 50_000, lambda tool: tool == "gone")
    for time_s, tool in enumerate(["rare", "gone", *["busy"] * 9]):
        cache.put(tool, Media(time_s, str(time_s), b"{}", bytes(10_000)))
    assert [[item.time_s for item in cache.of(t)] for t in ("rare", "gone", "busy")] == [[0], [], [10, 9, 8]]


MISTYPED = [
    wear(cut=6, ago_s=60),
    wear(cut=6, ago_s=30, revision=13, point="r", source="reading", measured_um=1350, wear_um=1300),
    alert(kind="wear_limit", ago_s=30),
    wear(cut=6, ago_s=30, revision=15, point="r", source="reading", withdrawn=True),
    wear(cut=6, ago_s=60, revision=16),
]


@given(st.permutations(MISTYPED * 2))
def test_an_undone_reading_leaves_no_point_and_no_open_alert_in_any_order(messages):
    board = fill(counting(), *messages)
    assert [(point.source, point.wear_um) for point in board.tool("T1").points] == [("cut", 90)]
    assert [row.open for row in board.alerts()] == [False] and states(board) == {"T1": "ok"}


def test_a_cut_that_proves_to_be_another_tools_takes_its_signal_along(board):
    fill(board, wear(ago_s=9), cut(ago_s=9), wear(cut=2), cut(number=2))
    assert board.tool("T1").signal.id == "c2"
    found = fill(board, wear(cut=2, revision=5, withdrawn=True), wear(ago_s=9, revision=6)).tool("T1")
    assert found.signal is None and [point.cut for point in found.points] == [1]
    assert fill(board, wear(cut=2, revision=8)).tool("T1").signal.id == "c2"


def test_a_photo_shows_on_the_tool_that_a_dated_back_mounting_gave_it_to(board):
    point = {"point": "p1", "source": "photo"}
    fill(board, photo(), wear(revision=3, withdrawn=True, **point), wear(revision=4), wear("T3"))
    fill(board, wear("T2", **point))
    assert [[media.id for media in board.tool(name).photos] for name in ("T1", "T2", "T3")] == [
        [],
        ["p1"],
        [],
    ]
    assert board.overlay("T2", "p1").startswith(b"\xff\xd8") and not board.overlay("T1", "p1")


def test_a_tool_whose_only_mounting_is_undone_is_gone(board):
    fill(board, wear(cut=0, source="mounted"), alert(), wear(cut=0, revision=3, withdrawn=True))
    assert (board.records(), states(board), board.tool("T1")) == (b"[]", {}, None)
    assert not board.alerts()[0].open


def test_a_tool_at_its_limit_is_no_longer_near_it(board):
    both = wear(state="worn_out", open_alerts=["wear_warning", "wear_limit"])
    fill(board, alert(ago_s=50), alert(kind="wear_limit"), both)
    assert [row.kind for row in board.alerts() if row.open] == ["wear_limit"]
    fill(board, wear(cut=2, state="warning", open_alerts=["wear_warning"]))
    assert [row.kind for row in board.alerts() if row.open] == ["wear_warning"]


def test_a_breakage_ends_when_its_alarm_moves_to_another_tool_and_load_growth_gives_way(board):
    broken = {"source": "alarm", "point": "a", "ago_s": 5, "state": "broken", "open_alerts": ["breakage"]}
    fill(board, wear(ago_s=9), wear(**broken, revision=4), alert(kind="breakage", ago_s=4, point="a"))
    assert [row.open for row in board.alerts()] == [True]
    fill(board, wear(**broken, revision=5, withdrawn=True), wear(ago_s=9, revision=6))
    assert [row.open for row in board.alerts()] == [False]
    fill(board, alert("T2", 9, "load_growth"), alert("T2", 8))
    assert [row.kind for row in board.alerts() if row.open] == ["wear_warning"]
