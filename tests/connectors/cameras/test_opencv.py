import os
import struct
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from http.client import parse_headers
from http.server import ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler

import cv2
import numpy as np
import pytest

from connectors.cameras import opencv
from wearflow.errors import InputError
from wearflow.recordings.photo import decode_photo, grey
from wearflow.settings.machines import OpenCvCamera

pytestmark = pytest.mark.long

FRAME_S = 0.04
END = "\r\n"
SDP = "v=0\r\nm=video 0 RTP/AVP 26\r\na=control:video\r\n"
REPLIES = {
    "GET": "Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n",
    "DESCRIBE": f"Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}",
    "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
}


def counter():
    return int(time.monotonic() / FRAME_S)


def jpeg(number):
    bits = np.array([[[255 * (number >> bit & 1)] for bit in range(32)]], np.uint8)
    return cv2.imencode(".jpg", np.kron(bits, np.ones((32, 8, 3), np.uint8)))[1].tobytes()


def mjpeg_part(number):
    data = jpeg(number)
    return b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(data), data)


def rtp_packet(number):
    """JPEG by RFC 2435, inside the RTSP connection."""
    scan = jpeg(number).split(b"\xff\xda")[1][12:]
    header = struct.pack(">BBHII", 0x80, 0x80 | 26, number % 2**16, number * 3600 % 2**32, 1)
    packet = header + bytes([0, 0, 0, 0, 1, 95, 256 // 8, 32 // 8]) + scan
    return b"$\0" + struct.pack(">H", len(packet)) + packet


def number_in(shot):
    return sum(int(value > 127) << bit for bit, value in enumerate(grey(decode_photo(shot.file))[16, 4::8]))


class Stream(StreamRequestHandler):
    """MJPEG or RTSP. Each frame shows when it was exposed. A new viewer first gets five old ones."""

    def handle(self):
        while line := self.rfile.readline():
            method, _, protocol = line.decode().split()
            reply = f"CSeq: {parse_headers(self.rfile)['CSeq']}\r\n{REPLIES.get(method, END)}"
            status = "401 Unauthorized" if self.server.mode == "refuse" else "200 OK"
            self.wfile.write(f"{protocol} {status}\r\n{reply}".encode())
            if self.server.mode == "refuse":
                break
            if method in ("GET", "PLAY"):
                self.play(mjpeg_part if method == "GET" else rtp_packet)
                break

    def play(self, wrap):
        server = self.server
        number, opened = counter() - 5, time.monotonic()
        with suppress(OSError):
            while server.mode != "drop":
                if server.mode == "silent" or number > counter() - server.lag_frames:
                    time.sleep(0.005)
                    continue
                self.wfile.write(wrap(number))
                number += 1
                if opened < server.slow_before:
                    time.sleep(4 * FRAME_S)


@pytest.fixture(params=["http", "rtsp"])
def server(request, monkeypatch):
    monkeypatch.setattr(opencv, "TIMEOUT_S", 1.5)
    with ThreadingHTTPServer(("127.0.0.1", 0), Stream) as server:
        server.mode, server.lag_frames, server.slow_before = "live", 0, 0
        server.address = f"{request.param}://admin:hunter2@127.0.0.1:{server.server_port}/video?pwd=hunter2"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.mode = "drop"
        server.shutdown()


def connect(device):
    return closing(opencv.OpenCvSource(OpenCvCamera(driver="opencv", device=device)))


def test_a_photo_is_exposed_after_its_trigger(server):
    with connect(server.address) as camera:
        for lag_frames in (0, 5):
            server.lag_frames = lag_frames
            time.sleep(0.3)
            assert camera.read(False) is None
            triggered = counter()
            shot = camera.read(True)
            assert shot.file.startswith(b"\x89PNG")
            assert triggered < number_in(shot) <= counter()


def test_a_backlog_on_the_connection_is_not_taken_for_new(server):
    with connect(server.address) as camera:
        server.slow_before = time.monotonic()
        time.sleep(1.2)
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


def test_no_output_holds_the_password(server):
    server.mode = "refuse"
    script = (
        "import sys; from connectors.cameras.opencv import *; "
        "OpenCvSource(OpenCvCamera(driver='opencv', device=sys.argv[1]))"
    )
    talkative = {"OPENCV_FFMPEG_LOGLEVEL": "56", "OPENCV_LOG_LEVEL": "DEBUG", "OPENCV_VIDEOIO_DEBUG": "1"}
    ran = subprocess.run(
        [sys.executable, "-c", script, server.address],
        env=os.environ | talkative,
        cwd=Path(opencv.__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "cannot be opened" in ran.stderr
    assert "hunter2" not in ran.stdout + ran.stderr
