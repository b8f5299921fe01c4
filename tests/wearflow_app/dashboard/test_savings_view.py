"""The savings are counted from all that happened, whatever the dashboard still holds in memory."""

from tests.wearflow_app.dashboard.messages import Client, counting, event, fill, id_of, view, wear
from wearflow.settings import Settings
from wearflow_app.dashboard import serve
from wearflow_app.status import tools

SETTINGS = Settings(tool_types={"drill": {"life_parts": 100}})
RETIRED = {"state": "retired", "tool_type": "drill", "used_parts": 150}


def verdict(board):
    return view(board, "savings")["verdict"]


def test_tools_that_have_left_memory_still_count(monkeypatch):
    monkeypatch.setattr(tools, "MAX_TOOLS", 3)
    board = fill(counting(SETTINGS), *[wear(f"T{n}", **RETIRED) for n in range(10)] * 2)
    assert "10 tools did the work for which the counter takes 15.0" in verdict(board)


def test_a_retirement_its_reason_and_their_undoing_each_show_at_once():
    board = fill(counting(SETTINGS), wear())
    assert "no tool was retired" in verdict(board)
    assert "0.5 saved" in verdict(fill(board, wear(cut=2, **RETIRED)))
    assert "0 of 1 broken tool" in verdict(fill(board, reason := event("retired", reason="broken")))
    assert "broken" not in verdict(fill(board, event("undo", entry=id_of(reason))))
    assert "no tool was retired" in verdict(fill(board, wear(cut=3)))


def test_a_bad_period_and_half_a_history_give_no_file():
    board = counting(SETTINGS)
    with serve(board, print, port=0) as url, Client(base_url=url) as client:
        for period in ({"from": "May"}, {"from": "2026-05-02", "to": "2026-05-01"}):
            assert client.get("/api/savings.csv", params=period).status_code == 422
        board.link = "catching_up"
        assert client.get("/api/savings.html").status_code == 503
        assert "whole history" in client.get("/api/savings").json()["refusal"]
