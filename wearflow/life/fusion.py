"""One wear estimate from the signal filter, measurements and wear classes. See docs/methods.md.

A Kalman filter tracks the signal filter's error, as a lasting part plus a fading part.

So a correction carries on to later cuts, and the interval narrows and then regrows. A measurement far above
the estimate is believed and lasts, as the edge may have chipped; if the signals show that chip only later, it
counts twice until the next measurement. One before the first cut corrects the filter only if it shows more
wear. With no signal filter, a measurement sets the wear, and counted cuts carry it on at the tool's mean rate
so far.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from wearflow.hmm.interface import Estimate

_Z90 = 1.645
_LASTING_SHARE = 0.5  # of the variance of the filter's error
_FADING_LIVES = 0.3
_LASTING_LIVES = 2.0  # the lasting part stays, but we grow unsure of it
_SURPRISE_SIGMAS = 3.0
_CLASS_ERROR_LIMITS = 0.25
_MOST_RATE = 2.0  # a larger correction is a chip, which says little of the rate


@dataclass(frozen=True)
class FilterError:
    """What the signal filter misses. The variances are in units of the filter's own."""

    lasting_um: float = 0.0
    fading_um: float = 0.0
    lasting_variance: float = _LASTING_SHARE
    fading_variance: float = 1 - _LASTING_SHARE
    covariance: float = 0.0

    @property
    def um(self) -> float:
        return self.lasting_um + self.fading_um

    @property
    def variance(self) -> float:
        return max(self.lasting_variance + self.fading_variance + 2 * self.covariance, 0.0)


@dataclass(frozen=True)
class Anchor:
    """The last known wear, from which counted cuts carry on while there is no filter."""

    cut: int
    wear_um: float
    sigma_um: float
    measured: bool
    """It is a measurement, which a filter has yet to be corrected by."""


@dataclass(frozen=True)
class Belief:
    """All that is believed of one tool's wear."""

    cut: int = 0
    filter: Estimate | None = None
    """The signal filter's own estimate at that cut."""
    error: FilterError | None = None
    """None before any evidence."""
    anchor: Anchor | None = None
    start_um: float = 0.0
    """The wear that the tool had before its cuts were counted, as far as that was measured."""


def after_cut(belief: Belief | None, cut: int, estimate: Estimate | None, life_cuts: float | None) -> Belief:
    """`estimate` is the signal filter's own, uncorrected. `life_cuts` is a typical tool's life."""
    belief = belief or Belief()
    error, anchor = belief.error, belief.anchor
    if error:
        error = _aged(error, max(cut - belief.cut, 0) / (life_cuts or max(cut, 1)))
    if estimate is None:
        if belief.filter and (last := current(belief)):
            anchor = Anchor(belief.cut, last.wear_um, _sigma_um(last), measured=False)
        return Belief(cut, None, error, anchor, belief.start_um)

    if not anchor or not anchor.measured:
        return Belief(cut, estimate, error, None, belief.start_um)
    filtered, carried = Belief(cut, estimate, error), _carried(anchor, cut, belief.start_um)
    if anchor.cut:
        return after_measurement(filtered, carried.wear_um, _sigma_um(carried))
    # Tools run in fast, so a new tool's reading says nothing of the filter's error. A used one's does.
    used = carried.wear_um > estimate.wear_um
    return after_first_reading(filtered, carried.wear_um, anchor.sigma_um) if used else filtered


def after_measurement(belief: Belief | None, vb_um: float, error_um: float, sure: bool = False) -> Belief:
    """`error_um` is one standard deviation. With `sure`, any gap from the estimate is the filter's fault."""
    belief = belief or Belief()
    if not belief.filter:
        anchor = Anchor(belief.cut, vb_um, error_um, measured=True)
        return replace(belief, anchor=anchor, start_um=belief.start_um if belief.cut else vb_um)

    error, sigma_um = belief.error or FilterError(), _sigma_um(belief.filter)
    gap_um = vb_um - (belief.filter.wear_um + error.um)
    noise = max(error_um / sigma_um, 0.01) ** 2
    # A gap too large for chance is a step in the wear, as from chipping.
    by_chance = 0.0 if sure else _SURPRISE_SIGMAS**2 * (error.variance + noise)
    lasting = error.lasting_variance + max((gap_um / sigma_um) ** 2 - by_chance, 0.0)
    to_lasting, to_fading = lasting + error.covariance, error.fading_variance + error.covariance
    total = to_lasting + to_fading + noise
    corrected = FilterError(
        error.lasting_um + gap_um * to_lasting / total,
        error.fading_um + gap_um * to_fading / total,
        lasting - to_lasting**2 / total,
        error.fading_variance - to_fading**2 / total,
        error.covariance - to_lasting * to_fading / total,
    )
    return replace(belief, error=corrected)


def after_first_reading(belief: Belief, vb_um: float, error_um: float) -> Belief:
    """The first reading of a used tool: what the filter misses was there before, and is no faster wear."""
    read = after_measurement(belief, vb_um, error_um, sure=True)
    return replace(read, start_um=max(read.error.um, 0.0)) if read.filter and read.error else read


def after_class(belief: Belief | None, probabilities: Sequence[float], limit_um: float) -> Belief | None:
    """Classes run from least to most worn. The last starts at the limit; the others share the way there.

    A class that agrees with the estimate changes nothing, nor does one far below it. None narrows it.
    """
    now = current(belief)
    if belief is None or now is None or len(probabilities) < 2:
        return belief
    last, unsure = len(probabilities) - 1, min(probabilities)
    band_um, gap_um = limit_um / last, 0.0
    for rank, probability in enumerate(probabilities):
        top_um = math.inf if rank == last else (rank + 1) * band_um
        if not far_below(now, top_um, 0.0):
            gap_um += (probability - unsure) * (min(max(now.wear_um, rank * band_um), top_um) - now.wear_um)
    if not gap_um:
        return belief
    variance_um2 = _sigma_um(now) ** 2
    shift_um = gap_um * variance_um2 / (variance_um2 + (_CLASS_ERROR_LIMITS * limit_um) ** 2)
    if anchor := belief.anchor:
        # The anchor's share of the shift: the rest comes with the growth that is carried on from it.
        moved_um = shift_um * (anchor.wear_um / now.wear_um if now.wear_um else 1.0)
        sigma_um = math.hypot(anchor.sigma_um, moved_um)
        return replace(belief, anchor=replace(anchor, wear_um=anchor.wear_um + moved_um, sigma_um=sigma_um))
    error, half_um = belief.error or FilterError(), shift_um / 2
    return replace(
        belief,
        error=replace(error, lasting_um=error.lasting_um + half_um, fading_um=error.fading_um + half_um),
    )


def far_below(wear: Estimate, vb_um: float, error_um: float) -> bool:
    """Whether a measurement is clearly under the interval. A quarter less never is, and half always is."""
    bound_um = min(max(wear.wear_low_um - 2 * error_um, 0.5 * wear.wear_um), 0.75 * wear.wear_um)
    return vb_um < min(bound_um, wear.wear_um - _SURPRISE_SIGMAS * error_um)


def photo_error_um(vb_um: float, pixel_size_um: float) -> float:
    """One standard deviation, for a photo that gives none: some pixels, and a share of the width."""
    return math.hypot(5 * pixel_size_um, 0.06 * vb_um)


def current(belief: Belief | None) -> Estimate | None:
    """The fused wear with its 90% interval, or None when nothing is known."""
    if belief is None:
        return None
    own, error = belief.filter, belief.error
    if not own:
        return _carried(belief.anchor, belief.cut, belief.start_um) if belief.anchor else None
    if not error:
        return own
    fused_um, narrowed = max(own.wear_um + error.um, 0.0), _Z90 * math.sqrt(error.variance)
    above_um = _sigma_um(own)
    # The filter's interval leans upwards when it distrusts high signals, and is cut off at zero.
    below_um = _sigma_um(own, own.wear_um - own.wear_low_um) if own.wear_low_um > 0 else above_um
    low_um, high_um = max(fused_um - narrowed * below_um, 0.0), fused_um + narrowed * above_um
    return replace(own, wear_um=fused_um, wear_low_um=low_um, wear_high_um=high_um)


def rate(belief: Belief | None) -> float:
    """How much faster than the model expects the tool wears, going by the lasting part of its corrections.

    Never slower: on real tools that made the remaining life worse, and it would err on the unsafe side.
    """
    if not belief or not belief.filter or not belief.error:
        return 1.0
    excess = (belief.error.lasting_um - belief.start_um) / max(belief.filter.wear_high_um, 1.0)
    return min(max(1 + excess, 1.0), _MOST_RATE)


def _sigma_um(wear: Estimate, half_width_um: float | None = None) -> float:
    """Never zero, although the paper's filters can give an interval of no width."""
    half_width_um = wear.wear_high_um - wear.wear_um if half_width_um is None else half_width_um
    return max(half_width_um / _Z90, 0.01 * wear.wear_um, 0.01)


def _aged(error: FilterError, lives: float) -> FilterError:
    kept, faded = math.exp(-lives / _LASTING_LIVES), math.exp(-lives / _FADING_LIVES)
    return FilterError(
        error.lasting_um,
        error.fading_um * faded,
        error.lasting_variance + _LASTING_SHARE * (1 - kept**2),
        error.fading_variance * faded**2 + (1 - _LASTING_SHARE) * (1 - faded**2),
        error.covariance * faded,
    )


def _carried(anchor: Anchor, cut: int, start_um: float) -> Estimate:
    """The anchor, carried on at the tool's mean rate so far."""
    ahead = max(cut - anchor.cut, 0) / max(anchor.cut, 1)
    worn_um = max(anchor.wear_um - start_um, 0.0)
    # A rate from few cuts is mostly running in, so it eases off. The upper bound does not.
    expected_um = anchor.wear_um + worn_um * math.log1p(ahead)
    most_um = 2 * max(worn_um, anchor.sigma_um) * ahead
    half_um = _Z90 * anchor.sigma_um
    return Estimate(expected_um, max(anchor.wear_um - half_um, 0.0), anchor.wear_um + half_um + most_um)
