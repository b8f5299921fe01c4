"""A simulated machine's operator, who measures its tools and changes the worn and the broken ones."""

from datetime import datetime, timedelta
from typing import Any, Protocol

import numpy as np

from connectors.simulator.program import Pocket
from wearflow.records.events import ToolEvent

CHANGED_AT_UM = 205.0
"""Past the simulated shops' limit, which leaves the user time to change the tool first."""
BROKEN_FOR_PARTS = 5
"""Which leaves the user about a minute to answer the alert."""
_READINGS_A_LIFE = 3
_READING_ERROR_UM = 5.0
_TO_THE_MICROSCOPE = timedelta(seconds=0.1)  # so that the last reading comes before the retirement


class Magazine(Protocol):
    """Which tool each pocket holds, by the entries of anyone."""

    @property
    def used_before(self) -> bool:
        """Whether the machine has ever had a tool in its spindle."""

    def fitted_since(self, tool_number: str, time: datetime) -> datetime: ...

    def tool_in(self, tool_number: str, time: datetime) -> str: ...

    def enter(self, event: ToolEvent) -> None: ...


def new_tool(tool: str, time: datetime) -> ToolEvent:
    """A tool that is found in its pocket has an unknown age until this is entered."""
    return ToolEvent(
        kind="age", tool=tool, time=time, entered=time, used_cuts=0, used_minutes=0, used_parts=0
    )


class Machinist:
    def __init__(self, magazine: Magazine) -> None:
        self._magazine, self._used_before = magazine, magazine.used_before

    def set_up(self, tool_numbers: list[str], time: datetime) -> None:
        """A simulation begins with new tools, so those of an earlier one come out."""
        for number in tool_numbers:
            if self._used_before:
                self._enter(number, time, kind="retired", reason="scheduled")
            else:
                self._magazine.enter(new_tool(self._magazine.tool_in(number, time), time))

    def look_at(self, pocket: Pocket, time: datetime, wear_um: float, parts: int, broken_parts: int) -> None:
        """At a tool that has just left the spindle, having begun `parts`, the last `broken_parts` broken."""
        if broken_parts:
            if broken_parts >= BROKEN_FOR_PARTS:
                self._enter(pocket.number, time, kind="retired", reason="broken")
            return
        worn = wear_um > CHANGED_AT_UM
        if worn or (parts and parts % max(pocket.life_parts // _READINGS_A_LIFE, 1) == 0):
            read_um = np.random.default_rng(round(1000 * wear_um)).normal(wear_um, _READING_ERROR_UM)
            self._enter(
                pocket.number, time - _TO_THE_MICROSCOPE, kind="reading", vb_um=max(round(read_um), 0)
            )
        if worn:
            self._enter(pocket.number, time, kind="retired", reason="worn")

    def _enter(self, tool_number: str, time: datetime, **said: Any) -> None:
        tool = self._magazine.tool_in(tool_number, time)
        self._magazine.enter(ToolEvent(tool=tool, time=time, entered=time, **said))
