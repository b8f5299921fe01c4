"""One cut of one tool: first the sensors are judged, then the edge, then the load."""

import math
from collections.abc import Iterable
from dataclasses import replace
from statistics import median, median_low
from typing import Any

from wearflow.force.monitor import breakage, silence, tracks
from wearflow.force.monitor.channels import LEVEL, MAX_CHANNELS, Reading, read, split
from wearflow.force.monitor.tracks import Job
from wearflow.hmm.interface import Observation
from wearflow.records.condition import SignalHealth

State = dict[str, Any]

_GROWN = math.log(1.4)
_GROWN_IN_RUN_IN = math.log(2.0)
_EASED = math.log(1.1)
_FALLEN = math.log(2.0)
_EASED_CUTS = 5
_LOUD = math.log(8.0)
_LOUD_CUTS = 5
_MAX_LOG_GROWTH = 50.0


def watch(state: State | None, observation: Observation) -> tuple[State, SignalHealth]:
    """The tool's next state, and the episodes that are open at this cut. `state` is None at first."""
    state = {name: _copied(part) for name, part in (state or _new_state()).items()}
    if observation.features:
        _take(state, observation)
    load = state["load"]
    return state, SignalHealth(
        load_growth=None if load is None else math.expm1(min(load, _MAX_LOG_GROWTH)),
        faults=state["faults"],
        faulty_channels=tuple(state["faulty"]),
    )


def without_faults(observation: Observation, health: SignalHealth) -> Observation:
    """The cut without the features of its faulty channels."""
    if not (faulty := health.faulty_channels):
        return observation
    starts = tuple(channel + joint for channel in faulty for joint in " _.-")
    ends = tuple(joint + channel for channel in faulty for joint in " _.-")

    def is_faulty(name: str) -> bool:
        channel = split(name)[0]
        return channel in faulty if channel else name.startswith(starts) or name.endswith(ends)

    return replace(observation, features={n: x for n, x in observation.features.items() if not is_faulty(n)})


def _new_state() -> State:
    return {
        "jobs": [],  # the latest first
        "sources": {},  # by channel: the feature that gives its level
        "levels": {},  # by channel: its last usual level, in whatever job
        "growths": {},  # by channel: its last known log growth
        "load": None,
        "peak": 0.0,  # of the load, since an episode last ended
        "eased_cuts": 0,
        "faults": {},
        "faulty": [],
    }


def _copied(part: Any) -> Any:
    return dict(part) if isinstance(part, dict) else part


def _take(state: State, observation: Observation) -> None:
    readings, understood = read(observation.features)
    state["jobs"] = tracks.enter(state["jobs"], observation.conditions, observation.cut)
    job, sources = state["jobs"][0], state["sources"]
    for channel, reading in readings.items():
        if channel not in sources and len(sources) < MAX_CHANNELS:
            sources[channel] = reading.source
    readings = {c: reading for c, reading in readings.items() if sources.get(c) == reading.source}
    live = {channel: reading for channel, reading in readings.items() if reading.level > -math.inf}

    changes = {}
    for channel, reading in live.items():
        if channel not in job["tracks"]:
            job["tracks"][channel] = tracks.begin(state["growths"].get(channel, 0.0))
        if known := tracks.usual(job["tracks"][channel], LEVEL):
            state["levels"][channel] = known[0]
        changes[channel] = reading.level - state["levels"].get(channel, reading.level)

    if understood:
        live = _check_sensors(state, job, readings, live, changes)
        if _check_edge(state, job, live):
            return
    else:  # any one such feature may be zero or negative in health
        _report_sensors(state, {} if live or not sources else {"every feature": "is zero or missing"})
    _learn(state, job, live, changes)
    if job["marks"] and live and breakage.undone(job["marks"], job["tracks"]):
        job["marks"] = []
        del state["faults"]["breakage"]
    if live:
        _check_load(state, job, understood)


def _check_sensors(
    state: State, job: Job, readings: dict[str, Reading], live: dict[str, Reading], changes: dict[str, float]
) -> dict[str, Reading]:
    """Returns the channels that show the tool cutting."""
    was_faulty = state["faulty"]
    seen = {channel: len(job["tracks"][channel]["recent"]) for channel in live}
    working = {c: change for c, change in changes.items() if seen[c] and c not in was_faulty}
    in_air = silence.collapsed(working, sure=max(seen.values(), default=0) > 1)
    faint = silence.faint(changes, [channel for channel in live if seen[channel] < 2], was_faulty)

    causes = {c: "is constant" if c in readings else "is missing" for c in state["sources"] if c not in live}
    causes |= {c: "gives only faint noise" for c in faint if not (in_air and c in working)}
    state["faulty"] = sorted(causes)
    _report_sensors(state, causes)
    for channel in was_faulty:
        if channel not in causes:  # the tool wore on meanwhile, which is no step
            job["tracks"][channel] = {**job["tracks"][channel], "recent": []}
            changes[channel] = 0.0
    if in_air:
        marks = [[c, LEVEL, live[c].level - change, live[c].level] for c, change in working.items()]
        _report_breakage(
            state,
            job,
            marks,
            f"The load fell to {math.exp(median(working.values())):.0%} of the cuts before, as in air. "
            "Check whether the tool has snapped; if it is whole, check the workpiece and the sensors.",
        )
        return {}
    return {channel: reading for channel, reading in live.items() if channel not in causes}


def _check_edge(state: State, job: Job, live: dict[str, Reading]) -> bool:
    """Returns whether the cut looks like a hard spot, from which nothing is to be learned."""
    jump = breakage.jump(job["tracks"], live)
    if marks := breakage.damage(job["tracks"], live):
        cause = f"The teeth suddenly cut differently, as seen in {_listed(mark[0] for mark in marks)}."
        _report_breakage(state, job, marks, f"{cause} Check the tool for a chipped or lost flute.")
    elif jump and job["jumped"]:
        times = math.exp(min(median(after - before for *_, before, after in jump), _MAX_LOG_GROWTH))
        cause = f"The load jumped to {times:.1f} times that of the cuts before, and stayed there."
        _report_breakage(state, job, jump, f"{cause} Check the tool for damage, then the stock and the feed.")
    hard_spot = bool(jump) and not marks and not job["jumped"]
    job["jumped"] = bool(jump)
    return hard_spot


def _learn(state: State, job: Job, live: dict[str, Reading], changes: dict[str, float]) -> None:
    shared = max(median_low([changes[channel] for channel in live] or [0.0]), 0.0)
    for channel, reading in live.items():
        track = job["tracks"][channel]
        # One channel far above the rest is interference or, if it lasts, a sensor plugged in or set anew.
        if track["recent"] and changes[channel] - shared > _LOUD:
            if track["loud_cuts"] < _LOUD_CUTS:
                job["tracks"][channel] = {**track, "loud_cuts": track["loud_cuts"] + 1}
                continue
            track = tracks.begin(state["growths"].get(channel, 0.0))
        job["tracks"][channel] = track = tracks.extend(track, reading)
        state["levels"].setdefault(channel, reading.level)
        if (growth := tracks.growth(track)) is not None:
            state["growths"][channel] = growth


def _check_load(state: State, job: Job, understood: bool) -> None:
    """A channel that is out, or still learning new conditions, counts with its last known growth."""
    growths, faults = state["growths"], state["faults"]
    if not growths:
        return
    # Many channels hardly feel wear, so the half that grew most speaks for the tool.
    leading = sorted(growths, key=lambda channel: (-growths[channel], channel))[: (len(growths) + 1) // 2]
    load = sum(growths[c] for c in leading) / len(leading) if understood else median(growths.values())
    running_in = any(
        job["tracks"][c]["learning"] for c in leading if c in job["tracks"] and c not in state["faulty"]
    )
    state["load"], state["peak"] = load, max(state["peak"], load)
    eased = load < _EASED or load < min(_GROWN, state["peak"] - _FALLEN)
    state["eased_cuts"] = min(state["eased_cuts"] + 1, _EASED_CUTS) if eased else 0
    if state["eased_cuts"] == _EASED_CUTS:
        faults.pop("load_growth", None)
        state["peak"] = load
    elif "load_growth" not in faults and load > (_GROWN_IN_RUN_IN if running_in else _GROWN):
        faults["load_growth"] = (
            f"The load has grown {math.expm1(min(load, _MAX_LOG_GROWTH)):.0%} over this tool's first "
            f"cuts, most in {_listed(leading[:3])}. Inspect the tool for wear."
        )


def _report_sensors(state: State, causes: dict[str, str]) -> None:
    state["faults"].pop("sensor_fault", None)
    if causes:
        said = _listed(f"{channel[:100]} {cause}" for channel, cause in sorted(causes.items()))
        state["faults"]["sensor_fault"] = f"{said}. Check the sensor, its cable and its amplifier's range."


def _report_breakage(state: State, job: Job, marks: breakage.Marks, cause: str) -> None:
    if "breakage" not in state["faults"]:
        job["marks"], state["faults"]["breakage"] = marks, cause


def _listed(items: Iterable[str]) -> str:
    """Short enough for an alert, however many and long the names."""
    said = [item[:130] for item in items]
    return ", ".join(said[:5]) + (f" and {len(said) - 5} more" if len(said) > 5 else "")
