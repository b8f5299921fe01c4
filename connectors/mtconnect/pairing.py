"""Joins a tool number and an asset id, which a control reports at different moments, into one tool."""

from datetime import datetime, timedelta
from typing import NamedTuple

WAIT = timedelta(seconds=2)
"""How long one half waits for the other. A real Okuma took up to 0.4 s."""


class Tool(NamedTuple):
    number: str | None = None
    asset: str | None = None


class Pairing:
    def __init__(self) -> None:
        self.tool = Tool()
        """What may be passed on: no tool while the halves disagree."""
        self.due: datetime | None = None
        """When to call `give_up`, unless the other half has come by then."""
        self._reported = Tool()
        self._last_with_asset = Tool()
        self._new_number = self._new_asset = False

    def resume(self, reported: Tool, time: datetime, together: bool) -> None:
        """Start from a snapshot, which may have caught a change half done unless both came `together`."""
        self._reported = reported
        self._new_number = self._new_asset = together
        self._judge(time)

    def see(self, reported: Tool, time: datetime) -> None:
        if reported != self._reported:
            self._new_number |= reported.number != self._reported.number
            self._new_asset |= reported.asset != self._reported.asset
            self._reported = reported
            self._judge(time)

    def give_up(self) -> None:
        number, asset = self._reported
        if self._asset_is_left_over():
            self._settle(Tool(number))
        elif asset is None and number == self._last_with_asset.number:
            # By its number alone, the same tool would look like another.
            self._settle(self._last_with_asset)
        else:
            self._settle(self._reported)

    def _judge(self, time: datetime) -> None:
        both_new = self._new_number and self._new_asset and not self._asset_is_left_over()
        if None not in self._reported and (both_new or self._reported == self._last_with_asset):
            self._settle(self._reported)
        else:
            self.tool = Tool()
            self.due = time + WAIT if self._reported != Tool() else None

    def _asset_is_left_over(self) -> bool:
        last, now = self._last_with_asset, self._reported
        return now.asset == last.asset and last.number not in (None, now.number)

    def _settle(self, tool: Tool) -> None:
        self.tool, self.due = tool, None
        if tool != Tool():
            self._new_number = self._new_asset = False
        if tool.asset is not None:
            self._last_with_asset = tool
