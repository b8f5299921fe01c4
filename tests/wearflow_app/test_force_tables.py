import io
import json
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from tests.wearflow.hmm.paper.made_up import tool
from wearflow.evaluation.force import evaluate
from wearflow.evaluation.force_lines import evaluation_lines
from wearflow_app.terminal.force_tables import print_evaluation, verdicts

LONGEST_METHOD = "m2hmm-snph-hard-windowed-printed-flutes"


def printed(evaluation):
    console = Console(file=io.StringIO(), width=100)
    print_evaluation(console, evaluation)
    return console.file.getvalue()


@pytest.fixture(scope="module")
def evaluation():
    names = ["[/bold]", ":smile:", "a\x1b[2J"]
    tools = [replace(tool(seed, 12), tool=name) for seed, name in enumerate(names)]
    return evaluate(tools, methods=["pshmco", LONGEST_METHOD])


def test_tables_fit_and_keep_names_as_text(evaluation):
    text = printed(evaluation)
    assert " ".join(text.split()).startswith(verdicts(evaluation)[0])
    assert all(name in text for name in ("[/bold]", ":smile:", "f0, f1, f2"))
    assert "…" not in text
    assert "\x1b" not in text
    row = next(line for line in text.splitlines() if LONGEST_METHOD in line)
    assert row.split()[1:3] == [
        f"{evaluation.results[2].score.rmse_um:.1f}",
        f"{evaluation.results[2].score.mse_um2:.0f}",
    ]


@pytest.mark.parametrize(
    ("errors_um", "outcome"),
    [
        ((10, 21, 29), "beats counting cuts"),
        ((2, 45, 55), "is ahead of counting cuts, but that may be chance"),
        ((21, 39, 60), "ties with counting cuts"),
        ((15, 40, 90), "is behind counting cuts, but that may be chance"),
        ((41, 79, 120), "loses to counting cuts"),
    ],
)
def test_the_verdict_says_beats_only_beyond_chance(evaluation, errors_um, outcome):
    def scoring(result, errors_um):
        tools = {name: replace(result.score, rmse_um=um) for name, um in zip("abc", errors_um, strict=True)}
        return replace(result, score=replace(result.score, rmse_um=np.mean(errors_um)), tools=tools)

    results = scoring(evaluation.results[0], (20, 40, 60)), scoring(evaluation.results[1], errors_um)
    (said,) = verdicts(replace(evaluation, results=results))
    assert f"pshmco method {outcome}: RMSE {np.mean(errors_um):.1f} µm against 40.0 µm" in said


def test_lines_are_strict_json(evaluation):
    lines = [json.loads(json.dumps(line, allow_nan=False)) for line in evaluation_lines(evaluation)]
    assert (lines[0]["method"], lines[0]["split"], lines[0]["coverage"]) == ("counter", "leave-one-out", None)
    assert lines[1]["rmse_um"] == evaluation.results[1].score.rmse_um
    assert {line["kind"] for line in lines} == {"score", "sweep"}


def test_unworn_tools_and_failed_methods_still_print():
    tools = [
        replace(tool(seed, 5), readings_um=np.zeros((5, 1)), features=np.ones((5, 3))) for seed in (0, 1)
    ]
    evaluation = evaluate(tools, methods=["pshmco"], sweeps=False)
    assert "No score for pshmco" in printed(evaluation)
    score, failure = evaluation_lines(evaluation)
    assert (score["mre"], failure["kind"]) == (None, "failure")


def test_the_default_is_also_scored_on_life_and_with_readings():
    tools = [tool(seed, 20) for seed in range(2)]
    evaluation = evaluate(tools, methods=["default"], sweeps=False, limit_um=120)
    text = " ".join(printed(evaluation).split())
    assert "Life to 120 µm, which 2 of 2 tools reached" in text
    assert "With so few tools" in text
    assert "pshmco" not in text.partition("Scores are means")[0] and "Columns for" not in text
    assert f"default {evaluation.corrected[0].score.rmse_um:.1f}" in text
    lines = [json.loads(json.dumps(line, allow_nan=False)) for line in evaluation_lines(evaluation)]
    assert [line["kind"] for line in lines] == ["score"] * 2 + ["life"] * 2 + ["corrected"] * 2
    assert lines[2]["life_used"] == evaluation.life.results[0].life_used
    unreached = evaluate(tools, methods=["default"], sweeps=False, limit_um=900)
    assert "no tool was seen to reach 900 µm" in printed(unreached)
