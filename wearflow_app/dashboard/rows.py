"""What may be said of a tool now, and how urgent it is. Unknown is never healthy."""

import math
from functools import lru_cache
from typing import NamedTuple

from wearflow.datasets.folder import natural_order
from wearflow.records.results import WearRecord
from wearflow_app.status.pipeline import Trouble

BY_URGENCY = ("broken", "worn_out", "warning", "unknown", "ok", "retired")
BAD_NEWS = BY_URGENCY[:3]

_NOT_SHOWN = {"schema_version", "id", "revision", "point", "source", "withdrawn", "time", "alerts", "notes"}
_NOT_SHOWN |= {"open_from", "open_from_cut", "measured_um"}
_SHOWN = tuple(name for name in WearRecord.model_fields if name not in _NOT_SHOWN)

in_natural_order = lru_cache(maxsize=8_192)(natural_order)


class ToolRow(NamedTuple):
    """A tool's record, with what the dashboard knows besides."""

    record: WearRecord
    troubles: tuple[Trouble, ...]
    """Why its machine's data is not being counted."""
    pocket: str | None = None
    """The tool number by which its machine's control calls it."""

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
        return BY_URGENCY.index(self.state), left, -(self.used_share or 0.0), record.tool

    @property
    def place(self) -> tuple[bool, object, object]:
        """Sorts a machine's tools by pocket, and those in no known pocket after them."""
        return self.pocket is None, in_natural_order(self.pocket or ""), in_natural_order(self.record.tool)

    @property
    def used_share(self) -> float | None:
        """Of its wear limit, or else of the life that is counted for it. At most 2, which no bar shows."""
        record = self.record
        lives = (record.used_parts, record.remaining_parts), (record.used_minutes, record.remaining_minutes)
        counted = [(used, used + left) for used, left in lives if used and left is not None]
        pairs = counted if record.wear_um is None else [(record.wear_um, record.limit_um or 0.0)]
        return next((min(max(used / whole, 0.0), 2.0) for used, whole in pairs if whole > 0), None)

    def as_pocket(self) -> dict[str, object]:
        share = self.used_share
        percent = None if share is None else 5 * round(20 * min(share, 1.0))
        return {"tool": self.record.tool, "pocket": self.pocket, "state": self.state, "percent": percent}

    def for_page(self, in_spindle: bool, fields: tuple[str, ...] = _SHOWN) -> dict[str, object]:
        values = ((name, getattr(self.record, name)) for name in fields)
        return {
            **{name: _rounded_down(x) if isinstance(x, float) else x for name, x in values},
            "state": self.state,
            "pocket": self.pocket,
            "used_share": _rounded_down(share) if (share := self.used_share) is not None else None,
            "doubt": self.troubles[0].label if self.troubles else None,
            "in_spindle": in_spindle,
        }


def _rounded_down(number: float) -> float:
    """Digits that are never shown would be most of a page's traffic. Wear must not round up to its limit."""
    return math.floor(round(1000 * number, 6)) / 1000 if abs(number) < 1e12 else number
