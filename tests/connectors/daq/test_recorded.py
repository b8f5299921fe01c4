import logging
import os
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest

from connectors import watched_folder
from connectors.daq import recorded
from connectors.daq.recorded import FolderDaq, RecordingDaq
from wearflow.settings.machines import RecordedDaq

SAVED = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(recorded, "time", clock)
    monkeypatch.setattr(watched_folder, "time", clock)
    return clock


def save(path, rows, names="Fx,Fy", later_s=0):
    path.parent.mkdir(exist_ok=True)
    path.write_text(names + "\n" + "".join(f"{row},{row}\n" for row in rows))
    os.utime(path, (SAVED.timestamp() + later_s,) * 2)


def test_a_recording_plays_at_real_speed_gaps_included_and_then_ends(tmp_path, clock):
    save(tmp_path / "a.csv", [*range(250), *["nan"] * 2000, *range(100)])
    daq = RecordingDaq(RecordedDaq(driver="recording", path=tmp_path / "a.csv", sample_rate_hz=1000))
    seen = []
    with pytest.raises(EOFError):
        while True:
            if block := daq.read():
                seen.append((round(clock.now, 3), block.lost_before, block.ends_stream))
    assert seen == [(0.1, 0, False), (0.2, 0, False), (0.25, 0, False), (2.35, 2000, True)]


def folder(tmp_path, rate_hz=1000):
    settings = RecordedDaq(driver="folder", path=tmp_path / "in", sample_rate_hz=rate_hz)
    return FolderDaq(settings, tmp_path / "memory")


def drain(daq):
    return [(block, daq.channels) for _ in range(100) if (block := daq.read())]


def test_each_good_file_is_one_dated_stream_once(tmp_path, clock, caplog):
    save(tmp_path / "in" / "b.csv", range(2000))
    save(tmp_path / "in" / "bad.csv", [], later_s=1)
    save(tmp_path / "in" / "a.csv", range(500), "Power,Load", later_s=10)
    blocks, channels = zip(*drain(folder(tmp_path)), strict=True)
    assert channels == (("Fx", "Fy"), ("Fx", "Fy"), ("Power", "Load"))
    assert [block.ends_stream for block in blocks] == [False, True, True]
    assert blocks[0].stream == blocks[1].stream != blocks[2].stream
    assert [block.time - SAVED for block in blocks] == [timedelta(seconds=s) for s in (-2, -0.976, 9.5)]
    assert np.hstack([block.samples for block in blocks[:2]])[0].tolist() == list(range(2000))
    assert not drain(folder(tmp_path))
    assert caplog.text.count("bad.csv") == 1


def test_a_file_whose_last_block_was_not_yet_safe_comes_again_as_the_same_stream(tmp_path, clock):
    save(tmp_path / "in" / "a.csv", range(500))
    daq = folder(tmp_path)
    first = next(block for _ in range(100) if (block := daq.read()))
    daq.close()
    assert [block.stream for block, _ in drain(folder(tmp_path))] == [first.stream]


def test_a_file_refused_for_want_of_a_rate_is_read_once_the_rate_is_set(tmp_path, clock):
    save(tmp_path / "in" / "a.csv", [3, 1, 4] * 100)
    assert [len(drain(folder(tmp_path, rate_hz))) for rate_hz in (None, 1000, 1000, 2000)] == [0, 1, 0, 0]


def test_the_settings_say_how_to_read_and_the_units_give_the_roles(tmp_path, clock):
    (tmp_path / "in").mkdir()
    path = tmp_path / "in" / "a.asc"
    path.write_text("k;Stärke;P\ns;N;kW\n" + "".join(f"{i / 100};{i % 7};3\n" for i in range(50)), "cp1252")
    daq = FolderDaq(RecordedDaq(driver="folder", path=path.parent, encoding="cp1252"), tmp_path / "memory")
    assert len(drain(daq)) == 1
    played = RecordingDaq(RecordedDaq(driver="recording", path=path, encoding="cp1252"))
    assert daq.roles == played.roles == {"Stärke": "force", "P": "drive"}


def test_what_a_recordings_columns_are_taken_for_reaches_the_services_messages(tmp_path, caplog):
    caplog.set_level(logging.INFO, "wearflow")
    (path := tmp_path / "r.csv").write_text("Fx\n" + "1\n2\n" * 50)
    RecordingDaq(RecordedDaq(driver="recording", path=path, sample_rate_hz=1000))
    assert any(message.startswith(f"{path}: ") and "Fx" in message for message in caplog.messages)
