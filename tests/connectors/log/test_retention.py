"""What the log keeps, what it lets go, and what it does when it is full."""

import logging
import random
import shutil
import threading
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from connectors.acquire.spool import Spool
from connectors.log import retention
from connectors.log import writer as log_writer
from connectors.log.file import LogFull
from connectors.topics import TopicsError, TopicsRefusal, open_topics
from tests.connectors.log.logs import log_settings, noise, numbers, read_all, reader, values, work_off, write
from tests.live import eventually
from wearflow import metrics
from wearflow.records.message import Message
from wearflow_app.status.following import follow

HOUR_S, DAY_S = 3600, 86_400


@pytest.fixture
def small(tmp_path):
    return log_settings(tmp_path, limit_mb=10)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(s=1.8e9)
    monkeypatch.setattr(log_writer, "now_ms", lambda: round(1000 * clock.s))
    return clock


def fill(settings, topic, first=0):
    """Returns how many messages went in, and the refusal."""
    with closing(open_topics(settings).writer(topic, 0.01)) as writer:
        for number in range(first, 1000):
            try:
                writer.write_batch([Message("k", noise(number))])
            except LogFull as full:
                return number - first, str(full)
    raise AssertionError("the log took all")


def run_for(settings, clock, seconds):
    with closing(open_topics(settings).writer("heartbeats")) as writer:
        for _ in range(round(seconds / (8 * HOUR_S))):
            clock.s += 8 * HOUR_S
            writer.write_batch([Message("k", b"")])


def test_samples_that_have_been_read_keep_to_a_twentieth_and_the_file_levels_off(small):
    sizes = []
    with reader_of_new_log(small, "force", "samples") as part:
        for batch in range(40):
            write(small, "samples", *(noise(5 * batch + n) for n in range(5)))
            assert len(work_off(part)) == 5
            sizes.append(small.log.stat().st_size)
    assert numbers(small, "samples") == list(range(195, 200))
    assert max(sizes[20:]) == max(sizes[:20]) < 2e6


def reader_of_new_log(settings, flow, topic):
    open_topics(settings).require_flow_access(flow)
    return reader(settings, flow, topic)


def test_samples_that_no_flow_has_read_are_kept_and_more_are_refused_in_words(small):
    count, refusal = fill(small, "samples")
    assert 70 < count < 80
    assert "is full: 8 MB of samples wait for the force flow" in refusal
    assert numbers(small, "samples") == list(range(count))
    write(small, "cuts", *map(noise, range(5)))  # or the flow could never work them off
    with reader(small, "force", "samples") as part:
        assert len(work_off(part)) == count
    write(small, "samples", noise(count))


def test_unread_photos_leave_room_for_samples(small):
    assert "wait for the image flow" in fill(small, "frames")[1]
    assert fill(small, "samples")[0] > 5


def test_read_samples_go_before_read_photos(tmp_path):
    settings = log_settings(tmp_path, limit_mb=20)
    write(settings, "frames", *map(noise, range(4)))
    write(settings, "samples", *map(noise, range(6)))
    for flow, topic in (("force", "samples"), ("image", "frames")):
        with reader(settings, flow, topic) as part:
            work_off(part)
    write(settings, "frames", *map(noise, range(4, 8)))
    assert (numbers(settings, "samples"), numbers(settings, "frames")) == ([4, 5], list(range(8)))


def test_history_is_never_dropped_for_room_and_check_warns_well_before(small):
    check = open_topics(small).checks()["log"]
    write(small, "cuts", *map(noise, range(40)))
    assert "holds 4 MB of history and 0 MB of samples" in check()
    assert open_topics(small).warning() is None
    write(small, "cuts", *map(noise, range(40, 62)))
    warnings, stop = [], threading.Event()
    view = SimpleNamespace(link="live")
    follow(view, open_topics(small), ["alerts"], stop, lambda words: warnings.append(words) or stop.set())
    assert ["is filling up: the tools' history takes 6 of its 10 MB" in words for words in warnings] == [True]
    with pytest.raises(TopicsError, match="Raise log_limit_mb"):
        check()
    count, refusal = fill(small, "cuts", 62)
    assert "the tools' history takes 9 of its 10 MB. Raise log_limit_mb" in refusal
    assert numbers(small, "cuts") == list(range(62 + count))
    write(small, "heartbeats", noise(0))
    write(small.model_copy(update={"log_limit_mb": 20}), "cuts", noise(0))


def test_raw_messages_leave_a_part_of_the_disk_free_for_the_flows_state(tmp_path, monkeypatch):
    settings = log_settings(tmp_path)

    def disk_usage(path):
        return SimpleNamespace(total=100e6, free=14e6 - sum(f.stat().st_size for f in tmp_path.iterdir()))

    monkeypatch.setattr(shutil, "disk_usage", disk_usage)
    count, refusal = fill(settings, "samples")
    assert "the disk of the log" in refusal
    assert 0 < count <= 40
    assert "MB free; make room" in open_topics(settings).warning()
    write(settings, "cuts", noise(0))


@pytest.mark.parametrize("seed", range(3))
def test_a_flow_that_crashes_at_any_moment_finds_all_that_its_last_snapshot_needs(tmp_path, seed):
    """The snapshot on the disk may be the one before the last, and hold the position of the one before it."""
    settings, rng, written = log_settings(tmp_path, limit_mb=2), random.Random(seed), 0
    open_topics(settings).require_flow_access("force")
    resume = None
    for _ in range(6):
        with reader(settings, "force", "samples", resume) as part:
            snapshots = [resume]
            for _ in range(rng.randrange(1, 8)):
                write(settings, "samples", noise(written, 30_000), noise(written + 1, 30_000))
                written += 2
                assert not any(message.loss for message in read_all(part))
                snapshots.append(part.snapshot())
            write(settings, "samples", noise(written, 30_000))
            written += 1
            resume = snapshots[-3:][0]
    assert numbers(settings, "samples")[0] > 0


def test_a_writer_waits_for_a_flow_that_is_working_off_its_backlog(small):
    read, done = [], threading.Event()

    def flow(part):
        while not done.wait(0.3):
            read.extend(work_off(part))

    with reader_of_new_log(small, "force", "samples") as part:
        (thread := threading.Thread(target=flow, args=[part])).start()
        try:
            write(small, "samples", *[noise(0)] * 150)
        finally:
            done.set()
            thread.join()
        read += read_all(part)
    assert [message.origin.offset for message in read if not message.loss] == list(range(150))


def test_each_topic_keeps_its_messages_as_long_as_on_kafka(tmp_path, clock, caplog, monkeypatch):
    monkeypatch.setattr(retention, "_LONGEST_STEP_MS", 10**12)
    settings = log_settings(tmp_path)
    topics = ("samples", "frames", "commands", "rejected", "cuts", "events", "models")
    for topic in topics:
        write(settings, topic, b"old")
    for flow, topic in (("force", "samples"), ("image", "frames")):
        with reader(settings, flow, topic) as part:
            work_off(part)
    gone, start_s = {}, clock.s
    with caplog.at_level(logging.INFO):
        for day in (2 / 3, 4 / 3, 6, 8, 29, 31, 364, 366):
            clock.s = start_s + day * DAY_S
            write(settings, "heartbeats", b"")
            gone = {topic: day for topic in topics if not values(settings, topic)} | gone
    assert gone == {
        "samples": 4 / 3,
        "commands": 4 / 3,
        "frames": 8,
        "rejected": 31,
        "cuts": 366,
        "events": 366,
    }
    assert "1 message(s) of cuts were deleted after 365 days" in caplog.messages


def test_a_great_many_old_messages_go_over_several_writes(tmp_path, clock):
    settings, left = log_settings(tmp_path), []
    write(settings, "samples", *[b"x"] * 250)
    with reader(settings, "force", "samples") as part:
        work_off(part)
    clock.s += 2 * DAY_S
    for _ in range(3):
        write(settings, "heartbeats", b"")
        left.append(len(values(settings, "samples")))
    assert left == [150, 50, 0]


def test_age_takes_nothing_that_a_flow_has_yet_to_read(tmp_path, clock):
    settings = log_settings(tmp_path)
    write(settings, "samples", b"read")
    with reader(settings, "force", "samples") as part:
        work_off(part)
    write(settings, "samples", b"unread")
    write(settings, "frames", b"unread")
    run_for(settings, clock, 9 * DAY_S)
    assert values(settings, "samples") == values(settings, "frames") == [b"unread"]


def test_a_clock_that_is_set_years_ahead_or_back_does_not_take_the_history(tmp_path, clock):
    settings, right_s = log_settings(tmp_path), clock.s
    write(settings, "cuts", b"before")
    for wrong_s in (right_s + 3000 * DAY_S, right_s - 3000 * DAY_S):
        clock.s = wrong_s
        run_for(settings, clock, 2 * DAY_S)
        write(settings, "cuts", b"meanwhile")
    clock.s = right_s
    run_for(settings, clock, 2 * DAY_S)
    assert values(settings, "cuts") == [b"before", b"meanwhile", b"meanwhile"]


def test_a_message_that_kafka_would_not_take_is_refused_with_its_batch(small):
    with pytest.raises(TopicsRefusal, match="over the limit of 999,900 bytes"):
        write(small, "cuts", b"x", bytes(1_000_000))
    assert values(small, "cuts") == []


def test_the_spool_holds_what_a_full_log_refuses_and_lets_an_event_pass(small, caplog):
    stop = threading.Event()
    with closing(Spool(small.spool, 10**8)) as spool:
        for number in range(110):
            spool.put("samples", [Message("mill", noise(number))])
        spool.put("events", [Message("tool", b"mounted"), Message("tool", bytes(1_000_000))])
        (thread := threading.Thread(target=open_topics(small).forwarder(spool, stop).run)).start()
        try:
            eventually(lambda: values(small, "events") == [b"mounted"], 30)
            assert spool.pending_bytes > 3e6
            assert not metrics.is_up("forwarder")
            read, end_s = [], time.monotonic() + 30
            with reader(small, "force", "samples") as part:
                while len(read) < 110 and time.monotonic() < end_s:
                    read += work_off(part)
                    time.sleep(0.05)
            eventually(lambda: metrics.is_up("forwarder"), 30)
        finally:
            stop.set()
            thread.join()
    assert [message.value for message in read] == list(map(noise, range(110)))
    assert (spool.dropped, spool.pending_bytes) == (1, 0)
    assert sum("wait for the force flow" in line for line in caplog.messages) == 1
    assert "Kafka" not in caplog.text
