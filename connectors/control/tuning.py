"""The numbers by which cuts and parts are found in what a control says."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """None depends on the unit of the feed, which adapters often get wrong. Most report once a second."""

    # Time.
    longest_silence_s: float = 1800.0
    """A control reports only changes. More time than this between two is a clock that was set."""
    jitter_s: float = 1.0
    """A stamp may be this much earlier than the last without the clock having been set back."""

    # Operations and parts.
    shortest_cut_s: float = 1.5
    """More than one report, since a run may begin with the last part's tool still turning."""
    brief_sequences: int = 8
    """A program with this many sequences too brief for a cut, under one tool, numbers its every block."""
    most_repeats: int = 32
    """Of one name within a part. Later ones share a name."""
    shortest_run_s: float = 10.0
    """A shorter run is set-up, unless the control counts parts."""
    remembered: int = 512
    """Operations of one part, tools, and programs."""

    # Loads.
    steady_speed: float = 1.05
    steady_feed: float = 2.0
    """As ratios. An actual feed scatters by a quarter either way along a path."""
    settle_s: float = 2.0
    """After a change of speed or feed, the load is that of speeding up or braking."""
    least_steady_s: float = 2.0
    rapid_doublings: int = 3
    """A move that is faster than the cut's median feed by more is a rapid."""
    floor_steps: int = 7
    """Below this many of its own steps, one step of a load is as large as a worn tool's rise."""

    life_settle_s: float = 1.5
    """A life counter and the tool number change at different moments, so they must stand together."""


TUNING = Tuning()
