"""A `Control` that follows an MTConnect agent: probe, current, then sample after sample.

UNAVAILABLE is unknown: it is not zero, and no tool change. When the agent restarts or its buffer overruns,
all is unknown for the gap, and the part in hand goes on after it.
"""

import logging
import time
from datetime import UTC, datetime
from itertools import groupby

from connectors.instruments import ControlState
from connectors.mtconnect.agent import Agent, Observation, OutOfRangeError
from connectors.mtconnect.clock import Clock
from connectors.mtconnect.following import DeviceFollower
from connectors.mtconnect.items import Items, choose_items
from connectors.mtconnect.model import find_device, life_counters
from wearflow.errors import InputError
from wearflow.settings.machines import MTConnect

POLL_S = 0.2
PAGE_SIZE = 1000

log = logging.getLogger("wearflow.acquire")


class MTConnectControl:
    def __init__(self, settings: MTConnect) -> None:
        self._settings = settings
        self._agent = Agent(settings.url.get_secret_value())
        self._clock = Clock(datetime.now(UTC))
        self._warned: set[str] = set()
        self._unfinished: list[tuple[Observation, datetime]] = []
        """The latest observations, while more with their stamp may follow."""
        self._instance: str | None = None
        self._next_sequence = self._count = 0
        self._next_poll = 0.0
        self._probed = self._lives_stale = True
        try:
            self._follower = DeviceFollower(self._probe())
        except BaseException:
            self.close()
            raise

    @property
    def reads(self) -> set[str]:
        """The settings for which the device has an item."""
        return self._follower.items.keys

    def read(self) -> list[ControlState]:
        time.sleep(max(0.0, self._next_poll - time.monotonic()))
        self._next_poll = time.monotonic() + POLL_S
        self._clock.follow_back(datetime.now(UTC))
        if not self._probed:
            self._follower.items, self._probed = self._probe(), True
        return self._current() if self._instance is None else self._sample()

    def close(self) -> None:
        self._agent.close()

    def _probe(self) -> Items:
        address = self._agent.address
        device = find_device(self._agent.probe(), self._settings.device, address)
        items = choose_items(device, self._settings, address)
        for warning in items.warnings:
            self._warn_once(warning)
        return items

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warned and len(self._warned) < 100:
            self._warned.add(warning)
            log.warning("%s", warning)

    def _current(self) -> list[ControlState]:
        page = self._agent.page("current", self._follower.items.all_ids)
        self._instance, self._next_sequence = page.instance, page.next_sequence
        # An agent refuses a count above its buffer's size with the same error as an overrun.
        self._count = max(1, min(PAGE_SIZE, page.buffer_size - 1))
        self._unfinished, self._lives_stale = [], True
        now = self._clock.advance(datetime.now(UTC))
        return [self._follower.resume(page.observations, now, page.created), *self._lives(now)]

    def _sample(self) -> list[ControlState]:
        asked, items = datetime.now(UTC), self._follower.items
        request = f"sample?from={self._next_sequence}&count={self._count}"
        try:
            page = self._agent.page(request, items.all_ids | set(filter(None, [items.asset_changed])))
        except OutOfRangeError:
            return self._gap("the agent restarted or its buffer overran")
        if page.instance != self._instance or page.next_sequence < self._next_sequence:
            return self._gap("the agent restarted")

        new = [seen for seen in page.observations if seen.item != items.asset_changed]
        times = self._clock.place([seen.stamp for seen in new], datetime.now(UTC))
        placed = [*self._unfinished, *zip(new, times, strict=True)]
        groups = [list(group) for _, group in groupby(placed, lambda pair: pair[0].stamp)]
        behind = page.next_sequence <= page.last_sequence
        # A number with the last tool's suffix would be another tool.
        halves = {items.ids.get(key) for key in ("tool_number", "tool_asset", "tool_suffix")}
        halved = "tool_suffix" in items.ids and any(seen.item in halves for seen in new)
        self._unfinished = groups.pop() if new and (behind or halved) and len(groups[-1]) < PAGE_SIZE else []
        states = []
        for group in groups:
            states += self._follower.see((seen for seen, _ in group), group[-1][1])

        news = (items.asset_changed, items.ids.get("tool_asset"), items.ids.get("execution"))
        self._lives_stale |= any(seen.item in news for seen in page.observations)
        if not behind and not self._unfinished:
            now = self._clock.advance(asked)
            states += self._follower.wait(now, now) + self._lives(now)
        elif behind and page.next_sequence > self._next_sequence:
            self._next_poll = 0.0
        self._next_sequence = page.next_sequence
        return states

    def _lives(self, now: datetime) -> list[ControlState]:
        """An agent has only the present counters, so they are read once we have caught up."""
        if not (self._lives_stale and self._follower.items.reads_assets):
            return []
        self._lives_stale = False
        try:
            tools = self._agent.cutting_tools()
        except InputError as error:
            log.debug("no life counters: %s", error)  # many agents keep no assets
            return []
        return self._follower.see_lives({tool.get("assetId", ""): life_counters(tool) for tool in tools}, now)

    def _gap(self, cause: str) -> list[ControlState]:
        """The next `read` starts afresh, from the probe, since a restart may bring another device model."""
        log.warning("%s: %s, so tool changes may have been missed", self._agent.address, cause)
        self._instance, self._probed, self._next_poll = None, False, 0.0
        return [ControlState(self._clock.known_until)]
