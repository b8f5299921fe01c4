"""The force flow's stages after the windows, joined as the flow joins them."""

import pickle
from datetime import UTC, datetime, timedelta

from operators.tracking import MACHINE_HISTORY, TOOL_FILTER
from wearflow.force.machine_history import MachineHistory
from wearflow.force.tracking import ToolTracker
from wearflow.records.events import ToolEvent
from wearflow.records.samples import MeasuredCut
from wearflow.settings.catalogue import ByToolType
from wearflow.storage.blocks import Blocks

START = datetime(2026, 3, 2, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def cuts_of(history, **changes):
    """Cut n begins at 100 n seconds."""
    return [
        MeasuredCut(
            **{"machine": "m", "stream": "s", "tool": "t", "cut": n, "features": features, **changes},
            conditions=history.conditions,
            first_sample=100 * n,
            start_s=100 * n,
            end_s=100 * n + 50,
            time=at(100 * n),
        )
        for n, row in zip(history.cuts.tolist(), history.features.tolist(), strict=True)
        for features in [{name: x for name, x in zip(history.feature_names, row, strict=True) if x == x}]
    ]


def changed(cuts, **update):
    return [cut.model_copy(update=update) for cut in cuts]


def entry(kind, tool, seconds, entered=None, **fields):
    return ToolEvent(kind=kind, tool=tool, time=at(seconds), entered=at(entered or seconds), **fields)


def undo(event, seconds):
    return entry("undo", event.tool, seconds, entry=event.id, machine=event.machine, replaces=event.replaces)


def stored_and_read(keeper, stored_as):
    blocks = Blocks(stored_as)
    blocks.encode(keeper.state)
    return Blocks(stored_as, pickle.loads(pickle.dumps(blocks.snapshot()))).decode()


class Stages:
    def __init__(self, model=None, restarts=False, **horizon):
        self.models = model if isinstance(model, ByToolType) else ByToolType(model)
        self.restarts, self.horizon = restarts, horizon
        self.machines, self.tools, self.records, self.passed_on = {}, {}, [], []

    def take(self, *batches):
        """Each is one input, or a list that comes together. Returns the records that they give."""
        before = len(self.records)
        for batch in batches:
            items = batch if isinstance(batch, list) else [batch]
            kinds = [getattr(item, "kind", "cut") for item in items]
            pairs = list(zip(items, kinds, strict=True))
            of_machines = [
                i for i, kind in pairs if kind == "cut" or i.changes_mounting or i.changes_reference
            ]
            judged = self._stage(self.machines, MachineHistory, MACHINE_HISTORY, "machine", of_machines)
            self.passed_on += judged
            of_tools = [item for item, kind in pairs if kind in ("retired", "age", "undo")]
            self.records += self._stage(self.tools, ToolTracker, TOOL_FILTER, "tool", judged + of_tools)
        return self.records[before:]

    def _stage(self, keepers, kind, stored_as, key, items):
        for item in items:
            keepers.setdefault(getattr(item, key), kind(self.models, **self.horizon)).push(item)
        results = []
        for name in dict.fromkeys(getattr(item, key) for item in items):
            if self.restarts:
                keepers[name] = kind(self.models, stored_and_read(keepers[name], stored_as), **self.horizon)
            results += keepers[name].settle()
        return results


def standing(records):
    """What a consumer holds in the end, in order of time. Of two equal revisions it keeps the first."""
    latest = {}
    for record in records:
        if record.revision > latest.setdefault((record.tool, record.cut_id), record).revision:
            latest[record.tool, record.cut_id] = record
    return sorted((record for record in latest.values() if not record.withdrawn), key=lambda r: r.time)


def said(records):
    shown = {"tool", "tool_type", "time", "cut", "wear_um", "health", "notes", "operation", "part", "end_s"}
    return [record.model_dump(include=shown) for record in standing(records)]
