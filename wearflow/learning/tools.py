"""A type's gathered tools: a summary of each, which of them are trained on, and their histories."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median

import numpy as np
from pydantic import TypeAdapter

from wearflow.force.cut import Cut
from wearflow.force.recorded import RecordedTool
from wearflow.learning.store import MOST_WHOLE_CUTS, Store, StoredTool
from wearflow.learning.verdict import LEAST_TOOLS
from wearflow.life.gathering import GatheredTool, gather, sound_features
from wearflow.life.inputs import LifeInput
from wearflow.life.known import ShopFacts
from wearflow.life.retirements import Retirement
from wearflow.records.base import derive_id
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord
from wearflow.settings.catalogue import LifeRules

MEASURED_TOOLS = 12
"""A model is trained on so many of the latest. With more, it would not fit in one message."""
UNMEASURED_TOOLS = 4
"""And on so many retired ones with no reading, which show what is usual."""
_FAR_ENOUGH = 0.75
_MOST_VALUES = 1_200_000
"""Cuts times features, over all tools of a fit. Each takes about 400 bytes while it runs."""


@dataclass(frozen=True)
class ToolSummary:
    """What is known of a tool without its cuts."""

    name: str
    pocket: str | None = None
    has_signals: bool = False
    wear_readings: int = 0
    """The cuts after which it was read, or a photo gave its width."""
    read_cut: int = 0
    read_um: float = 0.0
    """The last of those."""
    readings: dict[str, int] = field(default_factory=dict)
    """By the point of each of a person's readings, the last cut before it that has arrived."""
    retired: bool = False
    retirement: Retirement | None = None
    remarks: tuple[str, ...] = ()
    digest: str = ""
    """Of all that training would see of it."""
    closed: bool = False
    """Its cuts are no longer kept."""

    @property
    def measured(self) -> bool:
        return self.has_signals and self.wear_readings > 0


_SUMMARY = TypeAdapter(ToolSummary)


def summaries(store: Store, tool_type: str, rules: LifeRules) -> list[ToolSummary]:
    """The latest first. Only those that have changed are gathered again."""
    return [
        replace(_summary(store, stored, rules), pocket=stored.pocket, closed=bool(stored.closed))
        for stored in store.tools(tool_type)
    ]


def trained_on(tools: Sequence[ToolSummary]) -> list[ToolSummary]:
    """The measured ones first.

    A tool in use waits until it is about as far as the others, in cuts or in wear. Training would take its
    start for a whole life, and the counter, which would stop where that ends, would be too easy to beat.
    """
    kept = [tool for tool in tools if tool.has_signals and not tool.closed]
    if not (measured := [tool for tool in kept if tool.measured]):
        return []
    usual = [tool for tool in measured if tool.retired] or measured
    cuts = _FAR_ENOUGH * median(tool.read_cut for tool in usual)
    wear_um = _FAR_ENOUGH * median(tool.read_um for tool in usual)
    ready = [tool for tool in measured if tool.retired or tool.read_cut >= cuts or tool.read_um >= wear_um]
    unmeasured = [tool for tool in kept if tool.retired and not tool.measured]
    return ready[:MEASURED_TOOLS] + unmeasured[:UNMEASURED_TOOLS]


def histories(store: Store, tools: Iterable[ToolSummary], rules: LifeRules) -> list[RecordedTool]:
    """With the features of the first tool. One that has none of them had other sensors, and is left out.

    So are the last tools, where long lives with many channels would take too much memory.
    """
    names: tuple[str, ...] = ()
    found: list[RecordedTool] = []
    for tool in filter(None, (_gathered(store, summary.name, rules) for summary in tools)):
        cuts = _taught(tool)
        rows = list(map(sound_features, cuts.values()))
        names = names or tuple(sorted({name for row in rows for name in row}))
        features = np.array([[row.get(name, np.nan) for name in names] for row in rows], np.float64)
        if len(found) > LEAST_TOOLS and features.size + sum(h.features.size for h in found) > _MOST_VALUES:
            break
        if np.isfinite(features).any():
            found.append(
                RecordedTool(
                    tool=tool.name,
                    cuts=np.array(list(cuts), np.int64),
                    feature_names=names,
                    features=features,
                    reading_cuts=np.array(list(tool.wear_um), np.int64),
                    readings_um=np.array(list(tool.wear_um.values()), np.float64).reshape(-1, 1),
                    conditions=next(iter(cuts.values())).conditions,
                    recorded={number: Cut.of(cut).only(()) for number, cut in cuts.items()},
                )
            )
    return sorted(found, key=lambda history: history.tool)


def _gathered(store: Store, name: str, rules: LifeRules) -> GatheredTool | None:
    inputs = itertools.chain[LifeInput](store.cuts(name), store.entries(name))
    return next((tool for tool in gather(inputs, rules) if tool.name == name), None)


def _taught(tool: GatheredTool) -> dict[int, CutRecord]:
    """From its first cut with a signal. Of a tool that is in use, or broke, only up to its last reading."""

    def no_signal(item: tuple[int, CutRecord]) -> bool:
        return Cut.of(item[1]).too_coarse or not sound_features(item[1])

    whole = tool.retirement and tool.retirement.reason != "broken"
    last = max(tool.cuts if whole else tool.wear_um, default=0)
    return {
        number: cut for number, cut in itertools.dropwhile(no_signal, tool.cuts.items()) if number <= last
    }


def _summary(store: Store, stored: StoredTool, rules: LifeRules) -> ToolSummary:
    summary = _SUMMARY.validate_json(stored.summary) if stored.summary else ToolSummary(stored.name)
    if not stored.stale:
        return summary
    if stored.closed:
        summary = _with_last_reason(summary, store)
    else:
        tool = _gathered(store, stored.name, rules)
        summary = _summarised(tool) if tool else ToolSummary(stored.name)
    store.put_summary(stored.name, _SUMMARY.dump_json(summary).decode(), summary.retired)
    return summary


def _summarised(tool: GatheredTool) -> ToolSummary:
    cuts, retirement, last = _taught(tool), tool.retirement, max(tool.wear_um, default=0)
    times_s = [cut.cutting_s for cut in tool.cuts.values() if cut.cutting_s is not None]
    if retirement and retirement.cuts > MOST_WHOLE_CUTS:  # its parts cannot be counted from thinned cuts
        minutes = retirement.cuts * fmean(times_s) / 60 if times_s else None
        retirement = replace(retirement, minutes=minutes, parts=None)
    seen = [(number, cut.cut_id, cut.operation, cut.health.faulty_channels) for number, cut in cuts.items()]
    return ToolSummary(
        tool.name,
        has_signals=bool(cuts),
        wear_readings=len(tool.wear_um),
        read_cut=last,
        read_um=tool.wear_um.get(last, 0.0),
        readings={point: min(cut, max(cuts, default=0)) for point, cut in tool.readings.items()},
        retired=tool.retired,
        retirement=retirement,
        remarks=tool.remarks,
        digest=derive_id(tool.name, repr((seen, tool.wear_um))),
    )


def _with_last_reason(summary: ToolSummary, store: Store) -> ToolSummary:
    """All that can still be learned of a tool whose cuts are gone."""
    facts = ShopFacts()
    for entry in store.entries(summary.name):
        if isinstance(entry, ToolEvent):
            facts.take(entry)
    if not (summary.retirement and (reason := facts.reason(summary.name))):
        return summary
    return replace(summary, retirement=replace(summary.retirement, reason=reason))
