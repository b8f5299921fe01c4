"""A whole tool's cuts through the reference of live use, for training and evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np

from wearflow.force.cut import Cut
from wearflow.force.operations import Judgement, judge
from wearflow.force.operations.baseline import observe
from wearflow.force.setup import SignalSetup, commonest_setup
from wearflow.hmm.interface import ToolHistory


@dataclass(frozen=True)
class RecordedTool(ToolHistory):
    """A tool's history, with how each of its cuts was made."""

    recorded: Mapping[int, Cut] = field(default_factory=dict)
    """By number, and without their features."""

    @cached_property
    def judged(self) -> list[tuple[Cut, Judgement]]:
        """Each cut against the references of a machine that has seen only this tool."""
        state, judged = None, []
        for cut in self._cuts():
            state, judgement = judge(state, cut)
            judged.append((cut, judgement))
        return judged

    @cached_property
    def by_reference_cuts(self) -> dict[int, "RelativeTool"]:
        """Every trial of an evaluation asks for the same ones."""
        return {}

    def _cuts(self) -> Iterator[Cut]:
        plain = Cut(self.tool, conditions=self.conditions)
        for number, row in zip(self.cuts.tolist(), self.features.astype("<f8"), strict=True):
            names = () if np.isnan(row).all() else self.feature_names
            packed = row.tobytes() if names else b""
            yield replace(self.recorded.get(number, plain), number=number, names=names, packed=packed)


@dataclass(frozen=True)
class RelativeTool(ToolHistory):
    """A tool's history as a filter sees it."""

    source: RecordedTool | None = None


def as_recorded(history: ToolHistory) -> RecordedTool:
    if isinstance(history, RecordedTool):
        return history
    if isinstance(history, RelativeTool) and history.source:
        return history.source
    return RecordedTool(**{part.name: getattr(history, part.name) for part in fields(ToolHistory)})


def relative_history(history: ToolHistory, reference_cuts: int) -> ToolHistory:
    """The tool's cuts relative to its first `reference_cuts`, with odd cuts and faulty channels left out."""
    tool = as_recorded(history)
    if reference_cuts not in tool.by_reference_cuts:
        state, observations, rows = None, [], []
        for cut, judgement in tool.judged:
            state, observation = observe(state, tool.feature_names, cut, judgement, reference_cuts)
            observations.append(observation)
            rows.append([observation.features.get(name, np.nan) for name in tool.feature_names])
        kept = {part.name: getattr(tool, part.name) for part in fields(ToolHistory)}
        kept |= {"features": np.reshape(rows, tool.features.shape), "relative": tuple(observations)}
        tool.by_reference_cuts[reference_cuts] = RelativeTool(**kept, source=tool)
    return tool.by_reference_cuts[reference_cuts]


def setup_of(histories: Sequence[ToolHistory]) -> SignalSetup:
    return commonest_setup([cut for history in histories for cut in as_recorded(history).recorded.values()])
