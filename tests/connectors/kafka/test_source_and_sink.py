import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import bytewax.operators as op
import pytest
from bytewax.dataflow import Dataflow
from bytewax.testing import cluster_main
from confluent_kafka import Consumer, Producer, TopicPartition
from pydantic import SecretStr

from connectors.kafka import cluster
from connectors.kafka.sink import TopicWriter
from connectors.kafka.source import KafkaSource
from connectors.topics import TopicsError
from connectors.topics.position import POSITION, Position
from operators.backpressure import hand_over
from tests.live import free_ports
from wearflow.records.message import Message
from wearflow.settings import KafkaSettings

pytestmark = pytest.mark.long


@pytest.fixture
def one_partition(kafka):
    kafka = kafka.model_copy(update={"partitions": 1})
    cluster.ensure_topics(kafka)
    return kafka


def write(kafka, numbers):
    TopicWriter(kafka, "samples").write_batch([Message("mill", b"%d" % n) for n in numbers])


def read(kafka, count, resume=None):
    reader = KafkaSource(kafka, "samples").build_part("source", "0", resume)
    messages, deadline_s = [], time.monotonic() + 30
    try:
        while len(messages) < count and time.monotonic() < deadline_s:
            messages += reader.next_batch()
            time.sleep(0.005)
        return messages, reader.snapshot()
    finally:
        reader.close()


def delete_before(kafka, offset):
    admin, place = (
        cluster.admin_client(kafka),
        TopicPartition(cluster.topic_name(kafka, "samples"), 0, offset),
    )
    for deleted in admin.delete_records([place]).values():
        deleted.result()


def test_programs_that_race_to_create_topics_all_succeed(kafka):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(cluster.ensure_topics, [kafka] * 4))
    partitions = cluster.partitions_by_topic(kafka)
    assert all(partitions[cluster.topic_name(kafka, topic)] == [0, 1, 2, 3] for topic in cluster.TOPICS)


def test_messages_lost_to_retention_are_reported_and_the_rest_are_read(one_partition):
    write(one_partition, range(2))
    _, position = read(one_partition, 2)
    write(one_partition, range(2, 10))
    delete_before(one_partition, 7)
    (loss, *kept), _ = read(one_partition, 4, position)
    assert "offsets 2 to 6" in loss.loss
    assert [m.value for m in kept] == [b"7", b"8", b"9"]


def test_retention_is_reported_of_a_partition_that_had_never_given_a_message(one_partition):
    _, position = read(one_partition, 0)
    write(one_partition, range(6))
    delete_before(one_partition, 4)
    released = {"version": 1, "topic_id": POSITION.decode(position).topic_id, "offset": -2}
    for resume in (position, released, None):
        (loss, *kept), _ = read(one_partition, 3, resume)
        assert "offsets 0 to 3 were deleted before they were read" in loss.loss
        assert [m.value for m in kept] == [b"4", b"5"]


@pytest.mark.parametrize("written_since", [0, 9, pytest.param(2, marks=pytest.mark.soak)])
def test_a_log_that_lost_its_end_is_read_on_from_its_first_new_message(one_partition, written_since):
    """The position is that of a flow which had read five messages more than the log kept."""
    write(one_partition, range(7))
    _, position = read(one_partition, 7)
    write(one_partition, range(100, 100 + written_since))
    ahead = POSITION.encode(replace(POSITION.decode(position), offset=12))
    (loss, *new), after = read(one_partition, 1 + written_since, ahead)
    assert "the broker lost offsets 7 to 11" in loss.loss
    assert [int(m.value) for m in new] == list(range(100, 100 + written_since))
    assert POSITION.decode(after).offset == 7 + written_since


def test_state_from_another_topic_of_the_same_name_is_refused(one_partition):
    write(one_partition, range(3))
    with pytest.raises(TopicsError, match="deleted and made again"):
        read(one_partition, 1, POSITION.encode(Position("an earlier one", 3)))


def test_state_from_a_log_is_refused_with_the_way_to_kafka(one_partition):
    with pytest.raises(TopicsError, match="run `wearflow copy-log`"):
        read(one_partition, 1, POSITION.encode(Position("log:0123", 3)))


@pytest.mark.soak
def test_a_reader_stays_just_ahead_of_a_slow_worker(kafka):
    """Twelve partitions, since Bytewax sorts them as text. One key, so one worker gets all the work."""
    kafka = kafka.model_copy(update={"partitions": 12})
    cluster.ensure_topics(kafka)
    producer, total = Producer(cluster.client_config(kafka, {})), 600
    for n in range(total):
        producer.produce(cluster.topic_name(kafka, "samples"), b"%d" % n, "mill", partition=n % 12)
    assert producer.flush(30) == 0
    read, taken, leads, end_s = [], [], [], time.monotonic() + 60

    class Ending(KafkaSource):
        def build_part(self, *place):
            part = super().build_part(*place)
            next_batch = part.next_batch

            def until_all_are_taken():
                if len(taken) == total or time.monotonic() > end_s:
                    raise StopIteration
                return next_batch()

            part.next_batch = until_all_are_taken
            return part

    def work(_step, message):
        taken.append(int(message.value))
        leads.append(len(read) - len(taken))
        time.sleep(0.002)

    flow, source = Dataflow("paced"), Ending(kafka, "samples", batch=2)
    messages = op.inspect("read", op.input("source", flow, source), lambda _, m: read.append(m))
    op.inspect("work", hand_over("hand_over", messages, source), work)
    cluster_main(flow, [], 0, worker_count_per_proc=3)
    assert sorted(taken) == list(range(total))
    assert max(leads) <= 12 * 2 * 3 * 2  # three batches a partition, and as many again being worked on


def test_a_record_travels_compressed_and_a_plain_consumer_reads_it(one_partition):
    record, reports = json.dumps(list(range(100)) * 1000).encode(), []
    TopicWriter(one_partition, "cuts").write_batch([Message("t", record)])
    own = {"group.id": "tests", "statistics.interval.ms": 100, "stats_cb": reports.append}
    consumer = Consumer(cluster.client_config(one_partition, own))
    consumer.assign([TopicPartition(cluster.topic_name(one_partition, "cuts"), 0, 0)])
    assert consumer.poll(30).value() == record
    while not (reports and json.loads(reports[-1])["rxmsgs"]):
        consumer.poll(0.1)
    consumer.close()
    assert json.loads(reports[-1])["rx_bytes"] < len(record) / 2


def test_a_message_that_no_broker_took_is_an_error():
    nobody = KafkaSettings(
        bootstrap_servers=f"127.0.0.1:{free_ports(1)[0]}", properties={"message.timeout.ms": SecretStr("300")}
    )
    with pytest.raises(TopicsError, match="did not take a message"):
        write(nobody, [1])
    with pytest.raises(TopicsError, match="make kafka"):
        cluster.partitions_by_topic(nobody, timeout_s=0.2)
