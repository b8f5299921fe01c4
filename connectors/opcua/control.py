"""A control that is read through an OPC UA subscription."""

import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any, NamedTuple

from connectors.control.values import control_state
from connectors.instruments import ControlState
from connectors.opcua.library import DataChangeEvent, ua
from connectors.opcua.session import Session
from wearflow.settings.opcua import OpcUaControl

_SERVER_QUEUE = 100  # of each node, so that a change that is over within one interval still comes
_OWN_QUEUE = 100_000
_QUIET_S = 0.01
_LONGEST_READ_S = 0.5


class _Change(NamedTuple):
    node: ua.NodeId
    value: object
    """None unless the server calls it good."""
    stamp: datetime | None
    """By the server's clock."""


class OpcUaSubscriber:
    """A `Control`. Making one connects and subscribes, and refuses a node that the server does not have."""

    def __init__(self, settings: OpcUaControl) -> None:
        self._items, self._session = settings.given_items(), Session(settings)
        self._keys: dict[ua.NodeId, list[str]] = defaultdict(list)  # several may be picked from one message
        self._raw: dict[str, object] = {}
        self._sampling_s = settings.sampling_ms / 1000
        self._time: datetime | None = None
        try:
            self._subscribe(settings.sampling_ms)
        except BaseException:
            self.close()
            raise

    def read(self) -> list[ControlState]:
        changes, now = self._session.call(self._changes()), datetime.now(UTC)
        if len(self._raw) < len(self._items):  # first values bear the time of their last change, long ago
            self._take(changes)
            return [self._state(now, None)] if len(self._raw) == len(self._items) else []
        return [self._after(group, changes, now) for group in self._moments(changes)]

    def close(self) -> None:
        self._session.close()

    def _subscribe(self, sampling_ms: int) -> None:
        session = self._session
        for key, item in self._items.items():
            self._keys[session.node(item.item or "").nodeid].append(key)
        self._subscription = session.call(
            session.client.create_subscription(sampling_ms, queue_maxsize=_OWN_QUEUE)
        )
        nodes = list(map(session.client.get_node, self._keys))
        results = session.call(
            self._subscription.subscribe_data_change(
                nodes, queuesize=_SERVER_QUEUE, sampling_interval=ua.Double(sampling_ms)
            )
        )
        for (key, *_), result in zip(self._keys.values(), results, strict=True):
            if isinstance(result, ua.StatusCode):
                raise session.refusal(result, f"{key} at {self._items[key].item}")

    async def _changes(self) -> list[_Change]:
        """All that have come. A lost connection raises, as it would otherwise look like a steady machine."""
        changes: list[_Change] = []
        end_s = time.monotonic() + _LONGEST_READ_S
        while time.monotonic() < end_s and (event := await self._subscription.next_event(_QUIET_S)):
            if not isinstance(event, DataChangeEvent):
                raise ConnectionError("the connection was lost")
            data = event.data.monitored_item.Value
            good = data.StatusCode is None or data.StatusCode.is_good()
            stamp = data.ServerTimestamp or data.SourceTimestamp
            changes.append(_Change(event.node.nodeid, _plain(event.value) if good else None, stamp))
        await self._session.client.check_connection()
        return changes

    def _moments(self, changes: list[_Change]) -> list[list[_Change]]:
        """A server sends one node's changes after another's. Those of one sampling make one state."""
        if not all(change.stamp for change in changes):
            return [changes]
        moments: list[list[_Change]] = []
        for change in sorted(changes, key=_seconds):
            moment = moments[-1] if moments else []
            later = not moment or _seconds(change) - _seconds(moment[0]) > self._sampling_s / 2
            if later or any(other.node == change.node for other in moment):
                moments.append(moment := [])
            moment.append(change)
        return moments

    def _after(self, moment: list[_Change], changes: list[_Change], now: datetime) -> ControlState:
        """The server's clock may be off, so it only says how long before the newest change this one was."""
        self._take(moment)
        stamp, newest = moment[-1].stamp, max(changes, key=_seconds).stamp
        return self._state(now - (newest - stamp) if stamp and newest else now, stamp)

    def _take(self, changes: list[_Change]) -> None:
        self._raw |= {key: change.value for change in changes for key in self._keys[change.node]}

    def _state(self, at: datetime, stamp: datetime | None) -> ControlState:
        self._time = max(at, self._time or at)
        return control_state(self._time, self._items, self._raw, stamp)


def _seconds(change: _Change) -> float:
    return change.stamp.timestamp() if change.stamp else 0.0


def _plain(value: Any) -> object:
    """A text, number or flag. A list becomes a message, from which `field` picks."""
    if isinstance(value, list):
        return ",".join("" if item is None else str(item) for item in map(_plain, value))
    if isinstance(value, ua.LocalizedText):
        return value.Text
    if isinstance(value, bytes):
        return value.decode(errors="replace").rstrip("\0")
    if isinstance(value, bool | int):
        return int(value)
    return value if isinstance(value, str | float) else None
