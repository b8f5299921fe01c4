"""Asks the broker now and then, because to a consumer a lost broker or a recreated topic only looks quiet."""

import contextlib
import threading
import time

from confluent_kafka import KafkaException, TopicCollection

from connectors.kafka.cluster import TOPICS, admin_client, topic_name
from wearflow import metrics
from wearflow.settings import KafkaSettings

_EVERY_S = 2.0


class BrokerWatch:
    def __init__(self, kafka: KafkaSettings) -> None:
        self.topics: dict[str, tuple[str, int]] = {}
        """Each topic's id and number of partitions, as last seen."""
        metrics.vouch("broker", 0)
        threading.Thread(target=self._run, args=(kafka,), daemon=True).start()

    def _run(self, kafka: KafkaSettings) -> None:
        admin, names = admin_client(kafka), TopicCollection([topic_name(kafka, topic) for topic in TOPICS])
        while True:
            with contextlib.suppress(KafkaException):
                for name, answer in admin.describe_topics(names, request_timeout=5).items():
                    self.topics[name] = str(answer.result().topic_id), len(answer.result().partitions)
                metrics.vouch("broker", 5 * _EVERY_S)
            admin.poll(0)
            time.sleep(_EVERY_S)
