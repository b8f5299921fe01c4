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
    regressors: tuple[str, ...] = (),
    own_features: tuple[str, ...] = (),
) -> None:
    from wearflow.evaluation.force import evaluate
    from wearflow.evaluation.force_lines import evaluation_lines
    from wearflow.evaluation.rivals import by_name
    from wearflow.force.from_datasets import MeasuredTools
    from wearflow_app.terminal import force_tables

    if report:
        check_writable(report)
    rivals = by_name(regressors)
    with output.progress("Reading cuts") as bar:
        histories = MeasuredTools.read(folder, encoding, own_features, bar.update).histories
    with output.progress("Scoring") as bar:
        scores = evaluate(histories, features, methods or None, not methods, bar.update, limit_um, rivals)
    output.show(as_json, scores, evaluation_lines, force_tables.print_evaluation)
    if report:
        from wearflow_app.report.force import force_page

        with output.progress("Drawing", len(scores.tools)) as bar:
            page = force_page(scores, folder, bar.advance)
        write_report(report, page)
