"""One physical tool's record, the same in whatever order its inputs arrive."""

import math
from dataclasses import dataclass, field, replace
from functools import partial

from wearflow.errors import InputError
from wearflow.life.describing import wear_record
from wearflow.life.inputs import SOURCES, LifeEntry, LifeInput, to_entry
from wearflow.life.outline import left_out
from wearflow.life.record import advance
from wearflow.life.retirements import Retirement, UsualLives
from wearflow.life.sending import AlertSender
from wearflow.life.state import RecordState
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import LifeRules
from wearflow.storage.ledger import Entry, Folded, Ledger, LedgerState

_REFOLD = "retirements"
"""The id of a withdrawn entry that is no input, and only makes the ledger fold again from its time."""


@dataclass(frozen=True)
class TypeRetirements:
    """For one tool, the latest retirements of its type."""

    tool: str
    tool_type: str
    retirements: tuple[Retirement, ...]


@dataclass(frozen=True)
class KeeperState:
    """A tool's inputs, and the alerts that have gone out for it."""

    tool: str
    ledger: LedgerState[RecordState, bytes]
    sent: dict[str, int]
    """How many alerts of each kind, needless ones too."""
    raisers: tuple[tuple[str, str], ...]
    """The last alerts that were sent, as their point and kind."""
    covered: dict[str, Alert] = field(default_factory=dict)
    """Breaks that seem to be the one that a later point has raised, by that point."""
    retirements: dict[str, tuple[Retirement, ...]] = field(default_factory=dict)
    """By tool type."""
    closed: bool = False
    """The tool was retired long ago, and nothing else is left of it."""


class RecordKeeper:
    """Takes one tool's inputs, and gives its records and alerts."""

    def __init__(self, rules: LifeRules, stored: KeeperState | None = None) -> None:
        self._rules = rules
        self._open(stored)

    def _open(self, stored: KeeperState | None) -> None:
        self._closed, self._alarmed = bool(stored and stored.closed), False
        self._tool = stored.tool if stored else ""
        self._sender = (
            AlertSender(stored.sent, stored.raisers, stored.covered) if stored else AlertSender({}, (), {})
        )
        self._lives = {
            name: UsualLives(ones) for name, ones in (stored.retirements if stored else {}).items()
        }
        self._ledger = Ledger[RecordState, bytes](stored.ledger if stored else None, self._rules.horizon)

    @property
    def state(self) -> KeeperState:
        retirements = {name: lives.retirements for name, lives in self._lives.items()}
        sender = self._sender
        sent = dict(sender.sent), tuple(sender.raisers), dict(sender.covered)
        return KeeperState(self._tool, self._ledger.state, *sent, retirements, self._closed)

    @property
    def retired(self) -> bool:
        return bool(self._ledger.head and self._ledger.head.retired)

    def free(self) -> None:
        """Closes the record for good."""
        self._open(KeeperState("", Ledger[RecordState, bytes]().state, {}, (), closed=True))

    def wait_s(self) -> float:
        """An alarm waits for nothing."""
        return 0.0 if self._alarmed else self._ledger.wait_s()

    def push(self, item: LifeInput | TypeRetirements) -> None:
        if isinstance(item, TypeRetirements):
            self._learn(item)
        elif self._closed:
            raise InputError(
                f"{item.tool} was retired and its record is closed; a new cutter needs a name of its own"
            )
        else:
            self._alarmed |= SOURCES[add_input(self._ledger, item).rank] == "alarm"
        self._tool = item.tool

    def settle(self) -> list[WearRecord | Alert | Refusal]:
        """The record after each new input and, if one came late or was withdrawn, after those that follow."""
        revising, before, self._alarmed = self._ledger.revises(), self._ledger.head, False
        known = self._known_points() if revising else set()
        steps = self._ledger.settle(partial(advance, self._rules, self._lives))
        results: list[WearRecord | Alert | Refusal] = [step for step in steps if isinstance(step, Refusal)]
        folded = [step for step in steps if isinstance(step, Folded) and step.entry.id != _REFOLD]
        self._sender.begin(before.episodes.counts if before else {}, folded)
        unsent = left_out(folded, known) if known else set()
        folded = [step for step in folded if step.entry.id not in unsent]
        cuts = (step for step in folded if step.result and SOURCES[step.entry.rank] == "cut")
        first = next(cuts) if unsent else None
        for step in sorted(folded, key=lambda step: not step.entry.withdrawn):  # the present goes last
            # A revised past stands above all that was sent before, and just below the present.
            past = step.entry.withdrawn or (revising and step.weight < self._ledger.weight)
            revision = 2 * self._ledger.weight - 1 if past else 2 * step.weight
            record = wear_record(self._tool, step.entry, step.result, revision, self._rules, step is first)
            results.append(record)
            if step.result and step.result.raised:
                results += self._sender.alerts(step.entry, step.result, record)
        return results

    def _known_points(self) -> set[str]:
        """Those that have had their input's record, and raised no alert. A replay wants them all again."""
        if math.isinf(self._rules.horizon):
            return set()
        raisers = {point for point, _ in self._sender.raisers}
        return {entry.id for entry in self._ledger.entries} - raisers - self._ledger.pending.keys()

    def _learn(self, news: TypeRetirements) -> None:
        """Inputs from after a retirement that is new, changed or gone are folded again."""
        before = self._lives.get(news.tool_type, UsualLives()).retirements
        self._lives[news.tool_type] = UsualLives(news.retirements)
        dropped_us = news.retirements[0].time_us if len(news.retirements) >= len(before) > 0 else 0
        changed = {*news.retirements} ^ {one for one in before if one.time_us >= dropped_us}
        if changed and self._ledger.entries:
            since_us = max(min(one.time_us for one in changed), self._ledger.base.place[0] + 1)
            if any(entry.time_us >= since_us for entry in self._ledger.entries):
                last = self._ledger.find(_REFOLD)
                if last and _REFOLD in self._ledger.pending:
                    since_us = min(since_us, last.time_us)
                revision = last.revision + 1 if last else 1
                self._ledger.add(Entry(since_us, 0, _REFOLD, b"{}", revision=revision, withdrawn=True))


def add_input(ledger: Ledger[RecordState, bytes], item: LifeInput) -> LifeEntry:
    """Puts an input in a tool's ledger. An undo takes the place of the entry that it names."""
    entry = to_entry(item)
    if isinstance(item, ToolEvent) and entry.withdrawn and (undone := ledger.find(entry.id)):
        if SOURCES[undone.rank] == "cut":
            raise InputError("a cut cannot be undone; date a mounting back to move it to another tool")
        entry = replace(entry, rank=undone.rank)
    ledger.add(entry)
    return entry
