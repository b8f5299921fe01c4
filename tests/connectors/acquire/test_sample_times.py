"""What `acquire` says in its chunks' headers, and how their times follow the PC's clock."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from connectors.acquire import samples
from connectors.acquire.timeline import Timeline
from connectors.instruments import Block, ControlState
from wearflow.settings.machines import Machine

START = datetime(2026, 1, 1, tzinfo=UTC)


class Bench:
    """A DAQ of 1 kHz, read every 0.1 s by a PC whose clock can be set."""

    channels, rate_hz = ("ai0", "ai1", "Fx"), 1000.0

    def __init__(self, monkeypatch, folder, machine):
        self.elapsed_s, self.error_s, self.chunks, self.said = 0.0, 0.0, [], {}
        monkeypatch.setattr(samples, "time", SimpleNamespace(monotonic=lambda: self.elapsed_s))
        monkeypatch.setattr(samples, "datetime", SimpleNamespace(now=lambda _: self.now()))
        self.timeline = Timeline("m", machine, folder / "tools.json", lambda _: None, self.now)
        self.stamper = samples.SampleStamper("m", machine, self.timeline, self.chunks.extend)

    def now(self):
        return START + timedelta(seconds=self.elapsed_s + self.error_s)

    def read(self):
        return Block(np.ones((3, 100)), **self.said)

    def run(self, seconds, each_s=0.1):
        """Returns how far the last chunk's end is ahead of the PC's clock."""
        for _ in range(round(seconds * 10)):
            self.elapsed_s += each_s
            self.stamper.poll(self)
        return (self.chunks[-1].header.time - self.now()).total_seconds() + 0.1


@pytest.fixture
def bench(monkeypatch, tmp_path):
    return lambda **settings: Bench(monkeypatch, tmp_path, Machine(**settings))


@pytest.mark.parametrize("wrong_for_s", [0.1, 5, 100])
@pytest.mark.parametrize("error_s", [1800, -1800, 3])
def test_times_follow_at_once_when_the_clock_is_set_and_put_right(bench, error_s, wrong_for_s):
    pc = bench()
    pc.run(10)
    pc.error_s = error_s
    assert pc.run(wrong_for_s) == pytest.approx(0, abs=0.01)
    pc.error_s = 0
    assert [pc.run(0.1), pc.run(70)] == pytest.approx([0, 0], abs=0.01)
    assert [chunk.header.first_sample for chunk in pc.chunks] == list(range(0, 100 * len(pc.chunks), 100))


def test_a_clock_set_before_the_stream_began_is_not_followed_twice(bench):
    pc = bench()
    pc.error_s = 1800
    assert pc.run(1) == pytest.approx(0, abs=0.01)


def test_samples_that_are_read_late_keep_their_times(bench):
    pc = bench()
    pc.run(40)
    pc.elapsed_s += 5
    pc.run(5, each_s=0)
    pc.run(60)
    seconds = [(chunk.header.time - START).total_seconds() for chunk in pc.chunks]
    assert np.diff(seconds) == pytest.approx(0.1, abs=0.001)


def test_a_slow_crystal_is_followed(bench):
    assert abs(bench().run(600, each_s=0.1002)) < 0.15  # unfollowed, it would be 1.2 s


def test_the_settings_roles_overrule_the_instruments_and_those_the_guess(bench, caplog):
    pc = bench(roles={"ai1": "drive", "Fq": "force"})
    pc.roles, pc.said = {"ai0": "vibration", "ai1": "force"}, {"operation": "N40", "part": 3}
    pc.run(0.1)
    header = pc.chunks[0].header
    assert header.roles == {"ai0": "vibration", "ai1": "drive", "Fx": "force"}
    assert (header.operation, header.part) == ("N40", 3)
    assert "'Fq'" in caplog.text


def test_only_a_tool_that_was_found_in_its_pocket_has_an_unknown_age(bench):
    pc = bench(control={"driver": "simulator"})
    for asset in ("found", "fitted"):
        pc.timeline.hear_control(ControlState(pc.now(), "1", asset))
        pc.run(3)
    assert {(c.header.tool, c.header.age_unknown) for c in pc.chunks} == {("found", True), ("fitted", False)}
