"""Which pocket each tool is in, from the tool numbers with which the controls announce their tools."""

from datetime import datetime
from typing import NamedTuple, TypeVar

from wearflow.records.events import ToolEvent

MAX_NAMES = 50_000

K = TypeVar("K")


class _Announced(NamedTuple):
    time: datetime
    tool: str
    machine: str
    tool_number: str | None


class Magazines:
    def __init__(self) -> None:
        self._by_tool: dict[str, _Announced] = {}
        self._by_machine: dict[str, _Announced] = {}
        self._by_pocket: dict[tuple[str, str], _Announced] = {}

    def take(self, event: ToolEvent) -> None:
        """In any order. Only a control's mountings count."""
        if event.kind == "mounted" and event.machine and not event.entered:
            announced = _Announced(event.time, event.tool, event.machine, event.tool_number)
            _keep_latest(self._by_machine, event.machine, announced)
            if event.tool_number:
                _keep_latest(self._by_tool, event.tool, announced)
                _keep_latest(self._by_pocket, (event.machine, event.tool_number), announced)

    def pocket(self, tool: str, machine: str | None) -> str | None:
        """The number under which this machine last called the tool."""
        announced = self._by_tool.get(tool)
        return announced.tool_number if announced and announced.machine == machine else None

    def last_tools(self) -> set[str]:
        """The tool that was called last from each pocket."""
        return {announced.tool for announced in self._by_pocket.values()}

    def in_spindle(self, machine: str) -> str | None:
        """The number that this machine called last."""
        announced = self._by_machine.get(machine)
        return announced.tool_number if announced else None


def _keep_latest(by_name: dict[K, _Announced], name: K, announced: _Announced) -> None:
    """The name that was heard longest ago gives way."""
    before = by_name.pop(name, announced)
    by_name[name] = announced if announced.time >= before.time else before
    if len(by_name) > MAX_NAMES:
        del by_name[next(iter(by_name))]
