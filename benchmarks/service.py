"""`wearflow run` as a plant runs it, with a model and recovery, and the records that come out of it.

To time a flow without its start-up, it is started, warmed up and suspended. A backlog is then written,
and the time runs from waking the flow to the timestamp of its last record.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, TopicPartition
from shop import trained_model

from connectors.kafka.cluster import admin_client, client_config, topic_name
from wearflow.force import model
from wearflow.settings import KafkaSettings, Settings

TIMEOUT_S = 90.0


class Reader:
    """A topic from its beginning, or from these offsets of its partitions."""

    def __init__(
        self,
        kafka: KafkaSettings,
        topic: str,
        properties: dict[str, Any] | None = None,
        offsets: list[int] | None = None,
    ) -> None:
        own = {"group.id": "benchmarks", "enable.auto.commit": False, **(properties or {})}
        self.consumer = Consumer(client_config(kafka, own))
        name = topic_name(kafka, topic)
        self.partitions = [TopicPartition(name, n, OFFSET_BEGINNING) for n in range(kafka.partitions)]
        places = [TopicPartition(name, n, offset) for n, offset in enumerate(offsets or ())]
        self.consumer.assign(self.partitions if offsets is None else places)
        self.taken = 0

    def ends(self) -> list[int]:
        return [self.consumer.get_watermark_offsets(place, TIMEOUT_S)[1] for place in self.partitions]

    def close(self) -> None:
        self.consumer.close()


@dataclass(frozen=True)
class Spell:
    """A flow's work on one backlog."""

    took_s: float
    cpu_s: float
    peak_mb: float
    """Of the largest process."""
    records: list[dict[str, Any]]


class Service:
    def __init__(self, supervisor: psutil.Process, cuts: Reader) -> None:
        self._supervisor, self._cuts = supervisor, cuts
        self._suspended: list[psutil.Process] = []

    @property
    def workers(self) -> list[psutil.Process]:
        return self._supervisor.children()

    def cpu_s(self) -> float:
        return sum(sum(worker.cpu_times()[:2]) for worker in self.workers)

    def suspend(self) -> None:
        for worker in self.workers:
            worker.suspend()

    def work_off(self, cuts: int, linger_s: float = 0.0, in_band: bool = False) -> Spell:
        """Wakes the flow until it has written this many cuts, each new and with an estimate.

        With `in_band`, each must have been held against its band.
        """
        reader, peak = self._cuts, 0
        reader.consumer.pause(reader.partitions)  # reading along would take a core's time from the flow
        workers, cpu_s, started_s = self.workers, self.cpu_s(), time.time()
        for worker in workers:
            worker.resume()
        while (written := sum(reader.ends()) - reader.taken) < cuts:
            assert time.time() - started_s < TIMEOUT_S, f"only {written} of {cuts} cuts came out"
            time.sleep(0.05)
            peak = max([peak, *(worker.memory_info().rss for worker in workers)])
        cpu_s = self.cpu_s() - cpu_s
        time.sleep(linger_s)
        self.suspend()
        reader.consumer.resume(reader.partitions)
        messages = reader.consumer.consume(written, TIMEOUT_S)
        reader.taken += written
        assert self._suspended in ([], self.workers), "the flow was restarted"
        self._suspended = self.workers
        records = [json.loads(message.value()) for message in messages]
        assert len({record["cut_id"] for record in records}) == len(records) == cuts, "cuts were repeated"
        assert all(record["wear_um"] is not None and not record["truncated"] for record in records)
        assert not in_band or all(record["in_band"] for record in records), "a cut was not compared"
        took_s = max(message.timestamp()[1] for message in messages) / 1e3 - started_s
        return Spell(took_s, cpu_s, peak / 1e6, records)


@contextmanager
def running(kafka: KafkaSettings, flow: str, processes: int = 1) -> Iterator[psutil.Process]:
    with tempfile.TemporaryDirectory() as folder:
        model.save(trained_model(), Path(folder, "force.model"))
        command = ["run", flow, "--model", "force.model", "--state", "state", "--processes", str(processes)]
        env = {
            "WEARFLOW_KAFKA__BOOTSTRAP_SERVERS": kafka.bootstrap_servers,
            "WEARFLOW_KAFKA__TOPIC_PREFIX": kafka.topic_prefix,
        }
        with Path(folder, "log").open("w+") as log:
            supervisor = psutil.Popen(
                [sys.executable, "-m", "wearflow_app", *command],
                cwd=folder,
                env=os.environ | env,
                stderr=subprocess.STDOUT,
                stdout=log,
            )
            try:
                yield supervisor
            except Exception:
                sys.stderr.write(Path(log.name).read_text())
                raise
            finally:
                with suppress(psutil.NoSuchProcess):
                    for process in (supervisor, *supervisor.children()):  # suspended, they would outlive it
                        process.kill()
                supervisor.wait()


@contextmanager
def force_flows(kafka: KafkaSettings, warm_up_cuts: int, *processes: int) -> Iterator[list[Service]]:
    """One flow for each count of processes, suspended after the cuts that the topic already holds.

    Each has its own state, so each works through all that is sent, when its turn comes.
    """
    with ExitStack() as stack:
        cuts, services = stack.enter_context(closing(Reader(kafka, "cuts"))), []
        admin = admin_client(kafka)
        ends = [TopicPartition(place.topic, place.partition, OFFSET_END) for place in cuts.partitions]
        for count in processes:
            # A flow with no state would carry on from the cuts that the one before it wrote.
            for deleted in admin.delete_records(ends).values() if services else ():
                deleted.result()
            services.append(Service(stack.enter_context(running(kafka, "force", count)), cuts))
            services[-1].work_off(warm_up_cuts, linger_s=Settings().snapshot_interval_s)  # until it is stored
        yield services
