"""Cuts that no wear record has followed yet. To the wear topic, a stopped life flow only looks quiet."""

from typing import NamedTuple

PATIENCE_S = 20.0
"""Longer than the life flow lets late inputs gather."""


class _Wait(NamedTuple):
    cut: int
    since_s: float


class Backlog:
    def __init__(self, max_tools: int) -> None:
        self._max_tools = max_tools
        self._waits: dict[str, list[_Wait]] = {}  # a tool's oldest and newest

    def add(self, tool: str, cut: int, since_s: float) -> None:
        waits = self._waits.get(tool, [])
        if cut > waits[-1].cut if waits else len(self._waits) < self._max_tools:
            self._waits[tool] = [*waits[:1], _Wait(cut, since_s)]

    def settle(self, tool: str, up_to_cut: float) -> None:
        if waits := [wait for wait in self._waits.pop(tool, []) if wait.cut > up_to_cut]:
            self._waits[tool] = waits

    def overdue(self, tool: str, now_s: float) -> bool:
        return tool in self._waits and now_s - self._waits[tool][0].since_s > PATIENCE_S

    def count_overdue(self, now_s: float) -> int:
        return sum(self.overdue(tool, now_s) for tool in self._waits)
