"""The work of `wearflow evaluate` on photos: score, print, and write the report."""

from pathlib import Path

from wearflow.datasets.example import Example
from wearflow.evaluation import insert_paper, photo_lines, photos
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
    with output.progress("The paper's setting") as bar:
        paper = insert_paper.paper_setting(examples, kind, methods, output.say, bar.update)
    if paper:
        output.show(as_json, paper, photo_lines.paper_score_lines, insert_tables.print_paper_scores)
    with output.progress("Scoring on tools left out", len(examples)) as bar:
        scores = photos.evaluate(examples, kind, methods, bar.update)
    output.show(as_json, scores, photo_lines.evaluation_lines, image_tables.print_evaluation)
    if report:
        from wearflow_app.report.photos import photos_page

        write_report(report, photos_page(scores, paper, folder, kind))
