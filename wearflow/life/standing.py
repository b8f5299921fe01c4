"""How a tool stands: its wear against its limit, its use, and what is left."""

from typing import NamedTuple

from wearflow.hmm.interface import Estimate
from wearflow.life import fusion, retirements, usage
from wearflow.life.remaining import remaining_cuts
from wearflow.life.retirements import UsualLife
from wearflow.life.state import RecordState
from wearflow.life.usage import Count, Left, Used
from wearflow.records.outlook import Outlook
from wearflow.settings.catalogue import LifeRules

_RUN_IN_SHARE = 0.5
"""Of the limit. Below it a tool's mean rate is mostly running in, and does not outweigh a planned life."""


class Standing(NamedTuple):
    """The numbers that follow from a state and the settings."""

    wear: Estimate | None
    limit_um: float | None
    used: Used
    counted: Count | None
    """Against the planned life or else the usual one, which serve only without an estimate and its limit."""


def limit_of(state: RecordState, rules: LifeRules) -> float | None:
    return wear_limit_um(state.tool_type, state.last_cut.outlook, rules)


def wear_limit_um(tool_type: str | None, outlook: Outlook | None, rules: LifeRules) -> float | None:
    """The settings' limit, or else the model's."""
    return rules.limits_um.pick(tool_type) or (outlook.limit_um if outlook else None)


def standing_of(state: RecordState, rules: LifeRules, usual: UsualLife | None = None) -> Standing:
    used = usage.used(state.usage, state.continuity.last.cut, state.age)
    limit_um = limit_of(state, rules)
    life = rules.lives.pick(state.tool_type) if state.last_cut.wear_um is None or not limit_um else None
    wear = fusion.current(state.evidence.belief)
    count, last = usage.count(state.usage, used, life), state.continuity.last
    unlimited = state.last_cut.wear_um is not None and not limit_um
    if usual and not count and (last.estimate is None or unlimited):
        count = retirements.count(usual, used, last.cut, state.last_cut.health.load_growth)
    return Standing(wear, limit_um, used, count)


def left_of(state: RecordState, standing: Standing) -> Left:
    """The remaining life. A tool of unknown age has none, unless it is used up already."""
    wear, limit_um, used, count = standing
    left = Left()
    if wear and limit_um:
        rate = fusion.rate(state.evidence.belief)
        left = used.left(remaining_cuts(state.last_cut.outlook, state.cut, wear, limit_um, rate=rate))
    if count and count.learned:  # this tool's own measurements say more than other tools' lives
        left = count.left if _whole_count(state) and not any(left) else left
    elif count and (_whole_count(state) or count.share >= 1):
        running_in = wear and limit_um and wear.wear_um < _RUN_IN_SHARE * limit_um
        left = count.left if running_in else usage.least(state.usage, left, count.left)
    if "breakage" in state.episodes.open:
        return Left(*(interval and (0.0, 0.0, 0.0) for interval in left))
    return Left() if state.age_unknown and "wear_limit" not in state.episodes.open else left


def state_name(state: RecordState, standing: Standing, rules: LifeRules) -> str:
    """`ok` needs a known age, signals that can be believed, and a wear and its limit or a life to count."""
    alerts = state.episodes.open
    blind = not standing.wear or not standing.limit_um or state.unmeasured or state.age_unknown
    count = standing.counted
    counted = count and _whole_count(state) and not 0 < count.learned < retirements.TRUSTED
    overloaded = "load_growth" in alerts and rules.load_growths.pick(state.tool_type)
    states = {
        "retired": state.retired,
        "broken": "breakage" in alerts,
        "worn_out": "wear_limit" in alerts,
        "warning": "wear_warning" in alerts or overloaded,
        "unknown": (blind and not counted) or "sensor_fault" in alerts or state.last_cut.out_of_range,
    }
    return next((name for name, applies in states.items() if applies), "ok")


def _whole_count(state: RecordState) -> bool:
    """A reading gives a found tool its wear, but only an age gives the minutes and parts that it has cut."""
    return not state.found or state.age is not None
