"""What may be said of a tool now, and how urgent it is. Unknown is never healthy."""

import math
from dataclasses import dataclass

from wearflow.records.results import WearRecord
from wearflow_app.status.pipeline import Trouble

BY_URGENCY = ("broken", "worn_out", "warning", "unknown", "ok", "retired")

_NOT_SHOWN = {"schema_version", "id", "revision", "point", "source", "withdrawn", "time", "alerts", "notes"}


@dataclass(frozen=True, slots=True)
class ToolRow:
    """A tool's record, with what the dashboard knows besides."""

    record: WearRecord
    troubles: tuple[Trouble, ...]
    """Why its machine's data is not being counted."""

    @property
    def state(self) -> str:
        """A trouble takes away `ok`, and leaves bad news standing."""
        return "unknown" if self.troubles and self.record.state == "ok" else self.record.state

    @property
    def urgency(self) -> tuple[int, float, float, str]:
        """By state, then by what is left: in parts, or else in minutes, or else in cuts."""
        record = self.record
        known = (record.remaining_parts, record.remaining_minutes, record.remaining_cuts)
        left = next((amount for amount in known if amount is not None), math.inf)
        worn = record.wear_um / record.limit_um if record.wear_um and record.limit_um else 0.0
        return BY_URGENCY.index(self.state), left, -worn, record.tool

    def for_page(self, in_spindle: bool) -> dict[str, object]:
        fields = self.record.model_dump(exclude=_NOT_SHOWN, exclude_none=True)
        return {
            # Digits that are never shown would be most of a page's traffic.
            **{name: round(x, 3) if isinstance(x, float) else x for name, x in fields.items()},
            "wear_um": self.record.wear_um,  # which must not be rounded up to the limit
            "state": self.state,
            "time_s": self.record.time.timestamp(),
            "doubt": self.troubles[0].label if self.troubles else None,
            "in_spindle": in_spindle,
        }
