"""The report on force methods."""

from collections.abc import Callable
from pathlib import Path

from wearflow.evaluation.force_scores import HALVES, LEAVE_ONE_OUT, MINUTE_COUNTER, Evaluation
from wearflow_app.report import charts
from wearflow_app.report.page import render, short_name
from wearflow_app.terminal import force_tables as tables


def force_page(evaluation: Evaluation, dataset: Path, tool_drawn: Callable[[], None] = lambda: None) -> str:
    first, counter = tables.contenders(evaluation)
    shown = first or counter
    curves = []
    for tool in sorted(evaluation.tools, key=lambda tool: -shown.tools[tool.tool].rmse_um):
        curves.append((tool.tool, charts.wear_chart(tool, shown.method)))
        tool_drawn()
    coverages = [score.coverage for score in shown.tools.values() if score.coverage is not None]
    life, splits = evaluation.life, (LEAVE_ONE_OUT, HALVES)
    verdict, *further = tables.verdicts(evaluation)
    return render(
        "force.html",
        short_name(dataset),
        verdict=verdict,
        failures=tables.failure_notes(evaluation),
        further=further,
        first=first,
        counter=counter,
        timed=any(result.method == MINUTE_COUNTER for result in evaluation.results),
        readings=sum(len(tool.reading_cuts) for tool in evaluation.tools),
        curves=curves,
        coverages=coverages,
        coverage_chart=charts.coverage_chart(coverages) if coverages else None,
        life=list(tables.life_blocks(evaluation)),
        life_charts=charts.life_charts(life.tools) if life and life.tools else [],
        methods=[
            *(table for split in splits for table in tables.method_tables(evaluation, split)),
            *tables.corrected_tables(evaluation),
            *tables.legend(evaluation),
        ],
        sweeps=[table for split in splits for table in tables.sweep_tables(evaluation, split)],
    )
