"""The force flow's first stage: one machine's chunks in, its measured cuts and alarms out."""

from dataclasses import dataclass, field

from wearflow.force.bands.state import BandState
from wearflow.force.bands.watch import BandWatch
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.force.windows import CutWindower, WindowState
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.samples import MeasuredCut, SampleChunk
from wearflow.settings.catalogue import WatchRules
from wearflow.storage.codec import Format


@dataclass(frozen=True)
class WatcherState(WindowState):
    """All that a `MachineWatcher` keeps between chunks."""

    bands: BandState = field(default_factory=BandState)


CUT_WINDOWS = Format("cut_windows", WatcherState)


class MachineWatcher:
    """Measures one machine's cuts, and holds each against its operation's band while it is open.

    It reads no clock, and its results do not depend on the size of the chunks. Cuts that were measured
    elsewhere pass straight through, and events widen a band or have it learned again.

        watcher = MachineWatcher()  # or MachineWatcher(rules, state), to carry on from an earlier `.state`
        cuts_and_alarms = [result for chunk in chunks for result in watcher.push(chunk)] + watcher.close()
    """

    def __init__(
        self, rules: WatchRules | None = None, state: WatcherState | None = None, own: OwnFunctions = NONE
    ) -> None:
        state = state or WatcherState()
        self._bands = BandWatch(rules or WatchRules(), state.stream, state.bands)
        self._windower = CutWindower(state, own, self._bands)

    @property
    def state(self) -> WatcherState:
        return WatcherState(**vars(self._windower.state), bands=self._bands.state)

    def push(self, item: SampleChunk | MeasuredCut | ToolEvent) -> list[MeasuredCut | Alarm]:
        """An `InputError` leaves the state as it was."""
        if isinstance(item, MeasuredCut):
            return [item]
        if isinstance(item, ToolEvent):
            if item.changes_reference:
                self._bands.answer(item)
            return []
        cuts = self._windower.push(item)
        self._bands.passed(item.header.stream if item.header.end_of_stream else None)
        return self._with_alarms(cuts)

    def close(self) -> list[MeasuredCut | Alarm]:
        """Ends the open cut, as the end of its stream would."""
        cuts = self._windower.close()
        self._bands.close()
        return self._with_alarms(cuts)

    def _with_alarms(self, cuts: list[MeasuredCut]) -> list[MeasuredCut | Alarm]:
        alarms, self._bands.alarms = self._bands.alarms, []
        return [*alarms, *cuts]
