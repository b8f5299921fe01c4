"""Which measurements are believed. Wear does not fall, so one far below the estimate waits for a second."""

import math
from dataclasses import dataclass, replace

from wearflow.hmm.interface import Estimate
from wearflow.life import fusion
from wearflow.life.fusion import Belief

_IMPLAUSIBLE_LIMITS = 2.0
_IMPLAUSIBLE_UM = 1000.0


@dataclass(frozen=True)
class Measurement:
    """A reading, or the width that a photo shows."""

    point: str
    cut: int
    vb_um: float
    error_um: float
    inspection: str | None = None
    """None for a reading."""


@dataclass(frozen=True)
class Held:
    """A measurement far below the estimate, which moves nothing until it is borne out."""

    measurement: Measurement
    estimate_um: float
    """What it disagreed with."""


@dataclass(frozen=True)
class Suspect:
    """A measurement far past the limit, as from a slipped decimal point. It counts until the next one."""

    measurement: Measurement
    without: Belief
    """The belief as it would be without it."""


@dataclass(frozen=True)
class Evidence:
    """The belief, with the measurements that are still in doubt."""

    belief: Belief = Belief()  # noqa: RUF009 (immutable)
    held: Held | None = None
    suspect: Suspect | None = None


@dataclass(frozen=True)
class Verdict:
    """The measurements that count from here on, and those that no longer do."""

    taken: tuple[Measurement, ...] = ()
    replaced: tuple[Measurement, ...] = ()
    overrules: bool = False
    """The estimate before it proved wrong."""


def after_cut(evidence: Evidence, cut: int, estimate: Estimate | None, life_cuts: float | None) -> Evidence:
    suspect = evidence.suspect
    if suspect:
        suspect = replace(suspect, without=fusion.after_cut(suspect.without, cut, estimate, life_cuts))
    return Evidence(fusion.after_cut(evidence.belief, cut, estimate, life_cuts), evidence.held, suspect)


def weigh(
    evidence: Evidence, new: Measurement, limit_um: float | None, age_unknown: bool = False
) -> tuple[Evidence, Verdict]:
    """Takes a measurement, holds it, or lets it replace a suspect one."""
    belief, held, suspect = evidence.belief, evidence.held, evidence.suspect
    wear = fusion.current(belief)
    if not wear or not fusion.far_below(wear, new.vb_um, new.error_um):
        take = fusion.after_first_reading if age_unknown else fusion.after_measurement
        doubted = Suspect(new, belief) if _leaps(new, wear, limit_um) else None
        return Evidence(take(belief, new.vb_um, new.error_um), None, doubted), Verdict((new,))
    # A photo can miss a chip that a person has seen, so it replaces no reading.
    if suspect and (new.inspection is None or suspect.measurement.inspection is not None):
        mended, verdict = weigh(Evidence(suspect.without), new, limit_um, age_unknown)
        if verdict.taken:
            return mended, Verdict(verdict.taken, (suspect.measurement,), overrules=True)
    if held and _bears_out(new, held, wear):
        confirmed, verdict = confirm(evidence)
        belief = fusion.after_measurement(confirmed.belief, new.vb_um, new.error_um)
        return Evidence(belief), replace(verdict, taken=(*verdict.taken, new))
    return replace(evidence, held=Held(new, wear.wear_um)), Verdict()


def confirm(evidence: Evidence) -> tuple[Evidence, Verdict]:
    """Believes the held measurement, with the wear that has come since."""
    held, wear = evidence.held, fusion.current(evidence.belief)
    if not held or not wear:
        return evidence, Verdict()
    vb_um = held.measurement.vb_um + max(wear.wear_um - held.estimate_um, 0.0)
    belief = fusion.after_measurement(evidence.belief, vb_um, held.measurement.error_um, sure=True)
    replaced = (evidence.suspect.measurement,) if evidence.suspect else ()
    return Evidence(belief), Verdict((held.measurement,), replaced, overrules=True)


def agree(one: Measurement, other: Measurement, growth_um: float = 0.0) -> bool:
    """Whether `other` can be the same wear as `one`, after at most this much growth."""
    slack_um = 2 * math.hypot(one.error_um, other.error_um) + 0.1 * max(one.vb_um, other.vb_um)
    return -slack_um <= other.vb_um - one.vb_um <= growth_um + slack_um


def _bears_out(new: Measurement, held: Held, wear: Estimate) -> bool:
    """The edges of one inspection are one opinion."""
    second = new.inspection is None or new.inspection != held.measurement.inspection
    return second and agree(held.measurement, new, max(wear.wear_um - held.estimate_um, 0.0))


def implausible(vb_um: float, limit_um: float | None) -> bool:
    """Whether a wear is so far past the limit that a slipped decimal point is likelier."""
    return vb_um > min(_IMPLAUSIBLE_LIMITS * (limit_um or math.inf), _IMPLAUSIBLE_UM)


def _leaps(new: Measurement, wear: Estimate | None, limit_um: float | None) -> bool:
    return implausible(new.vb_um, limit_um) and (not wear or new.vb_um > 2 * wear.wear_um)
