"""The force flow's first stage: one machine's chunks in, its measured cuts and alarms out."""

from dataclasses import dataclass

from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.force.windows import CutWindower, WindowState
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings.catalogue import WatchRules


@dataclass(frozen=True)
class WatcherState(WindowState):
    """All that a `MachineWatcher` keeps between chunks."""


class MachineWatcher:
    """Measures one machine's cuts. Cuts that were measured elsewhere pass straight through."""

    def __init__(
        self, rules: WatchRules | None = None, state: WatcherState | None = None, own: OwnFunctions = NONE
    ) -> None:
        self._windower = CutWindower(state, own)

    @property
    def state(self) -> WatcherState:
        return WatcherState(**vars(self._windower.state))

    def push(self, item: SampleChunk | MeasuredCut | ToolEvent) -> list[MeasuredCut | Alarm]:
        if isinstance(item, SampleChunk):
            return [*self._windower.push(item)]
        return [item] if isinstance(item, MeasuredCut) else []

    def close(self) -> list[MeasuredCut | Alarm]:
        """Ends the open cut, as the end of its stream would."""
        return [*self._windower.close()]
