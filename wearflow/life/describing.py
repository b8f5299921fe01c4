"""A step of a tool's record as the `WearRecord` that is sent, with its notes in words."""

from collections.abc import Iterator

from wearflow.life.evidence import Measurement, Verdict
from wearflow.life.inputs import SOURCES, LifeEntry
from wearflow.life.record import Step
from wearflow.life.standing import left_of, standing_of, state_name
from wearflow.life.state import RecordState
from wearflow.records.base import derive_id, from_us
from wearflow.records.results import WearRecord
from wearflow.settings.catalogue import LifeRules

_REMAINING = [
    (f"remaining_{unit}", f"remaining_low_{unit}", f"remaining_high_{unit}")
    for unit in ("cuts", "minutes", "parts")
]


def wear_record(
    tool: str, entry: LifeEntry, step: Step | None, revision: int, rules: LifeRules, outdates: bool
) -> WearRecord:
    """A withdrawn entry has no step, and its record says nothing but which point goes."""
    if step is None:
        nothing = RecordState(time_us=entry.time_us)
        step = Step(nothing, standing_of(nothing, rules), Verdict(), None, [])
    state, standing = step.state, step.standing
    wear, held, oldest = standing.wear, state.evidence.held, state.reach.oldest
    remaining = zip(_REMAINING, left_of(state, standing), strict=True)
    fields = {
        "tool": tool,
        "tool_type": state.tool_type,
        "machine": state.machine,
        "time": from_us(state.time_us),
        "revision": revision,
        "point": entry.id,
        "source": SOURCES[entry.rank],
        "withdrawn": entry.withdrawn,
        "outdates": outdates,
        "cut": state.cut,
        "state": state_name(state, standing, rules),
        "wear_um": wear and wear.wear_um,
        "wear_low_um": wear and wear.wear_low_um,
        "wear_high_um": wear and wear.wear_high_um,
        "limit_um": standing.limit_um,
        **{name: left and left[at] for names, left in remaining for at, name in enumerate(names)},
        "operation": state.last_cut.operation,
        "used_minutes": standing.used.minutes,
        "used_parts": standing.used.parts_begun,
        "counting": state.last_cut.counting or bool(standing.counted or (wear and state.unmeasured)),
        "age_unknown": state.age_unknown,
        "held": held and held.measurement.point,
        "open_from": oldest and from_us(oldest[0]),
        "open_from_cut": oldest[1] if oldest else 0,
        "measured_um": step.measured_um,
        "wear_class": state.inspection and state.inspection.wear_class,
        "load_growth": state.last_cut.health.load_growth,
        "out_of_range": state.last_cut.out_of_range,
        "alerts": tuple(alert.kind for alert in step.raised),
        "open_alerts": state.episodes.open,
        "acknowledged": state.episodes.acknowledged,
        "notes": (*state.last_cut.notes, *_notes(step, rules)),
    }
    return WearRecord.model_validate({**fields, "id": derive_id(repr(tuple(fields.values())))})


def _notes(step: Step, rules: LifeRules) -> Iterator[str]:
    state, (wear, limit_um, _, count) = step.state, step.standing
    if held := state.evidence.held:
        yield (
            f"{_named(held.measurement)} and the estimate of {held.estimate_um:.0f} µm disagree. Wear does "
            "not fall, so it is held: measure again, confirm it or undo it."
        )
    if suspect := state.evidence.suspect:
        yield f"{_named(suspect.measurement)} is far more than expected. If it is wrong, undo it."
    if step.verdict.overrules:
        for wrong in step.verdict.replaced:
            yield f"{_named(wrong)} is taken to be wrong, and no longer counts."
    if state.age_unknown:
        yield "It was in use when first seen, so it may be far more worn. Give its age, or a reading."
    position = state.continuity.last
    if position.lost_cuts or position.lost:
        yield "The force flow began this tool again, so its earlier cuts and wear are added. Measure it."
    life = rules.lives.pick(state.tool_type)
    if count and count.learned:
        tools = "one retired tool" if count.learned == 1 else f"{count.learned} retired tools"
        yield f"Its use and its load are only compared with those of {tools} of its type."
    elif count:
        yield "Its use is only counted, against the planned life of its type."
    elif life and (life.minutes or life.parts) and position.cut and state.last_cut.wear_um is None:
        yield f"Its planned life is not counted, as its cuts have no {'length' if life.minutes else 'part'}."
    if wear and state.unmeasured:
        yield "The wear is carried on from the last measurement by counting cuts."
    if wear and not limit_um:
        yield "No wear limit is set for this type of tool."
    if state.inspection and state.inspection.problem:
        yield f"A photo of the last inspection has no result: {state.inspection.problem}."


def _named(measurement: Measurement) -> str:
    return f"A {'photo' if measurement.inspection else 'reading'} of {measurement.vb_um:.0f} µm"
