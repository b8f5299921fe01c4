"""The topics as the broker last described them.

To a consumer, a lost broker, a recreated topic and a missing right all look like a quiet topic.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from confluent_kafka import KafkaError, KafkaException, TopicCollection

from connectors.kafka.cluster import admin_client
from connectors.topics.catalogue import topic_name
from wearflow.settings import KafkaSettings

LOOK_EVERY_S = 2.0


@dataclass(frozen=True)
class TopicFacts:
    id: str
    """A topic that is deleted and made again gets another."""
    partitions: int
    has_leaders: bool


class TopicWatch:
    """Topics go by their short names, such as `samples`."""

    def __init__(self, kafka: KafkaSettings, topics: Iterable[str]) -> None:
        self.admin = admin_client(kafka)
        self._topics = {topic_name(kafka, topic): topic for topic in topics}
        self._rights: dict[str, set[str]] = {}
        self.facts: dict[str, TopicFacts] = {}
        """Of the topics that exist, as of the last answer."""
        self.connected = False
        """Whether the last look was answered, and every partition had a leader."""

    def look(self, timeout_s: float) -> bool:
        """Asks the broker, and returns whether it answered."""
        answers = self.admin.describe_topics(
            TopicCollection(list(self._topics)), request_timeout=timeout_s, include_authorized_operations=True
        )
        facts, rights = {}, dict[str, set[str]]()
        self.admin.poll(0)
        for name, answer in answers.items():
            topic = self._topics[name]
            try:
                found = answer.result()
            except KafkaException as error:
                if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
                    rights[topic] = set()
                elif error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    self.connected = False
                    return False
                continue
            has_leaders = all(partition.leader for partition in found.partitions)
            facts[topic] = TopicFacts(str(found.topic_id), len(found.partitions), has_leaders)
            if found.authorized_operations is not None:
                rights[topic] = {right.name.title().replace("_", "") for right in found.authorized_operations}
        self.facts, self._rights = facts, rights
        self.connected = all(fact.has_leaders for fact in facts.values())
        return True

    def denies(self, topic: str, right: str) -> bool:
        """Whether this login is known to lack a right, named as in Kafka's ACLs: `Read`, `Write`."""
        return topic in self._rights and right not in self._rights[topic]

    def recreated(self, topic: str, topic_id: str) -> bool:
        """Whether another topic now has the name of the one with this id."""
        found = self.facts.get(topic)
        return found is not None and found.id != topic_id
