"""The steps of the force and life flows in a plain loop, with no Bytewax."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from wearflow.errors import InputError
from wearflow.force.machine_history import MachineHistory
from wearflow.force.tracking import ToolTracker
from wearflow.force.watching import MachineWatcher
from wearflow.life.keeper import RecordKeeper
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.results import Alert, CutRecord, WearRecord
from wearflow.records.samples import MeasuredCut
from wearflow.replays.engine import Input, ReplaySettings, Sent, slimmed

X = TypeVar("X")


def through_steps(inputs: Iterable[Input], settings: ReplaySettings) -> Sent:
    """An `Engine` for recordings and datasets, whose only events are readings."""
    models, rules = settings.models, settings.watch
    watcher, machine = MachineWatcher(rules, own=settings.own), MachineHistory(models, rules=rules)
    trackers: dict[str, ToolTracker] = defaultdict(lambda: ToolTracker(models, rules=rules))
    keepers: dict[str, RecordKeeper] = defaultdict(lambda: RecordKeeper(settings.life))
    cuts: list[CutRecord] = []
    for item in inputs:
        for seen in [item] if isinstance(item, ToolEvent) else watcher.push(item):
            if not isinstance(seen, MeasuredCut):
                keepers[seen.tool].push(seen)
                continue
            machine.push(seen)
            for judged in _accepted(machine.settle()):
                trackers[judged.tool].push(judged)
                cuts += map(slimmed, _accepted(trackers[judged.tool].settle()))
    for cut in cuts:
        keepers[cut.tool].push(cut)
    said = [result for keeper in keepers.values() for result in _accepted(keeper.settle())]
    return Sent(
        cuts,
        [result for result in said if isinstance(result, WearRecord)],
        [result for result in said if isinstance(result, Alert)],
    )


def _accepted(results: Iterable[X | Refusal]) -> Iterator[X]:
    for result in results:
        if isinstance(result, Refusal):
            raise InputError(result.reason)
        yield result
