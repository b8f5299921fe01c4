import os
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest

from connectors.cameras import opencv
from wearflow.errors import InputError
from wearflow.settings.machines import OpenCvCamera
from wearflow.vision.photo import decode_photo, grey

FRAME_S = 0.04


def counter():
    return int(time.monotonic() / FRAME_S)


def part(number):
    bits = np.array([[255 * (number >> bit & 1) for bit in range(32)]], np.uint8)
    jpeg = cv2.imencode(".jpg", np.kron(bits, np.ones((32, 8), np.uint8)))[1].tobytes()
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)


def number_in(shot):
    return sum(int(value > 127) << bit for bit, value in enumerate(grey(decode_photo(shot.file))[16, 4::8]))


class Mjpeg(BaseHTTPRequestHandler):
    """Each frame shows when it was exposed. A new viewer first gets five old ones."""

    def do_GET(self):
        server = self.server
        if server.mode == "refuse":
            return self.send_error(401)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        number = counter() - 5
        with suppress(OSError):
            while server.mode != "drop":
                behind = server.lag_frames if number < server.lag_until else 0
                if server.mode == "silent" or number > counter() - behind:
                    time.sleep(0.005)
                    continue
                self.wfile.write(part(number))
                number += 1
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(opencv, "TIMEOUT_S", 1.5)
    with ThreadingHTTPServer(("127.0.0.1", 0), Mjpeg) as server:
        server.mode, server.lag_frames, server.lag_until = "live", 0, 0
        server.address = f"http://admin:hunter2@127.0.0.1:{server.server_port}/video?pwd=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.mode = "drop"
        server.shutdown()


def connect(device):
    return closing(opencv.OpenCvSource(OpenCvCamera(driver="opencv", device=device)))


def test_a_photo_is_exposed_after_its_trigger(server):
    with connect(server.address) as camera:
        for lag_frames in (0, 5):
            server.lag_frames, server.lag_until = lag_frames, float("inf")
            time.sleep(0.3)
            assert camera.read(False) is None
            triggered = counter()
            shot = camera.read(True)
            assert shot.file.startswith(b"\x89PNG")
            assert triggered < number_in(shot) <= counter()


def test_a_backlog_on_the_connection_is_not_taken_for_new(server):
    with connect(server.address) as camera:
        server.lag_frames, server.lag_until = 25, counter() + 2
        server.mode = "silent"
        time.sleep(0.9)
        server.mode = "live"
        triggered = counter()
        assert number_in(camera.read(True)) > triggered


@pytest.mark.parametrize("mode", ["drop", "silent"])
def test_a_lost_stream_raises_without_a_trigger(server, mode):
    with connect(server.address) as camera:
        server.mode = mode
        with pytest.raises(ConnectionError, match="stopped giving frames"):
            for _ in range(500):
                assert camera.read(False) is None
                time.sleep(0.01)


@pytest.mark.parametrize("mode", ["drop", "silent"])
def test_a_lost_stream_gives_no_photo(server, mode):
    with connect(server.address) as camera:
        server.mode = mode
        with pytest.raises((ConnectionError, InputError)):
            camera.read(True)


@pytest.mark.parametrize("device", ["0", "clip.mp4"])
def test_what_is_no_stream_is_refused(device):
    with pytest.raises(InputError, match="without quotes"):
        connect(device)


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_no_output_holds_the_password(server, scheme):
    server.mode = "refuse"
    script = (
        "import sys; from connectors.cameras.opencv import *; "
        "OpenCvSource(OpenCvCamera(driver='opencv', device=sys.argv[1]))"
    )
    talkative = {"OPENCV_FFMPEG_LOGLEVEL": "56", "OPENCV_LOG_LEVEL": "DEBUG", "OPENCV_VIDEOIO_DEBUG": "1"}
    ran = subprocess.run(
        [sys.executable, "-c", script, server.address.replace("http", scheme)],
        env=os.environ | talkative,
        cwd=Path(opencv.__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "cannot be opened" in ran.stderr
    assert "hunter2" not in ran.stdout + ran.stderr
