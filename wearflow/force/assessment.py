"""All that one cut says: the monitor screens it, and the model reads what is left."""

from dataclasses import replace
from typing import Any

from wearflow.force.model import ForceModel, outlook, step
from wearflow.force.monitor import watch, without_faults
from wearflow.hmm.interface import Observation
from wearflow.records.condition import SignalHealth

State = dict[str, Any]


def assess(
    model: ForceModel | None, state: State | None, observation: Observation, clipped: tuple[str, ...] = ()
) -> tuple[State, dict[str, Any]]:
    """A pure step. It gives the fields of a `CutRecord` that are not measured.

    The features of the `clipped` channels are already left out of `observation`.
    """
    state = dict(state or {"cut": 0, "monitor": None, "model_id": None, "filter": None, "clipped": False})
    state["cut"] = max(state["cut"], observation.cut)
    health = _watch(state, observation, clipped)
    clipping = (f"{_clipping(clipped)} A clipped signal is not used.",) if clipped else ()
    fields: dict[str, Any] = {"cut": observation.cut, "health": health, "model_id": model and model.id}
    if model is None:
        return state, {
            **fields,
            "notes": ("No model serves this tool, so the signals give load, not micrometres.", *clipping),
        }
    if state["model_id"] != model.id:
        state.update(model_id=model.id, filter=None)
    missing = [name for name in model.feature_names if name not in observation.features]
    if (
        observation.features
        and not clipped
        and missing
        and len(missing) == len(model.feature_names)
        and state["filter"] is None
    ):
        note = f"The cut has none of the features that the model needs, such as {missing[0]}."
        return state, {**fields, "notes": (note,)}
    screened = without_faults(observation, health)
    state["filter"], estimate = step(model, state["filter"], screened)
    remarks = {
        "This cut was only partly recorded; it counts, but its signal is not used.": not (
            observation.features or clipped
        ),
        "Some of the model's features are missing.": observation.features and missing and not clipped,
        "A faulty sensor is left out, so the interval is wider.": health.faulty_channels,
        "Signals or conditions are out of the training range, so the estimate leans on the cut count.": (
            estimate.out_of_range
        ),
        "The estimate is at the top of the model's range; the wear may be higher.": estimate.saturated,
    }
    return state, {
        **fields,
        **{
            name: getattr(estimate, name)
            for name in ("wear_um", "wear_low_um", "wear_high_um", "out_of_range")
        },
        "outlook": outlook(model, state["filter"], screened),
        "notes": (*clipping, *(remark for remark, applies in remarks.items() if applies)),
    }


def _watch(state: State, observation: Observation, clipped: tuple[str, ...]) -> SignalHealth:
    """One clipped cut may be a hard spot, so the monitor sits it out. Two running are a sensor fault."""
    again = bool(clipped) and state["clipped"]
    state["clipped"] = bool(clipped)
    shown = replace(observation, features={}) if clipped and not again else observation
    state["monitor"], health = watch(state["monitor"], shown)
    if not again:
        return health
    said = health.faults.get("sensor_fault")
    # To the monitor a clipped channel is merely missing.
    others = said and set(health.faulty_channels) - set(clipped)
    fault = f"{_clipping(clipped)} {said}"[:1000] if others else _clipping(clipped)
    return health.model_copy(update={"faults": {**health.faults, "sensor_fault": fault}})


def _clipping(channels: tuple[str, ...]) -> str:
    more = f" and {len(channels) - 3} more" if len(channels) > 3 else ""
    named = ", ".join(channel[:50] for channel in channels[:3])
    return f"{named}{more} clipped; widen the range of the input or the amplifier."
