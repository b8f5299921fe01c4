"""What a machine is told about the tool in its spindle."""

import math
from dataclasses import dataclass

from wearflow.records.results import WearRecord
from wearflow.settings.outputs import NUMBERS, UNKNOWN, Signal


@dataclass(frozen=True)
class Verdict:
    """A signal that is None is left as it stands in the control.

    Were a standing stop cleared while we cannot tell, it would rise a second time once we can.
    """

    tool: str | None = None
    doubt: str | None = None
    """Why it is not valid, in words."""
    broken: bool | None = None
    due: bool | None = None
    tool_number: int | None = None
    wear_um: float = UNKNOWN
    parts_left: int = UNKNOWN

    @property
    def valid(self) -> bool:
        return self.doubt is None

    def writes(self) -> list[tuple[Signal, float]]:
        """In an order in which a PLC that reads between two of them never gives a flag to the wrong tool."""
        falling: tuple[Signal, ...] = ("valid", "broken", "due")
        return [
            *((signal, False) for signal in falling if getattr(self, signal) is False),
            *((signal, value) for signal in NUMBERS if (value := getattr(self, signal)) is not None),
            *((signal, True) for signal in reversed(falling) if getattr(self, signal)),
        ]


def verdict_on(
    tool: str, tool_number: str | None, record: WearRecord | None, trouble: str | None, present: bool
) -> Verdict:
    """`trouble` says why the machine is not being counted. `present` is false while `record` may be old."""
    number = (
        int(tool_number) if tool_number and tool_number.isdecimal() and len(tool_number) < 10 else UNKNOWN
    )
    if record is None or record.state == "retired":
        return Verdict(tool, trouble or f"{tool} has no record.", False, False, number)
    broken, due = (
        (present or None) if alert in record.open_alerts else False for alert in ("breakage", "wear_limit")
    )
    if trouble or record.state == "unknown":
        return Verdict(tool, trouble or f"The state of {tool} is unknown.", broken, due, number)
    wear_um = UNKNOWN if record.wear_um is None else round(record.wear_um, 1)
    parts_left = UNKNOWN if record.remaining_parts is None else math.floor(record.remaining_parts)
    return Verdict(tool, None, broken, due, number, wear_um, parts_left)
