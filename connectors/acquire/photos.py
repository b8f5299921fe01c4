"""When one camera fires, and which tool its photos show."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from connectors.acquire.samples import HOLD_S
from connectors.acquire.timeline import Timeline
from connectors.instruments import Camera, Shot
from wearflow.errors import explain
from wearflow.records.frames import FrameStamp
from wearflow.settings.machines import CameraSettings

SAME_STOP = timedelta(seconds=120)
"""Photos of one tool that are saved by hand, each this soon after the last, are edges of one inspection."""

log = logging.getLogger("wearflow.acquire")


class PhotoStamper:
    def __init__(
        self, name: str, camera: CameraSettings, timeline: Timeline, send: Callable[[FrameStamp, bytes], None]
    ) -> None:
        self._name, self._camera, self._timeline, self._send = name, camera, timeline, send
        self._timer_s = time.monotonic()
        self._seen_change = timeline.changed_at
        self._asked_at: datetime | None = None
        self._last: FrameStamp | None = None

    def request(self) -> None:
        self._asked_at = datetime.now(UTC)

    def poll(self, camera: Camera) -> bool:
        """A trigger stands until it gives a photo of a tool that is known, and has been there long enough."""
        settings, now, changed_at = self._camera, datetime.now(UTC), self._timeline.changed_at
        before = self._timeline.at(now)
        wanted = (
            self._asked_at is not None
            or (settings.on_tool_change and changed_at != self._seen_change)
            or (settings.every_s is not None and time.monotonic() - self._timer_s >= settings.every_s)
        )
        trigger = wanted and before.sure and now - changed_at >= timedelta(seconds=settings.settle_s)
        asked_at = self._asked_at
        shot = camera.read(trigger)
        if shot is None:
            return False
        if settings.driver == "folder":
            self._publish(shot, by_hand=True)
            return True
        taken_s = time.monotonic()
        time.sleep(HOLD_S)  # the control may yet say that the tool was being changed
        after = self._timeline.at(shot.time)
        if after.sure and after.tool == before.tool:
            self._timer_s, self._seen_change = taken_s, changed_at
            self._asked_at = None if self._asked_at == asked_at else self._asked_at
            self._publish(shot, by_hand=False)
        return True

    def _publish(self, shot: Shot, by_hand: bool) -> None:
        situation, last = self._timeline.at(shot.time), self._last
        same_stop = (
            by_hand and last and last.tool == situation.tool and abs(shot.time - last.time) < SAME_STOP
        )
        try:
            self._last = FrameStamp(
                tool=situation.tool,
                tool_type=situation.tool_type,
                machine=self._name,
                kind=self._camera.kind,
                time=shot.time,
                inspection=last.inspection if last and same_stop else shot.time.isoformat(),
                edge=last.edge + 1 if last and same_stop else 1,
                pixel_size_um=self._camera.pixel_size_um,
                file=shot.name,
            )
            self._send(self._last, shot.file)
        except ValueError as error:  # the same file would come again after every reconnection
            log.error("%s: the photo %s is passed over: %s", self._name, shot.name, explain(error))
