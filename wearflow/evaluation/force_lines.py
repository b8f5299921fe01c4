"""An evaluation of force methods as lines, for `--json` and for a notebook's tables."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from wearflow.evaluation.force_scores import COUNTER, LEAVE_ONE_OUT, MINUTE_COUNTER, Evaluation, MethodResult


def evaluation_lines(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    """Lines of the kinds `score`, `life`, `corrected`, `sweep`, `failure` and `suspect`, in that order."""
    for result in evaluation.results:
        yield {
            "kind": "score",
            "method": result.method,
            "split": result.split,
            **asdict(result.score),
            "trials": result.trials,
            "tools": {tool: asdict(score) for tool, score in result.tools.items()},
            "tests": {rival: asdict(test) for rival, test in result.tests.items()},
            "features": list(evaluation.paper_columns) if of_the_paper(evaluation, result) else None,
            "verdicts": {
                said.rival: {"outcome": said.outcome, "p": said.p, "wins": said.wins}
                for said in evaluation.comparisons
                if (said.method, LEAVE_ONE_OUT) == (result.method, result.split)
            },
        }
    if life := evaluation.life:
        rules = {"limit_um": life.limit_um, "change_um": life.change_um, "change_cuts": life.change_cuts}
        lives = {tool.tool: tool.life_cuts for tool in life.tools}
        for scored in life.results:
            yield {"kind": "life", **asdict(scored), **rules, "life_cuts": lives}
    for corrected in evaluation.corrected:
        yield {
            "kind": "corrected",
            "method": corrected.method,
            "noise_um": corrected.noise_um,
            **asdict(corrected.score),
            "tools": {tool: asdict(score) for tool, score in corrected.tools.items()},
        }
    for point in evaluation.sweeps:
        setting = {"parameter": point.parameter, "value": point.value}
        yield {
            "kind": "sweep",
            "method": point.method,
            "split": point.split,
            **setting,
            "tools": point.tools,
            **asdict(point.score),
        }
    for failure in evaluation.failures:
        yield {"kind": "failure", **asdict(failure)}
    for suspect in evaluation.suspects:
        yield {"kind": "suspect", **asdict(suspect)}


def of_the_paper(evaluation: Evaluation, result: MethodResult) -> bool:
    return result.method not in ("default", COUNTER, MINUTE_COUNTER, *evaluation.regressors)
