"""The work of `wearflow evaluate force`: score, print, and write the report."""

from pathlib import Path

from wearflow_app.report.destination import check_writable, write_report
from wearflow_app.terminal import output


def evaluate_cuts(
    folder: Path,
    methods: tuple[str, ...],
    features: list[str] | None,
    limit_um: float | None,
    as_json: bool,
    report: Path | None,
    encoding: str | None = None,
) -> None:
    from wearflow.evaluation.force import evaluate
    from wearflow.force.histories import load_histories
    from wearflow_app.terminal import force_tables

    if report:
        check_writable(report)
    with output.progress("Reading cuts") as bar:
        histories = load_histories(folder, bar.update, encoding)
    with output.progress("Scoring") as bar:
        scores = evaluate(histories, features, methods or None, not methods, bar.update, limit_um)
    output.show(as_json, scores, force_tables.evaluation_lines, force_tables.print_evaluation)
    if report:
        from wearflow_app.report.force import force_page

        with output.progress("Drawing", len(scores.tools)) as bar:
            page = force_page(scores, folder, bar.advance)
        write_report(report, page)
