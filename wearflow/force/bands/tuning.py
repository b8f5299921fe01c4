"""The numbers by which bands are learned and cuts are compared with them. They need no model."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """A *point* is one level of each channel. Widths are natural logarithms of ratios."""

    # Limits, which bound the state.
    most_bands: int = 512
    most_numbers: int = 1_000_000
    """In one machine's bands together. The longest unused give way."""
    most_steps: int = 64
    most_rivals: int = 16
    """The operations that a cut is compared with, since a pass may be skipped or a part restarted."""
    most_alarms: int = 3
    """Of an operation, that can still be marked as false."""
    most_false_alarms: int = 8
    most_answers: int = 64

    # Levels.
    point_s: float = 0.05
    point_samples: int = 500
    """A level needs no more than these, so a fast signal is thinned."""

    # Learning.
    first_cuts: int = 3
    slowest: float = 0.2
    """The least weight of a cut in its band."""
    same_length: float = math.log(1.2)
    above_air: float = 3.0
    """A sensor shows the cut where it stands this many times above air."""
    above_idle: float = 1.1
    """The same of a drive."""

    # The band.
    least_width: float = math.log(1.7)
    scatters: float = 3.0
    early_s: float = 0.1
    early_share: float = 0.06
    """With `early_s`, how far a place in the cut may be off. It spans the step between two speeds."""
    speeds: tuple[float, ...] = (1.0, 0.9, 1.11, 0.81, 1.23, 0.73, 1.37, 0.65, 1.52, 0.58, 0.52, 0.47)
    """The feed overrides that are tried, the programmed feed first."""

    # Alarms.
    fall_points: int = 3
    rise_points: int = 10
    """More, since a hard spot passes."""
    late_s: float = 0.45
    """How late a tool may enter, beyond twice its usual approach."""
    far_too_short: float = 0.65
    too_short: float = 0.87
    """Such a cut may be a feed override, so it counts only if the next cut then fails to come."""
    hold_report_s: float = 0.9
    """How long after a cut's end a control may still report a feed hold."""
    regular_share: float = 0.7
    """Of cuts that must come as they were due, for a length to mean anything."""


TUNING = Tuning()
