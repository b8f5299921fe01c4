"""All that a tool's record remembers of its inputs."""

from dataclasses import dataclass

from wearflow.life.alerts import Episodes
from wearflow.life.continuity import Continuity
from wearflow.life.evidence import Evidence
from wearflow.life.inputs import CutFacts
from wearflow.life.photos import Inspection
from wearflow.life.usage import Age, Usage
from wearflow.records.events import Reason
from wearflow.storage.ledger import HORIZON

_MILESTONE_INPUTS = 250
_MILESTONES = HORIZON // _MILESTONE_INPUTS - 1  # short of the horizon, for inputs that are still on their way


@dataclass(frozen=True)
class Reach:
    """How far back the ledger is sure to take an entry, whenever it was last trimmed."""

    inputs: int = 0
    milestones: tuple[tuple[int, int], ...] = ()
    """The time in µs and the cut, at every so many inputs."""

    def plus(self, time_us: int, cut: int) -> "Reach":
        if (self.inputs + 1) % _MILESTONE_INPUTS:
            return Reach(self.inputs + 1, self.milestones)
        return Reach(self.inputs + 1, (*self.milestones, (time_us, cut))[-_MILESTONES:])

    @property
    def oldest(self) -> tuple[int, int] | None:
        return self.milestones[0] if self.inputs >= _MILESTONES * _MILESTONE_INPUTS else None


@dataclass(frozen=True)
class RecordState:
    """One tool after one input."""

    time_us: int = 0
    cut: int = 0
    machine: str | None = None
    tool_type: str | None = None
    retired: bool = False
    retired_us: int | None = None
    """When it was last retired."""
    reason: Reason | None = None
    """Why, if anyone said."""
    cut_since_retired: bool = False
    last_cut: CutFacts = CutFacts()  # noqa: RUF009 (immutable)
    continuity: Continuity = Continuity()  # noqa: RUF009
    usage: Usage = Usage()  # noqa: RUF009
    evidence: Evidence = Evidence()  # noqa: RUF009
    inspection: Inspection | None = None
    unmeasured: bool = False
    """The last cut has no estimate, and nothing was measured since."""
    found: bool | None = None
    """Whether it was already in use when first seen, as its first mounting or cut says."""
    age: Age | None = None
    read: bool = False
    """A reading has been taken."""
    episodes: Episodes = Episodes()  # noqa: RUF009
    reach: Reach = Reach()

    @property
    def age_unknown(self) -> bool:
        return bool(self.found) and not self.age and not self.read
