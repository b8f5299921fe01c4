"""Each tool's cuts and measurements as its record counts them, for training."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from wearflow.errors import InputError
from wearflow.life.evidence import Measurement, agree
from wearflow.life.inputs import LifeInput
from wearflow.life.keeper import add_input
from wearflow.life.photo_owners import PhotoOwners
from wearflow.life.record import Step, advance
from wearflow.life.retirements import Retirement
from wearflow.life.state import RecordState
from wearflow.life.type_history import retirement_of
from wearflow.records.events import ToolEvent
from wearflow.records.results import CutRecord, InspectionRecord
from wearflow.settings.catalogue import LifeRules
from wearflow.storage.ledger import Folded, Ledger

_REVISED = ("operation", "part", "health")


@dataclass(frozen=True)
class GatheredTool:
    """One tool, by the numbers of its cuts."""

    name: str
    tool_type: str
    cuts: dict[int, CutRecord]
    """Those that were recorded whole."""
    wear_um: dict[int, float]
    remarks: tuple[str, ...]
    readings: dict[str, int]
    """The cut of each reading behind `wear_um`, by its point."""
    retired: bool
    retirement: Retirement | None
    """None also for a retired tool whose age is unknown."""


def sound_features(cut: CutRecord) -> dict[str, float]:
    """Without those of its faulty channels."""
    faulty = tuple(f"{channel}__" for channel in cut.health.faulty_channels)
    return {name: x for name, x in cut.features.items() if not name.startswith(faulty)}


def gather(items: Iterable[LifeInput], rules: LifeRules) -> Iterator[GatheredTool]:
    """Takes the record's own steps, so that what the record withdraws, holds or renumbers is so here too."""
    ledgers: dict[str, Ledger[RecordState, bytes]] = defaultdict(partial(Ledger, None, math.inf))
    fullest: dict[str, CutRecord] = {}  # a revised or moved cut comes again without its features
    latest: dict[tuple[str, str], CutRecord] = {}
    for item in _with_photos_placed(items):
        with suppress(InputError):  # the life flow reports it
            add_input(ledgers[item.tool], item)
        if isinstance(item, CutRecord):
            cut, key = item.model_copy(update={"preview": None, "outlook": None}), (item.tool, item.cut_id)
            if len(cut.features) >= len(fullest.get(cut.cut_id, cut).features):
                fullest[cut.cut_id] = cut
            if cut.revision >= latest.get(key, cut).revision:
                latest[key] = cut
    for name in sorted(ledgers):
        folded = ledgers[name].settle(partial(advance, rules, {}))
        steps = {step.entry.id: step.result for step in folded if isinstance(step, Folded) and step.result}
        cuts = {
            point: fullest[point].model_copy(update={f: getattr(latest[name, point], f) for f in _REVISED})
            for point in steps
            if (name, point) in latest and fullest[point].features and not fullest[point].truncated
        }
        if steps:
            yield _tool(name, steps, cuts, rules)


def _with_photos_placed(items: Iterable[LifeInput]) -> Iterator[LifeInput]:
    """Photos go last, when all mountings are known."""
    machines: dict[str | None, PhotoOwners] = defaultdict(PhotoOwners)
    photos = []
    for item in items:
        if isinstance(item, InspectionRecord) and item.machine:
            photos.append(item.model_copy(update={"overlay_jpeg": None, "outline": None}))
            continue
        if isinstance(item, ToolEvent) and item.changes_mounting:
            machines[item.machine].push(item)
        yield item
    for photo in photos:
        yield from machines[photo.machine].push(photo)


def _tool(name: str, steps: dict[str, Step], cuts: Mapping[str, CutRecord], rules: LifeRules) -> GatheredTool:
    last = next(reversed(steps.values()))
    taken: dict[str, Measurement] = {}
    for step in steps.values():
        for replaced in step.verdict.replaced:
            taken.pop(replaced.point, None)
        taken |= {measurement.point: measurement for measurement in step.verdict.taken}
    held = (step.state.evidence.held for step in steps.values())
    doubted = {one.measurement.point for one in held if one and not one.measurement.inspection} - taken.keys()
    remarks = [f"readings left out, as they are far below the estimate: {len(doubted)}."] if doubted else []
    if taken and last.state.found and not last.state.age:
        # Training would take its first recorded cuts for those of a new tool.
        remarks.append("its wear is left out until `wearflow age` says how much it had cut when first seen.")
        taken = {}
    if last.state.reason == "broken":
        before = {point: one for point, one in taken.items() if one.cut < last.state.cut}
        if len(before) < len(taken):
            remarks.append("what was measured after it broke is left out, as that is no wear.")
        taken = before
    earlier = round(last.standing.used.earlier_cuts)
    by_cut: dict[int, list[Measurement]] = defaultdict(list)
    for measurement in taken.values():
        by_cut[earlier + measurement.cut].append(measurement)
    return GatheredTool(
        name,
        last.state.tool_type or "",
        {earlier + steps[point].state.cut: cut for point, cut in cuts.items()},
        {cut: _wear_um(by_cut[cut]) for cut in sorted(by_cut) if cut},
        tuple(remarks),
        {point: earlier + one.cut for point, one in taken.items() if one.inspection is None},
        last.state.retired,
        retirement_of(name, last.state, rules),
    )


def _wear_um(at_one_cut: list[Measurement]) -> float:
    """Readings go before photos. Repeats are averaged, but not with a value that the last one corrects."""
    best = [one for one in at_one_cut if one.inspection is None] or at_one_cut
    return fmean(one.vb_um for one in best if agree(one, best[-1]))
