"""A tool is unknown exactly while its machine's data is not being counted."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.wearflow_app.dashboard.messages import Client, Plant, fill, heartbeat, states, wear
from wearflow.settings import Settings
from wearflow_app.dashboard import serve
from wearflow_app.status import pipeline

PARTS = ("force", "image", "life", "mill-1", "mill-2")
SHOP = [
    wear("cuts"),
    wear("both", machine="mill-2"),
    wear("both", machine="mill-2", revision=3, point="p", source="photo"),
    wear("bench", 0, machine=None, source="photo"),
]
NEEDS = {
    "cuts": {"mill-1", "force", "life"},
    "both": {"mill-2", "force", "image", "life"},
    "bench": {"image", "life"},
}


def troubles(board):
    return [(trouble.part, trouble.cause, trouble.machine) for trouble in board.status().troubles]


def test_a_tool_that_only_waits_keeps_its_state():
    plant = Plant().run()
    fill(plant.board, wear("idle", ago_s=3 * 86_400), wear("spent", ago_s=3 * 86_400, state="worn_out"))
    assert states(plant.run(600).board) == {"idle": "ok", "spent": "worn_out"} and not troubles(plant.board)


@given(st.lists(st.sets(st.sampled_from(PARTS)), min_size=1, max_size=4), st.sampled_from([-86_400, 0, 7200]))
def test_a_tool_is_ok_exactly_while_all_that_it_needs_runs_whatever_the_clocks_say(spells, skew_s):
    plant = Plant(PARTS).run()
    fill(plant.board, *SHOP)
    for running in spells:
        plant.parts = {part: {} for part in running}
        plant.run(18, skew_s)
        assert states(plant.board) == {
            t: "ok" if needs <= running else "unknown" for t, needs in NEEDS.items()
        }
        assert {machine or part for part, _, machine in troubles(plant.board)} == set(PARTS) - running


def test_photos_and_mountings_do_not_hide_a_stopped_force_flow():
    plant = Plant().run()
    fill(plant.board, wear("old"), wear("spent", state="worn_out"))
    fill(plant.stop("force").board, wear("old", 2, state="retired"), wear("spent", 2, state="retired"))
    fill(plant.board, wear(cut=0, source="mounted"), wear(cut=0, revision=1, point="p", source="photo"))
    assert states(plant.run().board) == {"old": "retired", "spent": "retired", "T1": "unknown"}


def test_a_machine_with_a_daq_needs_the_force_flow_before_its_first_cut():
    settings = Settings(machines={"mill-1": {"daq": {"driver": "simulator"}}})
    plant = Plant(("image", "life", "mill-1"), settings).run(18)
    assert troubles(plant.board) == [("force", "stopped", None)]
    assert states(fill(plant.board, wear(cut=0, source="photo"))) == {"T1": "unknown"}


@pytest.mark.parametrize(
    ("part", "said", "label", "words"),
    [
        ("mill-1", {"down": ["DAQ"]}, "DAQ down", "DAQ down on mill-1"),
        ("mill-1", {"behind_s": 45}, "acquire behind", "acquire on mill-1 is 45 s behind"),
        ("force", {"behind_s": 600}, "Force flow behind", "force flow is 10 min behind"),
        ("life", {"behind_s": 9000}, "Life flow behind", "life flow is 2 h behind"),
    ],
)
def test_a_backlog_or_a_dead_instrument_is_named_and_bad_news_stands(part, said, label, words):
    plant = Plant()
    fill(plant.board, *(wear(state, state=state) for state in ("ok", "warning", "broken")))
    plant.parts[part] = said
    [trouble] = plant.run().board.status().troubles
    assert trouble.label == label and words in trouble.words
    assert states(plant.board) == {"ok": "unknown", "warning": "warning", "broken": "broken"}
    plant.parts[part] = {"behind_s": 3}
    assert states(plant.run().board)["ok"] == "ok"


def test_a_machine_with_instruments_needs_acquire_once_it_has_a_tool():
    settings = Settings(machines={"mill-1": {"daq": {"driver": "simulator"}}, "mill-2": {"flutes": 3}})
    board = fill(Plant(("force", "life"), settings).run(18).board, wear("fed", machine="mill-2"))
    assert not troubles(board)
    assert states(fill(board, wear())) == {"fed": "ok", "T1": "unknown"}
    assert troubles(board) == [("acquire", "stopped", "mill-1")]


def test_a_plant_needs_neither_a_flow_nor_an_acquire_that_it_never_uses():
    assert states(fill(Plant(("force", "life")).run(18).board, wear())) == {"T1": "ok"}
    assert states(fill(Plant(("image", "life")).run(18).board, wear(cut=0, source="photo"))) == {"T1": "ok"}


def test_a_dashboard_that_starts_after_a_part_died_is_never_ok():
    plant = Plant()
    plant.board.link = "catching_up"
    fill(plant.run(60).board, wear())
    del plant.parts["mill-1"]
    plant.board.link = "live"
    assert (states(plant.run().board), troubles(plant.board)) == (
        {"T1": "unknown"},
        [("acquire", "awaited", "mill-1")],
    )
    fill(plant.run(16).board, heartbeat("acquire", "mill-1", -60))  # the same one, delivered again
    assert (states(plant.board), troubles(plant.board)) == (
        {"T1": "unknown"},
        [("acquire", "stopped", "mill-1")],
    )


def test_a_clock_that_is_put_back_does_not_stop_a_part():
    plant = Plant().run(4, skew_s=1800)
    assert states(fill(plant.run(60).board, wear())) == {"T1": "ok"}


def test_a_removed_machine_goes_with_its_last_tool():
    plant = Plant().run()
    assert troubles(fill(plant.stop("mill-1").board, wear())) == [("acquire", "stopped", "mill-1")]
    assert troubles(fill(plant.board, wear(cut=2, state="retired"))) == []


def test_every_partition_of_a_flow_must_be_read():
    plant = Plant(("life",)).run(18)
    fill(plant.board, wear(), heartbeat("force", "samples/1", sources=2))
    assert troubles(plant.board) == [("force", "stopped", None)]
    assert not troubles(fill(plant.board, heartbeat("force", "samples/0", sources=2)))
    # The topic is made again, with one partition.
    assert not troubles(fill(plant.run(18).board, heartbeat("force", "samples/0", 1)))


@pytest.mark.parametrize("link", ["no_broker", "catching_up", "denied"])
def test_the_dashboards_own_link_is_not_blamed_on_the_flows(link):
    plant = Plant().run()
    fill(plant.board, wear(), wear("spent", state="worn_out")).link = link
    plant.parts.clear()
    assert states(plant.run(60).board) == {"T1": "unknown", "spent": "worn_out"}
    assert [cause for _, cause, _ in troubles(plant.board)] == [link]


def test_a_part_that_the_supervisor_sees_down_has_stopped_at_once_and_says_why():
    reasons = {}
    board = fill(Plant(reasons=reasons).run().board, wear())
    reasons["learn"] = "the disk is full"
    assert states(board) == {"T1": "ok"} and troubles(board) == [("learn", "stopped", None)]
    reasons["force"] = "force.model: no such file."
    assert states(board) == {"T1": "unknown"}
    assert board.status().troubles[0].words == "Force flow stopped: force.model: no such file."


def test_heartbeats_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_SOURCES", 5)
    plant = Plant(("life",)).run()
    fill(plant.board, *(heartbeat("acquire", f"m{n}", down=["DAQ"]) for n in range(50)))
    assert [machine for *_, machine in troubles(plant.board)] == [f"m{n}" for n in range(45, 50)]


def test_the_api_never_says_ok_of_what_is_not_counted_and_names_the_part():
    plant = Plant().run()
    fill(plant.board, wear())
    with serve(plant.board, print, port=0) as url, Client(base_url=url) as client:
        assert client.get("/api/status").json() == {"counting": True, "troubles": [], "waiting": []}
        plant.stop("force")
        [record], status = client.get("/api/tools").json(), client.get("/api/status").json()
    assert record == {**json.loads(wear()[1]), "state": "unknown", "troubles": status["troubles"]}
    assert not status["counting"] and [(t["part"], t["cause"]) for t in status["troubles"]] == [
        ("force", "stopped")
    ]
