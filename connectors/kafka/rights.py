"""Which topics each command reads and writes."""

from dataclasses import dataclass

from connectors.kafka.cluster import TIMEOUT_S, access_denied, ensure_topics, topic_name
from connectors.kafka.watch import TopicWatch
from wearflow.settings import KafkaSettings


@dataclass(frozen=True)
class Access:
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()

    @property
    def rights(self) -> list[tuple[str, str]]:
        """Pairs of a topic and the right on it."""
        return [(topic, "Read") for topic in self.reads] + [(topic, "Write") for topic in self.writes]


ACCESS = {
    "acquire": Access(("events", "commands"), ("samples", "frames", "events", "heartbeats")),
    "run force": Access(("samples", "events", "cuts"), ("cuts", "alarms", "rejected", "heartbeats")),
    "run image": Access(("frames",), ("inspections", "rejected", "heartbeats")),
    "run life": Access(
        ("cuts", "alarms", "inspections", "events"), ("wear", "alerts", "rejected", "heartbeats")
    ),
    "dashboard": Access(("cuts", "inspections", "events", "wear", "alerts", "heartbeats"), ("events",)),
    "outputs": Access(("events", "wear", "alerts", "heartbeats")),
    "record, mount, retire, age, confirm, undo": Access(("events",), ("events",)),
    "acknowledge, false-alert, relearn": Access(("events", "alerts"), ("events",)),
    "export": Access(("cuts", "inspections", "events")),
    "publish": Access(writes=("samples", "frames")),
    "capture": Access(writes=("commands",)),
}


def require_flow_access(kafka: KafkaSettings, flow: str) -> None:
    """Creates a flow's topics, and refuses a login that cannot use them. A flow runs without heartbeats."""
    rights = [(topic, right) for topic, right in ACCESS[f"run {flow}"].rights if topic != "heartbeats"]
    topics = [topic for topic, _ in rights]
    ensure_topics(kafka, topics)
    watch = TopicWatch(kafka, topics)
    watch.look(TIMEOUT_S)
    for topic, right in rights:
        if watch.denies(topic, right):
            raise access_denied(topic_name(kafka, topic), right)
