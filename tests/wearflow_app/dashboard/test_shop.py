"""Which tools and alerts a view holds, and in which order."""

import pytest

from tests.wearflow_app.dashboard.messages import Plant, alert, called, event, fill, tool_type, view, wear
from wearflow.settings import Settings


def shown(board, **query):
    cards = view(board, "shop", **query)["machines"]
    return {card["machine"]: [row["tool"] for row in card["rows"]] for card in cards}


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
    assert list(machines)[:3] == ["mill-40", "mill-1", "mill-2"] and list(machines)[10] == "mill-10"
    assert machines["mill-40"] == ["mill-40-T9", "mill-40-T1", "mill-40-T17"] and len(machines) == 50


def test_a_magazine_is_in_order_of_pockets_and_holds_every_tool_in_service(board):
    numbers = {"a": 10, "old": 2, "b": 2, "moved": 7, "c": 1}
    fill(board, *(called(tool, number, ago_s=9 - at) for at, (tool, number) in enumerate(numbers.items())))
    fill(board, wear("a", state="broken"), wear("b", wear_um=150), wear("c", wear_um=None), wear("by hand"))
    fill(board, wear("old", state="retired"), wear("moved", machine="lathe"), called("a", 3, ago_s=99))
    mill, lathe = view(board, "shop")["machines"]
    assert [tuple(pocket.values()) for pocket in mill["magazine"]] == [
        ("c", "1", "ok", None),
        ("b", "2", "ok", 75),
        ("a", "10", "broken", 45),
        ("by hand", None, "ok", 45),
    ]
    assert mill["in_spindle"] == "c" and [pocket["pocket"] for pocket in lathe["magazine"]] == [None]
    rows = view(board, "machine", name="mill-1")["machine"]["rows"]
    assert [row["tool"] for row in rows] == ["c", "b", "a", "by hand"]
    assert shown(board, search="t2") == {"mill-1": ["b", "old"]}
    assert view(board, "machine", name="mill-2") == {"machine": None}


def test_a_pocket_stays_in_the_magazine_until_the_cutter_after_a_retired_one_is_seen(board):
    def magazine():
        return [
            (pocket["tool"], pocket["state"]) for pocket in view(board, "shop")["machines"][0]["magazine"]
        ]

    fill(
        board,
        called("old", 1, ago_s=9),
        called("other", 2, ago_s=5),
        wear("old", state="retired"),
        wear("other"),
    )
    assert magazine() == [("old", "retired"), ("other", "ok")]
    fill(board, called("new", 1), wear("new"))
    assert magazine() == [("new", "ok"), ("other", "ok")]


def test_a_machine_shows_its_program_only_while_its_data_arrives_and_before_its_first_tool():
    plant = Plant(settings=Settings(machines={"mill-1": {"daq": {"driver": "simulator"}}, "spare": {}}))
    plant.parts["mill-1"] = {"program": "O1001", "execution": "feed_hold"}

    def said():
        [card] = view(plant.board, "shop")["machines"]
        return card["program"], card["execution"], card["doubts"]

    plant.run()
    assert said() == ("O1001", "feed_hold", [])
    plant.stop("mill-1")
    assert said() == (None, None, ["acquire stopped"])


def test_every_type_is_listed_with_the_last_that_was_learned_of_it(board):
    fill(board, tool_type("drill10", needs="New."), tool_type("drill10", 9, needs="Old."), tool_type(None))
    fill(board, wear("a", tool_type="drill2"), wear("b", tool_type="unidentified"))
    fill(board, wear("c", tool_type="drill10", state="retired"))
    types = view(board, "types")["types"]
    assert [(t["tool_type"], t["in_service"], t["record"] and t["record"]["needs"]) for t in types] == [
        ("drill2", 1, None),
        ("drill10", 0, "New."),
        (None, 0, "Retire a tool."),
    ]


def test_no_breakage_is_pushed_off_the_side_by_newer_warnings(board):
    fill(board, alert("snapped", 999, "breakage"), *(alert(f"T{n}", n) for n in range(20)))
    assert [row["tool"] for row in view(board, "shop")["alerts"]][:3] == ["snapped", "T0", "T1"]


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
    assert sum(map(len, shown(board, search=search, pages="10").values())) == tools


def test_alerts_are_found_by_machine_tool_kind_and_state(client, board):
    fill(board, *(alert(f"T{n}", ago_s=n, kind="breakage" if n % 2 else "load_growth") for n in range(286)))

    def found(**query):
        answer = client.get("/api/alerts", params=query).json()
        return answer["matching"], len(answer["alerts"]), answer["more"]

    assert found() == found(pages="x") == (286, 100, True) and found(pages=3) == (286, 286, False)
    assert found(kind="breakage")[0] == 143 and found(kind="breakage", open="")[0] == 142
    assert found(search="mill-1 t28")[0] == 7 and found(search="mill-2")[0] == 0
