"""The per-tool step: a judged cut gives the tool's load, its alerts and, with a model, its wear."""

from dataclasses import dataclass, replace
from typing import Any

from wearflow.force import model as force_model
from wearflow.force.cut import Cut
from wearflow.force.model import FilterState, ForceModel
from wearflow.force.monitor.health import listed, signal_health
from wearflow.force.monitor.load import Load, follow_load
from wearflow.force.operations import Judgement, References, judge
from wearflow.force.operations.baseline import Baseline, observe
from wearflow.force.recorded import as_recorded
from wearflow.hmm.interface import Estimate, ToolHistory
from wearflow.records.condition import SignalHealth
from wearflow.records.outlook import Outlook
from wearflow.settings.catalogue import WatchRules


@dataclass(frozen=True)
class Age:
    """What a tool had done before its first cut here."""

    cuts: int = 0
    cutting_s: float = 0.0
    wear_um: float | None = None


@dataclass(frozen=True)
class ToolState:
    """What is kept of one tool between its cuts."""

    cut: int = 0
    load: Load | None = None
    model_id: str | None = None
    baseline: Baseline | None = None
    filter: FilterState | None = None
    own_references: References | None = None
    """Only while it is judged alone."""
    stepped_at: int = 0
    """The last cut at which a level stepped."""


@dataclass(frozen=True)
class Assessment:
    """All that one cut says of its tool."""

    cut: int
    operation: str
    part: int
    health: SignalHealth
    notes: tuple[str, ...]
    model_id: str | None = None
    estimate: Estimate | None = None
    outlook: Outlook | None = None
    counting: bool = False
    """Where there is no estimate to say so."""

    def fields(self) -> dict[str, Any]:
        """Those of a `CutRecord` that are not measured."""
        shown = ("wear_um", "wear_low_um", "wear_high_um", "out_of_range", "counting")
        wear = {name: getattr(self.estimate, name) for name in shown} if self.estimate else {}
        return {name: value for name, value in vars(self).items() if name != "estimate"} | wear


TOO_COARSE = "The load is too coarse or too unsteady here to show wear, so minutes and parts are counted."
_NO_MODEL = "No model serves this tool, so the signals give load, not micrometres."
_PARTLY = "This cut was only partly recorded; it counts, but its signal is not used."
NEW = Age()
USUAL = WatchRules()


def assess(
    model: ForceModel | None,
    state: ToolState | None,
    cut: Cut,
    judgement: Judgement | None,
    age: Age = NEW,
    rules: WatchRules = USUAL,
) -> tuple[ToolState, Assessment]:
    """The one pure step behind live use, replay and evaluation. A new tool's state is None.

    With no `judgement` from its machine, the cut is judged against this tool's own earlier cuts.
    """
    state, own = state or ToolState(), None
    if judgement is None:
        own, judgement = judge(state.own_references or References("own"), cut, rules.margin(cut.tool_type))
    load = follow_load(state.load, cut, judgement, rules.load_growths.pick(cut.tool_type))
    stepped_at = (
        cut.number
        if judgement.stepped and judgement.everywhere and not judgement.breakage
        else state.stepped_at
    )
    after = ToolState(max(state.cut, cut.number), load, None, None, None, own, stepped_at)
    clipping = (f"{listed(cut.clipped)} clipped, and is not used; widen its range.",) if cut.clipped else ()
    said = Assessment(
        cut.number, judgement.operation, judgement.part, signal_health(judgement, load), clipping
    )
    too_coarse = cut.too_coarse and judgement.verdict != "air"
    if model is None:
        note = TOO_COARSE if too_coarse else _NO_MODEL
        return after, replace(said, notes=(note, *clipping), counting=too_coarse)

    baseline, before = (state.baseline, state.filter) if state.model_id == model.id else (None, None)
    # A control's cut with no readable load does not tell whether the model is one of such signals.
    if before is None and cut.sample_rate_hz is None and (too_coarse or not cut.names):
        return after, replace(said, notes=(TOO_COARSE if too_coarse else _PARTLY,), counting=True)
    names, said = model.feature_names, replace(said, model_id=model.id)
    missing = len(names) - len(cut.only(names).names) if cut.names and not cut.clipped else 0
    if missing and missing == len(names) and before is None:
        return after, replace(
            said, notes=(f"The cut has none of the features that the model needs, such as {names[0]}.",)
        )
    baseline, observation = observe(baseline, names, cut, judgement, model.reference_cuts)
    observation = replace(observation, used_cuts=age.cuts, used_s=age.cutting_s, used_um=age.wear_um)
    filtered, estimate = force_model.step(model, before, observation)
    differences = model.setup.differences(cut)
    if other_rate := model.setup.other_rate(cut):
        estimate = replace(estimate, out_of_range=True)
    remarks = {
        _PARTLY: not cut.names and not too_coarse,
        TOO_COARSE: too_coarse,
        "This cut stands out from the others of its operation; it counts, but its signal is not used.": (
            judgement.verdict == "odd"
        ),
        f"A level stepped at cut {stepped_at}, as from a changed gain; that is not read as wear.": stepped_at,
        "Some of the model's features are missing.": missing,
        "A faulty sensor is left out, so the interval is wider.": judgement.faults,
        f"These signals differ from the model's: {'; '.join(differences)}.": differences,
        "Signals or conditions are out of the training range, so the estimate is less sure.": (
            estimate.out_of_range and not other_rate
        ),
        "The model is only counting the work done here; it reads no signal.": estimate.counting,
        "The estimate is at the top of the model's range; the wear may be higher.": estimate.saturated,
    }
    return replace(after, model_id=model.id, baseline=baseline, filter=filtered), replace(
        said,
        estimate=estimate,
        outlook=force_model.outlook(model, filtered, observation),
        notes=(*clipping, *(remark for remark, applies in remarks.items() if applies)),
    )


def follow(model: ForceModel | None, history: ToolHistory) -> list[Assessment]:
    """A whole tool through the live step."""
    state, found = None, []
    for cut, judgement in as_recorded(history).judged:
        state, assessment = assess(model, state, cut, judgement)
        found.append(assessment)
    return found
