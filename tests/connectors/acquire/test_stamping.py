import threading
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from connectors.acquire import photos
from connectors.acquire.samples import SampleStamper
from connectors.acquire.service import Instrument, _read
from connectors.acquire.timeline import Timeline
from connectors.instruments import Block, ControlState, Shot
from connectors.threads import run_restarting
from wearflow.records.events import ToolEvent
from wearflow.records.samples import decode_samples, encode_samples
from wearflow.settings.machines import Machine

START = datetime(2026, 1, 1, tzinfo=UTC)
CONTROLLED = Machine(control={"driver": "simulator"}, cameras=[{"driver": "simulator", "settle_s": 0}])


def at(seconds):
    return START + timedelta(seconds=seconds)


@pytest.fixture
def events():
    return []


@pytest.fixture
def timeline(tmp_path, events):
    return lambda machine=CONTROLLED: Timeline("m", machine, tmp_path / "tools.json", events.append)


def test_a_gap_in_the_controls_word_is_no_tool_change_until_it_lasts(timeline, events):
    line = timeline()
    for seconds, number, rpm in ((0, "5", 900), (10, None, 0), (12, "5", 900), (20, None, 1), (30, None, 2)):
        line.hear_control(ControlState(at(seconds), number, spindle_rpm=rpm))
    assert [line.at(at(s)).tool for s in (1, 11, 13, 49, 51)] == ["m-T5"] * 4 + ["m (tool unknown)"]
    assert [line.at(at(s)).conditions for s in (1, 11)] == [{"spindle_rpm": 900}, {}]
    assert [event.tool for event in events] == ["m-T5"]


def test_a_new_cutter_in_the_same_pocket_is_a_new_tool_after_a_restart_too(timeline, events):
    line = timeline()
    line.hear_control(ControlState(at(0), "5"))
    line.hear_event(ToolEvent(kind="retired", tool="m-T5", time=at(10)))
    line.hear_control(ControlState(at(20), "6"))
    line.hear_event(ToolEvent(kind="mounted", tool="blue", machine="m", time=at(30)))
    assert [line.at(at(s)).tool for s in (5, 15, 25, 35)] == ["m-T5", "m-T5-2", "m-T6", "blue"]
    again = timeline()
    for event in list(events):
        again.hear_event(event)
    for seconds, number, asset in ((40, "6", None), (50, "5", None), (60, "5", "asset-9")):
        again.hear_control(ControlState(at(seconds), number, asset))
    assert [again.at(at(s)).tool for s in (45, 55, 65)] == ["blue", "m-T5-2", "asset-9"]


def test_a_mount_by_hand_outlasts_a_restart_and_ends_with_retirement(timeline):
    timeline(Machine()).hear_event(ToolEvent(kind="mounted", tool="blue", machine="m", time=at(1)))
    line = timeline(Machine())
    line.hear_event(ToolEvent(kind="mounted", tool="red", machine="another", time=at(2)))
    line.hear_event(ToolEvent(kind="retired", tool="blue", time=at(9)))
    assert [line.at(at(s)).tool for s in (0, 5, 10)] == ["m (tool unknown)", "blue", "m (tool unknown)"]


class ListDaq:
    channels, rate_hz = ("a",), 1000.0

    def __init__(self, *blocks):
        self.read = iter(blocks).__next__


def test_chunks_part_at_a_tool_change_that_is_heard_late_and_at_lost_samples(timeline):
    line, chunks = timeline(), []
    line.hear_control(ControlState(at(0), "1"))
    stamper, spoiled = SampleStamper("m", CONTROLLED, line, chunks.extend), np.ones((1, 300_000))
    spoiled[0, 10] = np.nan
    daq = ListDaq(Block(np.ones((1, 100)), time=at(0)), Block(spoiled, lost_before=50))
    stamper.poll(daq), stamper.poll(daq)
    line.hear_control(ControlState(at(0.04), "2"))
    stamper.end(cut_short=False)
    got = [(c.header.tool, c.header.first_sample, c.samples.shape[1]) for c in chunks]
    assert got[:3] == [("m-T1", 0, 40), ("m-T2", 40, 60), ("m-T2", 150, 10)]
    assert (got[3][1], sum(count for *_, count in got), chunks[-1].header.end_of_stream) == (
        161,
        300_099,
        True,
    )
    assert all(len(value) < 990_000 and decode_samples(value) for value in map(encode_samples, chunks))


def test_a_frame_taken_across_a_tool_change_is_dropped_and_taken_again(timeline, monkeypatch):
    monkeypatch.setattr(photos, "HOLD_S", 0)
    line, sent = timeline(), []
    stamper = photos.PhotoStamper(
        "m", CONTROLLED.cameras[0], line, lambda stamp, file: sent.append((stamp.tool, file))
    )
    line.hear_control(ControlState(datetime.now(UTC), "1"))

    class Camera:
        frames = 0

        def read(self, trigger):
            self.frames += trigger
            if self.frames == 1:
                line.hear_control(ControlState(datetime.now(UTC), "2"))
            return Shot(b"%d" % self.frames, datetime.now(UTC)) if trigger else None

    camera = Camera()
    assert [stamper.poll(camera) for _ in range(3)] == [True, True, False]
    stamper.request()
    stamper.poll(camera)
    assert sent == [("m-T2", b"2"), ("m-T2", b"3")]


def test_an_instrument_that_fails_is_connected_again():
    outcomes, lost = [OSError("cable"), EOFError()], []

    def poll(device):
        raise outcomes.pop(0)

    instrument, stop = Instrument("x", object, poll, lambda: lost.append(1)), threading.Event()
    run_restarting("x", lambda: _read(instrument, stop), stop)
    assert (outcomes, lost) == ([], [1, 1])
