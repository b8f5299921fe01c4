"""One physical tool's filter: puts its cuts in order, numbers them, and gives a record of each."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from wearflow.errors import InputError
from wearflow.force.cut import Cut
from wearflow.force.first_cuts import FirstCuts
from wearflow.force.model import ForceModel
from wearflow.force.numbering import bear_out, next_number
from wearflow.force.step import USUAL, Assessment
from wearflow.force.tool_fold import GivenAge, KeptCut, Progress, fold
from wearflow.force.tracked import Span, TrackedCut, read
from wearflow.records.base import derive_id, from_us, to_us
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType, WatchRules
from wearflow.storage.ledger import HORIZON, Entry, Folded, Ledger, LedgerState, in_order

WHOLE_CUTS = 24
"""Models read a tool against its first cuts, so these keep every feature for a model that takes over."""
_EVERY_CUT_TO = 256
"""So do all cuts up to this number, every second one up to twice that, every fourth up to four times..."""

_TOOK_OVER = "This model took over in the tool's mid-life, and has re-read its first cuts."
_OWN_NAME = "a new cutter needs a tool name of its own"
_MEASURED = ("machine", "conditions", "cutting_s", "sample_rate_hz", "zeroed", "clipped")
_MOST_AGES = 20


@dataclass(frozen=True)
class Facts:
    """What is known of a tool besides its cuts."""

    tool_type: str | None = None
    model_id: str | None = None
    took_over: bool = False
    ages: dict[str, GivenAge] = field(default_factory=dict)
    """Those that stand, by the id of their event."""
    last_cut_us: int = -1
    highest_claim: int = 0
    retired_us: int = -1
    retirement: str | None = None
    """The id of its event."""
    revision_offset: int = 0
    """Keeps revisions above those of a run whose state was lost."""
    judged_alone: bool = False
    """Version 1 kept its first cuts, which no machine has judged. Another reference would start anew."""
    closed: bool = False
    """Version 1 freed its filter, and nothing of it is left."""


@dataclass(frozen=True)
class TrackerState:
    ledger: LedgerState[Progress, KeptCut]
    facts: Facts
    unsent: dict[str, MeasuredCut]
    """Pending cuts, whole for their first records."""
    sent: dict[str, int]
    """The revisions of pending cuts whose records an earlier run has sent."""
    first_cuts: FirstCuts | None = None


class ToolTracker:
    def __init__(
        self,
        models: ByToolType[ForceModel],
        stored: TrackerState | None = None,
        horizon: int = HORIZON,
        rules: WatchRules = USUAL,
    ) -> None:
        stored = stored or TrackerState(Ledger[Progress, KeptCut]().state, Facts(), {}, {})
        self._models, self._facts, ledger = models, stored.facts, stored.ledger
        self._rules = rules
        self._unsent, self._sent = dict(stored.unsent), dict(stored.sent)
        if stored.first_cuts and ledger.base.state:
            tool = stored.first_cuts.state(self._model, [entry.data.cut for entry in ledger.entries])
            ledger = replace(ledger, base=replace(ledger.base, state=replace(ledger.base.state, tool=tool)))
        self._ledger = Ledger(ledger, horizon)
        self.wait_s = self._ledger.wait_s

    @property
    def state(self) -> TrackerState:
        return TrackerState(self._ledger.state, self._facts, dict(self._unsent), dict(self._sent))

    @property
    def retired(self) -> bool:
        """And not yet freed."""
        return self._facts.retired_us >= max(self._facts.last_cut_us, 0) and bool(self._ledger.entries)

    def free(self) -> None:
        """Forgets the cuts and keeps where they have led. A tool that cuts again goes on from there."""
        self._fold()
        self._ledger.forget()

    def push(self, item: TrackedCut | ToolEvent) -> None:
        if isinstance(item, TrackedCut):
            self._take_cut(item)
        else:
            self._take_event(item)

    def settle(self) -> list[CutRecord | Refusal]:
        if not self._ledger.pending:
            return []
        if (model := self._model) and model.id != self._facts.model_id:
            self._revise_all()  # or the record would add its corrections of the old model to the new one
        self._weigh_claims()
        records: list[CutRecord | Refusal] = []
        for step in self._fold():
            if isinstance(step, Refusal):
                records.append(step)
            elif step.entry.id not in self._sent:
                records.append(self._record(step))
            elif (behind := self._sent[step.entry.id] - step.own_weight) > self._facts.revision_offset:
                self._note(revision_offset=behind)
        self._unsent, self._sent = {}, {}
        return records

    @property
    def _model(self) -> ForceModel | None:
        return self._models.pick(self._facts.tool_type)

    @property
    def _age(self) -> GivenAge:
        return max(self._facts.ages.values(), key=lambda age: age.said_us, default=GivenAge())

    def _note(self, **facts: Any) -> None:
        self._facts = replace(self._facts, **facts)

    def _take_event(self, event: ToolEvent) -> None:
        facts, age, time_us = self._facts, self._age, to_us(event.time)
        if event.kind == "retired" and time_us > facts.retired_us:
            self._note(retired_us=time_us, retirement=event.id)
        elif event.kind == "age":
            given = GivenAge(time_us, event.used_cuts, event.used_minutes, event.used_parts)
            self._note(ages=dict([*facts.ages.items(), (event.id, given)][-_MOST_AGES:]))
        elif event.kind == "undo" and event.entry == facts.retirement:
            self._note(retired_us=-1, retirement=None)
        elif event.kind == "undo":
            self._note(ages={id: given for id, given in facts.ages.items() if id != event.entry})
        if self._age != age:
            self._revise_all()

    def _revise_all(self) -> None:
        if self._ledger.entries:
            first = self._ledger.ordered()[0]
            self._ledger.add(replace(first, revision=first.revision + 1))

    def _take_cut(self, cut: TrackedCut) -> None:
        old, facts = self._ledger.find(cut.id), self._facts
        standing = old if old and not old.withdrawn else None
        if (old and not cut.revised) or not (standing or cut.withdrawn or cut.sent or self._is_new(cut)):
            return
        # A moved cut may carry the type of the tool that it was stamped with.
        types = (
            (facts.tool_type, cut.cut.tool_type)
            if cut.moved or cut.withdrawn
            else (cut.cut.tool_type, facts.tool_type)
        )
        tool_type = types[0] or types[1]
        judgement = None if facts.judged_alone else cut.judgement
        if standing:  # which may have more features
            kept = replace(standing.data, judgement=judgement, age_unknown=cut.age_unknown)
        else:
            wear_um = cut.sent.wear_um if cut.sent else None
            kept = KeptCut(
                self._trimmed(cut.cut, tool_type), cut.span, judgement, cut.age_unknown, None, wear_um
            )
        revision = (old.revision if old else cut.withdrawn) + 1
        try:
            if facts.closed:
                raise InputError(f"{cut.tool} was retired and its record is closed; {_OWN_NAME}")
            self._ledger.add(
                Entry(cut.time_us, cut.rank, cut.id, kept, revision=revision, withdrawn=cut.withdrawn)
            )
        except InputError:
            if cut.measured or cut.moved or cut.withdrawn:
                raise
            return  # nothing is lost: its record has been sent
        if cut.measured:
            self._unsent[cut.id] = cut.measured
        if cut.sent:
            self._sent[cut.id] = cut.sent.revision
        elif cut.revised:
            self._sent.pop(cut.id, None)
        if not cut.withdrawn:
            last_cut_us, claim = max(facts.last_cut_us, cut.time_us), max(facts.highest_claim, cut.cut.number)
            self._note(tool_type=tool_type, last_cut_us=last_cut_us, highest_claim=claim)

    def _is_new(self, cut: TrackedCut) -> bool:
        """False for a repeat under another id. A number may come again only after all the others."""
        claim = cut.cut.number
        if not 0 < claim <= self._facts.highest_claim:
            return True
        kept = (*self._ledger.entries, *self._ledger.pending.values())
        twins = [entry.data.cut for entry in kept if entry.data.cut.number == claim and not entry.withdrawn]
        if any(cut.cut.repeats(twin) for twin in twins):
            return False
        if cut.time_us <= self._facts.last_cut_us and any(twin.machine == cut.machine for twin in twins):
            raise InputError(f"{cut.tool} already has another cut {claim}; {_OWN_NAME}")
        return True

    def _trimmed(self, cut: Cut, tool_type: str | None) -> Cut:
        ledger, model = self._ledger, self._models.pick(tool_type)
        young = len(ledger.entries) + len(ledger.pending) < WHOLE_CUTS and ledger.base.state is None
        number = cut.number or (ledger.head.count if ledger.head else 0) + len(ledger.pending) + 1
        if young or number % 2 ** (number // _EVERY_CUT_TO).bit_length() == 0:
            return cut
        return cut.only(read(cut.names, model.feature_names if model else ()))

    def _weigh_claims(self) -> None:
        """A new cut may bear out the number of the one before it, or show it to be a slip."""
        if not self._facts.highest_claim:
            return
        ledger = self._ledger
        if ledger.head and ledger.entries and not ledger.entries[-1].withdrawn and not ledger.revises():
            count, entries = (
                ledger.head.count_before,
                [ledger.entries[-1], *in_order(ledger.pending.values())],
            )
        else:
            count, entries = ledger.base.state.count if ledger.base.state else 0, ledger.ordered()
        standing = [entry for entry in entries if not entry.withdrawn]
        claims = [entry.data.cut.number for entry in standing]
        for entry, claim, next_claim in zip(standing, claims, [*claims[1:], 0], strict=False):
            if (borne_out := bear_out(count, claim, next_claim)) != entry.data.borne_out:
                data = replace(entry.data, borne_out=borne_out)
                ledger.add(replace(entry, data=data, revision=entry.revision + 1))
            count = next_number(count, claim, borne_out)

    def _fold(self) -> list[Folded[KeptCut, Assessment] | Refusal]:
        model, ledger = self._model, self._ledger
        if swapped := self._facts.model_id != (model and model.id):
            took_over = self._facts.took_over or len(ledger.entries) > _EVERY_CUT_TO
            self._note(model_id=model and model.id, took_over=took_over)
        return ledger.settle(
            partial(fold, model, self._age, self._rules), afresh=swapped or ledger.head is None
        )

    def _record(self, step: Folded[KeptCut, Assessment]) -> CutRecord:
        """A record that only revises an earlier one leaves the features and the preview out."""
        entry, kept, revision = step.entry, step.entry.data, step.own_weight + self._facts.revision_offset
        fields: dict[str, Any] = (
            step.result.fields() if step.result else {"cut": kept.cut.number or 1, "withdrawn": True}
        )
        if self._facts.took_over and fields.get("model_id"):
            fields["notes"] += (_TOOK_OVER,)
        whole = self._unsent.get(entry.id)
        measured: dict[str, Any] = (
            vars(whole)
            if whole
            else {
                **{name: getattr(kept.span, name) for name in Span.__slots__},
                **{name: getattr(kept.cut, name) for name in _MEASURED},
                "time": from_us(entry.time_us),
            }
        )
        own = {"tool": kept.cut.tool, "tool_type": self._facts.tool_type, "age_unknown": kept.age_unknown}
        record = CutRecord(
            **(measured | fields | own | {"features": {}}),
            id=derive_id(entry.id, kept.cut.tool, revision, bool(whole), repr(fields)),
            cut_id=entry.id,
            revision=revision,
        )
        # The features have been checked, and checking them again would take longer than all the rest.
        return record.model_copy(update={"features": whole.features}) if whole else record
