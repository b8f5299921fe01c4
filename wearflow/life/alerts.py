"""When an alert's episode begins and ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wearflow.hmm.interface import Estimate
from wearflow.life.usage import Count
from wearflow.records.condition import SignalHealth

WARNING_SHARE = 0.8
"""Of the limit, or of the planned life."""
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
    breakages: int = 0


class Raised(NamedTuple):
    """An episode that begins."""

    kind: str
    episode: int
    cause: str


def review(
    before: Episodes, wear_causes: Mapping[str, str], health: SignalHealth
) -> tuple[Episodes, list[Raised]]:
    """The episodes after one input, and those that begin with it."""
    causes = {**wear_causes, **{str(kind): cause for kind, cause in health.faults.items()}}
    further = {
        "sensor_fault": not set(health.faulty_channels) <= set(before.faulty_channels),
        "breakage": 0 < before.breakages < health.breakages,
    }
    raised = [
        Raised(kind, before.counts.get(kind, 0) + 1, cause)
        for kind, cause in causes.items()
        if kind not in before.open or further.get(kind)
    ]
    channels = {*before.faulty_channels, *health.faulty_channels} if "sensor_fault" in causes else ()
    counts = {**before.counts, **{alert.kind: alert.episode for alert in raised}}
    return Episodes(tuple(causes), counts, tuple(sorted(channels)), health.breakages), raised


def wear_causes(
    wear: Estimate | None, limit_um: float | None, count: Count | None, still_open: tuple[str, ...]
) -> dict[str, str]:
    """The one wear alert that applies, if any, with its cause in words."""
    for kind, share in (("wear_limit", 1.0), ("wear_warning", WARNING_SHARE)):
        advice = " Change the tool." if kind == "wear_limit" else ""
        if wear and limit_um and wear.wear_um >= limit_um * (share - CLEARING_SHARE * (kind in still_open)):
            where = "at or past" if kind == "wear_limit" else f"over {WARNING_SHARE:.0%} of"
            said = f"Wear is {wear.wear_um:.0f} µm ({wear.wear_low_um:.0f} to {wear.wear_high_um:.0f})"
            return {kind: f"{said}, {where} its limit of {limit_um:.0f} µm.{advice}"}
        if count and round(count.share, 9) >= share:
            return {kind: f"It has cut {count.words}.{advice}"}
    return {}
