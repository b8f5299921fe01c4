"""A cut on its way through the force flow, and the id that it keeps whichever tool it proves to be of."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Self

import numpy as np

from wearflow.force.cut import Cut, watched
from wearflow.force.operations import Judgement
from wearflow.records.base import derive_id, to_us
from wearflow.records.samples import MeasuredCut


@dataclass(frozen=True, slots=True)
class Span:
    """Where a cut lies in its stream of samples."""

    stream: str
    first_sample: int
    start_s: float
    end_s: float
    missing_samples: int
    truncated: bool


@dataclass(frozen=True, slots=True)
class Sent:
    """What an earlier run of the flow has already sent of a cut."""

    revision: int
    wear_um: float | None = None
    """Only where the tool's cuts before this one are gone."""


@dataclass(frozen=True, slots=True)
class TrackedCut:
    id: str
    time_us: int
    cut: Cut
    span: Span
    age_unknown: bool = False
    measured: MeasuredCut | None = None
    """All of it, until its first record is sent."""
    sent: Sent | None = None
    judgement: Judgement | None = None
    moved: bool = False
    """It was stamped with another tool."""
    revised: bool = False
    """It replaces what this tool was told of it before."""
    withdrawn: bool = False

    @classmethod
    def of(cls, cut: MeasuredCut) -> Self:
        span = Span(cut.stream, cut.first_sample, cut.start_s, cut.end_s, cut.missing_samples, cut.truncated)
        return cls(cut_id(cut), to_us(cut.time), Cut.of(cut), span, cut.age_unknown, cut)

    @property
    def rank(self) -> int:
        """Orders cuts of one time, as from a coarse clock. Both terms grow from cut to cut, or stay."""
        return self.span.first_sample + self.cut.number

    @property
    def tool(self) -> str:
        return self.cut.tool

    @property
    def machine(self) -> str:
        return self.cut.machine


@lru_cache(maxsize=256)
def read(names: tuple[str, ...], *modelled: tuple[str, ...]) -> tuple[str, ...]:
    """The features that are worth keeping: those of the models, and those that judging reads."""
    return tuple(dict.fromkeys(chain(*modelled, watched(names))))


def cut_id(cut: MeasuredCut) -> str:
    """A numbered cut is the same cut in any stream, as when a dataset has grown and is published again.

    Its features tell it from another of that number. They are rounded together, since their last bits
    differ between computers.
    """
    if cut.cut is None:
        return unnumbered_id(cut)
    size = np.arcsinh(np.fromiter(cut.features.values(), np.float64, len(cut.features))).sum()
    return derive_id("cut", cut.tool, cut.cut, round(float(size) * 1e6))


def unnumbered_id(cut: MeasuredCut) -> str:
    return derive_id("cut", cut.tool, cut.machine, cut.stream, cut.first_sample)
