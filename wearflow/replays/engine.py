"""What runs a replay: the command has the dataflows for it, and a notebook the same steps in a loop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from pydantic import ValidationError

from wearflow.errors import InputError, explain
from wearflow.force.model import ForceModel, load
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.records.events import ToolEvent
from wearflow.records.results import Alert, CutRecord, WearRecord
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings import Settings
from wearflow.settings.catalogue import (
    ByToolType,
    LifeRules,
    WatchRules,
    life_rules,
    load_models,
    watch_rules,
)
from wearflow.settings.load import ToolType

Input = SampleChunk | MeasuredCut | ToolEvent


@dataclass(frozen=True)
class ReplaySettings:
    """What the flows would take from a plant's settings."""

    models: ByToolType[ForceModel] = field(default_factory=ByToolType)
    life: LifeRules = field(default_factory=LifeRules)
    watch: WatchRules = field(default_factory=WatchRules)
    own: OwnFunctions = NONE
    given_model: ForceModel | None = None
    """One that the user gave for this replay, and that therefore has to fit."""

    @classmethod
    def of(
        cls,
        model: ForceModel | None = None,
        own: OwnFunctions = NONE,
        plant: Settings | None = None,
        **tool_type: Any,
    ) -> Self:
        """The model and the given settings of a `ToolType` hold for every tool, over the `plant`'s."""
        given = {name: value for name, value in tool_type.items() if value is not None}
        plant = plant or Settings.model_construct()  # no file and no variables
        try:
            untyped = ToolType(**given)
        except ValidationError as error:
            raise InputError(explain(error)) from None
        types = {name: kind.model_copy(update=given) for name, kind in plant.tool_types.items()}
        # `ByToolType` looks a tool with no type up under the empty name.
        plant = plant.model_copy(update={"tool_types": types | {"": untyped}})
        models = ByToolType(model) if model else load_models(plant, "force", load)
        # All the inputs are at hand, so none can come too late.
        return cls(models, replace(life_rules(plant), horizon=math.inf), watch_rules(plant), own, model)


@dataclass(frozen=True)
class Sent:
    """What the flows send, revisions included."""

    cuts: list[CutRecord]
    """Each as `slimmed` leaves it."""
    wear: list[WearRecord]
    alerts: list[Alert]


def slimmed(cut: CutRecord) -> CutRecord:
    """Without its features and preview, which for a shift would take hundreds of megabytes."""
    return cut.model_copy(update={"features": {}, "preview": None})


Engine = Callable[[Iterable[Input], ReplaySettings], Sent]
"""It takes one machine's inputs. Where a flow would reject one, it raises `InputError`."""
