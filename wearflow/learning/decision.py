"""Whether a type's tools give a model that deserves to be put in force. It is pure: no clock, no chance.

A new model has to pass three tests.

1. The signals follow a tool's life, beyond any doubt. This takes in every cut, so a few tools can show it.
2. On tools left out, its error is clearly below that of counting cuts, and of counting minutes.
3. It is no worse than the model in use, on the tools that neither has trained on.

A type is tried again and again, so the first two ask for more with every measured tool that has come. They go
by tools and not by readings, as one more reading of a tool leaves the others' scores nearly as they were.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from wearflow.errors import InputError
from wearflow.evaluation.force import evaluate
from wearflow.evaluation.force_scores import (
    LEAVE_ONE_OUT,
    Comparison,
    MethodResult,
    Score,
    compare,
    curve_of,
    mean_score,
    score_curve,
    scored_readings,
)
from wearflow.force.model import DEFAULT_METHOD, ForceModel, train
from wearflow.force.readings import screen_readings
from wearflow.force.recorded import as_recorded, relative_history
from wearflow.force.step import follow
from wearflow.hmm.default import reference_cuts
from wearflow.hmm.default.survey import chance_of_a_trend, survey
from wearflow.hmm.default.training import TUNING
from wearflow.hmm.interface import Estimate, ToolHistory
from wearflow.learning.verdict import LEAST_NEW_TOOLS, LEAST_TOOLS, Verdict
from wearflow.records.learning import LeftOutScore

_TREND_ODDS = 1_000
"""Times the square of the measured tools. Over all tries, luck then gives such odds once in 2,500 types."""
_LUCKY_LEAD = 0.4
"""Over the root of the tools: the lead that luck can give a signal which only drifts, as a counter does."""
_WITHDRAWING_LEAD = 0.1
"""A counter's, over the model in use. A lead is a share of the rival's error."""


@dataclass(frozen=True)
class InUse:
    """The learned model in force."""

    model: ForceModel
    trained_on: Collection[str]
    outdated: bool = False
    """A reading that it was trained on is undone, or proves to be of another cut, so it is void."""


def decide(
    tools: Sequence[ToolHistory],
    in_use: InUse | None = None,
    measured_so_far: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> tuple[Verdict, ForceModel | None]:
    """The verdict, with the new model if that is `adopted`.

    `tools` are the type's latest, with readings or without. `measured_so_far` counts the earlier ones too.
    """
    if in_use and in_use.outdated:
        verdict, model = decide(tools, None, 0, progress)
        return verdict if model else replace(verdict, withdraws=True), model
    tools, suspects = screen_readings([as_recorded(tool) for tool in tools])
    measured = {tool.tool: tool for tool in tools if scored_readings(tool).any()}
    said = Verdict("too_few", suspects=tuple(suspects))
    new = [name for name in measured if in_use and name not in in_use.trained_on]
    if in_use and (len(new) < LEAST_NEW_TOOLS or len(measured) < LEAST_TOOLS):
        return replace(said, outcome="waiting"), None
    if len(measured) < LEAST_TOOLS:
        return said, None
    tries = len(measured) if in_use else max(len(measured), measured_so_far)
    trending = _signals_trend(tools, tries)
    if not (trending or in_use):
        return replace(said, outcome="no_trend"), None

    found = evaluate(
        tools, methods=[DEFAULT_METHOD], sweeps=False, halves=False, life=False, progress=progress
    )
    if found.failures:
        raise InputError(found.failures[0].problem)
    ours, *counters = found.results
    said = replace(said, outcome="no_lead" if trending else "no_trend", fit=_score(ours, counters))
    lead = _LUCKY_LEAD / math.sqrt(len(ours.tools))
    better = trending and all(_clear_lead(compare(ours, counter), tries, lead) for counter in counters)
    if in_use:
        theirs = _result("in use", {name: _followed(in_use.model, measured[name]) for name in new})
        ours, *counters = (
            _result(one.method, {name: one.tools[name] for name in new}) for one in found.results
        )
        if better and ours.score.rmse_um > theirs.score.rmse_um:
            said, better = replace(said, outcome="no_gain"), False
        beaten = len(new) >= LEAST_TOOLS and any(
            _clear_lead(compare(one, theirs), tries, _WITHDRAWING_LEAD) for one in counters
        )
        said = replace(said, since=_score(theirs, counters), withdraws=beaten and not better)
    if not better:
        return said, None
    model = train(tools)
    if not model.feature_names:  # it would only be another counter
        return replace(said, outcome="no_trend"), None
    return replace(said, outcome="adopted"), model


def _signals_trend(tools: Sequence[ToolHistory], tries: int) -> bool:
    first_cuts = reference_cuts(tools)
    surveyed = [
        survey(relative_history(tool, first_cuts), tool.feature_names, (), None, 1.0, TUNING)
        for tool in tools
        if len(tool.cuts)
    ]
    chance = chance_of_a_trend(surveyed)
    return chance > (1 - chance) * _TREND_ODDS * tries**2


def _clear_lead(found: Comparison, tries: int, lead: float) -> bool:
    """By a margin, on most tools, and so steadily that luck would do it in under one of `tries` cases."""
    steady = found.p is None or found.p / 2 < 1 / tries
    return steady and 2 * found.wins > found.tools and found.rmse_um <= (1 - lead) * found.rival_rmse_um


def _followed(model: ForceModel, tool: ToolHistory) -> Score:
    """Where the model can say nothing, as when the sensors have changed, it is taken to say no wear."""
    estimates = (cut.estimate or Estimate(0.0, 0.0, 0.0) for cut in follow(model, tool))
    return score_curve(tool, curve_of(tool.cuts, estimates))


def _result(method: str, scores: Mapping[str, Score]) -> MethodResult:
    return MethodResult(method, LEAVE_ONE_OUT, len(scores), mean_score(scores.values()), scores, {})


def _score(ours: MethodResult, counters: Sequence[MethodResult]) -> LeftOutScore:
    found = compare(ours, min(counters, key=lambda counter: counter.score.rmse_um))
    return LeftOutScore(
        tools=found.tools, error_um=found.rmse_um, counter_error_um=found.rival_rmse_um, wins=found.wins
    )
