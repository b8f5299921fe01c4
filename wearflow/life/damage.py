"""Breakage as its two witnesses report it: the band during a cut, and the judgement after it."""

from dataclasses import dataclass, replace
from typing import Literal

from wearflow.records.condition import SignalHealth

_SAME_BREAK_CUTS = 3
"""The judgement sees a break by the end of its own cut, or of the two that show that it lasts."""


@dataclass(frozen=True)
class Damage:
    """What each witness says of a tool now."""

    alarm_us: int | None = None
    """The start of the last alarm's cut, until a cut is inside its band again."""
    judged: int | None = None
    """The judgement's count of damages, while it has an episode open."""
    lone_witness: Literal["band", "judgement"] | None = None
    """Of the latest break, while the other has not seen it."""
    cuts_since: int = 0
    """Those that have ended since that break, with its own."""

    @property
    def open(self) -> bool:
        return self.alarm_us is not None or self.judged is not None


def after_alarm(before: Damage, cut_us: int) -> tuple[Damage, bool]:
    """With whether this is a new break."""
    if before.alarm_us == cut_us:
        return before, False
    if before.lone_witness == "judgement" and before.cuts_since == 1:
        return replace(before, alarm_us=cut_us, lone_witness=None), False
    return Damage(cut_us, before.judged, "band"), True


def after_cut(
    before: Damage, cut_us: int, in_band: bool | None, health: SignalHealth, dismissed: bool
) -> tuple[Damage, bool]:
    """With whether this is a new break. An alarm that was called false answers for only a few cuts."""
    judged = health.breakages if "breakage" in health.faults else None
    if judged is None and not before.open and not before.lone_witness:
        return before, False
    cuts_since = min(before.cuts_since + 1, _SAME_BREAK_CUTS + 1)
    # A cut that was too short is recorded before its alarm, and may have been inside its band.
    resumed = in_band and cut_us != before.alarm_us
    alarm_us, witness = None if resumed else before.alarm_us, before.lone_witness
    if cuts_since > _SAME_BREAK_CUTS and (alarm_us is None or dismissed):
        witness = None
    if judged is None or (before.judged is not None and not 0 < before.judged < judged):
        if alarm_us is None and judged is None:
            return Damage(), False
        return Damage(alarm_us, judged, witness, cuts_since), False
    if witness == "band":
        return Damage(alarm_us, judged, None, cuts_since), False
    if before.open and cuts_since == 2:  # a snap in mid-cut looks like damage there, and like air in the next
        return Damage(alarm_us, judged, witness, cuts_since), False
    return Damage(alarm_us, judged, "judgement", 1), True
