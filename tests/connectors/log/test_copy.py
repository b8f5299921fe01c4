"""`wearflow copy-log`, with states that hold only places in the topics."""

import pytest

from connectors.kafka.cluster import ensure_topics
from connectors.kafka.sink import TopicWriter
from connectors.log import copying
from connectors.topics import TopicsError, TopicsRefusal, open_topics
from connectors.topics.position import POSITION
from connectors.topics.saved_positions import first_positions, set_positions
from tests.connectors.log.logs import held, read_all, reader, values, write
from tests.live import env_of, eventually, wearflow
from wearflow.records.message import Message
from wearflow_app.service.runner import state_folder

pytestmark = pytest.mark.long

STAMP_S = 1.79e9


@pytest.fixture
def both(on_log, on_kafka):
    """A log whose life flow has read 7 of 20 cuts, and its settings with the broker named too."""
    kafka = on_kafka.kafka.model_copy(update={"partitions": 1})
    ensure_topics(kafka)
    cuts = [Message(f"tool-{n % 3}", b"%d" % (n // 2), stamped_s=STAMP_S + n) for n in range(20)]
    open_topics(on_log).send("cuts", *cuts[:7])
    with reader(on_log, "life", "cuts") as part, state_folder(on_log.state, "life") as folder:
        read_all(part)
        set_positions(folder, "life", {"cuts": [POSITION.decode(part.snapshot())]})
    open_topics(on_log).send("cuts", *cuts[7:])
    return on_log.model_copy(update={"kafka": kafka})


def without_log(settings):
    return settings.model_copy(update={"log": None})


def copy_log(settings):
    return wearflow("copy-log", env=env_of(without_log(settings)) | env_of(settings))


def assert_copied(settings):
    assert held(without_log(settings), "cuts") == held(settings, "cuts")
    saved = POSITION.encode(first_positions(settings.state / "life", "life", ["cuts"])["cuts"])
    with reader(without_log(settings), "life", "cuts", saved) as part:
        assert eventually(part.next_batch, 30)[0].stamped_s == STAMP_S + 7


def test_it_copies_keys_values_and_times_closes_the_log_and_can_be_run_again(both):
    write(both, "models", b"old", b"new", key="drill")
    write(both, "heartbeats", b"{}")
    assert "Copied 21 messages" in copy_log(both).stdout
    open_topics(without_log(both)).send("wear", Message("tool", b"the flows have gone on"))
    assert "Copied 0 messages" in copy_log(both).stdout
    assert_copied(both)
    assert held(without_log(both), "models") == held(both, "models")
    assert values(without_log(both), "heartbeats") == []
    with pytest.raises(TopicsRefusal, match="remove `log` from the settings"):
        write(both, "events", b"unseen")


def test_runs_that_are_interrupted_in_mid_batch_send_nothing_twice(both, monkeypatch):
    write_batch, allowed = TopicWriter.write_batch, [0]

    def fail_soon(writer, batch):
        write_batch(writer, batch[: allowed[0]])
        allowed[0] -= len(batch)
        if allowed[0] < 0:
            raise TopicsError("the broker went away")

    monkeypatch.setattr(copying, "_BATCH", 7)
    with monkeypatch.context() as patch:
        patch.setattr(TopicWriter, "write_batch", fail_soon)
        for count in (3, 6):
            allowed[0] = count
            assert "went away" in copy_log(both).stderr
            write(both, "events", b"the log is still in use")
            with pytest.raises(TopicsRefusal, match="Put the `log` line back"):
                open_topics(without_log(both))
    assert "Copied 13 messages" in copy_log(both).stdout
    assert_copied(both)


def test_topics_that_have_another_history_are_refused_and_the_log_stays_in_use(both):
    TopicWriter(both.kafka, "wear").write_batch([Message("tool", b"of another shop")])
    assert "wear on Kafka" in (said := copy_log(both).stderr) and "not from this log" in said
    write(both, "events", b"x")
    assert values(without_log(both).model_copy(update={"state": both.spool}), "cuts") == []


def test_with_no_log_it_says_so(on_log):
    assert "there is no log" in wearflow("copy-log", env=env_of(on_log)).stderr
    assert "keep the `log` line" in wearflow("copy-log").stderr
