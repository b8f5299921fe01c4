"""The whole force flow, Kafka to Kafka in one process, against the loop that a user would write.

Sixteen machines send cuts of four seconds, with cut numbers. The loop gathers each cut's chunks, measures
the same features with the numpy and scipy reference of the tests, and writes them. The flow also checks each
chunk, holds each cut against its band, draws its preview, estimates the wear and saves its state.
"""

import json
import struct
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from allocator import process_that_keeps_memory
from confluent_kafka import Producer
from features_vs_numpy import reference_features
from plant import PROCESS, scratch_topics
from service import TIMEOUT_S, Reader, force_flows
from shop import TAUGHT_CUTS, Machine, send_cuts
from timing import Result

from connectors.kafka.cluster import client_config
from connectors.topics.catalogue import topic_name
from wearflow.settings import KafkaSettings

MACHINES, CUTS, ROUNDS = 16, 8, 3


def plain_loop(kafka: KafkaSettings, offsets: list[int], chunks: int) -> tuple[float, dict[str, float]]:
    """Seconds from the first chunk until all is confirmed, and the last features of the first machine."""
    producer, gathered, latest = Producer(client_config(kafka, {})), defaultdict(list), {}
    producer.list_topics(timeout=TIMEOUT_S)
    with closing(Reader(kafka, "samples", {"fetch.queue.backoff.ms": 1}, offsets)) as reader:
        batch, started_s = [reader.consumer.poll(TIMEOUT_S)], time.perf_counter()
        while batch:
            for message in batch:
                value = message.value()
                size, count = struct.unpack_from("<II", value, 4)
                header = json.loads(value[12 : 12 + size])
                machine, rpm = header["machine"], header["conditions"]["spindle_rpm"]
                gathered[machine].append(np.frombuffer(value, "<f4", offset=12 + size).reshape(-1, count))
                if header["end_of_cut"]:
                    cut, setup = np.hstack(gathered.pop(machine)), (header["sample_rate_hz"], rpm)
                    latest[machine] = reference_features([cut], header["channels"], *setup, header["flutes"])
                    record = json.dumps({**header, "features": latest[machine]})
                    producer.produce(
                        topic_name(kafka, "inspections"), record, header["tool"]
                    )  # a spare topic
            chunks -= len(batch)
            batch = reader.consumer.consume(min(chunks, 32), TIMEOUT_S) if chunks else []
        assert not (producer.flush(TIMEOUT_S) or chunks or gathered)
        return time.perf_counter() - started_s, latest["mill-0"]


def measure() -> Iterator[Result]:
    machines = [Machine(f"mill-{n}", PROCESS.cut_s, numbered=True) for n in range(MACHINES)]
    ours_s, peer_s = [], []
    with scratch_topics() as kafka, process_that_keeps_memory() as peer:
        send_cuts(kafka, machines, TAUGHT_CUTS)
        with (
            force_flows(kafka, MACHINES * TAUGHT_CUTS, 1) as (flow,),
            closing(Reader(kafka, "samples", offsets=[])) as samples,
        ):
            for _ in range(ROUNDS):
                offsets, chunks = samples.ends(), send_cuts(kafka, machines, CUTS)
                took_s, expected = peer.submit(plain_loop, kafka, offsets, chunks).result()
                spell = flow.work_off(MACHINES * CUTS, in_band=True)
                found = [record["features"] for record in spell.records if record["machine"] == "mill-0"][-1]
                assert found.keys() == expected.keys()
                np.testing.assert_allclose([found[name] for name in expected], [*expected.values()], 1e-5)
                ours_s.append(spell.took_s)
                peer_s.append(took_s)
    ours, theirs = (MACHINES * CUTS * PROCESS.cut_s / min(times_s) for times_s in (ours_s, peer_s))
    yield Result("flow_vs_plain_loop", ours / theirs, ours, theirs, "× real time")
