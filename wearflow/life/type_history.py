"""How one tool's retirement reaches the other tools of its type, in any order of arrival."""

from dataclasses import dataclass, field
from functools import partial

from wearflow.life.inputs import CutFacts, LifeInput, ToolEntry, read_entry
from wearflow.life.keeper import TypeRetirements, add_input
from wearflow.life.record import advance
from wearflow.life.retirements import RECENT, Retirement, UsualLives
from wearflow.life.standing import standing_of, wear_limit_um
from wearflow.life.state import RecordState
from wearflow.records.results import CutRecord
from wearflow.settings.catalogue import UNIDENTIFIED, LifeRules
from wearflow.storage.ledger import Ledger, LedgerState

_RETIREMENTS_KEPT = 4 * RECENT
_TOOLS_KEPT = 500


@dataclass(frozen=True)
class Membership:
    """What a tool's type is to know of it."""

    tool: str
    tool_type: str
    member: bool = True
    retired_us: int | None = None
    retirement: Retirement | None = None
    """None also for a retired tool that says nothing of its type's life."""


@dataclass(frozen=True)
class MemberState:
    """A tool's inputs, until one of its cuts has a model's estimate and a limit."""

    ledger: LedgerState[RecordState, bytes] | None = None
    told: Membership | None = None


class Member:
    """Follows a tool with no model or no limit, by the record's own steps, to tell its type how it ended.

    The record cannot tell that itself, because it reads what the type has learned, and a flow has no loops.
    """

    def __init__(self, rules: LifeRules, stored: MemberState | None = None) -> None:
        self._rules, self._told = rules, stored.told if stored else None
        self._tool = self._told.tool if self._told else ""
        self._ledger: Ledger[RecordState, bytes] | None = None
        if not stored or stored.ledger:
            self._ledger = Ledger(stored.ledger if stored else None, rules.horizon)

    @property
    def state(self) -> MemberState:
        return MemberState(self._ledger.state if self._ledger else None, self._told)

    @property
    def retired(self) -> bool:
        return bool(self._ledger and self._ledger.head and self._ledger.head.retired)

    def wait_s(self) -> float:
        return self._ledger.wait_s() if self._ledger else 0.0

    def free(self) -> None:
        """Its type keeps what it was told."""
        self._ledger = self._told = None

    def push(self, item: LifeInput) -> None:
        self._tool = item.tool
        if self._ledger and _has_estimate_and_limit(item, self._rules):
            self._ledger = None
        elif self._ledger:
            add_input(self._ledger, item)

    def settle(self) -> list[Membership]:
        if self._ledger and not self._ledger.pending:
            return []
        if self._ledger:
            self._ledger.settle(partial(advance, self._rules, {}))
        before, self._told = self._told, self._membership()
        news = [self._told] if self._told and self._told != before else []
        if before and not (self._told and self._told.tool_type == before.tool_type):
            news.append(Membership(before.tool, before.tool_type, member=False))
        return news

    def _membership(self) -> Membership | None:
        state = self._ledger.head if self._ledger else None
        if state is None or state.tool_type in (None, UNIDENTIFIED):  # tools of no type need not be alike
            return None
        retired_us = state.retired_us if state.retired else None
        retirement = retirement_of(self._tool, state, self._rules)
        return Membership(self._tool, state.tool_type or "", True, retired_us, retirement)


def retirement_of(tool: str, state: RecordState, rules: LifeRules) -> Retirement | None:
    """None unless the tool is retired, and its whole life is known."""
    cuts = state.continuity.last.cut
    if not state.retired or state.retired_us is None or not cuts or (state.found and not state.age):
        return None
    used = standing_of(state, rules).used
    # A found tool's load has grown only since it was first seen.
    growth = None if used.earlier_cuts else state.last_cut.health.load_growth
    reason = state.reason or ("broken" if "breakage" in state.episodes.open else None)
    return Retirement(
        tool, state.retired_us, cuts + used.earlier_cuts, used.minutes, used.parts, growth, reason
    )


def _has_estimate_and_limit(item: LifeInput, rules: LifeRules) -> bool:
    facts = read_entry(item.entry) if isinstance(item, ToolEntry) else item
    if not isinstance(facts, CutFacts | CutRecord) or facts.wear_um is None:
        return False
    return bool(wear_limit_um(facts.tool_type, facts.outlook, rules))


@dataclass(frozen=True)
class TypeState:
    """One type's latest retirements and tools."""

    retirements: tuple[Retirement, ...] = ()
    tools: dict[str, int | None] = field(default_factory=dict)
    """When each was retired, if it was."""


class TypeHistory:
    """Gathers one type's retirements, and hands them to each of its tools that they bear on."""

    def __init__(self, stored: TypeState | None = None) -> None:
        self.state = stored or TypeState()

    def push(self, news: Membership) -> list[TypeRetirements]:
        before, tools = self.state.retirements, dict(self.state.tools)
        standing = [one for one in (*(o for o in before if o.tool != news.tool), news.retirement) if one]
        retirements = UsualLives(standing).retirements[-_RETIREMENTS_KEPT:]
        tools.pop(news.tool, None)
        if news.member:
            tools[news.tool] = news.retired_us
        if len(tools) > _TOOLS_KEPT:
            del tools[next((tool for tool in tools if tools[tool] is not None), next(iter(tools)))]
        self.state = TypeState(retirements, tools)

        changes = [one.time_us for one in {*before} ^ {*retirements} if one.tool == news.tool]
        affected = (
            tool for tool, until in tools.items() if changes and (until is None or until > min(changes))
        )
        told = dict.fromkeys([*affected, *([news.tool] if news.member and retirements else [])])
        return [TypeRetirements(tool, news.tool_type, retirements) for tool in told]
