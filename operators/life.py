"""From a tool's cuts, inspections and events to its one record and its alerts."""

from dataclasses import dataclass
from typing import Any

import bytewax.operators as op
from bytewax.dataflow import Stream, operator

from operators.outcome import Traced
from operators.per_tool import per_tool
from wearflow.life.keeper import RecordKeeper
from wearflow.records.message import Rejection
from wearflow.records.results import Alert, WearRecord
from wearflow.settings.catalogue import LifeRules


@dataclass(frozen=True)
class Kept:
    records: Stream[Traced[WearRecord]]
    alerts: Stream[Traced[Alert]]
    errs: Stream[Rejection]


@operator
def keep_records(step_id: str, rules: LifeRules, *ups: Stream[Traced[Any]]) -> Kept:
    def keeper(stored: dict[str, Any] | None) -> RecordKeeper:
        return RecordKeeper(rules.limits_um, stored, rules.horizon)

    kept = per_tool("per_tool", op.merge("inputs", *ups), keeper, rules.keep_retired)
    kinds = op.branch("alerts", kept.oks, lambda traced: isinstance(traced.item, Alert))
    return Kept(kinds.falses, kinds.trues, kept.errs)
