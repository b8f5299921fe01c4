"""The shop as the topics tell it, which the dashboard and the outputs each build on."""

import contextlib
import threading

from wearflow.life.entries import KnownTools
from wearflow.records.events import ToolEvent
from wearflow.records.heartbeats import Heartbeat
from wearflow.records.results import Alert, WearRecord
from wearflow_app.status.alerts import Alerts
from wearflow_app.status.magazines import Magazines
from wearflow_app.status.pipeline import Link, Pipeline
from wearflow_app.status.tools import Tool, Tools


class ShopView:
    """The one table of tools, alerts, pockets and heartbeats. Any thread may call any method.

    A subclass extends the private methods, which run under the lock, to keep more beside it.
    Its feeder sets `link` while the topics are not being followed.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._lock = pipeline, threading.Lock()
        self._begin()

    @property
    def link(self) -> Link:
        return self._pipeline.link

    @link.setter
    def link(self, link: Link) -> None:
        with self._lock:
            self._pipeline.link = link

    def clear(self) -> None:
        with self._lock:
            self._begin()

    def take(self, topic: str, value: bytes) -> None:
        """In any order, and any number of times. Bad messages are passed over."""
        with self._lock, contextlib.suppress(ValueError):
            self._take(topic, value)

    def _begin(self) -> None:
        self._pipeline.clear()
        self._known, self._tools, self._magazines = KnownTools(), Tools(), Magazines()
        self._alerts = Alerts(self._tools)

    def _take(self, topic: str, value: bytes) -> None:
        match topic:
            case "wear":
                self._take_record(WearRecord.model_validate_json(value), value)
            case "alerts":
                self._take_alert(Alert.model_validate_json(value))
            case "events":
                self._take_event(ToolEvent.model_validate_json(value))
            case "heartbeats":
                self._take_heartbeat(Heartbeat.model_validate_json(value))

    def _take_record(self, record: WearRecord, raw: bytes) -> None:
        self._known.take(record)
        for tool in self._tools.take(record, raw):
            self._drop_tool(tool)

    def _drop_tool(self, tool: Tool) -> None:
        self._known.forget(tool.record.tool)

    def _take_alert(self, alert: Alert) -> None:
        self._known.take(alert)
        for dropped in self._alerts.take(alert):
            self._drop_alert(dropped)

    def _drop_alert(self, alert: Alert) -> None:
        self._known.forget_alert(alert.tool, alert.id)

    def _take_event(self, event: ToolEvent) -> None:
        self._known.take(event)
        self._magazines.take(event)

    def _take_heartbeat(self, heartbeat: Heartbeat) -> None:
        self._known.take(heartbeat)
        self._pipeline.take(heartbeat)
