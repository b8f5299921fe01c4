"""Entries through the API."""

import pytest

from tests.wearflow_app.dashboard.messages import NOW_S, cut, event, fill, id_of, photo, wear

READING = {"kind": "reading", "tool": "T1", "vb_um": 135}
MOUNTING = {"kind": "mounted", "tool": "T2", "machine": "mill-1"}


def waiting(board):
    return [entry.kind for entry in board.status().waiting]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({**READING, "error_um": 0}, "No reading is exact."),
        ({**READING, "vb_um": "much"}, "Give the wear in µm"),
        ({**READING, "vb_um": 0.135}, "0.135 mm is 135 µm"),
        ({**READING, "vb_um": None}, "A reading needs its wear"),
        ({**READING, "cut": 1.5}, "A cut is a whole number"),
        ({**READING, "cut": 200_000}, "is at cut 1"),
        ({**READING, "kind": "polished"}, "what kind of entry"),
        ({**MOUNTING, "tool": ""}, "A tool's name takes"),
        ({**MOUNTING, "tool": "   "}, "needs a name"),
        ({**MOUNTING, "machine": "a\nb"}, "on one line"),
        ({**MOUNTING, "machine": "Mill-1"}, "Did you mean mill-1?"),
        ({**MOUNTING, "time": "2026-03-01T14:30"}, "with its zone"),
        ({**MOUNTING, "time": "2099-03-01T14:30Z"}, "has not come yet"),
        ({"kind": "age", "tool": "T1"}, "an age needs its amount"),
        ({"kind": "retired", "tool": "T1", "reason": "dull"}, "worn, broken or scheduled"),
        ({"kind": "undo", "tool": "T1"}, "no entry"),
        ("T1", "Send one JSON object"),
    ],
)
def test_a_refusal_is_in_plain_words(client, sent, fields, words):
    response = client.post("/api/events", json=fields)
    assert (response.status_code, sent) == (422, []) and words in response.json()["error"]
    assert "should" not in response.json()["error"]


def test_a_tool_that_only_a_cut_has_named_takes_a_reading(client, board):
    fill(board, cut("T2", 7))
    assert client.post("/api/events", json={**READING, "tool": "T2", "cut": 7}).status_code == 202


def test_only_a_doubt_gives_way_to_being_sure(client, sent):
    assert client.post("/api/events", json={**READING, "cut": 5}).json()["doubt"]
    assert not client.post("/api/events", json={**READING, "vb_um": 0.1, "sure": True}).json()["doubt"]
    client.post("/api/events", json={**READING, "cut": 5, "sure": True}).raise_for_status()
    assert [entry.cut for entry in sent] == [5]


def test_only_a_mounting_is_dated_back_and_the_server_says_what_it_replaces(client, sent):
    claims = {"time": "2026-05-28T10:00Z", "entered": "2001-01-01T00:00Z", "replaces": "other"}
    for fields in (READING, MOUNTING):
        client.post("/api/events", json={**fields, **claims}).raise_for_status()
    reading, mounting = sent
    assert reading.time == reading.entered == mounting.entered and reading.time.timestamp() == NOW_S
    assert (mounting.time.hour, mounting.replaces, reading.replaces) == (10, "T1", None)


def test_an_entry_and_its_undo_wait_until_the_life_flow_has_them(client, board):
    point = client.post("/api/events", json=READING).json()["id"]
    assert waiting(fill(board, wear(cut=2))) == ["reading"]
    assert waiting(fill(board, wear(cut=2, revision=6, point=point, source="reading"))) == []
    undo = {"kind": "undo", "tool": "T1", "entry": point}
    assert [client.post("/api/events", json=undo).status_code for _ in range(2)] == [202, 422]
    assert waiting(board) == ["undo"] and board.entries("T1") == []
    assert waiting(fill(board, wear(cut=2, revision=7, point=point, source="reading", withdrawn=True))) == []


def test_what_is_counted_or_undone_or_a_controls_word_does_not_wait(board):
    counted, undone = event("reading", ago_s=9, vb_um=80), event("mounted", "T2", 5, machine="mill-1")
    fill(board, wear(point=id_of(counted)), counted, event("mounted", "T3", by_hand=False, machine="mill-1"))
    assert waiting(fill(board, undone)) == ["mounted"]
    assert waiting(fill(board, event("undo", "T2", entry=id_of(undone)))) == []


def test_a_held_photo_can_be_undone_and_leaves_the_page(client, board):
    fill(board, photo(), wear(revision=4, point="p1", held="p1", source="photo", measured_um=20))
    assert [point.held for point in board.tool("T1").points] == [False, True]
    client.post("/api/events", json={"kind": "undo", "tool": "T1", "entry": "p1"}).raise_for_status()
    assert waiting(board) == ["undo"]
    fill(board, wear(revision=5, point="p1", source="photo", withdrawn=True), wear(revision=6))
    assert waiting(board) == [] and board.tool("T1").photos == []


def test_nothing_is_entered_against_half_a_history(client, board, sent):
    board.link = "catching_up"
    assert (client.post("/api/events", json=MOUNTING).status_code, sent) == (503, [])
