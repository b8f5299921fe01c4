"""One physical tool's record, the same in whatever order its inputs arrive."""

from functools import partial
from typing import Any

from wearflow.life.alerts import Raised
from wearflow.life.inputs import LifeInput, to_entry
from wearflow.life.record import advance
from wearflow.records.base import derive_id
from wearflow.records.message import Refusal
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.untyped_ledger import HORIZON, Folded, Ledger, State


class RecordKeeper:
    def __init__(
        self, limits_um: ByToolType[float], stored: State | None = None, horizon: float = HORIZON
    ) -> None:
        stored = stored or {"tool": None, "alerted": {}, "ledger": None}
        self._advance = partial(advance, limits_um)
        self._tool = stored["tool"]
        self._alerted: dict[str, int] = dict(stored["alerted"])  # the last episode sent, by kind
        self._ledger = Ledger(stored["ledger"], horizon)
        self.wait_s = self._ledger.wait_s

    def snapshot(self) -> State:
        return {
            "version": 1,
            "tool": self._tool,
            "alerted": dict(self._alerted),
            "ledger": self._ledger.snapshot(),
        }

    @property
    def retired(self) -> bool:
        return bool(self._ledger.head and self._ledger.head["retired"])

    def push(self, item: LifeInput) -> None:
        self._ledger.add(to_entry(item))
        self._tool = item.tool

    def settle(self) -> list[WearRecord | Alert | Refusal]:
        """The record after each new input and, if one came late, after each that follows it."""
        revising = self._ledger.revises()
        results: list[WearRecord | Alert | Refusal] = []
        for step in self._ledger.settle(self._advance):
            if isinstance(step, Refusal):
                results.append(step)
                continue
            # A revised past stands above all that was sent before, and just below the present.
            past = revising and step.weight < self._ledger.weight
            record = self._record(step, 2 * self._ledger.weight - 1 if past else 2 * step.weight)
            results += [record, *self._alerts(record, step.result[1])]
        return results

    def _record(self, step: Folded[tuple[dict[str, Any], list[Raised]]], revision: int) -> WearRecord:
        fields = {**step.result[0], "tool": self._tool, "point": step.entry.id, "revision": revision}
        return WearRecord(**fields, id=derive_id(repr(fields)))

    def _alerts(self, record: WearRecord, raised: list[Raised]) -> list[Alert]:
        new = [alert for alert in raised if alert.episode > self._alerted.get(alert.kind, 0)]
        self._alerted |= {alert.kind: alert.episode for alert in new}
        where = record.model_dump(include={"tool", "machine", "time", "cut"})
        return [Alert(id=derive_id(record.tool, a.kind, a.episode), **a._asdict(), **where) for a in new]
