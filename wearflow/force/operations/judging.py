"""One machine's references, and the pure step that judges a cut against them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from wearflow.force.channels import LEVEL, RIPPLE, Floats, Signals, among, chosen, middle
from wearflow.force.cut import Cut
from wearflow.force.latest import latest
from wearflow.force.operations.parts import Parts
from wearflow.force.operations.recognition import Place, Program, recognise
from wearflow.force.operations.reference import Reference
from wearflow.force.operations.sensors import Fault, Sensors, checked, in_air
from wearflow.force.operations.traces import remembered, trace
from wearflow.force.operations.tuning import TUNING
from wearflow.force.operations.verdict import Finding, Sign, Verdict, Watch, weigh
from wearflow.records.base import derive_id
from wearflow.records.condition import SignalAlert, Trace

_NEW_CUTTER_CUTS = 3
_MOST_LOG = 9.0


@dataclass(frozen=True, slots=True)
class Breakage:
    """The open episode, as the latest damage left it."""

    count: int
    """Of this tool's damages on this machine, so that a further one is told from the same one."""
    operation: str
    sign: Sign
    size: float
    """The ratio by which the signal changed."""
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
    """The size of its operation's signal, over that of the tool's first operations."""
    doubted: tuple[str, ...] = ()
    """Channels that stand out in this one cut."""
    stepped: tuple[str, ...] = ()
    """Channels whose level has stepped for good."""
    everywhere: bool = False
    """They stepped in all operations, and not only in this one."""
    rose: bool = False
    """They stepped up."""
    faults: Mapping[str, Fault] = field(default_factory=dict)
    breakage: Breakage | None = None
    traces: Mapping[SignalAlert, Trace] = field(default_factory=dict)
    """Of what begins with this cut."""


@dataclass(frozen=True)
class TypeReferences:
    """What one tool type does on one machine."""

    program: Program = field(default_factory=Program)
    references: Mapping[int, Reference] = field(default_factory=dict)


@dataclass(frozen=True)
class ToolPlace:
    """One tool on one machine."""

    tool_type: str | None
    place: Place
    parts: Parts
    watch: Watch
    misses: Floats
    """Of its last cuts, for an alert's trace."""
    usual_level: float | None = None
    """The level of its first operation that was seen twice."""
    last_reference: int = 0
    air_cuts: int = 0
    damaged_in: str = ""
    """The operation of its latest damage."""
    number: int = 0
    """Of its last cut, where they are numbered."""


@dataclass(frozen=True)
class References:
    """One machine's operations, their references and its tools. Mappings have the longest unused first."""

    scope: str = ""
    """Tells a tool's own references from its machine's, so that no cut is read against the wrong one."""
    channels: tuple[str, ...] = ()
    sensors: Sensors = field(default_factory=Sensors)
    types: Mapping[str, TypeReferences] = field(default_factory=dict)
    tools: Mapping[str, ToolPlace] = field(default_factory=dict)


def judge(state: References | None, cut: Cut, margin: float = 1.0) -> tuple[References, Judgement]:
    """A machine's references after one more cut, and what that cut is. `state` is None at first.

    `margin` multiplies the change that counts as damage.
    """
    state = state or References()
    signals = cut.signals(state.channels)
    channels, shape = signals.channels, signals.measures.shape
    kind = state.types.get(cut.tool_type or "") or TypeReferences()
    tool = state.tools.get(cut.tool) or ToolPlace(
        cut.tool_type, Place(), Parts(), Watch.new(shape), np.zeros((0, RIPPLE + 1, 0))
    )

    levels = np.where(among(channels, tuple(state.sensors.faults)), np.nan, signals.live[LEVEL])
    program, place, pattern = recognise(kind.program, tool.place, cut, levels)
    if cut.tool not in state.tools and (earlier := _predecessor(state, cut, pattern.id)):
        place = replace(place, order=earlier.place.order.taken_over(pattern.id), known=earlier.place.sure)
        tool = replace(tool, parts=Parts(earlier.parts.period))
    reference = (kind.references.get(pattern.reference) or Reference.unknown(shape)).widened(len(channels))
    tool = replace(tool, watch=tool.watch.widened(len(channels)))
    reference = reference.fit_for(cut.sample_rate_hz is not None, levels - tool.watch.trend.offset[LEVEL])
    expected, margin = reference.usual + tool.watch.trend.offset, margin * reference.margin
    margin = margin if cut.operation or tool.place.sure else math.inf  # it may be another operation
    # One clipped cut may be a hard spot, so it is sat out. Two running are a sensor's fault.
    if cut.names and (state.sensors.clipped or not cut.clipped):
        moves = pattern.reference != tool.last_reference
        skipped = tool.number > 0 and cut.number > tool.number + 1
        sensors, watch, taught, finding = _examine(
            state.sensors, tool, reference, signals, moves, skipped, margin
        )
        if cut.in_band is False and finding.verdict != "air":  # its features mix before and after the break
            none = among(channels, ())
            sensors, watch, taught, finding = state.sensors, tool.watch, reference, Finding("odd", none, none)
        reference = taught
    else:
        sensors, watch = replace(state.sensors, clipped=bool(cut.clipped)), tool.watch
        finding = Finding("unread", signals.clipped, among(channels, ()))

    misses = remembered(tool.misses, signals.measures - expected)
    shown: dict[SignalAlert, tuple[int, int]] = {}
    if watch.damage and watch.damages > tool.watch.damages:
        reference = replace(reference, quiet_margin=watch.damage.quiet_margin)
        most = int(np.nanargmax(np.abs(watch.damage.change))) % len(channels)
        shown["breakage"] = RIPPLE if watch.damage.sign == "ripple" else LEVEL, most
    if failed := [c for c in sensors.faults if c not in state.sensors.faults and c in channels]:
        shown["sensor_fault"] = LEVEL, channels.index(failed[0])
    traces = {
        alert: trace(misses, expected, row, at, channels[at], margin) for alert, (row, at) in shown.items()
    }

    level = middle(reference.usual[LEVEL])
    usual_level = level if tool.usual_level is None and reference.cuts > 1 else tool.usual_level
    tool = ToolPlace(
        cut.tool_type,
        place,
        tool.parts.then(place.order, pattern.reference == tool.last_reference),
        watch,
        misses,
        usual_level,
        pattern.reference,
        tool.air_cuts + (finding.verdict == "air"),
        pattern.name if watch.damages > tool.watch.damages else tool.damaged_in,
        cut.number,
    )
    scope = _scope(state.scope, cut.machine, cut.tool_type or "")
    judgement = Judgement(
        operation=pattern.name,
        part=tool.parts.count if cut.part is None else cut.part,
        verdict=finding.verdict,
        references=tuple(
            f"{scope} {reference.generation} {id}" for id in dict.fromkeys((pattern.reference, pattern.id))
        ),
        load=_ratio(level - usual_level) if reference.cuts and usual_level is not None else 1.0,
        doubted=chosen(channels, finding.doubted),
        stepped=chosen(channels, finding.stepped),
        everywhere=finding.everywhere,
        rose=finding.rose,
        faults=sensors.faults,
        breakage=_breakage(tool, channels),
        traces={alert: drawn for alert, drawn in traces.items() if drawn},
    )
    references = latest(kind.references, pattern.reference, reference, TUNING.most_operations)
    types = latest(
        state.types, cut.tool_type or "", TypeReferences(program, references), TUNING.most_tool_types
    )
    tools = latest(state.tools, cut.tool, tool, TUNING.most_tools)
    return References(state.scope, channels, sensors, types, tools), judgement


def _predecessor(state: References, cut: Cut, pattern: int) -> ToolPlace | None:
    """The last tool that made this cut. A new cutter takes over its order of operations."""
    alike = (tool for tool in reversed(list(state.tools.values())) if tool.tool_type == cut.tool_type)
    return next((tool for tool in alike if pattern in tool.place.order.patterns), None)


def _examine(
    before: Sensors,
    tool: ToolPlace,
    reference: Reference,
    signals: Signals,
    moves: bool,
    skipped: bool,
    margin: float,
) -> tuple[Sensors, Watch, Reference, Finding]:
    """First whether the tool cuts, then the sensors, then the edge."""
    watch, was_faulty = tool.watch, among(signals.channels, tuple(before.faults))
    miss = signals.live - watch.trend.offset - reference.usual
    # A cutter's one cut so far may have been a hard spot, so it cannot raise what is expected.
    low = miss[LEVEL] + np.maximum(watch.trend.offset[LEVEL], 0.0) * (watch.trend.cuts == 1)
    fell = in_air(signals, np.where(was_faulty, np.nan, low / margin), reference)
    sensors = checked(before, signals, np.where(was_faulty, low, 0.0 if fell else low / margin), reference)
    faulty = among(signals.channels, tuple(sensors.faults))
    # A cutter that has never cut otherwise did not snap: the gain or the job has changed.
    if fell and (watch.trend.cuts or tool.air_cuts < _NEW_CUTTER_CUTS):
        if not (watch.damage and watch.damage.sign == "air"):
            change = np.full(miss.shape, np.nan)
            change[LEVEL] = np.where(faulty | (miss[LEVEL] >= 0), np.nan, miss[LEVEL])
            watch = watch.damaged("air", change)
        return sensors, watch, reference, Finding("air", faulty, among(signals.channels, ()))
    # Nor is it a step that a cutter comes already worn, or wore on unseen.
    settled = (fell | was_faulty | (not watch.trend.cuts and reference.cuts > 1)) & ~faulty & (miss == miss)
    settled |= (skipped and 0 < middle(miss[LEVEL]) < TUNING.jump) & ~faulty & (miss == miss)
    if settled.any():
        watch = replace(watch, trend=watch.trend.moved(np.where(settled, miss, 0.0)))
    seen = np.where(faulty, np.nan, signals.live) - watch.trend.offset
    return sensors, *weigh(watch, reference, seen, signals.named, moves, margin)


def _breakage(tool: ToolPlace, channels: tuple[str, ...]) -> Breakage | None:
    if not (damage := tool.watch.damage):
        return None
    marked = (damage.change == damage.change).sum(axis=0) > 0
    return Breakage(
        tool.watch.damages,
        tool.damaged_in,
        damage.sign,
        _ratio(middle(damage.change.ravel())),
        chosen(channels, marked),
    )


@lru_cache(maxsize=1024)
def _scope(*names: str) -> str:
    return derive_id(*names)[:8]


def _ratio(logarithm: float) -> float:
    return math.exp(min(max(logarithm, -_MOST_LOG), _MOST_LOG))
