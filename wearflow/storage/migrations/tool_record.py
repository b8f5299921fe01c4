"""The life flow's state of one tool."""

from typing import Any

Plain = dict[str, Any]

_ENTRY = ("time_us", "rank", "id", "data", "cut", "follows", "revision")
_WEAR = ("wear_um", "wear_low_um", "wear_high_um")
_ERROR = ("lasting_um", "fading_um", "lasting_variance", "fading_variance", "covariance")
_READING_RANK = 3
_MILESTONE_INPUTS = 250
_MILESTONES = 19


def from_v1(old: Plain) -> Plain:
    """Version 1 kept dicts and lists. Its entries hold the same JSON, and so stay as they are."""
    if old.get("tombstone"):
        empty: Plain = {"base": {}, "head": None, "weight": 0, "entries": (), "pending": ()}
        return {"tool": "", "ledger": empty, "sent": {}, "raisers": (), "closed": True}
    ledger, base = old["ledger"], old["ledger"]["base"]
    entries, pending = (
        [dict(zip(_ENTRY, e, strict=True)) for e in ledger[n]] for n in ("entries", "pending")
    )
    base_state = base["state"] and _state(base["state"])
    if base_state:  # it has passed the horizon, so nothing before it can be changed
        milestone = (base["state"]["time_us"], base["cut"])
        base_state["reach"] = {"inputs": _MILESTONES * _MILESTONE_INPUTS, "milestones": [milestone]}
    head = ledger["head"] and _state(ledger["head"])
    if head:
        head["reach"] = _reach(base_state["reach"] if base_state else None, entries)
        head["read"] = any(entry["rank"] == _READING_RANK for entry in entries)
    new_base = {"state": base_state, "weight": base["weight"], "place": base["key"] or (-1, 0, "")}
    new_ledger = {"base": {**new_base, "cut": base["cut"]}, "head": head, "weight": ledger["weight"]}
    return {
        "tool": old["tool"] or "",
        "ledger": {**new_ledger, "entries": entries, "pending": pending},
        "sent": old["alerted"],
        "raisers": (),
    }


def _state(old: Plain) -> Plain:
    belief, seen = _belief(old["belief"]), old["inspection"]
    open_alerts = [
        k for k in old["open_alerts"] if k != "wear_warning" or "wear_limit" not in old["open_alerts"]
    ]
    # A reading may have named a later cut than the last one made. The force flow goes on from the latter.
    position = {"cut": belief.get("cut", 0), "estimate": belief.get("filter")}
    return {
        **{name: old[name] for name in ("time_us", "cut", "machine", "tool_type", "retired", "last_cut")},
        "continuity": {"last": position},
        "evidence": {"belief": belief},
        "inspection": seen and _inspection(seen, old["cut"]),
        "found": False,
        "unmeasured": old["guessed"],
        "episodes": {
            "open": open_alerts,
            "counts": old["episodes"],
            "faulty_channels": old["faulty_channels"],
            "damage": {"judged": 0 if "breakage" in open_alerts else None},
        },
    }


def _belief(old: Plain | None) -> Plain:
    if old is None:
        return {}
    anchor = old["anchor"] and dict(zip(("cut", "wear_um", "sigma_um"), old["anchor"], strict=True))
    return {
        "cut": old["cut"],
        "filter": old["filter"] and dict(zip(_WEAR, old["filter"], strict=False)),
        "error": old["error"] and dict(zip(_ERROR, old["error"], strict=True)),
        "anchor": anchor and {**anchor, "measured": old["measured"]},
        "start_um": old["start_um"],
    }


def _inspection(old: Plain, cut: int) -> Plain:
    worst = {"point": "", "cut": cut, "vb_um": old["vb_um"], "error_um": 0.0, "inspection": old["id"]}
    return {
        "id": old["id"],
        "before": {"belief": _belief(old["before"])} if old["open"] else None,
        "worst": worst if old["vb_um"] >= 0 else None,
        "class_rank": old["rank"],
        "wear_class": old.get("wear_class"),
        "most_worn": bool(old.get("most_worn")),
        "problem": old["problem"],
    }


def _reach(base: Plain | None, entries: list[Plain]) -> Plain:
    inputs, milestones = (base["inputs"], list(base["milestones"])) if base else (0, [])
    time_us, cut = milestones[-1] if milestones else (0, 0)
    for entry in entries:
        inputs, cut = inputs + 1, max(cut, entry["cut"])
        time_us = time_us if entry["follows"] else entry["time_us"]
        if inputs % _MILESTONE_INPUTS == 0:
            milestones.append((time_us, cut))
    return {"inputs": inputs, "milestones": milestones[-_MILESTONES:]}
