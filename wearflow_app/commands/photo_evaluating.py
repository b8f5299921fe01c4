"""The work of `wearflow evaluate` on photos: score, print, and write the report."""

from pathlib import Path

from wearflow.datasets.example import Example
from wearflow.errors import InputError
from wearflow.evaluation import insert_paper, photos
from wearflow.vision.model import edge_examples, has_classes
from wearflow_app.report.destination import write_report
from wearflow_app.terminal import image_tables, insert_tables, output


def evaluate_photos(
    examples: list[Example],
    folder: Path,
    kind: str,
    methods: tuple[str, ...],
    as_json: bool,
    report: Path | None,
) -> None:
    paper = None
    if kind == "insert" and has_classes(examples) and not methods:
        try:
            with output.progress("The paper's setting") as bar:
                paper = insert_paper.paper_protocol(edge_examples(examples, kind), bar.update)
        except InputError as error:
            output.say(f"The paper's setting is left out: {error}")
        else:
            output.show(as_json, paper, insert_tables.paper_score_lines, insert_tables.print_paper_scores)
    with output.progress("Scoring on tools left out", len(examples)) as bar:
        scores = photos.evaluate(examples, kind, methods, bar.update)
    output.show(as_json, scores, image_tables.evaluation_lines, image_tables.print_evaluation)
    if report:
        from wearflow_app.report.photos import photos_page

        write_report(report, photos_page(scores, paper, folder, kind))
