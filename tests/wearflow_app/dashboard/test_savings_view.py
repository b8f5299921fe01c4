"""The savings are counted from all that happened, whatever the dashboard still holds in memory."""

from datetime import date

from tests.wearflow_app.dashboard.messages import Client, counting, event, fill, id_of, wear
from wearflow.life.savings import Period
from wearflow.settings import Settings
from wearflow_app.dashboard import serve
from wearflow_app.status import tools

SETTINGS = Settings(tool_types={"drill": {"life_parts": 100}})
RETIRED = {"state": "retired", "tool_type": "drill", "used_parts": 150}


def counted(board):
    rows = board.savings(Period(date(2026, 5, 1), date(2026, 5, 31)))
    return [(row.tools_retired, row.tools_saved, row.breakages_missed) for row in rows]


def test_tools_that_have_left_memory_still_count(monkeypatch):
    monkeypatch.setattr(tools, "MAX_GONE", 3)
    assert counted(fill(counting(SETTINGS), *[wear(f"T{n}", **RETIRED) for n in range(10)] * 2)) == [
        (10, 5, 0)
    ]


def test_a_retirement_its_reason_and_their_undoing_each_show_at_once():
    board = fill(counting(SETTINGS), wear(), event("retired", ago_s=1, by_hand=False))
    assert counted(board) == []
    assert counted(fill(board, wear(cut=2, **RETIRED))) == [(1, 0.5, 0)]
    assert counted(fill(board, reason := event("retired", reason="broken"))) == [(1, 0.5, 1)]
    assert counted(fill(board, event("undo", entry=id_of(reason)))) == [(1, 0.5, 0)]
    assert counted(fill(board, wear(cut=3))) == []


def test_a_bad_period_and_half_a_history_give_no_file():
    board = counting(SETTINGS)
    with serve(board, print, port=0) as url, Client(base_url=url) as client:
        for period in ({"from": "May"}, {"from": "2026-05-02", "to": "2026-05-01"}):
            assert client.get("/api/savings.csv", params=period).status_code == 422
        board.link = "catching_up"
        assert client.get("/api/savings.html").status_code == 503
        assert "whole history" in client.get("/api/savings").json()["refusal"]
