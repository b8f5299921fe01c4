"""What came of trying to learn a type's model. It stands apart, so that an idle learner loads no training."""

from dataclasses import dataclass
from typing import Literal

from wearflow.force.readings import SuspectReading
from wearflow.records.learning import LeftOutScore

LEAST_TOOLS = 3
"""Measured ones. With two, a model that leaves one out would know a single tool."""
LEAST_NEW_TOOLS = 2
"""Measured since the model in use was trained, before another may take its place."""

Outcome = Literal[
    "fitting", "named", "mixed", "failed", "too_few", "no_trend", "no_lead", "waiting", "no_gain", "adopted"
]


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    """Why there is no new model, unless there is one.

    `named`: the settings name a model. `mixed`: the tools have no type, and are from several pockets.
    `no_trend`, `no_lead`, `no_gain`: it failed the first, second or third test of `decision`.
    `waiting`: the model in use has trained on nearly all the tools, so no fair comparison can be made.
    """
    withdraws: bool = False
    """The model in use has lost its place, and none takes it."""
    fit: LeftOutScore | None = None
    since: LeftOutScore | None = None
    """The model in use, on the tools that it has not trained on."""
    suspects: tuple[SuspectReading, ...] = ()
    problem: str = ""
    """Of `failed`."""
