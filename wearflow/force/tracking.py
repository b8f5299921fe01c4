"""One physical tool's filter: numbers its cuts, drops repeats, and steps the model."""

import json
import zlib
from dataclasses import asdict
from typing import Any

from wearflow.catalogue import ByToolType
from wearflow.errors import InputError
from wearflow.force.model import ForceModel, step
from wearflow.hmm.interface import Estimate, FilterState, Observation
from wearflow.records.base import derive_id
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut

FIRST_CUTS_KEPT = 12
"""Models read a tool against its first cuts, so a model that takes over later must see them again."""
STREAMS_KEPT = 64

_NEW: dict[str, Any] = {
    "version": 1,
    "cut": 0,
    "streams": {},
    "first_cuts": (),
    "model_id": None,
    "model_since_cut": None,
    "filter": None,
}


class ToolTracker:
    def __init__(self, models: ByToolType[ForceModel], stored: dict[str, Any] | None = None) -> None:
        self._models = models
        self._state = stored or _NEW  # replaced, never changed, so a snapshot needs no copy

    def snapshot(self) -> dict[str, Any]:
        return self._state

    def push(self, measured: MeasuredCut) -> list[CutRecord]:
        state = dict(self._state)
        stream = derive_id(measured.machine, measured.stream)
        if measured.first_sample <= state["streams"].get(stream, -1):
            return []
        cut = measured.cut or state["cut"] + 1
        if cut <= state["cut"]:
            raise InputError(
                f"cut {cut} of {measured.tool} comes after its cut {state['cut']}; "
                "a new cutter needs a tool name of its own"
            )
        # Such a cut had no air to zero on, so its levels hold the amplifiers' offset.
        partial = measured.truncated and measured.cut is None
        observation = Observation(cut, {} if partial else measured.features, measured.conditions)
        model = self._models.pick(measured.tool_type)
        estimate, notes = _advance(model, state, observation, partial)
        record = CutRecord(
            **{**dict(measured), "cut": cut},
            **_wear_fields(estimate),
            id=derive_id("cut", measured.tool, measured.machine, measured.stream, measured.first_sample),
            model_id=model.id if model else None,
            notes=tuple(notes),
        )
        streams = [
            *((k, v) for k, v in state["streams"].items() if k != stream),
            (stream, measured.first_sample),
        ]
        state.update(cut=cut, streams=dict(streams[-STREAMS_KEPT:]))
        if len(state["first_cuts"]) < FIRST_CUTS_KEPT:
            state["first_cuts"] = (
                *state["first_cuts"],
                zlib.compress(json.dumps(asdict(observation)).encode()),
            )
        self._state = state
        return [record]


def _advance(
    model: ForceModel | None, state: dict[str, Any], observation: Observation, partial: bool
) -> tuple[Estimate | None, list[str]]:
    """Steps the filter in `state`. Returns the estimate, and what a reader should know about it."""
    if model is None:
        return None, ["No model serves this tool, so its wear is unknown."]
    missing = [name for name in model.feature_names if name not in observation.features]
    if missing and not partial and len(missing) == len(model.feature_names):
        return None, [f"The cut has none of the features that the model needs, such as {missing[0]}."]
    if state["model_id"] != model.id:
        late = len(state["first_cuts"]) == FIRST_CUTS_KEPT
        state.update(model_id=model.id, model_since_cut=observation.cut if late else None)
        state["filter"] = _primed(model, state["first_cuts"])
    state["filter"], estimate = step(model, state["filter"], observation)
    notes = []
    if partial:
        notes.append("Only a part of this cut was recorded, so it counts but its signal is not used.")
    elif missing:
        notes.append(f"{len(missing)} of the model's features are missing, such as {missing[0]}.")
    if state["model_since_cut"]:
        notes.append(f"This model took over at cut {state['model_since_cut']}, from the tool's first cuts.")
    if estimate.saturated:
        notes.append("The estimate is at the top of the model's range; the wear may be higher.")
    return estimate, notes


def _primed(model: ForceModel, first_cuts: tuple[bytes, ...]) -> FilterState | None:
    state = None
    for packed in first_cuts:
        state, _ = step(model, state, Observation(**json.loads(zlib.decompress(packed))))
    return state


def _wear_fields(estimate: Estimate | None) -> dict[str, Any]:
    return {name: getattr(estimate, name, None) for name in ("wear_um", "wear_low_um", "wear_high_um")}
