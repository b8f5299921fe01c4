"""A tool's record, moved on by one input after another in event order. Every step is pure."""

from typing import Any

from wearflow.hmm.interface import Estimate
from wearflow.life import fusion
from wearflow.life.alerts import Raised, review_alerts, tool_state
from wearflow.life.inputs import read_entry
from wearflow.life.remaining import remaining_cuts
from wearflow.records.base import from_us
from wearflow.records.outlook import Outlook
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.untyped_ledger import Entry, State

Facts = dict[str, Any]

_NEW: State = {
    "cut": 0,
    "time_us": None,
    "machine": None,
    "tool_type": None,
    "retired": False,
    "belief": None,
    "last_cut": {},
    "guessed": False,
    "inspection": None,
    "open_alerts": {},
    "episodes": {},
    "faulty_channels": [],
}


def advance(
    limits_um: ByToolType[float], before: State | None, entry: Entry
) -> tuple[State, tuple[Facts, list[Raised]]]:
    """Gives the fields of the `WearRecord` after this input, and the alerts that it raises."""
    state, (source, facts) = dict(before or _NEW), read_entry(entry)
    if not entry.follows or state["time_us"] is None:
        state["time_us"] = entry.time_us
    misnumbered = _misnumbered(state, entry)
    if not misnumbered:
        state["cut"] = max(state["cut"], entry.cut, entry.follows)
    elif _shows_no_more_wear(state, facts):
        facts = {}
    state["machine"] = facts.get("machine") or state["machine"]
    state["tool_type"] = facts.get("tool_type") or state["tool_type"]
    if source in ("mounted", "cut", "retired"):  # a tool may be measured after it is retired
        state["retired"] = source == "retired"
    if source == "cut":
        _cut(state, facts)
    outlook = Outlook(**state["last_cut"]["outlook"]) if "outlook" in state["last_cut"] else None
    limit_um = limits_um.pick(state["tool_type"]) or (outlook.limit_um if outlook else None)
    if source == "reading" and facts:
        state["belief"] = fusion.after_measurement(state["belief"], facts["vb_um"], facts["error_um"])
        state["inspection"] = state["inspection"] and {
            **state["inspection"],
            "open": False,
            "most_worn": False,
        }
    elif source == "photo" and facts:
        _photo(state, facts, limit_um)

    state["guessed"] &= misnumbered or not {"vb_um", "vb_max_um"} & facts.keys()
    wear = fusion.current(state["belief"])
    remaining = remaining_cuts(outlook, state["cut"], wear, limit_um) if wear and limit_um else None
    raised = review_alerts(state, wear, limit_um)
    if "breakage" in state["open_alerts"] and remaining:
        remaining = (0.0, 0.0, 0.0)
    inspection = state["inspection"] or {}
    fields = {
        **{name: state[name] for name in ("cut", "machine", "tool_type")},
        **{name: getattr(wear, name, None) for name in ("wear_um", "wear_low_um", "wear_high_um")},
        **dict(
            zip(
                ("remaining_cuts", "remaining_low_cuts", "remaining_high_cuts"),
                remaining or [None] * 3,
                strict=True,
            )
        ),
        "time": from_us(state["time_us"]),
        "source": source,
        "state": tool_state(state, wear, limit_um),
        "limit_um": limit_um,
        "measured_um": facts.get("vb_um", facts.get("vb_max_um")),
        "wear_class": inspection.get("wear_class"),
        "load_growth": state["last_cut"].get("health", {}).get("load_growth"),
        "out_of_range": state["last_cut"].get("out_of_range", False),
        "alerts": tuple(alert.kind for alert in raised),
        "open_alerts": tuple(state["open_alerts"]),
        "notes": _notes(state, wear, limit_um, entry.follows if misnumbered else None),
    }
    return state, (fields, raised)


def _misnumbered(state: State, entry: Entry) -> bool:
    """It names a cut that the tool has not made, though the tool has worked on since its time.

    Such an input stays the tool's last, so at its word it would hide all the wear to come.
    A dataset's readings have no time, and go by their number alone.
    """
    cutting = bool(state["last_cut"]) and not state["retired"]
    return cutting and entry.follows > state["cut"] and 0 < entry.time_us < state["time_us"]


def _shows_no_more_wear(state: State, facts: Facts) -> bool:
    wear, measured_um = fusion.current(state["belief"]), facts.get("vb_um", facts.get("vb_max_um"))
    return wear is not None and measured_um is not None and measured_um <= wear.wear_um


def _cut(state: State, facts: Facts) -> None:
    bounds = [facts.get(name) for name in ("wear_um", "wear_low_um", "wear_high_um")]
    estimate = (
        None if None in bounds else Estimate(facts["wear_um"], facts["wear_low_um"], facts["wear_high_um"])
    )
    life_cuts = facts.get("outlook", {}).get("life_cuts")
    state["belief"] = fusion.after_cut(state["belief"], state["cut"], estimate, life_cuts)
    state["last_cut"], state["guessed"] = facts, estimate is None
    state["inspection"] = state["inspection"] and {**state["inspection"], "open": False}


def _photo(state: State, facts: Facts, limit_um: float | None) -> None:
    """Of one inspection's edges only the worst counts, so a worse edge takes the place of an earlier one."""
    seen = state["inspection"]
    if not seen or seen["id"] != facts["inspection"]:
        seen = {
            "id": facts["inspection"],
            "open": False,
            "vb_um": -1.0,
            "rank": -1.0,
            "chances": [],
            "problem": None,
        }
        if (
            state["inspection"] and "problem" in facts
        ):  # a spoiled photo does not clear what the last one showed
            seen |= {key: state["inspection"].get(key) for key in ("wear_class", "most_worn")}
    seen = {**seen, "problem": facts.get("problem") or seen["problem"]}
    if not seen["open"]:
        seen.update(open=True, before=state["belief"])
    classes: dict[str, float] = facts.get("class_probabilities", {})
    worse = False
    if facts.get("wear_class") in classes:
        place = list(classes).index(facts["wear_class"])
        if (rank := place + list(classes.values())[-1] / 2) > seen["rank"]:
            seen.update(rank=rank, wear_class=facts["wear_class"], most_worn=place == len(classes) - 1)
            seen["chances"], worse = list(classes.values()), seen["vb_um"] < 0
    if facts.get("vb_max_um", -1.0) > seen["vb_um"]:
        seen["vb_um"] = facts["vb_max_um"]
        error_um = fusion.photo_error_um(seen["vb_um"], facts.get("pixel_size_um", 1.0))
        state["belief"] = fusion.after_measurement(seen["before"], seen["vb_um"], error_um)
    elif worse and limit_um:
        state["belief"] = fusion.after_class(seen["before"], seen["chances"], limit_um)
    state["inspection"] = seen


def _notes(
    state: State, wear: Estimate | None, limit_um: float | None, unmade_cut: int | None
) -> tuple[str, ...]:
    notes = list(state["last_cut"].get("notes", ()))
    if wear and state["guessed"]:
        notes.append("The wear is carried on from the last measurement by counting cuts.")
    if wear and not limit_um:
        notes.append("No wear limit is set for this type of tool.")
    if problem := (state["inspection"] or {}).get("problem"):
        notes.append(f"A photo of the last inspection has no result: {problem}.")
    if unmade_cut:
        notes.append(
            f"A measurement names cut {unmade_cut}, which this tool has not made; it cannot lower the wear."
        )
    return tuple(notes)
