"""What is kept of a tool's cuts, and the pure step that numbers and assesses them in order."""

from dataclasses import dataclass, replace

from wearflow.force.cut import Cut
from wearflow.force.model import ForceModel
from wearflow.force.numbering import doubt, next_number
from wearflow.force.operations import Judgement
from wearflow.force.step import Age, Assessment, ToolState, assess
from wearflow.force.tracked import Span
from wearflow.records.base import MAX_CUT
from wearflow.settings.catalogue import WatchRules
from wearflow.storage.ledger import Entry


@dataclass(frozen=True, slots=True)
class KeptCut:
    """A cut with the number that it claims, and the features that the tool's step reads."""

    cut: Cut
    span: Span
    judgement: Judgement | None = None
    age_unknown: bool = False
    borne_out: bool | None = None
    """The next cut's word on a number that skips."""
    wear_um: float | None = None
    """As it was sent, where the tool's cuts before this one are gone."""


@dataclass(frozen=True, slots=True)
class GivenAge:
    """What a person said that the tool had done before it was first seen."""

    said_us: int = -1
    cuts: int | None = None
    minutes: float | None = None
    parts: int | None = None


@dataclass(frozen=True)
class Progress:
    """One tool after some of its cuts."""

    count: int = 0
    """The last cut's number."""
    count_before: int = 0
    tool: ToolState | None = None
    first_wear_um: float | None = None
    part: int | None = None
    parts_done: int = 0
    cuts_in_parts_done: int = 0

    def age(self, given: GivenAge) -> Age:
        """An age in parts alone goes by the cuts a part that the tool has made so far."""
        cuts_a_part = self.cuts_in_parts_done / self.parts_done if self.parts_done else self.count + 1
        from_parts = 0 if given.minutes else min(round((given.parts or 0) * cuts_a_part), MAX_CUT)
        return Age(given.cuts or from_parts, 60 * (given.minutes or 0.0), self.first_wear_um)


def fold(
    model: ForceModel | None,
    given: GivenAge,
    rules: WatchRules,
    state: Progress | None,
    entry: Entry[KeptCut],
) -> tuple[Progress, Assessment]:
    state, kept = state or Progress(), entry.data
    if state.tool is None and kept.wear_um is not None:
        state = replace(state, first_wear_um=kept.wear_um)
    claim = kept.cut.number
    number = min(next_number(state.count, claim, kept.borne_out), MAX_CUT)
    cut = kept.cut if claim == number else replace(kept.cut, number=number)
    tool, found = assess(model, state.tool, cut, kept.judgement, state.age(given), rules)
    if note := doubt(number, claim):
        found = replace(found, notes=(*found.notes, note))
    if state.part not in (None, found.part):
        state = replace(state, parts_done=state.parts_done + 1, cuts_in_parts_done=state.count)
    return replace(state, count=number, count_before=state.count, tool=tool, part=found.part), found
