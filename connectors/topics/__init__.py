"""The topics, wherever the settings keep them: on Kafka, or in the embedded log."""

from connectors.topics.errors import AccessDenied, TopicsError, TopicsRefusal
from connectors.topics.interface import STOPPING, Topics
from connectors.topics.whereabouts import flows_of_other_logs, made_on_a_log
from wearflow.settings import Settings

__all__ = ["STOPPING", "AccessDenied", "Topics", "TopicsError", "TopicsRefusal", "open_topics"]


def open_topics(settings: Settings) -> Topics:
    """It connects to nothing yet, and needs no closing. Each kind loads its own libraries only."""
    if settings.log:
        from connectors.log.topics import LogTopics

        return LogTopics(settings)
    from connectors.kafka.topics import KafkaTopics

    if flows := flows_of_other_logs(settings.state, None):
        raise made_on_a_log(flows[0])
    return KafkaTopics(settings.kafka)
