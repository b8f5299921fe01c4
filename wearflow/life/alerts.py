"""When an alert's episode begins and ends, and what an operator's answer does to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args

from wearflow.hmm.interface import Estimate
from wearflow.life import damage
from wearflow.life.damage import Damage
from wearflow.life.inputs import AlarmFacts, CutFacts, EventFacts, Facts
from wearflow.life.usage import Count
from wearflow.records.base import to_us
from wearflow.records.condition import Evidence, SignalAlert, SignalHealth

SIGNAL_ALERTS: tuple[str, ...] = get_args(SignalAlert)
CLEARING_SHARE = 0.15
"""An episode ends this share of the limit below where it began, so that a wavering estimate raises one."""


@dataclass(frozen=True)
class Episodes:
    """A tool's alerts so far."""

    open: tuple[str, ...] = ()
    counts: dict[str, int] = field(default_factory=dict)
    """By kind."""
    faulty_channels: tuple[str, ...] = ()
    """Those that the open `sensor_fault` has named."""
    damage: Damage = Damage()  # noqa: RUF009 (immutable)
    raised_us: dict[str, int] = field(default_factory=dict)
    """When each kind was last raised."""
    acknowledged: tuple[str, ...] = ()
    dismissed: tuple[str, ...] = ()
    """Those that were called false. They are not open, and are not raised again while their cause lasts."""


class Raised(NamedTuple):
    """An episode that begins."""

    kind: str
    episode: int
    cause: str
    evidence: Evidence | None = None


def review(
    before: Episodes, wear_causes: Mapping[str, str], health: SignalHealth, facts: Facts, time_us: int
) -> tuple[Episodes, list[Raised]]:
    """The episodes after one input, and those that begin with it. `health` is the last cut's."""
    causes = {**wear_causes, **{str(kind): cause for kind, cause in health.faults.items()}}
    if wear_causes:  # a tool shows one wear alert at a time, and this is the weakest
        causes.pop("load_growth", None)
    evidence = {str(kind): seen for kind, seen in health.evidence.items()}
    damaged, broke = before.damage, False
    if isinstance(facts, AlarmFacts):
        damaged, broke = damage.after_alarm(damaged, time_us)
        causes["breakage"], evidence["breakage"] = facts.cause, facts.evidence
    elif isinstance(facts, CutFacts):
        damaged, broke = damage.after_cut(
            damaged, time_us, facts.in_band, health, "breakage" in before.dismissed
        )
    if damaged.open:
        causes.setdefault("breakage", "")
    if not (causes or before.open or before.dismissed):
        return before, []

    further = {
        "sensor_fault": not set(health.faulty_channels) <= set(before.faulty_channels),
        "breakage": broke,
    }
    raised = [
        Raised(kind, before.counts.get(kind, 0) + 1, cause, evidence.get(kind))
        for kind, cause in causes.items()
        if further.get(kind) or kind not in (*before.open, *before.dismissed)
    ]
    going_on = causes.keys() - {alert.kind for alert in raised}
    dismissed = tuple(kind for kind in before.dismissed if kind in going_on)
    channels = {*before.faulty_channels, *health.faulty_channels} if "sensor_fault" in causes else ()
    return Episodes(
        tuple(kind for kind in causes if kind not in dismissed),
        {**before.counts, **{alert.kind: alert.episode for alert in raised}},
        tuple(sorted(channels)),
        damaged,
        {**before.raised_us, **{alert.kind: time_us for alert in raised}},
        tuple(kind for kind in before.acknowledged if kind in going_on),
        dismissed,
    ), raised


def answered(before: Episodes, answer: EventFacts, false: bool) -> Episodes:
    """An answer to an earlier alert leaves a later one of its kind alone."""
    kind, meant_us = answer.alert_kind, answer.alert_time and to_us(answer.alert_time)
    if kind is None or kind not in before.open:
        return before
    # A new model or a late reading moves a wear alert to another cut, and it is not sent again.
    the_only_one = kind not in SIGNAL_ALERTS and before.counts.get(kind) == 1
    if meant_us and before.raised_us.get(kind, 0) > meant_us and not the_only_one:
        return before
    others = tuple(other for other in before.acknowledged if other != kind)
    if not (false and kind in SIGNAL_ALERTS):  # only a measurement shows that a wear alert is wrong
        return replace(before, acknowledged=(*others, kind))
    still_open = tuple(other for other in before.open if other != kind)
    return replace(before, open=still_open, acknowledged=others, dismissed=(*before.dismissed, kind))


def wear_causes(
    wear: Estimate | None,
    limit_um: float | None,
    count: Count | None,
    warning_share: float,
    still_open: tuple[str, ...],
) -> dict[str, str]:
    """The one wear alert that applies, if any, with its cause in words."""
    for kind, share in (("wear_limit", 1.0), ("wear_warning", warning_share)):
        advice = " Change the tool." if kind == "wear_limit" else ""
        if wear and limit_um and wear.wear_um >= limit_um * _held(share, kind in still_open):
            where = "at or past" if kind == "wear_limit" else f"over {share:.0%} of"
            said = f"Wear is {wear.wear_um:.0f} µm ({wear.wear_low_um:.0f} to {wear.wear_high_um:.0f})"
            return {kind: f"{said}, {where} its limit of {limit_um:.0f} µm.{advice}"}
        if count and not count.learned and round(count.share, 9) >= share:
            return {kind: f"It has cut {count.words}.{advice}"}
    # What other tools reached is no limit, so it only ever warns.
    if (
        count
        and count.learned
        and round(count.share, 9) >= _held(warning_share, "wear_warning" in still_open)
    ):
        return {"wear_warning": f"It has {count.words}. Inspect the tool for wear."}
    return {}


def _held(share: float, is_open: bool) -> float:
    return max(share - CLEARING_SHARE, share / 2) if is_open else share
