"""An evaluation of force methods as tables for people."""

import itertools
from collections.abc import Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wearflow.evaluation.force_lines import of_the_paper
from wearflow.evaluation.force_scores import (
    CHANCE,
    COUNTER,
    HALVES,
    LEAVE_ONE_OUT,
    MINUTE_COUNTER,
    Comparison,
    Evaluation,
    MethodResult,
    SweepPoint,
)
from wearflow_app.terminal.tables import cell, plain

_TOOLS_A_TABLE = 6
_COLUMNS_LISTED = 20
_FEW_TOOLS = 10
_SPLIT_TITLES = {LEAVE_ONE_OUT: "Each tool left out in turn", HALVES: "Trained on half of the tools"}
_COUNTING = {COUNTER: "counting cuts", MINUTE_COUNTER: "counting minutes"}
_OUTCOMES = {
    "beats": "beats {}",
    "leads": "is ahead of {}, but that may be chance",
    "ties": "ties with {}",
    "trails": "is behind {}, but that may be chance",
    "loses": "loses to {}",
}
_LEGEND = (
    "Scores are means over tools. MRE: mean relative error. In 90%: the share of readings inside the "
    "interval. p: paired t-test of the MSE against counting cuts or minutes, against pshmco, or against "
    "the same method with soft switching. Trials share tools, so these flatter. "
    f"The verdict tests each tool's RMSE as a ratio, and takes p under {CHANCE:g} as more than chance."
)


def contenders(evaluation: Evaluation) -> tuple[MethodResult | None, MethodResult]:
    """The first method with a leave-one-out score, as a rule the default, and the counter."""
    results = {result.method: result for result in evaluation.results if result.split == LEAVE_ONE_OUT}
    return next((result for name, result in results.items() if name not in _COUNTING), None), results[COUNTER]


def verdicts(evaluation: Evaluation) -> list[str]:
    """A sentence for each counter."""
    first, counter = contenders(evaluation)
    if first is None:
        return [f"Only counting cuts has a score: it is off by {counter.score.rmse_um:.1f} µm (RMSE)."]
    return [_sentence(said) for said in evaluation.comparisons if said.method == first.method]


def _sentence(said: Comparison) -> str:
    p = "" if said.p is None else " (p < 0.001)" if said.p < 0.001 else f" (p = {said.p:.3f})"
    return (
        f"The {said.method} method {_OUTCOMES[said.outcome].format(_COUNTING[said.rival])}: "
        f"RMSE {said.rmse_um:.1f} µm against {said.rival_rmse_um:.1f} µm, and better on {said.wins} of "
        f"{said.tools} tools that it did not train on{p}."
    )


def print_evaluation(console: Console, evaluation: Evaluation) -> None:
    for sentence in verdicts(evaluation):
        console.print(plain(sentence, "bold"))
    for note in failure_notes(evaluation):
        console.print(note)
    for block in (
        *method_tables(evaluation, LEAVE_ONE_OUT),
        *_by_tool([result for result in evaluation.results if result.split == LEAVE_ONE_OUT]),
        *sweep_tables(evaluation, LEAVE_ONE_OUT),
        *method_tables(evaluation, HALVES),
        *sweep_tables(evaluation, HALVES),
        *corrected_tables(evaluation),
        *life_blocks(evaluation),
        *legend(evaluation),
    ):
        console.print()
        console.print(block)


def failure_notes(evaluation: Evaluation) -> Iterator[Text]:
    for suspect in evaluation.suspects:
        yield plain(str(suspect), "yellow")
    for failure in evaluation.failures:
        yield plain(f"No score for {failure.method} ({failure.split}), {failure.problem}", "yellow")


def method_tables(evaluation: Evaluation, split: str) -> Iterator[Table]:
    if results := [result for result in evaluation.results if result.split == split]:
        yield _scores(f"{_SPLIT_TITLES[split]} ({results[0].trials} trials)", results)


def sweep_tables(evaluation: Evaluation, split: str) -> Iterator[Table]:
    if points := [point for point in evaluation.sweeps if point.split == split]:
        some = f", {points[0].tools} of the tools" * (points[0].tools < len(evaluation.tools))
        yield _sweeps(f"{_SPLIT_TITLES[split]}{some}: RMSE in µm as a setting varies, in cuts", points)


def legend(evaluation: Evaluation) -> Iterator[Text]:
    columns = evaluation.paper_columns
    more = f" and {len(columns) - _COLUMNS_LISTED} more" if len(columns) > _COLUMNS_LISTED else ""
    yield Text(_LEGEND)
    if any(of_the_paper(evaluation, result) for result in evaluation.results):
        yield plain(f"Columns for the paper's methods: {', '.join(columns[:_COLUMNS_LISTED])}{more}.")


def _scores(title: str, results: Sequence[MethodResult]) -> Table:
    """A column in which no method has a figure is left out."""

    def p(result: MethodResult, rival: str) -> float | None:
        return result.tests[rival].p_mse if rival in result.tests else None

    columns: list[tuple[str, str, Sequence[float | None]]] = [
        ("RMSE\nµm", ".1f", [result.score.rmse_um for result in results]),
        ("MSE\nµm²", ".0f", [result.score.mse_um2 for result in results]),
        ("MRE", ".3f", [result.score.mre for result in results]),
        ("in\n90%", ".0%", [result.score.coverage for result in results]),
        ("width\nµm", ".0f", [result.score.width_um for result in results]),
        ("p\ncuts", ".3f", [p(result, COUNTER) for result in results]),
        ("p\nminutes", ".3f", [p(result, MINUTE_COUNTER) for result in results]),
        ("p\npshmco", ".3f", [p(result, "pshmco") for result in results]),
        ("p\nsoft", ".3f", [p(result, result.method.replace("-hard", "")) for result in results]),
    ]
    columns = [column for column in columns if any(value is not None for value in column[2])]
    table = _table(title, [header for header, _, _ in columns])
    for row, result in enumerate(results):
        cells = (cell(values[row], form) for _, form, values in columns)
        table.add_row(plain(result.method), *(text.replace("0.000", "<.001") for text in cells))
    return table


def corrected_tables(evaluation: Evaluation) -> Iterator[Table]:
    if not (results := evaluation.corrected):
        return
    title = f"With a reading every sixth of a life ({results[0].noise_um:g} µm of noise)"
    table = _table(title, ("RMSE\nµm", "in\n90%", "width\nµm"))
    for result in results:
        score = result.score
        table.add_row(
            result.method, f"{score.rmse_um:.1f}", cell(score.coverage, ".0%"), cell(score.width_um, ".0f")
        )
    yield table


def life_blocks(evaluation: Evaluation) -> Iterator[Table | Text]:
    if not (life := evaluation.life):
        return
    if not life.results:
        yield Text(f"Remaining life has no score: no tool was seen to reach {life.limit_um:g} µm.")
        return
    title = f"Life to {life.limit_um:g} µm, which {len(life.tools)} of {len(evaluation.tools)} tools reached"
    table = _table(title, ("cuts left:\nmean error", "in\n90%", "life\nused", "tools past\nthe limit"))
    for result in life.results:
        table.add_row(
            result.method,
            f"{result.error_cuts:.1f}",
            cell(result.coverage, ".0%"),
            f"{result.life_used:.0%}",
            str(result.passed_limit),
        )
    yield table
    few = " With so few tools, this is a rough guide only." if len(life.tools) < _FEW_TOOLS else ""
    yield Text(
        f"Life used: the default changes a tool at an estimate of {life.change_um:.0f} µm, the counter "
        f"after {life.change_cuts} cuts. Both are set in hindsight, as late as lets at most one tool in "
        f"ten pass the limit.{few}"
    )


def _by_tool(results: Sequence[MethodResult]) -> Iterator[Table]:
    tools = list(results[0].tools)
    for first in range(0, len(tools), _TOOLS_A_TABLE):
        shown = tools[first : first + _TOOLS_A_TABLE]
        table = _table("RMSE in µm of each tool", shown)
        for result in results:
            table.add_row(plain(result.method), *(f"{result.tools[tool].rmse_um:.1f}" for tool in shown))
        yield table


def _sweeps(title: str, points: Sequence[SweepPoint]) -> Table:
    values = sorted({point.value for point in points})
    table = _table(title, ("setting", *map(str, values)))
    for (method, parameter), row in itertools.groupby(points, lambda point: (point.method, point.parameter)):
        rmse_um = {point.value: point.score.rmse_um for point in row}
        table.add_row(method, parameter, *(cell(rmse_um.get(value), ".1f") for value in values))
    return table


def _table(title: str, headers: Sequence[str]) -> Table:
    table = Table(
        title=title,
        min_width=len(title),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        collapse_padding=True,
        pad_edge=False,
    )
    table.add_column("method", overflow="fold")  # the widest folds first, which leaves the numbers whole
    for header in headers:
        table.add_column(plain(header), justify="right", overflow="fold")
    return table
