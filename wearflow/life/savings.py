"""What the tools that were retired in a period did, against the shop's own counter limits."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import chain
from statistics import fmean

from wearflow.errors import InputError
from wearflow.life.answers import answers_given
from wearflow.life.known import Known, ShopFacts
from wearflow.records.events import ToolEvent
from wearflow.records.results import Alert, WearRecord
from wearflow.settings import Settings
from wearflow.settings.catalogue import UNIDENTIFIED
from wearflow.settings.load import ToolType

USUAL_DAYS = 30


@dataclass(frozen=True)
class Period:
    """Whole days by this computer's clock, both ends included."""

    first: date
    last: date

    def __post_init__(self) -> None:
        if self.last < self.first:
            raise InputError(f"the period ends on {self.last}, before it begins on {self.first}")

    @classmethod
    def of(cls, first: date | None = None, last: date | None = None) -> "Period":
        """By default it ends today, and is `USUAL_DAYS` long."""
        last = last or date.today()
        return cls(first or last - min(timedelta(USUAL_DAYS - 1), last - date.min), last)

    def __contains__(self, time: datetime) -> bool:
        return self.first <= time.astimezone().date() <= self.last


@dataclass(frozen=True)
class TypeSavings:
    """One tool type's period. None is a figure that the records or the settings do not give."""

    tool_type: str | None
    tools_retired: int
    tools_counted: int
    """Those whose whole use is known, in the limit's unit if there is a limit. The means are theirs."""
    parts_a_tool: float | None
    limit_parts: int | None
    minutes_a_tool: float | None
    limit_minutes: float | None
    tools_by_counter: float | None
    """How many tools the counter would have taken for the same work."""
    tools_saved: float | None
    """Below zero where tools came out before the counter's limit."""
    price: float | None
    money_saved: float | None
    breakages_caught: int
    """Tools that came out broken, after an alert had said so."""
    breakages_missed: int
    """Tools that were retired as broken, with no such alert."""
    false_breakage_alerts: int


@dataclass(frozen=True)
class _Retired:
    record: WearRecord
    broken: bool
    alerted: bool


def count_savings(
    records: Iterable[WearRecord],
    alerts: Iterable[Alert],
    events: Iterable[ToolEvent],
    settings: Settings,
    period: Period,
) -> list[TypeSavings]:
    """A row for each type that has something in the period. Inputs may come in any order, and repeat.

    A tool counts, with its whole life, in the period in which it was retired: until then nothing is saved.
    """
    facts = ShopFacts()
    for item in chain[Known](records, alerts, events):
        facts.take(item)
    retired: dict[str | None, list[_Retired]] = defaultdict(list)
    false: Counter[str | None] = Counter()
    for tool in sorted(facts.tools()):
        answers = answers_given(facts.entries(tool))
        breakages = (
            alert for alert in facts.alerts(tool) if alert.kind == "breakage" and alert.time in period
        )
        false.update(alert.tool_type for alert in breakages if answers.get(alert.id) == "false_alert")
        record, retired_at, reason = facts.record(tool), facts.retired_at(tool), facts.reason(tool)
        if record and record.tool_type != UNIDENTIFIED and retired_at and retired_at in period:
            # An alert that later cuts have closed, or that was marked as false, did not see this break.
            alerted = "breakage" in record.open_alerts
            retired[record.tool_type].append(
                _Retired(record, reason == "broken" if reason else alerted, alerted)
            )
    return [
        _of_type(name, settings.tool_types.get(name or "", ToolType()), retired[name], false[name])
        for name in sorted({*retired, *false}, key=lambda name: (name is None, name))
    ]


def _of_type(name: str | None, kind: ToolType, tools: Sequence[_Retired], false_alerts: int) -> TypeSavings:
    known = [tool.record for tool in tools if tool.record.cut and not tool.record.age_unknown]
    limited = bool(kind.life_parts or kind.life_minutes)
    counted = [record for record in known if not limited or _counter_lives(record, kind) is not None]
    by_counter = sum(_counter_lives(record, kind) or 0 for record in counted) if limited and counted else None
    saved = None if by_counter is None else by_counter - len(counted)
    return TypeSavings(
        tool_type=name,
        tools_retired=len(tools),
        tools_counted=len(counted),
        parts_a_tool=_mean(record.used_parts for record in counted),
        limit_parts=kind.life_parts,
        minutes_a_tool=_mean(record.used_minutes for record in counted),
        limit_minutes=kind.life_minutes,
        tools_by_counter=by_counter,
        tools_saved=saved,
        price=kind.price,
        money_saved=None if saved is None or kind.price is None else saved * kind.price,
        breakages_caught=sum(tool.broken and tool.alerted for tool in tools),
        breakages_missed=sum(tool.broken and not tool.alerted for tool in tools),
        false_breakage_alerts=false_alerts,
    )


def _counter_lives(record: WearRecord, kind: ToolType) -> float | None:
    """How many of the counter's lives a tool has cut. With two limits, the counter stops at the first."""
    pairs = (record.used_parts, kind.life_parts), (record.used_minutes, kind.life_minutes)
    return max((used / limit for used, limit in pairs if used is not None and limit), default=None)


def _mean(values: Iterable[float | None]) -> float | None:
    return fmean(known) if (known := [value for value in values if value is not None]) else None
