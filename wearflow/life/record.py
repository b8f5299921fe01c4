"""A tool's record, moved on by one input after another in event order. Every step is pure."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from wearflow.life import alerts, continuity, evidence, fusion, photos, usage
from wearflow.life.alerts import Raised
from wearflow.life.evidence import Measurement, Verdict
from wearflow.life.inputs import SOURCES, AlarmFacts, CutFacts, EventFacts, LifeEntry, PhotoFacts, read_entry
from wearflow.life.retirements import UsualLives
from wearflow.life.standing import Standing, limit_of, standing_of
from wearflow.life.state import RecordState
from wearflow.records.events import ANSWERS
from wearflow.settings.catalogue import LifeRules


class Step(NamedTuple):
    """What one input did."""

    state: RecordState
    standing: Standing
    verdict: Verdict
    measured_um: float | None
    raised: list[Raised]


def advance(
    rules: LifeRules, lives: Mapping[str, UsualLives], before: RecordState | None, entry: LifeEntry
) -> tuple[RecordState, Step]:
    """The state after one input, and what there is to say of it."""
    state, facts = before or RecordState(), read_entry(entry)
    first_seen = SOURCES[entry.rank] in ("mounted", "cut")
    state = replace(
        state,
        time_us=state.time_us if entry.follows and before else entry.time_us,
        cut=max(state.cut, entry.follows),
        machine=facts.machine or state.machine,
        tool_type=facts.tool_type or state.tool_type,
        found=facts.age_unknown if state.found is None and first_seen else state.found,
    )
    verdict, measured_um = Verdict(), None
    if isinstance(facts, CutFacts):
        state = _after_cut(state, facts, entry)
    elif isinstance(facts, PhotoFacts):
        facts = photos.screened(facts, _is_used(state))
        (state, verdict), measured_um = _after_photo(state, facts, entry, rules), facts.vb_max_um
    elif not isinstance(facts, AlarmFacts):
        (state, verdict), measured_um = _after_event(state, facts, entry, rules), facts.vb_um
    if verdict.taken:
        read = any(taken.inspection is None for taken in verdict.taken)
        state = replace(state, unmeasured=False, read=state.read or read)

    of_type = lives.get(state.tool_type or "")
    standing = standing_of(state, rules, of_type.at(state.time_us) if of_type else None)
    causes = _wear_causes(state, standing, verdict, rules.warning_share(state.tool_type))
    episodes, raised = alerts.review(state.episodes, causes, state.last_cut.health, facts, state.time_us)
    reach = state.reach.plus(state.time_us, state.continuity.last.cut)
    state = replace(state, episodes=episodes, reach=reach)
    return state, Step(state, standing, verdict, measured_um, raised)


def _after_cut(state: RecordState, cut: CutFacts, entry: LifeEntry) -> RecordState:
    own = cut.estimate
    carried = continuity.after_cut(state.continuity, entry.cut, entry.revision, own)
    number, estimate = carried.last.cut, carried.last.estimate if own else None
    part = None if cut.part is None else (state.machine or "", cut.part)
    life_cuts = cut.outlook.life_cuts if cut.outlook else None
    return replace(
        state,
        cut=number,
        # One cut may have been under way. A second shows that the tool is still in use.
        retired=state.retired and not state.cut_since_retired,
        cut_since_retired=state.retired,
        last_cut=cut,
        continuity=carried,
        usage=usage.after_cut(state.usage, part, cut.cutting_s),
        evidence=evidence.after_cut(state.evidence, number, estimate, life_cuts),
        inspection=_closed(state.inspection),
        unmeasured=own is None,
    )


def _after_photo(
    state: RecordState, photo: PhotoFacts, entry: LifeEntry, rules: LifeRules
) -> tuple[RecordState, Verdict]:
    inspection, weighed, verdict = photos.after_photo(
        state.inspection, state.evidence, photo, entry.id, entry.follows or state.cut, limit_of(state, rules)
    )
    return replace(state, inspection=inspection, evidence=weighed), verdict


def _after_event(
    state: RecordState, event: EventFacts, entry: LifeEntry, rules: LifeRules
) -> tuple[RecordState, Verdict]:
    kind, held = SOURCES[entry.rank], state.evidence.held
    if kind in ("mounted", "retired"):
        retired_us = entry.time_us if kind == "retired" else None
        return replace(
            state,
            retired=kind == "retired",
            retired_us=retired_us,
            reason=event.reason,
            cut_since_retired=False,
        ), Verdict()
    if kind in ANSWERS:
        return replace(
            state, episodes=alerts.answered(state.episodes, event, kind == "false_alert")
        ), Verdict()
    if kind == "age":
        return replace(state, age=usage.Age(event.used_cuts, event.used_minutes, event.used_parts)), Verdict()
    if event.vb_um is not None:
        reading = Measurement(entry.id, entry.follows or state.cut, event.vb_um, event.error_um)
        weighed, verdict = evidence.weigh(state.evidence, reading, limit_of(state, rules), state.age_unknown)
    elif kind == "confirm" and held and event.entry in (None, held.measurement.point):
        weighed, verdict = evidence.confirm(state.evidence)
    else:
        return state, Verdict()
    inspection = _closed(state.inspection)
    if inspection and verdict.taken:  # a width outranks a class
        inspection = replace(inspection, most_worn=False)
    return replace(state, evidence=weighed, inspection=inspection), verdict


def _closed(inspection: photos.Inspection | None) -> photos.Inspection | None:
    return replace(inspection, before=None) if inspection and inspection.before else inspection


def _is_used(state: RecordState) -> bool:
    wear = fusion.current(state.evidence.belief)
    return bool(state.cut or state.found or (wear and wear.wear_low_um > 0))


def _wear_causes(state: RecordState, standing: Standing, verdict: Verdict, share: float) -> dict[str, str]:
    """An alert lingers against a wavering estimate, but not against one that proved wrong."""
    lingering = () if verdict.overrules else state.episodes.open
    causes = alerts.wear_causes(standing.wear, standing.limit_um, standing.counted, share, lingering)
    seen = state.inspection
    if not causes and seen and seen.most_worn and not (standing.limit_um and seen.worst):
        return {"wear_warning": f"A photo shows the most worn class, “{seen.wear_class}”."}
    return causes
