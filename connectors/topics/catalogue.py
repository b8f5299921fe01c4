"""Which topics there are, how long each keeps its messages, and which commands use them."""

from dataclasses import dataclass
from typing import Literal

from wearflow.settings import KafkaSettings

FlowName = Literal["force", "image", "life"]

_YEAR_DAYS = 365

# Raw samples are large and soon useless; results are small, and are the shop's history.
_KEEP_DAYS = {
    "frames": 7,
    "inspections": _YEAR_DAYS,
    "cuts": _YEAR_DAYS,
    "events": _YEAR_DAYS,
    "commands": 1,
    "alarms": _YEAR_DAYS,
    "alerts": _YEAR_DAYS,
    "wear": _YEAR_DAYS,
    "rejected": 30,
}
COMPACTED = ("heartbeats", "models", "types")
"""These keep the last message of each key, for good."""
RAW = ("samples", "frames")
"""What instruments give, in the order in which it goes when room is short."""
TOPICS = ("samples", *_KEEP_DAYS, *COMPACTED)


def retention_ms(kafka: KafkaSettings, topic: str) -> int:
    """Of a topic that is not compacted."""
    return round(3_600_000 * (kafka.keep_samples_hours if topic == "samples" else 24 * _KEEP_DAYS[topic]))


def topic_name(kafka: KafkaSettings, topic: str) -> str:
    return f"{kafka.topic_prefix}.{topic}"


@dataclass(frozen=True)
class Access:
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()

    @property
    def rights(self) -> list[tuple[str, str]]:
        """Pairs of a topic and the right on it."""
        return [(topic, "Read") for topic in self.reads] + [(topic, "Write") for topic in self.writes]


ACCESS = {
    "acquire": Access(("events", "commands"), ("samples", "frames", "events", "alarms", "heartbeats")),
    "run force": Access(
        ("samples", "events", "cuts", "models"), ("cuts", "alarms", "rejected", "heartbeats")
    ),
    "run image": Access(("frames",), ("inspections", "rejected", "heartbeats")),
    "run life": Access(
        ("cuts", "alarms", "inspections", "events"), ("wear", "alerts", "rejected", "heartbeats")
    ),
    "dashboard": Access(
        ("cuts", "inspections", "events", "wear", "alerts", "heartbeats", "types"), ("events",)
    ),
    "learn": Access(("cuts", "inspections", "events", "models", "heartbeats"), ("models", "types")),
    "models": Access(("models", "types"), ("models",)),
    "outputs": Access(("events", "wear", "alerts", "heartbeats")),
    "record, mount, retire, age, undo": Access(("events",), ("events",)),
    "confirm": Access(("events", "wear"), ("events",)),
    "acknowledge, false-alert, relearn": Access(("events", "wear", "alerts"), ("events",)),
    "savings": Access(("events", "wear", "alerts")),
    "export": Access(("cuts", "inspections", "events")),
    "publish": Access(writes=("samples", "frames")),
    "capture": Access(writes=("commands",)),
}
