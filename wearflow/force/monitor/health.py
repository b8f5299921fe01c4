"""A cut's judgement and its tool's load, as the episodes that are open and their causes in words."""

import math
from collections.abc import Iterable, Mapping

from wearflow.force.monitor.load import Load
from wearflow.force.operations.judging import Breakage, Judgement
from wearflow.force.operations.sensors import Fault
from wearflow.records.condition import Evidence, SignalAlert, SignalHealth

_FAULTS: dict[Fault, str] = {
    "missing": "is missing",
    "constant": "is constant",
    "faint": "gives only faint noise",
    "clipped": "clipped",
}


def signal_health(judgement: Judgement, load: Load | None) -> SignalHealth:
    growth = None if load is None or load.growth is None else math.expm1(load.growth)
    causes: dict[SignalAlert, str] = {}
    if judgement.faults:
        causes["sensor_fault"] = _sensor_fault(judgement.faults)
    if judgement.breakage:
        causes["breakage"] = (
            f"Operation {judgement.breakage.operation[:100]}: {_breakage(judgement.breakage)}"
        )
    if load and load.grown:
        causes["load_growth"] = (
            f"The load has grown {growth:.0%} over this tool's first cuts, most in {listed(load.leading)}. "
            "Inspect the tool for wear."
        )
    channels = {
        "sensor_fault": tuple(sorted(judgement.faults)),
        "breakage": judgement.breakage.channels if judgement.breakage else (),
        "load_growth": load.leading if load else (),
    }
    damaged_in = judgement.breakage.operation if judgement.breakage else None
    traces = {**judgement.traces, "load_growth": load.trace if load else None}
    evidence = {
        alert: Evidence(
            operation=damaged_in if alert == "breakage" else judgement.operation,
            channels=channels[alert],
            trace=traces.get(alert),
        )
        for alert in causes
    }
    return SignalHealth(
        load_growth=growth,
        faults=causes,
        evidence=evidence,
        breakages=judgement.breakage.count if judgement.breakage else 0,
        faulty_channels=tuple(sorted(judgement.faults)),
    )


def listed(items: Iterable[str]) -> str:
    """Short enough for an alert, however many and long the names."""
    said = [item[:120] for item in items]
    return ", ".join(said[:5]) + (f" and {len(said) - 5} more" if len(said) > 5 else "")


def _sensor_fault(faults: Mapping[str, Fault]) -> str:
    said = listed(f"{channel[:90]} {_FAULTS[fault]}" for channel, fault in sorted(faults.items()))
    if set(faults.values()) == {"clipped"}:
        return f"{said}; widen the range of the input or the amplifier."
    return f"{said}. Check the sensor, its cable and its amplifier's range."


def _breakage(breakage: Breakage) -> str:
    channels, size = listed(breakage.channels), breakage.size
    return {
        "air": f"the load in {channels} fell to {size:.0%} of the usual, as in air. Check whether the tool "
        "has snapped; if it is whole, check the workpiece and the sensors.",
        "teeth": f"the teeth suddenly cut differently, as seen in {channels}. Check the tool for a chipped "
        "or lost flute.",
        "ripple": f"the ripple in {channels} rose to {size:.1f} times that of earlier parts. Check the tool "
        "for a chipped or lost edge.",
        "jump": f"the load in {channels} jumped to {size:.1f} times the usual, and stayed there. Check the "
        "tool for damage, then the stock, the feed and the amplifier's gain.",
    }[breakage.sign]
