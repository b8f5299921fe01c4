"""The three flows as real processes on a real broker, with the means to feed, kill and watch them."""

import contextlib
import json
import os
import signal
import subprocess
import time

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition

from connectors.kafka.cluster import client_config, ensure_topics, topic_name
from tests.faults.scenario import differences, results
from tests.live import WEARFLOW, kafka_env

INPUTS = {"force": ("samples", "events"), "image": ("frames",), "life": ("cuts", "inspections", "events")}
SNAPSHOT_INTERVAL_S = 2
FLOWS = tuple(INPUTS)
OUTPUTS = ("cuts", "inspections", "wear", "alerts", "rejected")


def wait_for(missing, timeout_s=240):
    """Until `missing()` gives nothing."""
    deadline_s = time.monotonic() + timeout_s
    while what := missing():
        assert time.monotonic() < deadline_s, f"still waiting on {str(what)[:3000]}"
        time.sleep(0.1)


def alive(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(runs, processes))


class Plant:
    def __init__(self, kafka, shift, state):
        self.kafka, self.shift, self.state = kafka.model_copy(update={"partitions": 3}), shift, state
        self.records = {topic: [] for topic in OUTPUTS}
        self.supervisors, self.bad, self.fed = {}, {}, 0
        self._started, self._read = [], {}
        ensure_topics(self.kafka)
        producer = {"enable.idempotence": True, "partitioner": "murmur2_random"}
        self._producer = Producer(client_config(self.kafka, producer))
        self._consumer = self._group("tests")
        self._consumer.assign(self._partitions(OUTPUTS))
        self._groups = {flow: self._group(flow) for flow in FLOWS}

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        for consumer in (self._consumer, *self._groups.values()):
            consumer.close()

    def spawn(self, command, **env):
        own = {"OMP_NUM_THREADS": "1", "WEARFLOW_SNAPSHOT_INTERVAL_S": str(SNAPSHOT_INTERVAL_S)}
        env = {**os.environ, **kafka_env(self.kafka), **own, **env}
        self._started.append(subprocess.Popen([str(word) for word in command], env=env))
        return self._started[-1]

    def start(self, *flows, processes=1, workers=1):
        for flow in flows:
            model = ["--model", self.shift.models[flow]] if flow in self.shift.models else []
            scale = ["--processes", processes, "--workers", workers]
            self.supervisors[flow] = self.spawn(
                [*WEARFLOW, "run", flow, "--state", self.state, *model, *scale]
            )

    def workers(self, flow):
        assert self.supervisors[flow].poll() is None, f"the {flow} flow has given up"
        return alive(psutil.Process(self.supervisors[flow].pid).children())

    def kill(self, *flows):
        for flow in flows:
            self.supervisors[flow].send_signal(signal.SIGSTOP)  # or it might start a worker that we miss
            workers = self.workers(flow)
            self.supervisors[flow].kill()
            self.supervisors.pop(flow).wait()
            try:
                wait_for(lambda workers=workers: alive(workers), timeout_s=60)
            finally:
                for survivor in alive(workers):
                    survivor.kill()

    def terminate(self, *flows):
        for flow in flows:
            workers = self.workers(flow)
            self.supervisors[flow].terminate()
            assert self.supervisors.pop(flow).wait(60) == 0
            assert not alive(workers)

    def feed(self, share, over_s=0.0, bad=None):
        """Goes on to this share of the shift. `bad` has messages to send before the one at each index."""
        indices = range(self.fed, round(share * len(self.shift.script)))
        for index in indices:
            for message in (bad or {}).get(index, ()):
                self._send_bad(message)
            topic, message = self.shift.script[index]
            self._producer.produce(topic_name(self.kafka, topic), message.value, message.key)
            self.fed += 1
            time.sleep(over_s / len(indices))
        assert self._producer.flush(60) == 0

    def catch_up(self, *flows):
        """Until the flows have read all that there is, going by the offsets that they show to lag tools."""

        def behind(flow):
            self.workers(flow)
            try:
                places = self._groups[flow].committed(self._partitions(INPUTS[flow]), timeout=60)
                return [place for place in places if max(place.offset, 0) < self._end(place)]
            except KafkaException as error:  # a broker that has just started is still loading its groups
                return error

        for flow in flows:
            wait_for(lambda flow=flow: behind(flow))

    def await_snapshot(self):
        """Returns the first results, once a snapshot has been taken after them."""
        wait_for(lambda: not all(self.first_results()))
        time.sleep(2.5 * SNAPSHOT_INTERVAL_S)
        return self.first_results()

    def read(self):
        """All that the output topics hold now, but for the bad messages that we put there."""
        ends = {(place.topic, place.partition): self._end(place) for place in self._partitions(OUTPUTS)}

        def unread():
            for message in self._consumer.consume(10_000, timeout=0.05):
                if not message.error():
                    place = message.topic(), message.partition()
                    self._read[place] = message.offset() + 1
                    if (*place, message.offset()) not in self.bad:
                        self.records[message.topic().rpartition(".")[2]].append(json.loads(message.value()))
            return [place for place, end in ends.items() if self._read.get(place, 0) < end]

        wait_for(unread)
        return self.records

    def first_results(self):
        """Every record of the first cut, photo and mounting. A flow that lost its state sends them again."""
        records = self.read()
        return (
            [r["id"] for r in records["cuts"] if (r["tool"], r["cut"]) == ("steady", 1)],
            [
                r["id"]
                for r in records["inspections"]
                if (r["tool"], r["inspection"]) == ("steady", "after-2")
            ],
            [r["id"] for r in records["wear"] if (r["tool"], r["source"]) == ("steady", "mounted")],
        )

    def assert_undisturbed(self):
        """Feeds the rest, and compares once the results are in and again when the flows have stopped."""
        self.feed(1.0)
        expected = results(self.shift.records)
        wait_for(lambda: differences(results(self.read()), expected))
        self.catch_up(*self.supervisors)
        self.terminate(*self.supervisors)
        assert not differences(results(self.read()), expected)
        for topic in ("cuts", "inspections", "wear", "rejected"):
            by_id = {record["id"]: record for record in self.records[topic]}
            for record in self.records[topic]:
                assert not differences({topic: record}, {topic: by_id[record["id"]]}), "one id, two contents"
        alerted = {(alert["tool"], alert["kind"]) for alert in self.records["alerts"]}
        present = [record for key, record in expected.items() if key[0] == "tool"]
        assert alerted >= {(record["tool"], kind) for record in present for kind in record["open_alerts"]}
        assert not [r for r in self.records["rejected"] if origin(r) not in self.bad]

    def _send_bad(self, bad):
        def delivered(error, message):
            assert error is None
            self.bad[message.topic(), message.partition(), message.offset()] = bad

        self._producer.produce(topic_name(self.kafka, bad.topic), bad.value, bad.key, on_delivery=delivered)

    def _group(self, name):
        return Consumer(
            client_config(self.kafka, {"group.id": topic_name(self.kafka, name), "enable.auto.commit": False})
        )

    def _partitions(self, topics):
        names = [topic_name(self.kafka, topic) for topic in topics]
        return [
            TopicPartition(name, n, OFFSET_BEGINNING) for name in names for n in range(self.kafka.partitions)
        ]

    def _end(self, place):
        """Asked through a consumer that fetches nothing, as the answer would wait behind a fetch."""
        return self._groups["life"].get_watermark_offsets(place, timeout=60)[1]


def origin(rejection):
    return rejection["topic"], rejection["partition"], rejection["offset"]
