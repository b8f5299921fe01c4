"""Chunks are windowed where their partition is read, and that changes no result."""

import json
import shutil
import threading
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import timedelta
from functools import cache, partial

import numpy as np
import pytest
from bytewax.inputs import AbortExecution, FixedPartitionedSource, StatefulSourcePartition
from bytewax.testing import TestingSink, cluster_main

from connectors.datasets import sample_message
from connectors.memory import MemorySource
from flows.force import force_flow
from operators.lending import Copy, Keepers, Request, _Lender
from operators.outcome import Traced
from tests.live import recovery
from tests.stored import running
from tests.stored.test_stored import departures
from tests.wearflow.force.bands.shift import Shift, milled, snapped
from tests.wearflow.force.streams import START
from wearflow.force import model
from wearflow.force.watching import CUT_WINDOWS, MachineWatcher, WatcherState
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.message import Message, Origin
from wearflow.records.samples import SampleChunk, decode_samples
from wearflow.settings.catalogue import ByToolType

MACHINES = ("mill-1", "mill-2", "mill-4")
PASS = milled(200.0, 1.0)


class Partitions(FixedPartitionedSource):
    """A topic that crashes the flow once, when a reader comes to `crash_at` of its partition."""

    def __init__(self, messages, count=3, crash_at=None, batch=8, ready=lambda offset: True):
        self.parts = {str(part): [] for part in range(count)}
        for message in messages:
            self.parts[str(zlib.crc32(message.key.encode()) % count)].append(message)
        self.crash_at, self.batch, self.ready, self.read_by = crash_at, batch, ready, {}
        self.in_flight = Counter()

    def list_parts(self):
        return list(self.parts)

    def build_part(self, step_id, for_part, resume_state):
        return Reader(self, for_part, resume_state or 0)

    def confirm(self, part, counts):
        self.in_flight[part] -= sum(counts)


class Reader(StatefulSourcePartition):
    def __init__(self, topic, part, offset):
        self.topic, self.part, self.messages, self.offset = topic, part, topic.parts[part], offset

    def next_batch(self):
        topic = self.topic
        if self.offset >= len(self.messages):
            raise StopIteration
        if topic.crash_at is not None and self.offset >= topic.crash_at:
            topic.crash_at = None
            raise AbortExecution
        if not topic.ready(self.offset):
            return []
        batch = self.messages[self.offset : self.offset + topic.batch]
        self.offset += len(batch)
        topic.read_by |= {message.key: threading.get_ident() for message in batch}
        topic.in_flight[self.part] += len(batch)
        return [replace(message, origin=Origin("samples", int(self.part))) for message in batch]

    def snapshot(self):
        return self.offset


@cache
def shift_of(machine):
    """Five good cuts between air, then two with a snap, with a good one between them."""
    shift = Shift(0.0, named=True, header={"machine": machine, "tool": f"{machine}-T1"})
    for load in [PASS] * 5 + [snapped(PASS), PASS, snapped(PASS)]:
        shift.part([load])
    return [sample_message(chunk) for chunk in shift.chunks(0.4)]


def plant():
    return [message for moment in zip(*map(shift_of, MACHINES), strict=True) for message in moment]


def run(samples, events=None, state=None, workers=1, models=None, epoch_ms=0):
    written = {topic: [] for topic in ("cuts", "rejected", "alarms")}
    cuts, rejected, alarms = map(TestingSink, written.values())
    events = events or Partitions([])
    flow = force_flow(models or ByToolType(), samples, events, cuts, rejected, alarms_out=alarms)
    with recovery(state, "force") as config:
        interval = timedelta(milliseconds=epoch_ms)
        cluster_main(
            flow, [], 0, epoch_interval=interval, recovery_config=config, worker_count_per_proc=workers
        )
    return {topic: [message.value for message in messages] for topic, messages in written.items()}


def distinct(*runs):
    return {topic: {value for written in runs for value in written[topic]} for topic in runs[0]}


@pytest.fixture(scope="module")
def expected():
    """From a source with no partitions, whose chunks go to the step that keeps the state."""
    written = distinct(run(MemorySource("samples", plant()), epoch_ms=10_000))
    assert {topic: len(values) for topic, values in written.items()} == {
        "cuts": 24,
        "rejected": 0,
        "alarms": 6,
    }
    return written


def test_each_chunk_is_windowed_by_the_worker_that_read_it(expected, monkeypatch):
    windowed_by, push = defaultdict(set), MachineWatcher.push

    def noting(watcher, chunk):
        windowed_by[chunk.header.machine].add(threading.get_ident())
        return push(watcher, chunk)

    monkeypatch.setattr(MachineWatcher, "push", noting)
    samples = Partitions(plant(), count=7)
    assert distinct(run(samples, workers=3, epoch_ms=20)) == expected
    assert windowed_by == {machine: {worker} for machine, worker in samples.read_by.items()}
    assert len(set(samples.read_by.values())) > 1
    assert not any(samples.in_flight.values())


@pytest.mark.parametrize("crash_at", [0, 8, 48])
def test_a_crash_and_another_count_of_workers_lose_nothing(expected, tmp_path, crash_at):
    before = run(Partitions(plant(), crash_at=crash_at), state=tmp_path)
    after = run(Partitions(plant()), state=tmp_path, workers=2, epoch_ms=20)
    assert distinct(before, after) == expected
    assert len(after["cuts"]) < 24 or crash_at < 30


def test_a_machine_that_moves_to_a_new_partition_keeps_its_open_cut_and_its_band(expected, tmp_path):
    early, late = plant()[:96], plant()[96:]
    first, second = Partitions(early, count=1), Partitions(late, count=4)
    second.parts["0"][:0] = [Message("", b"after a clean stop, nothing is read again")] * len(early)
    runs = run(first, state=tmp_path, epoch_ms=10_000), run(second, state=tmp_path, workers=2, epoch_ms=20)
    assert distinct(*runs) == expected


def test_chunks_under_other_keys_are_still_windowed_by_machine(expected):
    samples = Partitions([Message("hall", message.value) for message in plant()])
    assert distinct(run(samples, workers=2, epoch_ms=20)) == expected
    assert not any(samples.in_flight.values())


def test_a_bad_chunk_among_joined_ones_is_refused_alone():
    messages = list(shift_of("mill-1"))
    spoilt = decode_samples(messages[3].value)
    messages[3] = sample_message(SampleChunk(spoilt.header, spoilt.samples * np.nan))
    written = run(Partitions(messages), epoch_ms=20)
    assert written["cuts"] == run(MemorySource("samples", messages), epoch_ms=20)["cuts"]
    assert (len(written["rejected"]), json.loads(written["cuts"][0])["end_s"]) == (1, 1.1)


@pytest.mark.parametrize("crash_after", [None, 2])
def test_an_answer_reaches_the_band_and_outlives_a_crash(expected, tmp_path, crash_after):
    alarms = sorted((Alarm.model_validate_json(value) for value in expected["alarms"]), key=lambda a: a.time)
    first = next(alarm for alarm in alarms if alarm.machine == "mill-1")
    said = {"tool": first.tool, "machine": "mill-1", "time": first.time, "alert_time": first.time}
    answer = record_message(ToolEvent(kind="false_alert", alert_kind="breakage", **said))
    messages = shift_of("mill-1")
    at = next(
        i for i, message in enumerate(messages) if decode_samples(message.value).header.time > first.time
    )
    samples = Partitions(messages, count=1, batch=1, crash_at=crash_after and at + crash_after)
    reached = []
    samples.ready = lambda offset: reached.append(offset) is None
    events = Partitions([answer], count=1, ready=lambda _: max(reached, default=0) >= at)
    runs = [run(samples, events, tmp_path) for _ in range(2)]
    assert [json.loads(value)["id"] for value in distinct(*runs)["alarms"]] == [first.id]


@pytest.mark.parametrize(("heard", "kept"), [(0, 1), (1, 0)])
def test_an_answer_that_crosses_a_copy_of_the_state_is_kept(heard, kept):
    keepers = Keepers("measure", partial(MachineWatcher, None), CUT_WINDOWS)
    answer = ToolEvent(kind="relearn", tool="t", machine="mill", time=START)
    copy = Copy("0", "mill", CUT_WINDOWS.encode(WatcherState()), heard)
    lender = _Lender(keepers, lambda _: True, None)
    lender.on_batch([Request("0", "mill"), Traced(answer, "t", Origin()), copy])
    assert CUT_WINDOWS.decode(lender.snapshot()).bands.answers == (answer,) * kept


@pytest.mark.parametrize("workers", [1, 2])
def test_the_open_cuts_of_version_1_resume_whole(tmp_path, workers):
    version = running.HERE / "v1"
    shutil.copytree(version / "state" / "force", tmp_path / "force")
    recorded = running.read_messages(version / "inputs" / "resume-force.zip")
    decoded = [decode_samples(message.value) for message in recorded["samples"]]
    samples, events = Partitions(map(sample_message, decoded)), Partitions(recorded.get("events", ()))
    samples.parts["iterable"] = events.parts["iterable"] = []  # the part whose position is stored there
    models = ByToolType(model.load(version / "models" / "force-default.model"))
    written = run(samples, events, tmp_path, workers, models, epoch_ms=20)
    assert len(written.pop("rejected")) == 1  # as recorded, but for its offset
    found = departures(version, "resume-force", {"cuts": written["cuts"], "rejected": []})
    assert [departure for departure in found if not departure.startswith("/rejected/")] == []
