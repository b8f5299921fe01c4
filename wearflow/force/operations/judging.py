"""One machine's references, and the pure step that judges a cut against them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, TypeVar

import numpy as np

from wearflow.force.channels import LEVEL, Floats, Mask, arranged, layout, measure, middle, roles_of
from wearflow.force.cut import Cut
from wearflow.force.operations import sensors
from wearflow.force.operations.recognition import Place, Program, recognise
from wearflow.force.operations.reference import Reference
from wearflow.force.operations.sequence import Parts
from wearflow.force.operations.tuning import TUNING
from wearflow.force.operations.verdict import Finding, Sign, Verdict, Watch, cut_air, weigh
from wearflow.records.base import derive_id
from wearflow.records.roles import Role
from wearflow.records.samples import MAX_CHANNELS

K = TypeVar("K")
V = TypeVar("V")

Fault = Literal["missing", "constant", "faint", "clipped"]

_NEW_CUTTER_CUTS = 3


@dataclass(frozen=True, slots=True)
class Breakage:
    """The open episode, as the latest damage left it."""

    count: int
    """Of this tool's damages on this machine, so that a further one is told from the same one."""
    sign: Sign
    size: float
    channels: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Judgement:
    """What a cut is. It holds all that the tool's own step needs of its machine's references."""

    operation: str
    part: int
    verdict: Verdict
    references: tuple[str, ...]
    """The one that the cut is read against, then any that it also teaches."""
    load: float = 1.0
    """The size of its operation's signal, over that of the tool's first operation."""
    doubted: tuple[str, ...] = ()
    """Channels that stand out in this one cut."""
    stepped: tuple[str, ...] = ()
    faults: Mapping[str, Fault] = field(default_factory=dict)
    breakage: Breakage | None = None


@dataclass(frozen=True)
class TypeReferences:
    """What one tool type does on one machine."""

    program: Program = field(default_factory=Program)
    references: Mapping[int, Reference] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolPlace:
    """One tool on one machine."""

    place: Place
    parts: Parts
    watch: Watch
    first_level: float | None = None
    last_reference: int = 0
    air_cuts: int = 0


@dataclass(frozen=True)
class References:
    """One machine's operations, their references and its tools. Mappings have the longest unused first."""

    scope: str
    """Differs between two sets of references, so that a tool never reads a cut against the wrong one."""
    channels: tuple[str, ...] = ()
    types: Mapping[str, TypeReferences] = field(default_factory=dict)
    tools: Mapping[str, ToolPlace] = field(default_factory=dict)
    faults: Mapping[str, Fault] = field(default_factory=dict)
    clipped: bool = False


def judge(state: References | None, cut: Cut) -> tuple[References, Judgement]:
    """A machine's references after one more cut, and what that cut is. `state` is None at first."""
    state = state or References(derive_id(cut.machine)[:8])
    found = layout(cut.names)
    channels = _all_channels(state.channels, found.channels)
    roles = roles_of(cut.names, tuple(cut.roles.items()))
    measures = measure(found, cut.values, _having(found.channels, roles, "drive"))
    measures = arranged(measures, found.channels, channels)
    kind = state.types.get(cut.tool_type or "") or TypeReferences()
    tool = state.tools.get(cut.tool) or ToolPlace(Place(), Parts(), Watch.new(measures.shape))
    tool = replace(tool, watch=tool.watch.widened(len(channels)))

    levels = measures[LEVEL].copy()
    silent = ~np.isfinite(levels) | _among(channels, cut.clipped)
    unsure = silent | _among(channels, tuple(state.faults))
    program, place, pattern = recognise(kind.program, tool.place, cut, np.where(unsure, np.nan, levels))
    parts = tool.parts.then(_number(pattern.name))
    reference = kind.references.get(pattern.reference) or Reference.unknown(measures.shape)
    reference = reference.widened(len(channels))
    seen = np.where(silent, np.nan, measures) - tool.watch.trend.offset
    miss = seen - reference.usual

    faults, drives = dict(state.faults), _having(channels, roles, "drive")
    nothing = np.zeros(len(channels), bool)
    watch, finding, air = tool.watch, Finding("unread", nothing, nothing, miss), False
    # One clipped cut may be a hard spot, so it is sat out. Two running are a sensor's fault.
    if cut.names and (state.clipped or not cut.clipped):
        air = found.named and sensors.in_air(np.where(unsure, np.nan, miss[LEVEL]), reference, drives)
        if air and not watch.trend.cuts and tool.air_cuts >= _NEW_CUTTER_CUTS:
            # A cutter that has never cut otherwise did not snap: the gain or the job has changed.
            air, watch = False, replace(watch, damage=None)
        faults = _faults(
            state.faults, cut, channels, roles, levels, np.where(air & ~unsure, 0, miss[LEVEL]), reference
        )
        faulty = _among(channels, tuple(faults))
        seen, miss = np.where(faulty, np.nan, seen), np.where(faulty, np.nan, miss)
        if air:
            watch, finding = cut_air(watch, miss, middle(miss[LEVEL])), replace(finding, verdict="air")
        else:
            # The tool wore on while a channel was out, which is no step.
            back = _among(channels, tuple(state.faults)) & ~faulty & (miss == miss)
            if back.any():
                watch = replace(
                    watch, trend=replace(watch.trend, offset=watch.trend.offset + np.where(back, miss, 0))
                )
                miss = np.where(back, 0.0, miss)
            watch, finding = weigh(watch, reference, miss, found.named)
            if finding.verdict != "odd":
                reference = reference.learned(seen, finding.miss, pattern.reference != tool.last_reference)

    level = middle(reference.usual[LEVEL]) if reference.cuts else None
    first_level = level if tool.first_level is None else tool.first_level
    scope = f"{state.scope} {cut.tool_type or ''}"
    judgement = Judgement(
        operation=pattern.name,
        part=parts.count if cut.part is None else cut.part,
        verdict=finding.verdict,
        references=tuple(f"{scope} {id}" for id in dict.fromkeys((pattern.reference, pattern.id))),
        load=1.0 if level is None or first_level is None else math.exp(min(max(level - first_level, -9), 9)),
        doubted=_listed(channels, finding.doubted) if finding.verdict != "odd" else (),
        stepped=_listed(channels, finding.stepped),
        faults=faults,
        breakage=_breakage(watch, channels),
    )
    kind = TypeReferences(
        program, _latest(kind.references, pattern.reference, reference, TUNING.most_operations)
    )
    tool = ToolPlace(place, parts, watch, first_level, pattern.reference, tool.air_cuts + air)
    after = References(
        state.scope,
        channels,
        _latest(state.types, cut.tool_type or "", kind, TUNING.most_tool_types),
        _latest(state.tools, cut.tool, tool, TUNING.most_tools),
        faults,
        bool(cut.clipped),
    )
    return after, judgement


def _breakage(watch: Watch, channels: tuple[str, ...]) -> Breakage | None:
    if not (damage := watch.damage):
        return None
    return Breakage(watch.damages, damage.sign, damage.size, _listed(channels, damage.marks.sum(axis=0) > 0))


def _faults(
    before: Mapping[str, Fault],
    cut: Cut,
    channels: tuple[str, ...],
    roles: Mapping[str, Role],
    levels: Floats,
    miss: Floats,
    reference: Reference,
) -> dict[str, Fault]:
    if not layout(cut.names).named:  # any one such feature may be zero or negative in health
        gone = np.isnan(levels).all() and np.isfinite(reference.usual[LEVEL]).any()
        return {"every feature": "missing"} if gone else {}
    was_faint = _among(channels, tuple(channel for channel, fault in before.items() if fault == "faint"))
    causes: dict[Fault, Mask] = {
        "faint": sensors.faint(miss, reference, _having(channels, roles, "drive"), was_faint)
        | (was_faint & np.isnan(miss)),
        "constant": sensors.flat(levels, reference, _having(channels, roles, "force", "vibration")),
        "missing": np.isnan(levels) & np.isfinite(reference.usual[LEVEL]),
        "clipped": _among(channels, cut.clipped),
    }
    return {channel: fault for fault, mask in causes.items() for channel in _listed(channels, mask)}


@lru_cache(maxsize=256)
def _all_channels(known: tuple[str, ...], offered: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*known, *offered)))[: 2 * MAX_CHANNELS]


@lru_cache(maxsize=256)
def _among(channels: tuple[str, ...], chosen: tuple[str, ...]) -> Mask:
    return np.array([channel in chosen for channel in channels], bool)


def _having(channels: tuple[str, ...], roles: Mapping[str, Role], *wanted: Role) -> Mask:
    return _among(channels, tuple(channel for channel, role in roles.items() if role in wanted))


def _listed(channels: tuple[str, ...], mask: Mask) -> tuple[str, ...]:
    return tuple(channel for channel, chosen in zip(channels, mask.tolist(), strict=True) if chosen)


@lru_cache(maxsize=4096)
def _number(name: str) -> int:
    return int(derive_id(name)[:7], 16)


def _latest(known: Mapping[K, V], key: K, value: V, most: int) -> dict[K, V]:
    kept = dict(known)
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]
    return kept
