"""Which of its tool's cuts a cut is, given the number that its sender claims.

Numbers only rise. A claim that repeats or runs backwards, as from a counter that restarted, is passed over
and the count goes on. A claim may skip numbers, unless the next cut's claim shows it to be a slip.
"""

_SLACK_CUTS = 10


def next_number(count: int, claim: int, borne_out: bool | None) -> int:
    """`count` is the number of the cut before, and `claim` is 0 if there is none."""
    believed = _is_plausible(count, claim) if borne_out is None else borne_out
    return max(count + 1, claim if believed else 0)


def bear_out(count: int, claim: int, next_claim: int) -> bool | None:
    """What the next cut says of a claim that skips numbers; None unless that changes the cut's number."""
    if claim <= count + 1:
        return None
    if _is_plausible(count, claim):
        return False if count + 1 < next_claim < claim else None
    return True if next_claim > claim else None


def doubt(number: int, claim: int) -> str | None:
    """The note for a cut that did not get the number that it claimed."""
    if claim in (0, number):
        return None
    if claim > number:
        return f"This cut came as number {claim}, which no later cut bears out; it counts as cut {number}."
    return (
        f"This cut came as number {claim}, and counts as cut {number}. A new cutter needs a name of its own."
    )


def _is_plausible(count: int, claim: int) -> bool:
    """A tool's first cut may have any number, and a later one may about double the count."""
    return not count or claim <= 2 * count + _SLACK_CUTS
