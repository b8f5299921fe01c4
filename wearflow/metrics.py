"""What a running process counts. Nothing listens unless it is given a port."""

import time

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, Summary

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

READ = Counter("wearflow_messages_read", "Messages read.", ["topic"], registry=REGISTRY)
WRITTEN = Counter(
    "wearflow_messages_written", "Messages that the broker confirmed.", ["topic"], registry=REGISTRY
)
REJECTED = Counter("wearflow_messages_rejected", "Messages refused, by source.", ["topic"], registry=REGISTRY)
LAG = Gauge("wearflow_lag_messages", "Messages not read yet.", ["topic", "partition"], registry=REGISTRY)
DATA_AGE = Gauge(
    "wearflow_data_age_seconds", "Since the last message, or the start.", ["topic"], registry=REGISTRY
)
STEP = Summary("wearflow_step_seconds", "Time spent on an item.", ["step"], registry=REGISTRY)
UP = Gauge("wearflow_up", "1 while this part works.", ["part"], registry=REGISTRY)
SPOOL = Gauge("wearflow_spool_bytes", "Waiting on disk for the broker.", registry=REGISTRY)
SPOOL_DROPPED = Gauge(
    "wearflow_spool_dropped_messages", "Lost to a full spool since the start.", registry=REGISTRY
)

_good_until_s: dict[str, float] = {}


def vouch(part: str, for_s: float) -> None:
    """Says that a part works. The word runs out, so a part that hangs shows as down too."""
    if part not in _good_until_s:
        UP.labels(part).set_function(lambda: time.monotonic() < _good_until_s[part])
    _good_until_s[part] = time.monotonic() + for_s


def faults() -> list[str]:
    """The parts that are down."""
    now_s = time.monotonic()
    return (
        [part for part, until_s in list(_good_until_s.items()) if now_s >= until_s]
        if _good_until_s
        else ["start"]
    )
