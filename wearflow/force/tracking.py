"""One physical tool's filter: puts its cuts in order, numbers them, and steps the monitor and the model."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from wearflow.errors import InputError
from wearflow.force.assessment import assess
from wearflow.force.model import ForceModel
from wearflow.force.monitor import watched
from wearflow.force.monitor.channels import split
from wearflow.hmm.interface import Observation
from wearflow.records.base import MAX_CUT, derive_id, from_us, to_us
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal
from wearflow.records.results import CutRecord
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.untyped_ledger import Entry, Folded, Ledger, State

WHOLE_CUTS = 24
"""Models read a tool against its first cuts, so these keep every feature for a model that takes over."""

_STORED = (
    *("machine", "stream", "first_sample", "start_s", "end_s", "missing_samples", "truncated"),
    *("conditions", "clipped"),
)
"""Of each cut, followed by the names and values of the features that are kept."""

_NEW = {
    "version": 1,
    "tool": None,
    "tool_type": None,
    "model_id": None,
    "took_over": False,
    "active_us": -1,
    "retired_us": -1,
}


class ToolTracker:
    def __init__(self, models: ByToolType[ForceModel], stored: State | None = None) -> None:
        stored = dict(stored or _NEW)
        self._models = models
        self._ledger = Ledger(stored.pop("ledger", None))
        self._unsent = {
            id: MeasuredCut.model_validate_json(cut) for id, cut in stored.pop("unsent", {}).items()
        }
        self._facts = stored
        self._numbers = {entry.cut for entry in (*self._ledger.entries, *self._ledger.pending.values())}
        self.wait_s = self._ledger.wait_s

    def snapshot(self) -> State:
        unsent = {id: cut.model_dump_json() for id, cut in self._unsent.items()}
        return {**self._facts, "ledger": self._ledger.snapshot(), "unsent": unsent}

    @property
    def retired(self) -> bool:
        return self._facts["retired_us"] >= max(self._facts["active_us"], 0)

    def push(self, item: MeasuredCut | ToolEvent) -> None:
        if isinstance(item, MeasuredCut):
            self._add(item)
        when = "retired_us" if isinstance(item, ToolEvent) and item.kind == "retired" else "active_us"
        self._facts[when] = max(self._facts[when], to_us(item.time))

    def settle(self) -> list[CutRecord | Refusal]:
        if not self._ledger.pending:
            return []
        model = self._models.pick(self._facts["tool_type"])
        swapped = self._facts["model_id"] != (model and model.id)
        self._facts["model_id"] = model and model.id
        self._facts["took_over"] |= swapped and len(self._ledger.entries) > WHOLE_CUTS
        folded = self._ledger.settle(partial(_fold, model), afresh=swapped)
        records = [step if isinstance(step, Refusal) else self._record(step) for step in folded]
        self._unsent.clear()
        if len(self._numbers) > 2 * len(self._ledger.entries) + 1:
            self._numbers = {entry.cut for entry in self._ledger.entries}
        return records

    def _add(self, cut: MeasuredCut) -> None:
        tool_type = cut.tool_type or self._facts["tool_type"]
        model, names = self._models.pick(tool_type), tuple(cut.features)
        whole = len(self._ledger.entries) + len(self._unsent) < WHOLE_CUTS or 0 < (cut.cut or 0) <= WHOLE_CUTS
        kept = _kept(names, None if whole else model.feature_names if model else ())
        # A cut that was found in the signal with no air before it still holds the amplifiers' offset.
        kept = () if cut.truncated and cut.cut is None else kept
        kept = tuple(name for name in kept if split(name)[0] not in cut.clipped) if cut.clipped else kept
        values = np.array([cut.features[name] for name in kept], "<f8").tobytes()
        data = (*(getattr(cut, name) for name in _STORED), kept, values)
        entry = Entry(to_us(cut.time), 0, _cut_id(cut), data, cut=cut.cut or 0)
        if self._ledger.has(entry):
            return
        if cut.cut in self._numbers:
            raise InputError(
                f"{cut.tool} already has another cut {cut.cut}; a new cutter needs a tool name of its own"
            )
        self._ledger.add(entry)
        self._numbers.add(entry.cut)
        self._unsent[entry.id] = cut
        self._facts.update(tool=cut.tool, tool_type=tool_type)

    def _record(self, step: Folded[dict[str, Any]]) -> CutRecord:
        """A record that only revises an earlier one leaves the features and the preview out."""
        entry, fields = step.entry, dict(step.result)
        measured: Any = self._unsent.get(entry.id) or {
            **dict(zip(_STORED, entry.data, strict=False)),
            "tool": self._facts["tool"],
            "time": from_us(entry.time_us),
            "features": {},
        }
        if self._facts["took_over"] and fields["model_id"]:
            fields["notes"] += (
                "This model took over in the tool's mid-life, and has re-read its first cuts.",
            )
        return CutRecord(
            **{**dict(measured), **fields, "tool_type": self._facts["tool_type"]},
            id=derive_id(entry.id, step.weight, entry.id in self._unsent, repr(fields)),
            cut_id=entry.id,
            revision=step.weight,
        )


def _cut_id(cut: MeasuredCut) -> str:
    """A numbered cut is the same cut in any stream, as when a dataset has grown and is published again."""
    if cut.cut is None:
        return derive_id("cut", cut.tool, cut.machine, cut.stream, cut.first_sample)
    values = np.sort(np.fromiter(cut.features.values(), "<f8")).tobytes().hex()
    return derive_id("cut", cut.tool, cut.cut, values)


@lru_cache(maxsize=256)
def _kept(names: tuple[str, ...], needed: tuple[str, ...] | None) -> tuple[str, ...]:
    """Cached, so that all cuts share one tuple of names in memory and in a snapshot."""
    wanted = set(names if needed is None else (*needed, *watched(names)))
    return tuple(name for name in names if name in wanted)


def _fold(model: ForceModel | None, state: State | None, entry: Entry) -> tuple[State, dict[str, Any]]:
    *_, conditions, clipped, names, values = entry.data
    cut = entry.cut or min(state["cut"] + 1 if state else 1, MAX_CUT)
    features = dict(zip(names, np.frombuffer(values, "<f8").tolist(), strict=True))
    return assess(model, state, Observation(cut, features, conditions), clipped)
