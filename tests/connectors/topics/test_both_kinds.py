"""What Kafka and the log must do alike."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from connectors.topics import open_topics
from tests.connectors.log.logs import reader, write
from tests.live import eventually
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Message


@pytest.fixture
def settings(on_either):
    return on_either.model_copy(update={"kafka": on_either.kafka.model_copy(update={"partitions": 1})})


def test_a_source_resumes_at_the_next_message_also_if_it_had_been_quiet(settings):
    def read(count, resume):
        with reader(settings, "force", "samples", resume) as part:
            found = []
            eventually(lambda: found.extend(part.next_batch()) or len(found) >= count, 30)
            return [(int(m.value), m.key, m.origin) for m in found], part.snapshot()

    open_topics(settings).require_flow_access("force")
    _, quiet = read(0, None)
    write(settings, "samples", b"0", b"1", b"2", key="Fräse")
    first, position = read(3, quiet)
    write(settings, "samples", b"3", b"4", key="Fräse")
    second, _ = read(2, position)
    assert first + second == [
        (n, "Fräse", (f"{settings.kafka.topic_prefix}.samples", 0, n)) for n in range(5)
    ]


def test_a_follower_goes_on_from_its_position_and_reads_all_from_one_of_elsewhere(settings):
    def follow(start):
        with closing(open_topics(settings).follower(["cuts", "events"], start)) as follower:
            found = []
            while not follower.caught_up:
                found += follower.poll()
            return sorted(value for _, value in found), follower.position

    write(settings, "cuts", b"a", b"b")
    _, position = follow(None)
    write(settings, "cuts", b"c")
    write(settings, "events", b"d")
    assert follow(position)[0] == [b"c", b"d"]
    assert follow('{"kafka": {"other/0": 1}, "log": {"cuts": [1, 5]}}')[0] == [b"a", b"b", b"c", b"d"]


def test_a_topic_is_read_backwards_in_stretches_that_say_how_far_back_they_are_whole(settings):
    start_s = datetime.now(UTC).timestamp() // 1 - 1000
    open_topics(settings).send(
        "wear", *(Message("t", b"%03d" % n, stamped_s=start_s + n) for n in range(100))
    )
    with closing(open_topics(settings).backward_reader()) as backward:
        newer, older = backward.read("wear")
        assert list(backward.read("alerts")) == []
    assert older.messages + newer.messages == [(b"t", b"%03d" % n) for n in range(100)]
    assert (newer[1:], older[1:]) == ((3 * 64, start_s + 36), (300, 0))


def test_a_whole_topic_is_read_without_the_records_that_a_flow_would_reject(settings):
    now, topics = datetime.now(UTC), open_topics(settings)
    times = {"old": now - timedelta(days=300), "future": now + timedelta(days=300), "new": now}
    events = [record_message(ToolEvent(kind="retired", tool=tool, time=at)) for tool, at in times.items()]
    topics.send("events", Message("t", b"{}"), *events)
    assert [event.tool for event in topics.read_records("events", ToolEvent)] == ["old", "new"]
