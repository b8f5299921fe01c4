"""A machine's cut windows."""

from typing import Any

import numpy as np

from wearflow.storage.migrations import Plain


def from_v1(old: Plain) -> Plain:
    """Version 1 kept a gate and a finder side by side, and clipping apart from what else the headers said."""
    stream = old["stream"]
    if stream is None:
        return {"stream": None, "earlier": old["earlier"], "delimiter": None, "assembly": None}
    gate, cut = old["gate"], old["open"]
    zeros = gate["zeros"] if gate and tuple(gate["channels"]) == tuple(stream["channels"]) else {}
    return {
        "stream": {
            **_only(stream, "machine", "name", "rate_hz", "channels", "next_sample"),
            "sections": _sections(stream),
        },
        "earlier": old["earlier"],
        "delimiter": _delimiter(old),
        "assembly": {
            "zeros": {"channels": stream["channels"], "by_tool": zeros},
            "open_cut": cut and _open_cut(cut, old["finder"]),
        },
    }


def _only(fields: Plain, *names: str) -> Plain:
    return {name: fields[name] for name in names}


def _labels(said: Plain, clipped: tuple[str, ...] = ()) -> Plain:
    new: Plain = {"age_unknown": False, "operation": None, "part": None, "roles": {}, "clipped": clipped}
    return _only(said, "tool", "tool_type", "cut", "flutes", "conditions") | new


def _sections(stream: Plain) -> list[Plain]:
    stamps, clips = stream["stamps"], stream["clips"]
    borders = {stamp["from"] for stamp in stamps} | {border for clip in clips for border in clip[:2]}
    sections = []
    for border in sorted(border for border in borders if border < stream["next_sample"])[-256:]:
        stamp = next((stamp for stamp in reversed(stamps) if stamp["from"] <= border), stamps[0])
        clipped = tuple(name for first, end, names in clips if first <= border < end for name in names)
        labels = _labels(stream | stamp["said"], clipped)
        sections.append({"first_sample": border, "labels": labels, "anchor": stamp["clock"]})
    return sections


def _delimiter(old: Plain) -> Plain | None:
    stream, gate, cut = old["stream"], old["gate"], old["open"]
    if old["finder"]:
        return {"finder": _finder(old["finder"], stream["after_gap"])}
    if stream["gated"]:
        return {
            "rate_hz": stream["rate_hz"],
            "idle": gate["air"],
            "idle_end": gate["air_end"],
            "open_samples": cut["next_sample"] - cut["fields"]["first_sample"] if cut else 0,
            **_only(gate, "between_cuts", "from_stream_start"),
        }
    return {"open_number": stream["cut"]} if cut else None


def _finder(finder: Plain, after_gap: bool) -> Plain:
    """Its noise floor was learnt with no roles, so it goes on with none until the tool or stream changes."""
    tape = finder["tape"]
    no_channel = np.zeros(len(tape["previous"]), np.bool_)
    pieces = [dict(zip(("position", "first_sample", "samples"), run, strict=True)) for run in tape["pieces"]]
    return {
        **_only(finder, "rate_hz", "tooth_hz", "cursor", "given", "air_from", "next_update", "engagement"),
        "forces": no_channel,
        "buffer": tape | {"unsigned": no_channel, "pieces": pieces},
        "after_gap": after_gap,
        "mode": {"new": "starting", "lead": "undecided"}.get(finder["mode"], finder["mode"]),
        "floor": finder["air"],
        "last_zero": finder["home"],
    }


def _open_cut(cut: Plain, finder: Any) -> Plain:
    fields, features, preview = cut["fields"], cut["features"], cut["preview"]
    return {
        "start": {
            **_only(fields, "first_sample", "time", "truncated"),
            "labels": _labels(fields | {"flutes": features["flutes"]}),
            "zero": cut["zero"],
            "shown_from": cut["next_shown"] - preview["position"],
            "provisional": bool(finder) and finder["mode"] == "lead",
        },
        **_only(cut, "next_sample", "next_shown"),
        **_only(fields, "missing_samples", "clipped"),
        "conditions": {"changes": [(0, fields["conditions"])], "stride": 1},
        "features": _only(features, "sums", "waiting"),
        "preview": _only(preview, "position", "step", "low", "high"),
    }
