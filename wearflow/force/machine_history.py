"""One machine's recent cuts: which tool each belongs to, and what it is against the machine's references."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from wearflow.errors import InputError
from wearflow.force.cut import Cut
from wearflow.force.model import ForceModel
from wearflow.force.mountings import Mountings, MountingsState, Owner
from wearflow.force.operations import Correction, Judgement, References, correct, judge
from wearflow.force.resuming import StreamEnds
from wearflow.force.step import USUAL
from wearflow.force.tracked import Span, TrackedCut, read
from wearflow.records.base import to_us
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import UNIDENTIFIED, ByToolType, WatchRules
from wearflow.storage.ledger import Entry, Ledger, LedgerState

HORIZON_CUTS = 3_000
"""How many of a machine's cuts can still be moved: a shift of eight hours, at a cut every ten seconds."""


@dataclass(frozen=True, slots=True)
class StampedCut:
    """A cut as it was stamped, with the features that judging or any model reads."""

    cut: Cut
    span: Span
    age_unknown: bool
    owner: Owner | None
    """None if the stamp is right."""

    def owned(self, cut: Cut) -> Cut:
        """The stamp's number counted another tool's cuts."""
        if self.owner is None:
            return cut
        stamped_type = None if cut.tool_type == UNIDENTIFIED else cut.tool_type
        return replace(cut, tool=self.owner.tool, tool_type=self.owner.tool_type or stamped_type, number=0)


@dataclass(frozen=True)
class MachineState:
    machine: str
    ledger: LedgerState[References, StampedCut | Correction]
    mountings: MountingsState
    unsent: dict[str, TrackedCut] = field(default_factory=dict)
    owners_stale: bool = False
    counted: StreamEnds | None = None
    """By a run whose state was lost."""


class MachineHistory:
    """Takes cuts and mountings in any order. After a late one, it passes on only what has changed."""

    def __init__(
        self,
        models: ByToolType[ForceModel],
        stored: MachineState | None = None,
        horizon: int = HORIZON_CUTS,
        rules: WatchRules = USUAL,
    ) -> None:
        self._models, self._judge = models, partial(_judge, rules)
        self._machine = stored.machine if stored else ""
        self._ledger = Ledger(stored.ledger if stored else None, horizon)
        self._mountings = Mountings(self._machine, stored.mountings if stored else None)
        self._unsent = dict(stored.unsent) if stored else {}
        self._owners_stale = bool(stored and stored.owners_stale)
        self._counted = stored.counted if stored else None
        self.wait_s = self._ledger.wait_s

    @property
    def state(self) -> MachineState:
        kept = self._ledger.state, self._mountings.state, dict(self._unsent)
        return MachineState(self._machine, *kept, self._owners_stale, self._counted)

    def push(self, item: MeasuredCut | TrackedCut | ToolEvent | StreamEnds) -> None:
        if not self._machine and item.machine:
            self._machine, self._mountings = item.machine, Mountings(item.machine)
        if isinstance(item, ToolEvent):
            self._take_event(item)
        elif isinstance(item, StreamEnds):
            self._counted = item
        elif isinstance(item, TrackedCut):
            self._take_cut(item)
        elif not (self._counted and self._counted.cover(item)):
            self._take_cut(TrackedCut.of(item))

    def _take_cut(self, cut: TrackedCut) -> None:
        if self._ledger.find(cut.id) or self._is_repeat(cut.cut):
            return
        self._unsent[cut.id] = cut
        try:
            self._ledger.add(Entry(cut.time_us, cut.rank, cut.id, self._stamped(cut)))
        except InputError:  # too old to be judged with the others, so its tool judges it alone
            return

    def settle(self) -> list[TrackedCut | Refusal]:
        if self._owners_stale:
            self._find_owners()
        before = self._as_passed_on() if self._ledger.revises() else {}
        results: list[TrackedCut | Refusal] = []
        for step in self._ledger.settle(self._judge):
            if isinstance(step, Refusal):
                results.append(step)
            elif isinstance(step.entry.data, Correction):
                continue
            elif first := self._unsent.pop(step.entry.id, None):
                results += self._first_time(first, step.entry.data, step.result)
            elif (was := before[step.entry.id]) != (step.entry.data.owner, step.result):
                results += _revisions(step.entry, step.entry.data, was[0], step.result)
        for late in self._unsent.values():
            results += self._first_time(late, self._stamped(late), None)
        self._unsent = {}
        return results

    def _is_repeat(self, cut: Cut) -> bool:
        """Under another id, as that follows from a numbered cut's features to their last digits."""
        last = self._ledger.head.tools.get(cut.tool) if self._ledger.head else None
        if not (last and 0 < cut.number <= last.number):
            return False
        kept = (entry.data.cut for entry in self._ledger.entries if isinstance(entry.data, StampedCut))
        return any(map(cut.repeats, kept))

    def _take_event(self, event: ToolEvent) -> None:
        if correction := _correction(event):
            self._ledger.add(Entry(to_us(event.time), 1, event.id, correction))
        elif event.changes_reference and (undone := self._ledger.find(event.entry or "")):
            self._ledger.add(replace(undone, revision=2, withdrawn=True))
        elif event.changes_mounting:
            self._owners_stale |= self._mountings.take(event)

    def _first_time(
        self, cut: TrackedCut, stamped: StampedCut, judgement: Judgement | None
    ) -> Iterator[TrackedCut]:
        if stamped.owner is None:
            yield replace(cut, judgement=judgement)
            return
        # A run that crashed may have sent it to the tool of its stamp, before it had read the mounting.
        if cut.sent or cut.time_us <= self._mountings.last_said_us:
            yield replace(cut, measured=None, sent=None, withdrawn=True, revised=True)
        moved = replace(cut, cut=stamped.owned(cut.cut), age_unknown=stamped.owner.age_unknown, moved=True)
        yield replace(moved, sent=None, judgement=judgement)

    def _stamped(self, cut: TrackedCut) -> StampedCut:
        kept = cut.cut.only(read(cut.cut.names, *(model.feature_names for model in self._models.every())))
        return StampedCut(kept, cut.span, cut.age_unknown, self._mountings.owner(cut.tool, cut.time_us))

    def _find_owners(self) -> None:
        self._owners_stale = False
        for entry in self._ledger.ordered():
            if isinstance(entry.data, Correction):
                continue
            if (owner := self._mountings.owner(entry.data.cut.tool, entry.time_us)) != entry.data.owner:
                data = replace(entry.data, owner=owner)
                self._ledger.add(replace(entry, data=data, revision=entry.revision + 1))

    def _as_passed_on(self) -> dict[str, tuple[Owner | None, Judgement | None]]:
        """Judged again, which is rare, so that no snapshot has to hold every judgement twice."""
        references, entries = self._ledger.to_fold_again()
        found: dict[str, tuple[Owner | None, Judgement | None]] = {}
        for entry in entries:
            if not entry.withdrawn:
                references, judgement = self._judge(references, entry)
            if isinstance(entry.data, StampedCut):
                found[entry.id] = entry.data.owner, judgement
        return found


def _judge(
    rules: WatchRules, references: References | None, entry: Entry[StampedCut | Correction]
) -> tuple[References, Judgement | None]:
    if isinstance(entry.data, Correction):
        return correct(references or References(), entry.data), None
    cut = entry.data.owned(entry.data.cut)
    return judge(references, cut, rules.margin(cut.tool_type))


def _correction(event: ToolEvent) -> Correction | None:
    said = (event.tool, event.tool_type, event.operation, event.channels)
    if event.kind == "relearn":
        return Correction("relearn", *said)
    if event.kind == "false_alert" and event.alert_kind in ("breakage", "sensor_fault"):
        return Correction("no_breakage" if event.alert_kind == "breakage" else "no_sensor_fault", *said)
    return None


def _revisions(
    entry: Entry[StampedCut | Correction], now: StampedCut, was: Owner | None, judgement: Judgement | None
) -> Iterator[TrackedCut]:
    def owned_by(owner: Owner | None) -> TrackedCut:
        kept = replace(now, owner=owner)
        age_unknown = owner.age_unknown if owner else kept.age_unknown
        cut = TrackedCut(entry.id, entry.time_us, kept.owned(kept.cut), kept.span, age_unknown)
        return replace(cut, moved=owner is not None, revised=True)

    old, new = owned_by(was), owned_by(now.owner)
    if old.tool != new.tool:
        yield replace(old, withdrawn=True)
    yield replace(new, judgement=judgement)
