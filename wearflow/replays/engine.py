"""What runs a replay: the command has the dataflows for it, and a notebook the same steps in a loop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from wearflow.force.model import ForceModel
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.records.events import ToolEvent
from wearflow.records.results import Alert, CutRecord, WearRecord
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings.catalogue import ByToolType, LifeRules, PlannedLife

Input = SampleChunk | MeasuredCut | ToolEvent


@dataclass(frozen=True)
class ReplaySettings:
    """What stands in for a plant's settings. It holds for every tool."""

    model: ForceModel | None = None
    limit_um: float | None = None
    life: PlannedLife = field(default_factory=PlannedLife)
    own: OwnFunctions = NONE

    @property
    def life_rules(self) -> LifeRules:
        # All the inputs are at hand, so none can come too late.
        return LifeRules(ByToolType(self.limit_um), horizon=math.inf, lives=ByToolType(self.life))


@dataclass(frozen=True)
class Sent:
    """What the flows send, revisions included."""

    cuts: list[CutRecord]
    wear: list[WearRecord]
    alerts: list[Alert]


Engine = Callable[[Iterable[Input], ReplaySettings], Sent]
"""It takes one machine's inputs. Where a flow would reject one, it raises `InputError`."""
