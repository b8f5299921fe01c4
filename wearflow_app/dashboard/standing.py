"""What may be said of a tool now, and how urgent it is. Unknown is never healthy."""

import itertools
import math
import statistics
from collections.abc import Iterable
from typing import Any, Literal

from wearflow.records.results import WearRecord

Link = Literal["live", "catching_up", "no_broker"]

QUIET_FLOOR_S = 300.0
QUIET_INTERVALS = 3
BY_URGENCY = ("broken", "worn_out", "warning", "unknown", "ok", "retired")

_SHOWN = {
    *("tool", "tool_type", "machine", "cut", "limit_um", "wear_um", "wear_low_um", "wear_high_um"),
    *("remaining_cuts", "remaining_low_cuts", "remaining_high_cuts"),
    *("wear_class", "load_growth", "out_of_range", "open_alerts"),
}


def quiet_after_s(cut_times_s: Iterable[float]) -> float:
    """How long a silence is usual. The median passes over nights and weekends, once there are a few gaps."""
    gaps_s = [later - earlier for earlier, later in itertools.pairwise(sorted(cut_times_s))]
    usual_s = statistics.median_low(gaps_s) if len(gaps_s) >= 2 else 0.0
    return max(QUIET_FLOOR_S, QUIET_INTERVALS * usual_s)


def summary(record: WearRecord) -> dict[str, Any]:
    return {**record.model_dump(include=_SHOWN), "state": record.state, "time_s": record.time.timestamp()}


def judged(summary: dict[str, Any], link: Link, behind: bool, quiet: bool) -> dict[str, Any]:
    """`doubt` says why the record may be out of date. That takes away `ok`, and leaves bad news standing."""
    state = summary["state"]
    doubts = {link: link != "live", "behind": behind, "quiet": quiet}
    doubt = None if state == "retired" else next((name for name, holds in doubts.items() if holds), None)
    return {**summary, "doubt": doubt, "state": "unknown" if doubt and state == "ok" else state}


def urgency(row: dict[str, Any]) -> tuple[int, bool, float, float, str]:
    """Within a state, tools that are cutting come first, and of those the one with the fewest cuts left."""
    left = math.inf if row["remaining_cuts"] is None else row["remaining_cuts"]
    used = row["wear_um"] / row["limit_um"] if row["wear_um"] and row["limit_um"] else 0.0
    return BY_URGENCY.index(row["state"]), row["doubt"] == "quiet", left, -used, row["tool"]
