"""Only the simulator in the genicam wheel is loaded: a vendor's producer may search the network."""

import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from connectors.cameras import genicam as driver
from wearflow.errors import InputError
from wearflow.recordings.photo import decode_photo
from wearflow.settings.machines import GenicamCamera

pytest.importorskip("harvesters")
VIKY = Path(pytest.importorskip("genicam").__file__).with_name("viky.cti")


def connect(serial_number="0", producer=VIKY, **nodes):
    settings = GenicamCamera(driver="genicam", producer=producer, serial_number=serial_number, nodes=nodes)
    return closing(driver.GenicamSource(settings))


def ball_colour(camera):
    return int(decode_photo(camera.read(True).file).mean(axis=(0, 1)).argmax())


def test_the_serial_number_picks_the_camera_and_colours_are_right():
    for serial_number, bgr_channel in (("0", 2), ("2", 0)):  # its cameras are red, green and blue
        with connect(serial_number) as camera:
            assert camera.read(False) is None
            assert ball_colour(camera) == bgr_channel


def test_two_cameras_share_a_producer_and_one_reconnects():
    with connect("0") as red:
        for _ in range(2):
            with connect("1") as green:
                assert (ball_colour(red), ball_colour(green)) == (2, 1)
        assert ball_colour(red) == 2


def test_nodes_are_set():
    with connect(PixelFormat="Mono8", Width=320, AcquisitionFrameRate=50, ChunkModeActive=False) as camera:
        assert decode_photo(camera.read(True).file).shape == (400, 320)


def test_a_frame_shows_the_scene_after_the_trigger():
    with connect(PixelFormat="Mono8") as camera:
        areas = []
        for size in (10, 40, 10):
            time.sleep(0.2)  # long enough to fill every buffer of a running camera
            camera._nodes.BouncingBallSize.value = size
            pixels = decode_photo(camera.read(True).file)
            areas.append(np.count_nonzero(pixels != np.median(pixels)))
    assert areas[1] > 4 * max(areas[0], areas[2]) > 0


def test_no_frame_is_an_error(monkeypatch):
    monkeypatch.setattr(driver, "TIMEOUT_S", 0.1)
    with connect() as camera:
        monkeypatch.setattr(camera._camera, "try_fetch", lambda timeout: None)
        with pytest.raises(TimeoutError, match="no whole frame"):
            camera.read(True)


def test_a_lost_camera_is_noticed_without_a_trigger(monkeypatch):
    monkeypatch.setattr(driver, "PING_EVERY_S", 0)
    with connect() as camera:
        assert camera.read(False) is None
        camera._camera.device.module.close()
        with pytest.raises(Exception, match=r"(?i)handle|closed|port"):
            camera.read(False)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"serial_number": None}, r'several cameras.*"0" \(Viky\), "1" \(Viky\), "2"'),
        ({"serial_number": "7"}, r'serial number "7".*"0"'),
        ({"producer": VIKY.with_name("absent.cti")}, "no such file"),
        ({"Exposure": 1}, "no feature Exposure"),
        ({"PixelFormat": "Mono12"}, "choose one of RGBa8, Mono8"),
        ({"Width": 10**6}, "refuses Width"),
        ({"AcquisitionStart": "now"}, "refuses AcquisitionStart"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_the_camera_free(wrong, message):
    with pytest.raises(InputError, match=message):
        connect(**wrong)
    with connect() as camera:
        assert camera.read(True)


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "harvesters", None)
    with pytest.raises(InputError, match=r"pip install .*\[genicam\]"):
        connect()
