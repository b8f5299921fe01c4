"""Writing and reading a log in tests."""

import random
from contextlib import closing

from connectors.topics import open_topics
from wearflow.records.message import Message
from wearflow.settings import Settings


def log_settings(folder, limit_mb=50_000, **others):
    """The limit may be lower than a user's, so that a test need not write hundreds of MB."""
    settings = Settings(log=folder / "w.db", state=folder / "state", spool=folder / "spool", **others)
    return settings.model_copy(update={"log_limit_mb": limit_mb})


def write(settings, topic, *values, key="k"):
    open_topics(settings).send(topic, *(Message(key, value) for value in values))


def held(settings, topic):
    with closing(open_topics(settings).follower([topic])) as follower:
        found = []
        while not follower.caught_up:
            found += [message for _, message in follower.poll_messages()]
    return found


def values(settings, topic):
    return [message.value for message in held(settings, topic)]


def noise(number, size=100_000):
    """It does not pack, and starts with its number."""
    return number.to_bytes(4) + random.Random(number).randbytes(size - 4)


def numbers(settings, topic):
    return [int.from_bytes(value[:4]) for value in values(settings, topic)]


def reader(settings, flow, topic, resume=None):
    return closing(open_topics(settings).flow_inputs(flow).source(topic, 32).build_part("", "0", resume))


def read_all(part):
    messages = []
    while batch := part.next_batch():
        messages += batch
        part.source.in_flight.clear()
    return messages


def work_off(part):
    """Reads all, and takes snapshots until the log may let it go."""
    messages = read_all(part)
    for _ in range(3):
        part.snapshot()
    return messages
