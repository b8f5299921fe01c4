"""What every benchmark reports, and how it takes times."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Result:
    name: str
    ratio: float | None
    """Higher is better for us. A figure with no peer is a time or a size, and has none."""
    ours: float
    peer: float | None
    unit: str


def note(text: str) -> None:
    """A figure that is no ratio, kept off the results' stream."""
    print(f"  {text}", file=sys.stderr)


def race(name: str, ours: Callable[[], object], peer: Callable[[], object], rounds: int = 7) -> Result:
    """The best time of each side. They take turns, so that a busy spell on the machine hits both."""
    ours_s, peer_s = [], []
    for _ in range(rounds):
        ours_s.append(_time_s(ours))
        peer_s.append(_time_s(peer))
    return Result(name, min(peer_s) / min(ours_s), 1e3 * min(ours_s), 1e3 * min(peer_s), "ms")


def _time_s(work: Callable[[], object]) -> float:
    """Mean time of a call, over enough calls to fill 50 ms."""
    calls, start_s = 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - start_s) < 0.05 or not calls:
        work()
        calls += 1
    return elapsed_s / calls
