"""A flow's place in one partition, as its snapshots store it."""

from dataclasses import dataclass

from wearflow.storage.codec import Format


@dataclass(frozen=True)
class Position:
    topic_id: str
    """Kafka's id of the topic, or the log's own."""
    offset: int = 0
    """Of the next message."""
    leader_epoch: int | None = None
    """Of the last message read. A broker that starts again writes under a higher one."""
    newest_ms: int | None = None
    """The latest timestamp read. It tells new messages from old where a backup took the epoch back too."""

    @property
    def in_log(self) -> bool:
        return self.topic_id.startswith(LOG_ID_PREFIX)

    def predates(self, leader_epoch: int | None, stamped_ms: int) -> bool:
        """Whether such a message cannot be among those read."""
        if self.leader_epoch is not None and leader_epoch is not None and leader_epoch > self.leader_epoch:
            return True
        return self.newest_ms is not None and stamped_ms > self.newest_ms


LOG_ID_PREFIX = "log:"  # Kafka's ids are in base64, which has no colon
POSITION = Format("topic_position", Position)
