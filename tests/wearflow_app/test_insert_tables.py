import json

from rich.console import Console

from wearflow.evaluation.insert_paper import PaperScore, PaperScores
from wearflow.evaluation.photo_lines import paper_score_lines
from wearflow_app.terminal.insert_tables import print_paper_scores

CLASSES = ("[red]low", "mid\x1b", "high")
SCORES = PaperScores(
    (
        PaperScore("complete", 40, ("[red]low + mid\x1b", "high"), "hog", 0.9, 0.05),
        PaperScore("complete", 40, CLASSES, "hog", 0.625, 0.1),
    ),
    CLASSES,
    ("R", "extent"),
)


def test_the_table_has_a_column_for_each_set_of_classes_and_shows_names_as_text():
    console = Console(width=80, record=True)
    print_paper_scores(console, SCORES)
    text = " ".join(console.export_text().split())
    assert "hog 90.0 ± 5.0 62.5 ± 10.0" in text
    assert "2 classes: [red]low + mid? | high" in text
    assert "first: R, extent." in text


def test_lines_are_json_and_name_the_setting():
    lines = json.loads(json.dumps(list(paper_score_lines(SCORES))))
    assert [line["setting"] for line in lines] == ["paper"] * 3
    assert (lines[1]["accuracy"], lines[1]["classes"]) == (0.625, list(CLASSES))
    assert lines[2]["features"] == ["R", "extent"]
