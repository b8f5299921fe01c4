"""A control's raw values as a `ControlState`. Every control driver ends in `control_state`."""

import math
import re
from collections.abc import Mapping
from datetime import datetime

from connectors.instruments import ControlState
from wearflow.records.heartbeats import Execution
from wearflow.settings.control import AXIS_LOADS, Item

EXECUTIONS: dict[str, Execution] = {
    "ACTIVE": "running",
    "FEED_HOLD": "feed_hold",
    "INTERRUPTED": "paused",
    "WAIT": "paused",
    "OPTIONAL_STOP": "paused",
    "PROGRAM_OPTIONAL_STOP": "paused",
    "PROGRAM_STOPPED": "paused",
    "READY": "ended",
    "STOPPED": "ended",
    "PROGRAM_COMPLETED": "ended",
}
_MOST_NUMBER = 1e9  # controls write numbers like 9.9e37 for "no value"
_MOST_CHARACTERS = 150  # a record's names must have room for it
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WHOLE = re.compile(r"(\d+)\.0*")


def control_state(
    time: datetime, items: Mapping[str, Item], raw: Mapping[str, object], stamp: datetime | None = None
) -> ControlState:
    """The state that these values make.

    `items` and `raw` are keyed as in `ControlItems.given_items()`. A raw value is a text, a number or a
    flag; one that is absent, None or unreadable is unknown. `stamp` is `time` by the control's own clock.
    """
    texts = {key: text for key, value in raw.items() if (text := read_item(items.get(key), value))}

    def size(key: str) -> float | None:
        """Without its sign, which only gives the direction."""
        number = _number(texts.get(key))
        return None if number is None else round(abs(number), 4)

    execution = EXECUTIONS.get(texts.get("execution", "").upper())
    if execution in ("running", "paused") and size("feed_hold"):
        execution = "feed_hold"
    life, parts = _number(texts.get("tool_life")), size("part_count")
    axes = {key.removeprefix(AXIS_LOADS): size(key) for key in texts if key.startswith(AXIS_LOADS)}
    return ControlState(
        time,
        tool_number=_tool(texts.get("tool_number")),
        tool_asset=_tool(texts.get("tool_asset")),
        tool_suffix=_tool(texts.get("tool_suffix")),
        tool_life={} if life is None else {"life": life},
        spindle_rpm=size("spindle_rpm"),
        feed_mm_per_min=size("feed"),
        actual_rpm=size("actual_rpm"),
        actual_feed_mm_per_min=size("actual_feed"),
        execution=execution,
        program=texts.get("program"),
        sequence=".".join(texts[key] for key in ("program_unit", "sequence") if key in texts) or None,
        part_count=None if parts is None else int(parts),
        spindle_load=size("spindle_load"),
        axis_loads={name: load for name, load in axes.items() if load is not None},
        stamp=stamp,
    )


def read_item(item: Item | None, value: object) -> str | None:
    """A raw value after the item's steps, or None if it is unknown. `7.000000` becomes `7`."""
    text = "" if value is None else _plain(str(int(value) if isinstance(value, bool) else value))
    if item and text:
        if item.field:
            text = "".join(text.split(item.separator)[item.field - 1 : item.field])
        if item.pattern:
            found = re.search(item.pattern, text)
            text = (found and found[min(found.re.groups, 1)]) or ""
        text = item.values.get(_plain(text), text)
        if item.scale is not None:
            number = _number(text)
            text = "" if number is None else f"{number * item.scale:.12g}"
        text = _plain(text)
    return _UNPRINTABLE.sub(" ", text[:_MOST_CHARACTERS]).strip() or None


def _plain(text: str) -> str:
    text = text.strip()
    return "" if text.upper() == "UNAVAILABLE" else whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _number(text: str | None) -> float | None:
    try:
        number = float(text or "")
    except ValueError:
        return None
    return number if math.isfinite(number) and abs(number) <= _MOST_NUMBER else None


def _tool(text: str | None) -> str | None:
    """Zero is an empty spindle."""
    return text if text and text.strip("0") else None
