"""From a tool's cuts, inspections and events to its one record and its alerts."""

import pickle
import zlib
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.keyed import per_key
from operators.outcome import Outcome, Traced
from operators.per_tool import per_tool
from wearflow.life.inputs import LifeInput
from wearflow.life.keeper import KeeperState, RecordKeeper
from wearflow.life.photo_owners import PhotoOwners, PhotoOwnersState, bears_on_photos
from wearflow.records.events import ToolEvent
from wearflow.records.message import Refusal, Rejection
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import LifeRules
from wearflow.storage.codec import Format


@dataclass(frozen=True)
class StoredRecord:
    """A tool's state. A retired tool waits weeks for a reading, so its state is compressed."""

    open: KeeperState | None = None
    compressed: bytes | None = None


TOOL_RECORD = Format("tool_record", StoredRecord)
PHOTO_OWNERS = Format("photo_owners", PhotoOwnersState)


class CompressingKeeper:
    """A `RecordKeeper` that is compressed, in memory and in snapshots, while its tool is retired."""

    def __init__(self, rules: LifeRules, stored: StoredRecord | None = None) -> None:
        self._rules = rules
        self._held = (stored and stored.compressed) or RecordKeeper(rules, stored.open if stored else None)

    @property
    def state(self) -> StoredRecord:
        held = self._held
        return StoredRecord(compressed=held) if isinstance(held, bytes) else StoredRecord(held.state)

    @property
    def retired(self) -> bool:
        return isinstance(self._held, bytes) or self._held.retired

    def wait_s(self) -> float:
        return 0.0 if isinstance(self._held, bytes) else self._held.wait_s()

    def push(self, item: LifeInput) -> None:
        if isinstance(self._held, bytes):  # from our own snapshot, which Bytewax has unpickled too
            stored = TOOL_RECORD.decode(pickle.loads(zlib.decompress(self._held)))
            self._held = RecordKeeper(self._rules, stored.open)
        self._held.push(item)

    def settle(self) -> list[WearRecord | Alert | Refusal]:
        if isinstance(self._held, bytes):
            return []
        results = self._held.settle()
        if self._held.retired:
            self._held = zlib.compress(pickle.dumps(TOOL_RECORD.encode(self.state)))
        return results


@operator
def place_photos(
    step_id: str, photos: Stream[Traced[Any]], events: Stream[Traced[ToolEvent]]
) -> Outcome[Any]:
    """A photo from a machine's camera goes to the tool that the machine really had."""
    cameras = op.branch("cameras", photos, lambda traced: traced.item.machine is not None)
    mountings = op.filter("mountings", events, lambda traced: bears_on_photos(traced.item))
    inputs = op.merge("inputs", cameras.trues, mountings)
    placed = per_key("per_machine", inputs, lambda item: item.machine, PhotoOwners, PHOTO_OWNERS)
    return Outcome(op.merge("all", placed.oks, cameras.falses), placed.errs)


@dataclass(frozen=True)
class Kept:
    """The life flow's results."""

    records: Stream[Traced[WearRecord]]
    alerts: Stream[Traced[Alert]]
    errs: Stream[Rejection]


@operator
def keep_records(step_id: str, rules: LifeRules, *ups: Stream[Traced[Any]]) -> Kept:
    # A tenth longer than the commands promise, for an entry that is accepted at the last moment.
    keep: timedelta = 1.1 * rules.keep_record
    inputs = op.merge("inputs", *ups)
    kept = per_tool("per_tool", inputs, partial(CompressingKeeper, rules), keep, TOOL_RECORD)
    kinds = op.branch("alerts", kept.oks, lambda traced: isinstance(traced.item, Alert))
    return Kept(kinds.falses, kinds.trues, kept.errs)
