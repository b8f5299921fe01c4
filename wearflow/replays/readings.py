"""Microscope readings for a replay to correct with."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wearflow.datasets.tool_names import misspelt
from wearflow.datasets.wear import read_wear
from wearflow.errors import InputError
from wearflow.records.base import EARLIEST_TIME
from wearflow.records.events import READING_ERROR_UM, ToolEvent


@dataclass(frozen=True)
class ReadingsFile:
    """A table laid out as wear.csv. None of its readings is left out without a remark."""

    path: Path
    error_um: float = READING_ERROR_UM
    encoding: str | None = None

    def read(self, tools: Sequence[str], say: Callable[[str], object]) -> dict[str, list[ToolEvent]]:
        read = read_readings(self.path, self.error_um, tools, self.encoding)
        if strangers := sorted(read.keys() - set(tools)):
            say(f"{self.path}: not used, as the dataset has no such tool: {', '.join(strangers[:10])}")
        if not read:
            say(f"{self.path}: holds no reading")
        return {tool: events for tool, events in read.items() if tool in tools}


def read_readings(
    path: Path, error_um: float, tools: Sequence[str], encoding: str | None
) -> dict[str, list[ToolEvent]]:
    table = read_wear(path, tools, encoding)
    if pair := misspelt(table, set(tools)):
        raise InputError(f"{path}: the dataset spells the tool {pair[0]} as {pair[1]}; write it so")
    if table and table.keys().isdisjoint(tools):
        raise InputError(
            f"{path}: its tools, such as {min(table)}, are not the dataset's, such as {tools[0]}"
        )
    return {
        tool: [
            ToolEvent(
                kind="reading",
                tool=tool,
                time=EARLIEST_TIME,
                cut=cut,
                vb_um=_worst(flutes),
                error_um=error_um,
            )
            for cut, flutes in readings.items()
        ]
        for tool, readings in table.items()
    }


def _worst(flutes_um: Sequence[float]) -> float:
    return max(wear_um for wear_um in flutes_um if not math.isnan(wear_um))
