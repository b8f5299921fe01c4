"""The three flows as real processes, on a broker or a log, with the means to feed, kill and watch them."""

import contextlib
import json
import os
import signal
import subprocess
import time

import psutil
from confluent_kafka import Consumer, KafkaException, TopicPartition

from connectors.kafka.cluster import client_config, ensure_topics, producer
from connectors.log.writer import Appender
from connectors.topics import open_topics
from connectors.topics.catalogue import topic_name
from tests.faults.scenario import LIMIT_UM, differences, results
from tests.live import WEARFLOW, env_of

INPUTS = {"force": ("samples", "events"), "image": ("frames",), "life": ("cuts", "inspections", "events")}
SNAPSHOT_INTERVAL_S = 1
FLOWS = tuple(INPUTS)
OUTPUTS = ("cuts", "inspections", "wear", "alerts", "rejected")


def wait_for(missing, timeout_s=240, pause_s=0.1):
    """Until `missing()` gives nothing."""
    deadline_s = time.monotonic() + timeout_s
    while what := missing():
        assert time.monotonic() < deadline_s, f"still waiting on {str(what)[:3000]}"
        time.sleep(pause_s)


def alive(processes):
    def runs(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(runs, processes))


class Plant:
    """A subclass sends, and tells how far the flows have got."""

    def __init__(self, settings, shift):
        self.settings, self.shift, self.state = settings, shift, settings.state
        self.records = {}
        self.supervisors, self.bad, self.fed = {}, {}, 0
        self._started = []

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()

    def spawn(self, command, **env):
        own = {"OMP_NUM_THREADS": "1", "WEARFLOW_SNAPSHOT_INTERVAL_S": str(SNAPSHOT_INTERVAL_S)}
        env = {**os.environ, **env_of(self.settings), **own, "WEARFLOW_LIMIT_UM": str(LIMIT_UM), **env}
        self._started.append(subprocess.Popen([str(word) for word in command], env=env))
        return self._started[-1]

    def start(self, *flows, processes=1, workers=1):
        for flow in flows:
            model = ["--model", self.shift.models[flow]] if flow in self.shift.models else []
            scale = ["--processes", processes, "--workers", workers]
            self.supervisors[flow] = self.spawn([*WEARFLOW, "run", flow, *model, *scale])

    def up(self):
        """Starts `wearflow up`. The machine has only an empty folder of photos, so that `acquire` runs."""
        folder = self.state.parent
        (folder / "photos").mkdir(exist_ok=True)
        (folder / "w.toml").write_text('machines.idle.cameras = [{ driver = "folder", path = "photos" }]')
        command = [*WEARFLOW, "up", "--config", folder / "w.toml", "--port", 0, "--no-browser"]
        models = os.pathsep.join(map(str, self.shift.models.values()))
        self.supervisors["up"] = self.spawn(command, WEARFLOW_MODELS=models)

    def workers(self, flow):
        assert self.supervisors[flow].poll() is None, f"{flow} has given up"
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
            self._send(*self.shift.script[index])
            self.fed += 1
            time.sleep(over_s / len(indices))
        self._flush()

    def catch_up(self, *flows):
        """Until the flows have read all that there is."""

        def behind(flow):
            for supervised in self.supervisors:  # it fails if one has given up
                self.workers(supervised)
            return self._behind(flow)

        for flow in flows:
            wait_for(lambda flow=flow: behind(flow))

    def await_snapshot(self):
        """Returns the first results, once a snapshot has been taken after them."""
        wait_for(lambda: not all(self.first_results()), pause_s=0.5)
        time.sleep(2.5 * SNAPSHOT_INTERVAL_S)
        return self.first_results()

    def read(self):
        """All that the output topics hold now, but for the bad messages that we put there."""
        with contextlib.closing(open_topics(self.settings).follower(OUTPUTS)) as follower:
            found, bad = [], {(bad.topic, bad.value) for bad in self.bad.values()}
            wait_for(lambda: found.extend(follower.poll()) or not follower.caught_up, pause_s=0)
        self.records = {
            topic: [json.loads(value) for of, value in found if of == topic and (of, value) not in bad]
            for topic in OUTPUTS
        }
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
        self.catch_up(*FLOWS)
        wait_for(lambda: differences(results(self.read()), expected), pause_s=1)
        self.catch_up(*FLOWS)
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


class LogPlant(Plant):
    def __init__(self, settings, shift):
        super().__init__(settings, shift)
        self._appender = Appender(settings)

    def close(self):
        super().close()
        self._appender.close()

    def _send(self, topic, message):
        self._appender.append(topic, [message])

    def _flush(self):
        pass

    def _behind(self, flow):
        query = """SELECT topic FROM topics WHERE next >
            (SELECT total(reached) FROM readers WHERE flow = ? AND readers.topic = topics.topic)"""
        with self._appender.file.reading() as db:
            return {topic for [topic] in db.execute(query, [flow])} & set(INPUTS[flow])


class KafkaPlant(Plant):
    def __init__(self, settings, shift):
        self.kafka = settings.kafka
        super().__init__(settings, shift)
        ensure_topics(self.kafka)
        self._producer = producer(self.kafka, {}, {})
        self._groups = {flow: self._group(flow) for flow in FLOWS}

    def close(self):
        super().close()
        for consumer in self._groups.values():
            consumer.close()

    def _send(self, topic, message):
        self._producer.produce(topic_name(self.kafka, topic), message.value, message.key)

    def _flush(self):
        assert self._producer.flush(60) == 0

    def _behind(self, flow):
        """By the offsets that the flow shows to lag tools."""
        names, group = [topic_name(self.kafka, topic) for topic in INPUTS[flow]], self._groups[flow]
        places = [TopicPartition(name, n) for name in names for n in range(self.kafka.partitions)]
        try:
            places = group.committed(places, timeout=60)
            return [p for p in places if max(p.offset, 0) < group.get_watermark_offsets(p, timeout=60)[1]]
        except KafkaException as error:  # a broker that has just started is still loading its groups
            return error

    def _send_bad(self, bad):
        def delivered(error, message):
            assert error is None
            self.bad[message.topic(), message.partition(), message.offset()] = bad

        self._producer.produce(topic_name(self.kafka, bad.topic), bad.value, bad.key, on_delivery=delivered)

    def _group(self, name):
        return Consumer(
            client_config(self.kafka, {"group.id": topic_name(self.kafka, name), "enable.auto.commit": False})
        )


def origin(rejection):
    return rejection["topic"], rejection["partition"], rejection["offset"]
