"""One physical tool's record, the same in whatever order its inputs arrive."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from wearflow.errors import InputError
from wearflow.life.describing import wear_record
from wearflow.life.inputs import SOURCES, LifeInput, to_entry
from wearflow.life.record import Step, advance
from wearflow.life.state import RecordState
from wearflow.records.base import derive_id
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import LifeRules
from wearflow.storage.ledger import Folded, Ledger, LedgerState

_RAISERS_KEPT = 50


@dataclass(frozen=True)
class KeeperState:
    """A tool's inputs, and the alerts that have gone out for it."""

    tool: str
    ledger: LedgerState[RecordState, bytes]
    sent: dict[str, int]
    """How many alerts of each kind, needless ones too."""
    raisers: tuple[tuple[str, str], ...]
    """The last alerts that were sent, as their point and kind."""


class RecordKeeper:
    """Takes one tool's inputs, and gives its records and alerts."""

    def __init__(self, rules: LifeRules, stored: KeeperState | None = None) -> None:
        self._rules = rules
        self._tool = stored.tool if stored else ""
        self._sent = Counter(stored.sent if stored else {})
        self._raisers = list(stored.raisers if stored else ())
        self._ledger: Ledger[RecordState, bytes] = Ledger(stored.ledger if stored else None, rules.horizon)

    @property
    def state(self) -> KeeperState:
        return KeeperState(self._tool, self._ledger.state, dict(self._sent), tuple(self._raisers))

    @property
    def retired(self) -> bool:
        return bool(self._ledger.head and self._ledger.head.retired)

    def wait_s(self) -> float:
        return self._ledger.wait_s()

    def push(self, item: LifeInput) -> None:
        add_input(self._ledger, item)
        self._tool = item.tool

    def settle(self) -> list[WearRecord | Alert | Refusal]:
        """The record after each new input and, if one came late or was withdrawn, after each that follows."""
        revising, told = self._ledger.revises(), self._told()
        steps = self._ledger.settle(partial(advance, self._rules))
        results: list[WearRecord | Alert | Refusal] = [step for step in steps if isinstance(step, Refusal)]
        folded = [step for step in steps if isinstance(step, Folded)]
        for step in sorted(folded, key=lambda step: not step.entry.withdrawn):  # the present goes last
            # A revised past stands above all that was sent before, and just below the present.
            past = step.entry.withdrawn or (revising and step.weight < self._ledger.weight)
            revision = 2 * self._ledger.weight - 1 if past else 2 * step.weight
            record = wear_record(self._tool, step.entry, step.result, revision, self._rules)
            results += [record, *self._alerts(record, step.result, told)]
        return results

    def _told(self) -> Counter[str]:
        """The episodes that people know of. One that a withdrawn entry raised stands for no real one."""
        head, pending = self._ledger.head, self._ledger.pending
        told = Counter(head.episodes.counts if head else {})
        for point, kind in list(self._raisers):
            if point in pending and pending[point].withdrawn:
                self._raisers.remove((point, kind))
                told[kind] -= 1
        return told

    def _alerts(self, record: WearRecord, step: Step | None, told: Counter[str]) -> list[Alert]:
        alerts = []
        for kind, episode, cause in step.raised if step else ():
            if episode > told[kind]:
                self._sent[kind] += 1
                self._raisers = [*self._raisers, (record.point, kind)][-_RAISERS_KEPT:]
                where = record.model_dump(include={"tool", "machine", "time", "cut"})
                id = derive_id(record.tool, kind, self._sent[kind])
                alerts.append(Alert(id=id, kind=kind, episode=self._sent[kind], cause=cause, **where))
        return alerts


def add_input(ledger: Ledger[RecordState, bytes], item: LifeInput) -> None:
    """Puts an input in a tool's ledger. An undo takes the place of the entry that it names."""
    entry = to_entry(item)
    if isinstance(item, ToolEvent) and entry.withdrawn and (undone := ledger.find(entry.id)):
        if SOURCES[undone.rank] == "cut":
            raise InputError("a cut cannot be undone; date a mounting back to move it to another tool")
        entry = replace(entry, rank=undone.rank)
    ledger.add(entry)
