"""Which operations a machine's next cut may be: by the chunks' names, or else by the recogniser."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from wearflow.force.bands.tuning import TUNING
from wearflow.force.channels import LEVEL
from wearflow.force.cut import Cut
from wearflow.force.cuts.stream import Labels
from wearflow.force.latest import latest
from wearflow.force.operations.recognition import Place, Program, recognise
from wearflow.force.operations.tuning import TUNING as RECOGNITION
from wearflow.records.samples import MeasuredCut

_PREDECESSORS = 8


def _key(tool_type: str | None, name: str | None, number: int) -> str:
    """A band's. `number` counts a named operation's cuts within a part, or is a recognised pattern's id."""
    return f"{tool_type or ''}\n{name or ''}\n{number}"


def tool_type_of(key: str) -> str | None:
    return key.partition("\n")[0] or None


@dataclass(frozen=True)
class Operations:
    """One machine's programs, and where each tool stands in its own."""

    channels: tuple[str, ...] = ()
    programs: Mapping[str, Program] = field(default_factory=dict)
    """By tool type."""
    places: Mapping[str, Place] = field(default_factory=dict)
    """By tool, the longest unused first."""
    types: Mapping[str, str | None] = field(default_factory=dict)
    label: tuple[str | None, int | None] = (None, None)
    """The operation and the part that the chunks gave the last cut."""
    passes: int = 0
    """The cuts in a row that had that label. A pocket may be cut in several passes under one name."""

    def expected(self, labels: Labels, known: Container[str]) -> list[str]:
        """The key of the band that is due, then those near it. Empty until the order is sure."""
        if not labels.operation:
            return [_key(labels.tool_type, None, id) for id in self._patterns(labels.tool, labels.tool_type)]
        due = self._pass(labels.place_in_program)
        numbers = dict.fromkeys([due, 0, *range(max(due - 2, 0), due + TUNING.most_rivals // 2)])
        keys = [_key(labels.tool_type, labels.operation, number) for number in numbers]
        return [key for key in keys if key in known or key == keys[0]]

    def name(self, key: str) -> str | None:
        """That of the band's operation, as a cut's record has it."""
        tool_type, name, number = key.split("\n")
        patterns = () if name else (self.programs.get(tool_type) or Program()).patterns
        return next((pattern.name for pattern in patterns if pattern.id == int(number)), name or None)

    def named(self, cut: MeasuredCut, key: str) -> MeasuredCut:
        """Judging may have seen other cuts before, as after a lost state, so it is told the name."""
        name = None if cut.operation else self.name(key)
        return cut.model_copy(update={"recognised": name}) if name else cut

    def after(self, measured: MeasuredCut) -> tuple["Operations", str]:
        """With one more cut, and the key of that cut's band."""
        label = measured.operation, measured.part
        number = self._pass(label)
        if measured.operation and not self.places:  # nothing has ever had to be recognised
            return replace(self, label=label, passes=number + 1), _key(measured.tool_type, label[0], number)
        cut, tool_type = Cut.of(measured), measured.tool_type or ""
        signals = cut.signals(self.channels)
        program, place = self.programs.get(tool_type) or Program(), self.places.get(cut.tool) or Place()
        program, place, pattern = recognise(program, place, cut, signals.live[LEVEL])
        if cut.tool not in self.places:
            made_it = (
                known for known in self._places_of(cut.tool_type) if pattern.id in known.order.patterns
            )
            if earlier := next(made_it, None):
                place = replace(place, order=earlier.order.taken_over(pattern.id), known=earlier.sure)
        return Operations(
            signals.channels,
            latest(self.programs, tool_type, program, RECOGNITION.most_tool_types),
            latest(self.places, cut.tool, place, RECOGNITION.most_tools),
            latest(self.types, cut.tool, cut.tool_type, RECOGNITION.most_tools),
            label,
            number + 1,
        ), _key(cut.tool_type, cut.operation, number if cut.operation else pattern.id)

    def _pass(self, label: tuple[str | None, int | None]) -> int:
        """With no part given, cuts in a row under one name are that operation on one part after another."""
        return (
            min(self.passes, RECOGNITION.longest_program)
            if label == self.label and label[1] is not None
            else 0
        )

    def _patterns(self, tool: str, tool_type: str | None) -> list[int]:
        places = [self.places[tool]] if tool in self.places else self._places_of(tool_type)[:_PREDECESSORS]
        if not (places and places[0].sure and (support := places[0].order.support())):
            return []
        due = max(support, key=support.__getitem__)
        recent = np.abs(places[0].order.patterns).tolist()
        skipped_to = recent[: recent.index(due)][::-1][: TUNING.most_rivals // 2]
        others = [id for place in places[1:] for id in np.abs(place.order.patterns).tolist()]
        return list(dict.fromkeys([due, *skipped_to, *recent, *others]))

    def _places_of(self, tool_type: str | None) -> list[Place]:
        """Those of this type's tools, the latest first. A new cutter goes on where one of them stood."""
        return [place for tool, place in self.places.items() if self.types[tool] == tool_type][::-1]
