"""One wear estimate from the signal filter, measurements and wear classes. See docs/fusion.md.

A Kalman filter tracks the signal filter's error, as a lasting part plus a fading part.
"""

import math
from collections.abc import Sequence
from typing import Any

from wearflow.hmm.interface import Estimate

Belief = dict[str, Any]
"""Plain data, never changed in place.

cut: the last cut counted.
filter: the signal filter's `Estimate` at that cut, as a list, or None.
error: its lasting and fading error in µm, then their variances and covariance, in units of the filter's
    own variance. None before any evidence.
anchor: while there is no filter, the cut, wear and standard error to carry on from.
measured: whether the anchor is a measurement, which the filter has yet to be corrected by.
start_um: the wear measured before the first cut.
"""

_Z90 = 1.645
_LASTING_SHARE = 0.5  # of the variance of the filter's error
_FADING_LIVES = 0.3
_LASTING_LIVES = 2.0  # the lasting part stays, but we grow unsure of it
_SURPRISE_SIGMAS = 3.0
_CLASS_ERROR_LIMITS = 0.25
_NO_ERROR = (0.0, 0.0, _LASTING_SHARE, 1 - _LASTING_SHARE, 0.0)
_NOTHING: Belief = {
    "cut": 0,
    "filter": None,
    "error": None,
    "anchor": None,
    "measured": False,
    "start_um": 0.0,
}


def after_cut(belief: Belief | None, cut: int, estimate: Estimate | None, life_cuts: float | None) -> Belief:
    """`estimate` is the signal filter's own, uncorrected. `life_cuts` is a typical tool's life."""
    belief = belief or _NOTHING
    after = {**belief, "cut": max(cut, belief["cut"]), "filter": None}
    if belief["error"]:
        lives = (after["cut"] - belief["cut"]) / (life_cuts or max(after["cut"], 1))
        after["error"] = _aged(belief["error"], lives)
    if estimate is None:
        if belief["filter"] and (last := current(belief)):
            after["anchor"] = [belief["cut"], last.wear_um, _sigma_um(last.wear_um, last.wear_high_um)]
        return after

    filtered = {**after, "filter": list(vars(estimate).values()), "anchor": None, "measured": False}
    if not belief["measured"]:
        return filtered
    anchor_cut, _, sigma_um = belief["anchor"]
    carried = _carried(after)
    if anchor_cut == 0:
        # Tools run in fast, so a new tool's reading says nothing of the filter's error. A used one's does.
        used = carried.wear_um > estimate.wear_um
        return after_measurement(filtered, carried.wear_um, sigma_um) if used else filtered
    return after_measurement(filtered, carried.wear_um, _sigma_um(carried.wear_um, carried.wear_high_um))


def after_measurement(belief: Belief | None, vb_um: float, error_um: float) -> Belief:
    """`error_um` is one standard deviation."""
    belief = belief or _NOTHING
    if not belief["filter"]:
        start_um = belief["start_um"] if belief["cut"] else vb_um
        return {**belief, "anchor": [belief["cut"], vb_um, error_um], "measured": True, "start_um": start_um}

    wear_um, _, high_um, *_ = belief["filter"]
    sigma_um = _sigma_um(wear_um, high_um)
    lasting_um, fading_um, lasting, fading, shared = belief["error"] or _NO_ERROR
    gap_um = vb_um - (wear_um + lasting_um + fading_um)
    noise = max(error_um / sigma_um, 0.01) ** 2
    # A gap too large for chance is a step in the wear (chipping), or it undoes a wrong measurement.
    expected = lasting + fading + 2 * shared + noise
    lasting += max((gap_um / sigma_um) ** 2 - _SURPRISE_SIGMAS**2 * expected, 0.0)
    to_lasting, to_fading = lasting + shared, fading + shared
    total = to_lasting + to_fading + noise
    error = [
        lasting_um + gap_um * to_lasting / total,
        fading_um + gap_um * to_fading / total,
        lasting - to_lasting**2 / total,
        fading - to_fading**2 / total,
        shared - to_lasting * to_fading / total,
    ]
    return {**belief, "error": error}


def after_class(belief: Belief | None, probabilities: Sequence[float], limit_um: float) -> Belief | None:
    """Classes run from least to most worn. The last starts at the limit; the others share the way there.

    A class that agrees with the estimate changes nothing, and none narrows the interval.
    """
    now = current(belief)
    if belief is None or now is None or len(probabilities) < 2:
        return belief
    last, unsure = len(probabilities) - 1, min(probabilities)
    band_um, gap_um = limit_um / last, 0.0
    for rank, probability in enumerate(probabilities):
        top_um = math.inf if rank == last else (rank + 1) * band_um
        gap_um += (probability - unsure) * (min(max(now.wear_um, rank * band_um), top_um) - now.wear_um)
    if not gap_um:
        return belief
    variance_um2 = _sigma_um(now.wear_um, now.wear_high_um) ** 2
    shift_um = gap_um * variance_um2 / (variance_um2 + (_CLASS_ERROR_LIMITS * limit_um) ** 2)
    if not belief["filter"]:
        cut, wear_um, sigma_um = belief["anchor"]
        # The anchor's share of the shift: the rest comes with the growth that is carried on from it.
        moved_um = shift_um * (wear_um / now.wear_um if now.wear_um else 1.0)
        return {**belief, "anchor": [cut, wear_um + moved_um, math.hypot(sigma_um, moved_um)]}
    lasting_um, fading_um, *covariance = belief["error"] or _NO_ERROR
    return {**belief, "error": [lasting_um + shift_um / 2, fading_um + shift_um / 2, *covariance]}


def photo_error_um(vb_um: float, pixel_size_um: float) -> float:
    """One standard deviation: some pixels at the land's borders, and a share of its width."""
    return math.hypot(5 * pixel_size_um, 0.06 * vb_um)


def current(belief: Belief | None) -> Estimate | None:
    """The fused wear with its 90% interval, or None when nothing is known."""
    if belief is None:
        return None
    if not belief["filter"]:
        return _carried(belief) if belief["anchor"] else None
    if not belief["error"]:
        return Estimate(*belief["filter"])
    wear_um, low_um, high_um, *flags = belief["filter"]
    lasting_um, fading_um, lasting, fading, shared = belief["error"]
    fused_um = max(wear_um + lasting_um + fading_um, 0.0)
    narrowed = _Z90 * math.sqrt(max(lasting + fading + 2 * shared, 0.0))
    above_um = _sigma_um(wear_um, high_um)
    # The filter's interval leans upwards when it distrusts high signals, and is cut off at zero.
    below_um = _sigma_um(wear_um, 2 * wear_um - low_um) if low_um > 0 else above_um
    return Estimate(
        fused_um, max(fused_um - narrowed * below_um, 0.0), fused_um + narrowed * above_um, *flags
    )


def _sigma_um(wear_um: float, high_um: float) -> float:
    """Never zero, although the paper's filters can give an interval of no width."""
    return max((high_um - wear_um) / _Z90, 0.01 * wear_um, 0.01)


def _aged(error: Sequence[float], lives: float) -> list[float]:
    lasting_um, fading_um, lasting, fading, shared = error
    kept, faded = math.exp(-lives / _LASTING_LIVES), math.exp(-lives / _FADING_LIVES)
    return [
        lasting_um,
        fading_um * faded,
        lasting + _LASTING_SHARE * (1 - kept**2),
        fading * faded**2 + (1 - _LASTING_SHARE) * (1 - faded**2),
        shared * faded,
    ]


def _carried(belief: Belief) -> Estimate:
    """The anchor, carried on at the tool's mean rate so far."""
    cut, wear_um, sigma_um = belief["anchor"]
    ahead = (belief["cut"] - cut) / max(cut, 1)
    worn_um = max(wear_um - belief["start_um"], 0.0)
    # A rate from few cuts is mostly running in, so it eases off. The upper bound does not.
    expected_um = wear_um + worn_um * math.log1p(ahead)
    most_um = 2 * max(worn_um, sigma_um) * ahead
    half_um = _Z90 * sigma_um
    return Estimate(expected_um, max(wear_um - half_um, 0.0), wear_um + half_um + most_um)
