"""From a tool's cuts, inspections and events to its one record and its alerts."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from operator import attrgetter
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.gathering import Keeping, gather
from operators.keyed import per_key
from operators.outcome import Outcome, Traced
from wearflow.force.mountings import SEALED_MOUNTINGS
from wearflow.life.inputs import reduced
from wearflow.life.keeper import KeeperState, RecordKeeper
from wearflow.life.photo_owners import PhotoOwners, PhotoOwnersState
from wearflow.life.type_history import Member, MemberState, TypeHistory, TypeState
from wearflow.records.events import ToolEvent
from wearflow.records.message import Rejection
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import LifeRules
from wearflow.storage.codec import Format
from wearflow.storage.ledger import SEALED

TOOL_RECORD = Format("tool_record", KeeperState, SEALED)
PHOTO_OWNERS = Format("photo_owners", PhotoOwnersState, ("photos", *SEALED_MOUNTINGS))
TYPE_MEMBER = Format("type_member", MemberState, SEALED)
TYPE_HISTORY = Format("type_history", TypeState)

_tool_of = attrgetter("tool")


class _Placing(PhotoOwners):
    """It gives its results as it takes its inputs."""

    def wait_s(self) -> float:
        return 0.0

    def settle(self) -> tuple[()]:
        return ()


@operator
def place_photos(
    step_id: str, photos: Stream[Traced[Any]], events: Stream[Traced[ToolEvent]]
) -> Outcome[Any]:
    """A photo from a machine's camera, or an alarm, goes to the tool that the machine really had."""
    cameras = op.branch("cameras", photos, lambda traced: traced.item.machine is not None)
    mountings = op.filter("mountings", events, lambda traced: traced.item.changes_mounting)
    inputs = op.merge("inputs", cameras.trues, mountings)
    placed = gather("per_machine", inputs, Keeping(lambda item: item.machine, _Placing, PHOTO_OWNERS))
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
    inputs = op.map("reduce", op.merge("inputs", *ups), lambda t: Traced(reduced(t.item), t.key, t.origin))
    # The record refuses whatever this step does, and reports it.
    members = gather("members", inputs, Keeping(_tool_of, partial(Member, rules), TYPE_MEMBER, keep)).oks
    learned = per_key("per_type", members, lambda news: news.tool_type, TypeHistory, TYPE_HISTORY)
    inputs = op.merge("with_retirements", learned.oks, inputs)
    kept = gather("per_tool", inputs, Keeping(_tool_of, partial(RecordKeeper, rules), TOOL_RECORD, keep))
    kinds = op.branch("alerts", kept.oks, lambda traced: isinstance(traced.item, Alert))
    return Kept(kinds.falses, kinds.trues, op.merge("errs", learned.errs, kept.errs))
