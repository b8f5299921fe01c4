"""A USB camera, or an RTSP or MJPEG stream, through OpenCV.

Between photos a thread takes frames and drops them, which shows that the camera is still there. A stream is
opened anew for each photo, because nothing tells how old the frames on an open connection are.

No message holds any part of a stream's address: cameras take passwords in its path and query too.
"""

import os
import threading
import time
from datetime import UTC, datetime

import cv2

from connectors.instruments import Shot
from wearflow.errors import InputError
from wearflow.recordings.photo import encode_png
from wearflow.settings.machines import OpenCvCamera

TIMEOUT_S = 5.0
# What is dropped before each photo: frames that were on their way, or that a camera keeps for new viewers.
SKIP_S = 0.5
SKIP_FRAMES = 2
_SCHEMES = ("rtsp://", "rtsps://", "http://", "https://")


class OpenCvSource:
    def __init__(self, settings: OpenCvCamera) -> None:
        device = settings.device
        self._device = device
        self._name = f"USB camera {device}" if isinstance(device, int) else "the camera's stream"
        self._stop = threading.Event()
        self._capture = self._open()
        self._drain = self._start_draining()

    def read(self, trigger: bool) -> Shot | None:
        if not self._drain.is_alive():
            raise self._lost()
        if not trigger:
            return None
        self._stop_draining()
        if not isinstance(self._device, int):
            self._capture.release()
            self._capture = self._open()
        shot = self._take()
        self._drain = self._start_draining()
        return shot

    def close(self) -> None:
        self._stop_draining()
        self._capture.release()

    def _open(self) -> cv2.VideoCapture:
        # Both libraries print addresses in their own messages.
        os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        # Otherwise one lock makes every camera wait while a silent one is being opened.
        os.environ["OPENCV_FFMPEG_IS_THREAD_SAFE"] = "1"
        if isinstance(self._device, int):
            capture = cv2.VideoCapture(self._device)
            # The default is often 640 × 480. Drivers round this down to the largest size they have.
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, 8192)
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, 8192)
            cure = "check its number and cable, and that no other program uses it"
        else:
            capture = _open_stream(self._device.get_secret_value())
            cure = "check its address, user and password (write @ / # ? in a password as %40 %2F %23 %3F)"
        if not capture.isOpened():
            raise InputError(f"{self._name} cannot be opened; {cure}")
        return capture

    def _take(self) -> Shot:
        until, skipped = time.monotonic() + SKIP_S, 0
        while skipped < SKIP_FRAMES or time.monotonic() < until:
            if not self._grab():
                raise self._lost()
            skipped += 1
        got, pixels = self._capture.retrieve() if self._grab() else (False, None)
        taken = datetime.now(UTC)
        # A frame that was cut off is decoded all the same. Only the next one shows that it was whole.
        if not got or pixels is None or not self._grab():
            raise self._lost()
        return Shot(encode_png(pixels.astype("uint8", copy=False)), taken)

    def _grab(self) -> bool:
        """After a time-out FFmpeg hands over what it still holds, as if all were well."""
        began = time.monotonic()
        return self._capture.grab() and time.monotonic() - began < TIMEOUT_S

    def _start_draining(self) -> threading.Thread:
        def drain() -> None:
            while not self._stop.is_set() and self._grab():
                pass

        self._stop.clear()
        thread = threading.Thread(target=drain, name="camera frames", daemon=True)
        thread.start()
        return thread

    def _stop_draining(self) -> None:
        self._stop.set()
        self._drain.join()

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"{self._name} has stopped giving frames; check its power and cable")


def _open_stream(address: str) -> cv2.VideoCapture:
    if not address.startswith(_SCHEMES):
        raise InputError(
            "a camera's `device` is no stream's address; give one that starts with rtsp:// or http://, "
            "or a USB camera's number without quotes"
        )
    timeout_ms = round(TIMEOUT_S * 1000)
    options = {
        cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: timeout_ms,
        cv2.CAP_PROP_READ_TIMEOUT_MSEC: timeout_ms,
        cv2.CAP_PROP_N_THREADS: 1,  # each further thread holds a frame back
    }
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, [part for option in options.items() for part in option])
