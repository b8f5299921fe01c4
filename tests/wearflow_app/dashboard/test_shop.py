"""Which tools and alerts a view holds, in which order, and at what cost in bytes."""

import pytest

from tests.wearflow_app.dashboard.messages import alert, event, fill, wear
from wearflow_app.dashboard.shop import arrange


def shown(board, **query):
    shop = arrange(board.rows(), board.in_spindle, **query)
    return {group.machine: [row.record.tool for row in group.rows] for group in shop.groups}


def fifty_machines(board):
    for m in range(1, 51):
        fill(
            board, *(wear(f"mill-{m}-T{t}", machine=f"mill-{m}", remaining_cuts=m + t) for t in range(1, 21))
        )
    return board


def test_urgency_goes_by_state_and_then_by_what_is_left_however_long_a_tool_has_waited(board):
    fill(
        board,
        *(wear(state, state=state) for state in ("retired", "unknown", "warning", "worn_out", "broken")),
    )
    fill(board, wear("cutting", remaining_cuts=19), wear("waiting", ago_s=86_400, remaining_cuts=1))
    fill(board, wear("two parts", remaining_parts=2, remaining_minutes=50, remaining_cuts=400))
    fill(board, wear("five minutes", remaining_minutes=5, remaining_cuts=300))
    bad, good = (
        ["broken", "worn_out", "warning", "unknown"],
        ["waiting", "two parts", "five minutes", "cutting"],
    )
    assert shown(board, search="mill-1") == {"mill-1": [*bad, *good, "retired"]}
    assert shown(board, state="ok") == {"mill-1": good}


def test_a_machine_shows_its_bad_news_its_spindle_and_what_is_due_next(board):
    fill(fifty_machines(board), event("mounted", "mill-40-T17", by_hand=False, machine="mill-40"))
    fill(board, wear("mill-40-T9", 2, machine="mill-40", state="broken"))
    machines = shown(board)
    assert list(machines)[:3] == ["mill-40", "mill-1", "mill-2"] and sum(map(len, machines.values())) == 100
    assert machines["mill-40"] == ["mill-40-T9", "mill-40-T1", "mill-40-T2", "mill-40-T17"]
    assert len(shown(board, limit=200)) == 50


def test_no_bad_news_is_pushed_off_the_page_by_another_machines_tools(board):
    fill(board, *(wear(f"T{n}") for n in range(150)), wear("T0", 2, state="broken"))
    fill(board, wear("T-far", machine="lathe", state="warning"))
    assert shown(board, search="T")["lathe"] == ["T-far"]


@pytest.mark.parametrize(
    ("search", "tools"),
    [("mill-3", 20), (" MILL-3 ", 20), ("t1 mill-3", 11), ("ill-3", 220), ("mill-3-T2", 2), ("hall b 1", 1)],
)
def test_a_machines_whole_name_finds_that_machine_alone(board, search, tools):
    fill(fifty_machines(board), wear("x", machine="Hall B 1"), wear("y", machine="Hall B 12"))
    assert sum(map(len, shown(board, search=search, limit=1000).values())) == tools


def test_alerts_are_found_by_machine_tool_kind_and_state(client, board):
    fill(board, *(alert(f"T{n}", ago_s=n, kind="breakage" if n % 2 else "load_growth") for n in range(286)))

    def found(**query):
        answer = client.get("/api/alerts", params=query).json()
        return answer["matching"], len(answer["alerts"]), answer["more"]

    assert found() == found(pages="x") == (286, 100, True) and found(pages=3) == (286, 286, False)
    assert found(kind="breakage")[0] == 143 and found(kind="breakage", open="")[0] == 142
    assert found(search="mill-1 t28")[0] == 7 and found(search="mill-2")[0] == 0
