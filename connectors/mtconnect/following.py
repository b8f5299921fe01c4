"""One device's observations as `ControlState`s. A live agent and a log both come through here."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from connectors.control.values import control_state
from connectors.instruments import ControlState
from connectors.mtconnect import pairing
from connectors.mtconnect.agent import Observation
from connectors.mtconnect.items import Items, raw_values
from connectors.mtconnect.pairing import Pairing, Tool
from wearflow.records.base import EARLIEST_TIME

_MOST_ASSETS = 4096


class DeviceFollower:
    """Gives a state at each change. Each `time` is by our clock, and each stamp by the control's."""

    def __init__(self, items: Items) -> None:
        self.items = items
        self._pairing = Pairing()
        self._values: dict[str, str | None] = {}
        self._lives: dict[str, Mapping[str, float]] = {}
        self._said = ControlState(EARLIEST_TIME)
        """The values as reported, before the tool's number and asset id are paired."""
        self._last: ControlState | None = None

    def resume(self, snapshot: list[Observation], time: datetime, created: datetime | None) -> ControlState:
        """Starts from the present values, whose stamps tell only when they last changed."""
        self._values = {seen.item: seen.value for seen in snapshot}
        tool_ids = (self.items.ids.get("tool_number"), self.items.ids.get("tool_asset"))
        stamps = {seen.stamp for seen in snapshot if seen.item in tool_ids}
        self._pairing.resume(self._read(time, None), time, together=len(stamps) == 1)
        if self._pairing.due and all(created and at and created - at > pairing.WAIT for at in stamps):
            self._pairing.give_up()
        self._last = None
        return self._changed(time, None)[0]

    def see(self, together: Iterable[Observation], time: datetime) -> list[ControlState]:
        """Takes observations that have one stamp."""
        changes = [seen for seen in together if self._values.get(seen.item) != seen.value]
        if not changes:
            return []
        stamp, last = changes[0].stamp, self._said
        passed = stamp - last.stamp if stamp and last.stamp else time - last.time
        # A clock that was set back must not make the wait longer.
        states = self.wait(last.time + min(abs(passed), pairing.WAIT), time)
        self._values.update((seen.item, seen.value) for seen in changes)
        due = self._pairing.due
        if due:  # the time that is left, counted from this report
            self._pairing.due = time + (due - last.time - abs(passed))
        self._pairing.see(self._read(time, stamp), time)
        return states + self._changed(time, stamp)

    def see_lives(self, lives: Mapping[str, Mapping[str, float]], time: datetime) -> list[ControlState]:
        """Takes tools' life counters, by asset id."""
        others = [(asset, life) for asset, life in self._lives.items() if asset not in lives]
        self._lives = dict([*others, *lives.items()][-_MOST_ASSETS:])
        return self._changed(time, self._said.stamp) if self._last else []

    def wait(self, until: datetime, now: datetime) -> list[ControlState]:
        """Nothing has changed `until` then, so a tool number or asset id may have waited long enough."""
        due, last = self._pairing.due, self._said
        if due is None or until < due:
            return []
        self._pairing.give_up()
        return self._changed(min(due, now), last.stamp and last.stamp + (due - last.time))

    def _read(self, time: datetime, stamp: datetime | None) -> Tool:
        self._said = control_state(time, self.items.steps, raw_values(self.items, self._values), stamp)
        return Tool(self._said.tool_number, self._said.tool_asset)

    def _changed(self, time: datetime, stamp: datetime | None) -> list[ControlState]:
        fields: dict[str, Any] = vars(self._said) | {"time": time, "stamp": stamp}
        if {"tool_number", "tool_asset"} <= self.items.ids.keys():
            fields["tool_number"], fields["tool_asset"] = self._pairing.tool
        if self.items.reads_assets:
            fields["tool_life"] = self._lives.get(fields["tool_asset"], {})
        if self._last and replace(self._last, time=time, stamp=stamp) == ControlState(**fields):
            return []
        self._last = ControlState(**fields)
        return [self._last]
