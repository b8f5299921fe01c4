"""A type's record: what it has, how good that is, and what it needs next, in a machinist's words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from wearflow.learning.kept import KeptModels
from wearflow.learning.tools import ToolSummary
from wearflow.learning.verdict import LEAST_NEW_TOOLS, LEAST_TOOLS, Verdict
from wearflow.life.retirements import TRUSTED, UsualLife, UsualLives
from wearflow.records.base import LATEST_TIME, to_us
from wearflow.records.learning import LeftOutScore, ModelRecord, TypeRecord
from wearflow.settings.catalogue import LifeRules

_MOST_REMARKS = 2
_HOW = "about three times in a life, the last when it comes out"
_NO_MODEL = {
    "fitting": "Its latest tools are being looked at.",
    "no_trend": "Its signals do not yet follow a tool's life beyond doubt, so no model reads them.",
    "no_lead": "The latest fit was not clearly better than counting, so it is not used: {fit}.",
    "adopted": "A new fit is ready: {fit}.",
    "failed": "The latest fit failed: {problem}.",
}
_KEEPS = {
    **_NO_MODEL,
    "no_trend": "The latest tools' signals no longer follow their lives beyond doubt.",
    "no_gain": "The latest fit did worse on those, so it is not used.",
}


@dataclass(frozen=True)
class TypeSetup:
    """What the settings say of one type. Tools of no type go by the empty name."""

    name: str
    rules: LifeRules = field(default_factory=LifeRules)
    named: bool = False
    """They name a force model that serves it."""
    own_features: tuple[str, ...] = ()

    @property
    def planned(self) -> bool:
        life = self.rules.lives.pick(self.name)
        return bool(life and (life.minutes or life.parts))


def type_record(
    setup: TypeSetup,
    tools: Sequence[ToolSummary],
    chosen: Sequence[ToolSummary],
    verdict: Verdict,
    kept: KeptModels,
    now: datetime,
) -> TypeRecord:
    """`chosen` are those of `tools` that are trained on."""
    in_force = None if setup.named else kept.in_force(setup.name)
    model, retirements = in_force and in_force.model, [tool.retirement for tool in tools if tool.retirement]
    usual = UsualLives(retirements).at(to_us(LATEST_TIME)) if setup.name else None
    reasons = Counter(one.reason for one in retirements)
    counts: dict[str, Any] = {
        "tools": len(tools),
        "measured_tools": sum(tool.measured for tool in tools),
        "readings": sum(tool.wear_readings for tool in tools),
        "retired": sum(tool.retired for tool in tools),
        **{reason: reasons[reason] for reason in ("worn", "broken", "scheduled")},
    }
    bases: dict[Any, object] = {
        "named": setup.named,
        "learned": model,
        "planned_life": setup.planned,
        "retirements": usual,
        "nothing": True,
    }
    basis = next(name for name, applies in bases.items() if applies)
    needs = _needs(setup, tools, chosen, verdict, in_force, usual)
    remarks = [
        *(f"{tool.name}: {remark}" for tool in tools if not tool.closed for remark in tool.remarks),
        *(
            f"{one.tool}: its reading of {one.wear_um:g} µm is left out, since {one.reason}. Undo it."
            for one in verdict.suspects
        ),
    ]
    return TypeRecord(
        tool_type=setup.name or None,
        time=now,
        basis=basis,
        has=_has(**counts),
        quality=" ".join(filter(None, (_basis(basis, in_force, verdict, usual), _latest(in_force, verdict)))),
        needs=" ".join([*needs, *remarks[:_MOST_REMARKS]])[:2000],
        **counts,
        model=model,
        pinned=_pinned(in_force),
        since=verdict.since if model else None,
        last_fit=verdict.fit,
        earlier=tuple(other for other in kept.models(setup.name) if other != model),
    )


def _pinned(in_force: ModelRecord | None) -> bool:
    return bool(in_force and in_force.pinned)


def _has(tools: int, measured_tools: int, readings: int, retired: int, **reasons: int) -> str:
    if not tools:
        return "No tool of this type has cut yet."
    read = f"{measured_tools} measured ({_many(readings, 'reading')})" if readings else "none measured"
    why = ", ".join(f"{count} {reason}" for reason, count in reasons.items() if count)
    return f"{_many(tools, 'tool')}: {read}, {retired or 'none'} retired{f' ({why})' if why else ''}."


def _basis(basis: str, in_force: ModelRecord | None, verdict: Verdict, usual: UsualLife | None) -> str:
    if basis == "named":
        return "The settings name its model, so none is learned. `wearflow evaluate force` scores it."
    if in_force and in_force.model:
        said = "Its model reads wear from the signals."
        said += f" On tools left out of its training, {_score(in_force.model.score)}."
        if verdict.since:
            said += f" On those that came later, {_score(verdict.since)}."
        return said
    if basis == "planned_life":
        return "No model: its tools are counted against their planned life, and the signals give no µm."
    if usual:
        lives = "one life" if usual.tools == 1 else f"{usual.tools} lives"
        return f"No model, so the signals give no µm. Going by {lives}, a tool lasts {_life(usual)}."
    return "No model and no known life: breakage and load are watched, but not wear."


def _latest(in_force: ModelRecord | None, verdict: Verdict) -> str:
    if verdict.outcome == "adopted" and not _pinned(in_force):
        return ""
    said = (_KEEPS if in_force and in_force.model else _NO_MODEL).get(verdict.outcome, "")
    said = said.format(fit=_score(verdict.fit) if verdict.fit else "", problem=verdict.problem)
    if verdict.withdraws:
        stands = "would be" if _pinned(in_force) else "was"
        why = f"on later tools {_score(verdict.since)}" if verdict.since else "what it rested on has changed"
        said += f" The model {stands} withdrawn, as {why}."
    return said.strip()


def _needs(
    setup: TypeSetup,
    tools: Sequence[ToolSummary],
    chosen: Sequence[ToolSummary],
    verdict: Verdict,
    in_force: ModelRecord | None,
    usual: UsualLife | None,
) -> list[str]:
    if setup.named:
        return ["Nothing. To have a model learned, take the named one out of the settings."]
    if verdict.outcome == "mixed":
        return ["These tools are from several pockets, and need not be alike. Give each a tool type."]
    needs, measured = [], [tool.name for tool in chosen if tool.measured]
    if _pinned(in_force):
        needs.append("Someone went back, so no new model takes over until `wearflow models resume`.")
    if in_force and in_force.model:
        if not (in_force.model.limit_um or setup.rules.limits_um.pick(setup.name)):
            needs.append(f"It has no wear limit: set limit_um, or retire {TRUSTED} measured tools as worn.")
        lacking = LEAST_NEW_TOOLS - sum(name not in in_force.trained_on for name in measured)
        more = _many(max(lacking, 1), "more tool")
        return [*needs, f"To check the model and try for a better one, measure {more}, {_HOW}."]
    ends = usual.tools if usual else 0
    if not setup.planned and ends < TRUSTED:
        needs.append(
            f"To learn how long a tool lasts, run {_many(TRUSTED - ends, 'more tool' if ends else 'tool')} "
            "until worn and retire with that reason, or set life_parts or life_minutes."
            if setup.name
            else "To learn from retirements how long a tool lasts, give these tools a type."
        )
    if any(tool.wear_readings for tool in tools) and not any(tool.has_signals for tool in tools):
        needs.append("For µm, its measured tools need cuts with a signal, such as force or spindle power.")
    elif verdict.outcome == "no_trend":
        needs.append(
            f"For µm, measure more tools, {_HOW}. If that does not help, try a sensor nearer the cut."
        )
    else:
        more = _many(max(LEAST_TOOLS - len(measured), 1), "more tool" if measured else "tool")
        needs.append(f"For µm, measure the wear of {more}, {_HOW}.")
    return needs


def _score(score: LeftOutScore) -> str:
    return (
        f"it was off by {score.error_um:.0f} µm and counting by {score.counter_error_um:.0f} µm "
        f"(better on {score.wins} of {score.tools})"
    )


def _life(usual: UsualLife) -> str:
    unit = next(unit for unit in ("parts", "minutes", "cuts") if getattr(usual.life, unit))
    middle, low, high = getattr(usual.life, unit)
    form = ".1f" if unit == "minutes" and middle < 10 else ",.0f"
    return f"about {middle:{form}} {unit} (most {low:{form}} to {high:{form}})"


def _many(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
