"""Cuts left until a tool reaches its wear limit. See docs/methods.md.

It is where the fused wear, plus the growth that the model expects, meets the limit. The interval is lopsided,
because real tools chip but seldom stop wearing. With no model, the growth is the tool's wear over its cuts,
and the interval is wider.
"""

from collections.abc import Sequence

from wearflow.hmm.interface import Estimate
from wearflow.records.outlook import Outlook

_FASTER, _SLOWER = 3.5, 1.25
"""How far from its outlook a tool is taken to wear. Real tools chip, but seldom stop wearing."""
_OWN_SLOWER = 3.0  # a mean rate so far includes running in
_SLOWEST_LIVES = 10.0  # a tool that seems not to wear gets this many lives to use up the limit


def remaining_cuts(
    outlook: Outlook | None, cut: int, wear: Estimate, limit_um: float, rate: float = 1.0
) -> tuple[float, float, float] | None:
    """The estimate, then the low and high ends of a 90% interval. None if there is no rate to go by.

    `rate` is how many times faster than its outlook the tool is known to wear.
    """
    left_um = limit_um - wear.wear_um
    if left_um <= 0:
        return 0.0, 0.0, 0.0
    if outlook:
        ahead_cuts, growth_um = outlook.ahead_cuts, outlook.growth_um
        growth_um = tuple(rate * um for um in growth_um)
        life_cuts, slower = outlook.life_cuts, _SLOWER
    elif cut > 0:
        ahead_cuts, growth_um = (0.0, cut), (0.0, wear.wear_um)
        life_cuts, slower = cut, _OWN_SLOWER
    else:
        return None
    slowest_um = min(limit_um, (outlook.limit_um if outlook else None) or limit_um) / (
        _SLOWEST_LIVES * life_cuts
    )
    # The two doubts add up: a tool that is more worn than it seems also wears faster.
    least_um = (limit_um - wear.wear_high_um) / _FASTER
    most_um = (limit_um - wear.wear_low_um) * slower
    return (
        _cuts_to_grow(left_um, ahead_cuts, growth_um, slowest_um),
        _cuts_to_grow(least_um, ahead_cuts, growth_um, slowest_um),
        _cuts_to_grow(most_um, ahead_cuts, growth_um, slowest_um),
    )


def _cuts_to_grow(
    needed_um: float, ahead_cuts: Sequence[float], growth_um: Sequence[float], slowest_um: float
) -> float:
    """Where the outlook first gets there. Past its end, wear keeps its last rate, or its mean if faster."""
    if needed_um <= 0:
        return 0.0
    cuts, grown_um, rate_um = 0.0, 0.0, 0.0
    for next_cuts, next_um in zip(ahead_cuts, growth_um, strict=False):
        if next_cuts > cuts and next_um > grown_um:
            rate_um = (next_um - grown_um) / (next_cuts - cuts)
            if next_um >= needed_um:
                return cuts + (needed_um - grown_um) / rate_um
        cuts, grown_um = max(next_cuts, cuts), max(next_um, grown_um)
    return cuts + (needed_um - grown_um) / max(rate_um, grown_um / cuts if cuts else 0.0, slowest_um)
