"""One tool's ledger of cuts in the force flow."""

import json
from typing import Any

Plain = dict[str, Any]

_SPAN = ("stream", "first_sample", "start_s", "end_s", "missing_samples", "truncated")


def from_v1(stored: Plain) -> Plain:
    """The old filter's state is dropped, and the kept cuts are folded again at the next one."""
    if stored.get("tombstone"):
        ledger: Plain = {"base": {}, "head": None, "weight": 0, "entries": (), "pending": ()}
        return {"ledger": ledger, "facts": {"closed": True}, "unsent": {}, "sent": {}}
    old, base = stored["ledger"], stored["ledger"]["base"]
    count = base["state"]["cut"] if base["state"] else 0
    facts = {name: stored[name] for name in ("tool_type", "model_id", "took_over", "retired_us")}
    claims = [entry[4] for entry in (*old["entries"], *old["pending"])]
    facts |= {"last_cut_us": stored["active_us"], "highest_claim": max(claims, default=0)}
    return {
        "ledger": {
            "base": {
                "state": {"count": count} if count else None,
                "weight": base["weight"],
                "place": base["key"] or (-1, 0, ""),
            },
            "head": None,
            "weight": old["weight"],
            **{part: [_entry(stored, *entry) for entry in old[part]] for part in ("entries", "pending")},
        },
        "facts": {**facts, "judged_alone": bool(claims)},
        "unsent": {id: json.loads(cut) for id, cut in stored["unsent"].items()},
        "sent": {},
        "first_cuts": _first_cuts(base["state"]) if count else None,
    }


def _entry(stored: Plain, time_us: int, rank: int, id: str, data: Any, number: int, *_: int) -> Plain:
    machine, *span, conditions, clipped, names, packed = data
    cut = {"tool": stored["tool"], "tool_type": stored["tool_type"], "machine": machine, "number": number}
    cut |= {"names": names, "packed": packed, "conditions": conditions, "clipped": clipped}
    kept = {"cut": cut, "span": dict(zip(_SPAN, span, strict=True))}
    return {"time_us": time_us, "rank": rank, "id": id, "data": kept}


def _first_cuts(state: Plain) -> Plain | None:
    """The default model read a tool against these, and its filter held them. The paper's need none."""
    memories = (state["filter"] or {}).get("signals", ())
    if first := next((memory for memory in memories if memory["fresh"]), None):
        return {"model_id": state["model_id"], "values": first["first"], "conditions": first["conditions"]}
    return None
