"""A machine that measures its own cuts gives the records of one that sends its samples."""

import json
import threading
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from bytewax.testing import TestingSink, run_main

from connectors.acquire.measuring import MachineMeasurer
from connectors.acquire.service import _read, acquire
from connectors.acquire.spool import Spool
from connectors.acquire.station import Station
from connectors.instruments import Block
from connectors.memory import MemorySource
from connectors.topics import open_topics
from flows.force import force_flow
from tests.wearflow.force.bands.shift import RATE_HZ, Shift, four_operations, snapped, taught, watch
from tests.wearflow.force.streams import START, chunk
from wearflow.errors import InputError
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent, record_message
from wearflow.records.samples import decode_samples
from wearflow.settings import Settings
from wearflow.settings.catalogue import ByToolType, watch_rules

FIRST, SECOND = USUAL = four_operations()[:2]
DAYS = [
    [*USUAL * 5, snapped(FIRST), SECOND],
    [*USUAL, snapped(FIRST), SECOND, FIRST, snapped(SECOND)],
    [*USUAL, FIRST, snapped(SECOND, 0.3)],
]
"""The first day's alarm is called false, so the same signal raises none on the second."""


class Day:
    """A DAQ that plays a day's passes, and is stopped in the middle of one more."""

    channels, rate_hz = ("Fx", "Fy", "Fz", "gate"), RATE_HZ

    def __init__(self, day):
        shift = Shift()
        shift.part(DAYS[day])
        shift.air(0.7).add(FIRST[:, :1000], True)
        self._blocks = (
            Block(
                np.vstack([one.samples, np.full(one.samples.shape[1], 5 * one.header.cutting)]),
                time=one.header.time + timedelta(days=day),
                stream=f"day-{day}",
            )
            for one in shift.chunks(0.4)
        )

    def read(self):
        if block := next(self._blocks, None):
            return block
        raise EOFError


def settings_of(folder, at_machine, day=None):
    daq = {"driver": "python", "factory": f"{__name__}:Day", "options": {"day": day}}
    machine = {"daq": daq, "gate": "gate", "tool_type": "mill10", "measure_at_machine": at_machine}
    types = {"mill10": {"sensitivity": "high"}}
    return Settings(log=folder / "w.db", spool=folder / "spool", machines={"mill": machine}, tool_types=types)


def read(settings):
    found = {"samples": [], "events": [], "alarms": []}
    with closing(open_topics(settings).follower(list(found))) as follower:
        while not follower.caught_up:
            for topic, message in follower.poll_messages():
                found[topic].append(message)
    return found


def three_days(folder, at_machine, false_alarm_at):
    """`acquire` is restarted each day. On the last, nothing leaves the spool until it has been again."""
    settings = settings_of(folder, at_machine, 0)
    topics, said = open_topics(settings), {"tool": "red", "machine": "mill"}
    topics.send("events", record_message(ToolEvent(kind="mounted", time=START, **said)))
    acquire(settings, threading.Event())
    said |= {"alert_kind": "breakage", "alert_time": false_alarm_at}
    topics.send("events", record_message(ToolEvent(kind="false_alert", time=false_alarm_at, **said)))
    acquire(settings_of(folder, at_machine, 1), threading.Event())

    settings, stop = settings_of(folder, at_machine, 2), threading.Event()
    with closing(Spool(settings.spool, 10**8)) as spool:
        station = Station("mill", settings.machines["mill"], settings.spool, spool.put, START, settings)
        _read(station.instruments[0], stop)
        assert spool.pending_bytes
        stop.set()
        topics.forwarder(spool, stop).run()
    sent, cuts, rejected = read(settings), [], []
    inputs, alarms = [MemorySource(topic, sent[topic]) for topic in ("samples", "events")], sent["alarms"]
    outputs, rules = (TestingSink(cuts), TestingSink(rejected)), watch_rules(settings)
    run_main(force_flow(ByToolType(), *inputs, *outputs, alarms_out=TestingSink(alarms), rules=rules))
    assert rejected == []
    records = [[json.loads(message.value) for message in topic] for topic in (cuts, alarms)]
    return records, [decode_samples(message.value) for message in sent["samples"]]


def test_the_records_are_the_same_through_restarts_an_answer_and_an_outage(tmp_path):
    shift = Shift()
    shift.part(DAYS[0])
    (false_alarm,) = watch(shift.chunks(0.4)).alarms
    from_samples, _ = three_days(tmp_path / "samples", False, false_alarm.time)
    (cuts, alarms), sent = three_days(tmp_path / "cuts", True, false_alarm.time)
    assert [cuts, alarms] == from_samples
    assert len(cuts) == len(sent) == 25  # so not one chunk was sent
    assert [cut["operation"] for cut in cuts[8:12]] == ["1", "2", "1", "2"]
    assert [(a["time"][:10], a["evidence"]["operation"]) for a in alarms] == [
        ("2025-03-01", "1"),
        ("2025-03-02", "2"),
        ("2025-03-03", "2"),
    ]


def measurer(folder, sent):
    settings = Settings().model_copy(update={"snapshot_interval_s": 0})
    return MachineMeasurer("mill", settings, folder / "cuts.state", lambda _, messages: sent.extend(messages))


@pytest.mark.parametrize("gate", [0.0, None])
def test_the_saved_state_goes_on_in_mid_cut(tmp_path, gate):
    shift, sent = taught(gate, loads=USUAL), []
    shift.part([FIRST, snapped(SECOND)])
    chunks = list(shift.air(2.0).chunks(0.4))
    for start in range(0, len(chunks), 29):
        killed = measurer(tmp_path, sent)
        killed.take(chunks[start : start + 29])
        killed._thread.shutdown()
    seen = watch(chunks)
    assert [Alarm.model_validate_json(m.value) for m in sent if m.key == "t1"] == seen.alarms != []
    assert [decode_samples(m.value) for m in sent if m.key == "mill"] == seen.cuts


def test_a_bad_chunk_is_logged_and_a_damaged_state_is_named(tmp_path, caplog):
    sent = []
    good = chunk(np.ones(100), cut=1, end_of_stream=True)
    measurer(tmp_path, sent).take([chunk(np.full(100, np.nan)), good])
    assert "a sample is NaN" in caplog.text
    assert [decode_samples(message.value).cut for message in sent] == [1]
    (tmp_path / "cuts.state").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"cuts\.state cannot be read.*remove it"):
        measurer(tmp_path, sent)
