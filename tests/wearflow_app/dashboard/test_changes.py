"""An open page is sent only what has changed."""

from wearflow_app.dashboard import changes


def test_only_what_differs_is_sent_and_an_item_that_moved_is_named_by_its_place():
    answers, rows = changes.Answers(), [{"tool": name, "cut": 1} for name in "abc"]
    first = answers.since("", {"rows": rows, "now_s": 1})
    assert first["change"] == [{"rows": rows, "now_s": 1}]
    second = answers.since(first["name"], {"rows": [{"tool": "a", "cut": 2}, rows[2]], "now_s": 1})
    assert second["change"] == {"rows": {"length": 2, "0": {"cut": 2}, "1": [None, 2]}}


def test_a_page_whose_answer_has_given_way_is_sent_a_whole_one(monkeypatch):
    monkeypatch.setattr(changes, "MAX_BYTES", 250)
    answers, content = changes.Answers(), {"words": 100 * "x"}
    oldest, _, newest = (answers.since("", content)["name"] for _ in range(3))
    assert answers.since(newest, content)["change"] == {}
    assert answers.since(oldest, content)["change"] == [content]
