"""A flow's place in one partition of a topic."""

from wearflow.storage.migrations import Plain


def from_v1(stored: Plain) -> Plain:
    """A partition that had given nothing yet stood at -2, Kafka's word for its beginning."""
    return {"topic_id": stored["topic_id"], "offset": max(stored["offset"], 0)}
