"""What a running process counts. Nothing listens unless it is given a port."""

import math
import time

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, Summary

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

READ = Counter("wearflow_messages_read", "Messages read.", ["topic"], registry=REGISTRY)
WRITTEN = Counter("wearflow_messages_written", "Messages that were confirmed.", ["topic"], registry=REGISTRY)
REJECTED = Counter("wearflow_messages_rejected", "Messages refused, by source.", ["topic"], registry=REGISTRY)
LAG = Gauge("wearflow_lag_messages", "Messages not read yet.", ["topic", "partition"], registry=REGISTRY)
DATA_AGE = Gauge(
    "wearflow_data_age_seconds", "Since the last message, or the start.", ["topic"], registry=REGISTRY
)
STEP = Summary("wearflow_step_seconds", "Time spent on an item.", ["step"], registry=REGISTRY)
UP = Gauge("wearflow_up", "1 while this part works.", ["part"], registry=REGISTRY)
SPOOL = Gauge("wearflow_spool_bytes", "Waiting in the spool.", registry=REGISTRY)
SPOOL_DROPPED = Gauge(
    "wearflow_spool_dropped_messages", "Lost to a full spool since the start.", registry=REGISTRY
)

_up_until_s: dict[str, float] = {}
_last_up_s: dict[str, float] = {}


def mark_up(part: str, for_s: float) -> None:
    """Marks a part as working. The mark runs out, so a part that hangs shows as down too."""
    _last_up_s[part] = now_s = time.monotonic()
    _set(part, now_s + for_s)


def mark_down(part: str) -> None:
    _set(part, -math.inf)


def mark(part: str, up: bool) -> None:
    """Marks a part that another one watches. It stays so, lest it be blamed when its watcher fails."""
    _set(part, math.inf if up else -math.inf)


def _set(part: str, until_s: float) -> None:
    known, _up_until_s[part] = part in _up_until_s, until_s
    if not known:
        UP.labels(part).set_function(lambda: is_up(part))


def is_up(part: str) -> bool:
    return time.monotonic() < _up_until_s.get(part, -math.inf)


def last_up_s(part: str) -> float:
    """When `mark_up` was last called for it, by the monotonic clock."""
    return _last_up_s.get(part, -math.inf)


def faults() -> list[str]:
    """The parts that are down."""
    return [part for part in list(_up_until_s) if not is_up(part)] if _up_until_s else ["start"]
