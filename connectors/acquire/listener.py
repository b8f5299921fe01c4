"""Mountings, retirements and capture commands, which may come from any computer."""

import contextlib
import logging
import threading
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from connectors.acquire.station import Station
from connectors.topics import Topics
from wearflow import metrics
from wearflow.records.events import Capture, ToolEvent

_COMMAND_KEEPS = timedelta(seconds=30)
_STALLED_S = 30.0

log = logging.getLogger("wearflow.acquire")


class Listener:
    def __init__(self, topics: Topics, stations: Mapping[str, Station]) -> None:
        self._topics, self._stations = topics, stations
        self.caught_up = threading.Event()

    def run(self, stop: threading.Event) -> None:
        """Reads the events from their beginning, so a run after a failure misses nothing."""
        has_cameras = any(station.cameras for station in self._stations.values())
        failure: Exception | None = None
        denied: set[str] = set()
        with contextlib.closing(self._topics.follower(["events"] + ["commands"] * has_cameras)) as follower:
            while not stop.is_set():
                values = follower.poll()
                for topic, value in values:
                    with contextlib.suppress(ValidationError):  # the life flow reports bad events
                        if topic == "events":
                            failure = self._tell(ToolEvent.model_validate_json(value)) or failure
                        else:
                            self._capture(Capture.model_validate_json(value))
                for topic in follower.denied.keys() - denied:
                    log.error("%s", follower.denied[topic])
                denied = set(follower.denied)
                metrics.mark(self._topics.part, follower.connected)
                if has_cameras:
                    metrics.mark("capture", "commands" not in denied)
                if follower.caught_up:
                    self.caught_up.set()
                if "events" in denied:
                    metrics.mark_down("listener")
                elif follower.caught_up or not values:
                    if failure:
                        raise failure
                    metrics.mark_up("listener", _STALLED_S)

    def _tell(self, event: ToolEvent) -> Exception | None:
        """Returns a timeline's error, which must keep no other machine or later event from being heard."""
        failure = None
        for station in self._stations.values():
            try:
                station.hear_event(event)
            except Exception as error:
                failure = error
        return failure

    def _capture(self, command: Capture) -> None:
        if command.machine in self._stations and datetime.now(UTC) - command.time < _COMMAND_KEEPS:
            for camera in self._stations[command.machine].cameras:
                camera.request()
