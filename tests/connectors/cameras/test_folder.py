import os
import time
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest

from connectors import watched_folder
from connectors.cameras.folder import FolderSource
from connectors.instruments import Shot
from wearflow.settings.machines import FolderCamera

PIXELS = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)


@pytest.fixture
def connect(tmp_path, monkeypatch):
    monkeypatch.setattr(watched_folder, "STILL_S", 0.02)
    monkeypatch.setattr(watched_folder, "POLL_S", 0)
    return lambda: FolderSource(FolderCamera(driver="folder", path=tmp_path), tmp_path / "memory")


def wait(camera):
    for _ in range(15):
        if shot := camera.read(False):
            return shot
        time.sleep(0.01)
    return None


def test_a_photo_is_sent_until_the_next_read_says_it_is_safe(connect, tmp_path):
    path = tmp_path / "Schneide ä.PNG"
    path.write_bytes(cv2.imencode(".png", PIXELS)[1])
    os.utime(path, (1e9, 1e9))
    expected = Shot(path.read_bytes(), datetime.fromtimestamp(1e9, UTC), path.name)
    crashed = connect()
    assert wait(crashed) == expected
    crashed.close()
    camera = connect()
    assert wait(camera) == expected
    assert wait(camera) is None
    assert wait(connect()) is None


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp"])
def test_half_a_photo_waits_for_the_rest(connect, tmp_path, suffix, caplog):
    data = cv2.imencode(suffix, PIXELS)[1].tobytes()
    path = tmp_path / f"a{suffix}"
    path.write_bytes(data[: len(data) // 2])
    camera = connect()
    assert wait(camera) is None
    assert caplog.text.count("not sent") == 1
    path.write_bytes(data)
    assert wait(camera).file == data
