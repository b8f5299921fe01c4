"""All that one cut says: the monitor screens it, and the model reads what is left."""

from typing import Any

from wearflow.force.model import ForceModel, outlook, step
from wearflow.force.monitor import watch, without_faults
from wearflow.hmm.interface import Observation

State = dict[str, Any]


def assess(
    model: ForceModel | None, state: State | None, observation: Observation
) -> tuple[State, dict[str, Any]]:
    """A pure step. It gives the fields of a `CutRecord` that are not measured."""
    state = dict(state or {"cut": 0, "monitor": None, "model_id": None, "filter": None})
    state["cut"] = max(state["cut"], observation.cut)
    state["monitor"], health = watch(state["monitor"], observation)
    fields: dict[str, Any] = {"cut": observation.cut, "health": health, "model_id": model and model.id}
    if model is None:
        return state, {
            **fields,
            "notes": ("No model serves this tool, so the signals give load, not micrometres.",),
        }
    if state["model_id"] != model.id:
        state.update(model_id=model.id, filter=None)
    missing = [name for name in model.feature_names if name not in observation.features]
    if (
        observation.features
        and missing
        and len(missing) == len(model.feature_names)
        and state["filter"] is None
    ):
        note = f"The cut has none of the features that the model needs, such as {missing[0]}."
        return state, {**fields, "notes": (note,)}
    screened = without_faults(observation, health)
    state["filter"], estimate = step(model, state["filter"], screened)
    remarks = {
        "This cut was only partly recorded; it counts, but its signal is not used.": not observation.features,
        "Some of the model's features are missing.": observation.features and missing,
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
        "notes": tuple(remark for remark, applies in remarks.items() if applies),
    }
