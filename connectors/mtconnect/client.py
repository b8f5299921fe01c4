"""A `Control` that follows an MTConnect agent: probe, current, then sample after sample."""

import logging
import math
import time
from dataclasses import replace
from datetime import UTC, datetime

from connectors.instruments import ControlState
from connectors.mtconnect.agent import Agent, OutOfRangeError
from connectors.mtconnect.clock import Clock
from connectors.mtconnect.items import Items, choose_items
from connectors.mtconnect.pairing import WAIT, Pairing, Tool
from wearflow.settings.machines import MTConnect

POLL_S = 0.2
PAGE_SIZE = 1000

log = logging.getLogger(__name__)


class MTConnectControl:
    def __init__(self, settings: MTConnect) -> None:
        self._settings = settings
        self._agent = Agent(settings.url.get_secret_value())
        self._items = Items({}, 1.0, ())
        self._clock = Clock(datetime.now(UTC))
        self._pairing = Pairing()
        self._values: dict[str, str | None] = {}
        self._last: ControlState | None = None
        self._instance: str | None = None
        self._next_sequence = self._count = 0
        self._next_poll = 0.0
        self._probed = False
        try:
            self._probe()
        except BaseException:
            self.close()
            raise

    def read(self) -> list[ControlState]:
        time.sleep(max(0.0, self._next_poll - time.monotonic()))
        self._next_poll = time.monotonic() + POLL_S
        self._clock.follow_back(datetime.now(UTC))
        if not self._probed:
            self._probe()
        changes = []
        for state in self._current() if self._instance is None else self._sample():
            if self._last is None or replace(self._last, time=state.time) != state:
                changes.append(state)
                self._last = state
        return changes

    def close(self) -> None:
        self._agent.close()

    def _probe(self) -> None:
        items = choose_items(self._agent.probe(), self._settings, self._agent.address)
        for warning in items.warnings:
            if warning not in self._items.warnings:
                log.warning("%s", warning)
        self._items, self._probed = items, True

    def _current(self) -> list[ControlState]:
        page = self._agent.page("current", set(self._items.ids.values()))
        now = self._clock.advance(datetime.now(UTC))
        self._instance, self._next_sequence = page.instance, page.next_sequence
        # An agent refuses a count above its buffer's size with the same error as an overrun.
        self._count = max(1, min(PAGE_SIZE, page.buffer_size - 1))
        self._values = {seen.item: seen.value for seen in page.observations}
        tool_ids = (self._items.ids.get("tool_number"), self._items.ids.get("tool_asset"))
        stamps = {seen.stamp for seen in page.observations if seen.item in tool_ids}
        self._pairing.resume(self._reported(), now, together=len(stamps) == 1)
        if self._pairing.due and all(page.created and at and page.created - at > WAIT for at in stamps):
            self._pairing.give_up()
        return [self._state(now)]

    def _sample(self) -> list[ControlState]:
        asked = datetime.now(UTC)
        request = f"sample?from={self._next_sequence}&count={self._count}"
        try:
            page = self._agent.page(request, set(self._items.ids.values()))
        except OutOfRangeError:
            return self._gap("the agent restarted or its buffer overran")
        if page.instance != self._instance or page.next_sequence < self._next_sequence:
            return self._gap("the agent restarted")

        states = []
        times = self._clock.place([seen.stamp for seen in page.observations], datetime.now(UTC))
        for seen, at in zip(page.observations, times, strict=True):
            states += self._stop_waiting(at)
            self._values[seen.item] = seen.value
            self._pairing.see(self._reported(), at)
            states.append(self._state(at))
        if page.next_sequence > page.last_sequence:
            states += self._stop_waiting(self._clock.advance(asked))
        elif page.next_sequence > self._next_sequence:
            self._next_poll = 0.0
        self._next_sequence = page.next_sequence
        return states

    def _gap(self, cause: str) -> list[ControlState]:
        """The next `read` starts afresh, from the probe, since a restart may bring another device model."""
        log.warning("%s: %s, so tool changes may have been missed", self._agent.address, cause)
        self._instance, self._probed, self._next_poll = None, False, 0.0
        return [ControlState(self._clock.known_until)]

    def _stop_waiting(self, now: datetime) -> list[ControlState]:
        due = self._pairing.due
        if due is None or now < due:
            return []
        self._pairing.give_up()
        return [self._state(due)]

    def _state(self, at: datetime) -> ControlState:
        has_both = {"tool_number", "tool_asset"} <= self._items.ids.keys()
        tool = self._pairing.tool if has_both else self._reported()
        rpm = _magnitude(self._value("spindle_rpm"), 1.0)
        feed = _magnitude(self._value("feed"), self._items.feed_to_mm_per_min)
        return ControlState(at, tool.number, tool.asset, rpm, feed)

    def _reported(self) -> Tool:
        return Tool(self._value("tool_number"), self._value("tool_asset"))

    def _value(self, setting: str) -> str | None:
        return self._values.get(self._items.ids[setting]) if setting in self._items.ids else None


def _magnitude(text: str | None, scale: float) -> float | None:
    """Without its sign, which only gives the direction."""
    try:
        value = abs(float(text or "")) * scale
    except ValueError:
        return None
    return round(value, 4) if math.isfinite(value) else None
