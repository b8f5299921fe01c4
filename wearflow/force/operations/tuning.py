"""The numbers by which operations are told apart and cuts are judged. They need no model."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Sizes of change are natural logarithms of ratios. A scatter is a mean absolute miss."""

    # Limits, which bound the state.
    most_operations: int = 512
    """Of one tool type on one machine. The longest unused give way."""
    most_tools: int = 512
    most_tool_types: int = 256
    longest_program: int = 256
    """The most cuts that one tool makes on a part, for the sequence to be seen."""

    # Recognising.
    same_length: float = 0.07
    same_level: float = math.log(1.35)
    """For the median channel, after the tool's own drift."""
    same_profile: float = 0.3
    same_condition: float = 0.03
    """A condition that jitters gets `jitters` times its jitter, if that is more."""
    jitters: float = 4.0
    first_jitter: float = 0.025
    """Assumed while an operation has been seen once."""
    sure_run: int = 2
    """After this many cuts in a known order, the next is taken for the next operation whatever its level."""

    # Judging.
    follow: float = 0.4
    """The share of a cut's miss that the tool's trend takes up."""
    step: float = math.log(1.2)
    """The least change in most channels that is no wear."""
    lone_step: float = math.log(2.0)
    """The same in one channel."""
    scatters: float = 4.0
    """A change must also stand this far out of the scatter."""
    step_scatters: float = 3.5
    """The same for a change in most channels."""
    jump: float = math.log(1.8)
    """A lasting step up of this size may be damage."""
    ripple: float = math.log(1.7)
    shape_level: float = math.log(1.15)
    shape: float = 0.15
    unevenness: float = math.log(1.5)
    air: float = math.log(0.3)
    idle_drive: float = math.log(0.5)
    """A drive in air still turns its motor."""
    faint_if_unsure: float = math.log(0.1)
    """In place of `air` while an operation has been seen once, since that cut may have been a hard spot."""
    back: float = math.log(0.4)
    quieter_than_air: float = math.log(0.012)

    widening: float = 1.3
    """The least factor by which a false alert widens its operation's bounds."""

    # A tool's baseline.
    visits: int = 3
    """The cuts of an operation that make the tool's baseline for it."""
    step_cuts: int = 6
    """The most cuts on either side of a step that measure it."""


TUNING = Tuning()
