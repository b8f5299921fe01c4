"""What the watch on one machine keeps between chunks."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wearflow.force.bands.band import Band
from wearflow.force.bands.comparison import FELL, MISSING
from wearflow.force.bands.early import Waiting
from wearflow.force.bands.levels import Signal
from wearflow.force.bands.open_comparison import ComparisonState
from wearflow.force.bands.operations import Operations
from wearflow.force.channels import Floats
from wearflow.records.events import ToolEvent

_WEIGHT = 1 / 6


@dataclass(frozen=True)
class Standing:
    """What a tool's last cuts say of it."""

    as_due: bool = False
    """Its last cut had the length that was due."""
    regular: float = 1.0
    """The share of its recent cuts that had."""
    kind: int | None = None
    """Of the departure that it has not yet come back from."""
    key: str = ""
    """Of that departure's band."""

    def is_news(self, kind: int, key: str) -> bool:
        """One damage gives one alarm: a tool that is gone goes on missing."""
        gone = kind == MISSING and self.kind in (FELL, MISSING)
        return not gone and (kind, key) != (self.kind, self.key)

    def after(self, as_due: bool | None, in_band: bool | None) -> "Standing":
        """After one more cut. `as_due` is None if its length says nothing of the job."""
        regular = self.regular if as_due is None else self.regular + (as_due - self.regular) * _WEIGHT
        return Standing(bool(as_due), regular, None if in_band else self.kind, self.key)


@dataclass(frozen=True)
class Recent:
    """What the running stream has shown. Positions are sample indices."""

    first_sample: int = 0
    held_until: int = 0
    cut_from: int = 0
    cut_until: int = 0
    taught: str | None = None
    """The band that the last cut taught."""
    signal: Signal | None = None
    air: Floats | None = None


@dataclass(frozen=True)
class BandState:
    bands: Mapping[str, Band] = field(default_factory=dict)
    operations: Operations = field(default_factory=Operations)
    tools: Mapping[str, Standing] = field(default_factory=dict)
    recent: Recent = field(default_factory=Recent)
    comparison: ComparisonState | None = None
    waiting: Waiting | None = None
    answers: tuple[ToolEvent, ...] = ()
    """Those that no cut has yet come after."""
