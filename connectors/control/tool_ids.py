"""What a control's words tell of a cutter: whether its asset id is only a pocket's, and whether it is new."""

import re
from collections.abc import Mapping

from connectors.instruments import ControlState

_PLAIN = re.compile(r"(?:T|Tool)?[ _-]?0*(\d{1,4})", re.IGNORECASE)


def plain_number(asset: str, tool_number: str | None) -> str | None:
    """The number in an id such as `7` or `T07`, which every other machine may have too."""
    match = _PLAIN.fullmatch(asset)
    return match[1] if match else tool_number if asset == tool_number else None


def names_its_pocket(asset: str, tool_number: str | None) -> bool:
    """An id such as `123456.7` for tool 7 stays when the cutter is replaced."""
    return bool(tool_number) and asset.endswith(f".{tool_number}")


def number_of(state: ControlState) -> str | None:
    """The tool number, which some adapters give as the asset id."""
    return state.tool_number or (plain_number(state.tool_asset, None) if state.tool_asset else None)


def was_reset(before: Mapping[str, float], now: Mapping[str, float]) -> bool:
    """Whether a life counter has gone back. A small fall of one that counts up is a correction by hand."""
    pairs = ((before[name], used) for name, used in now.items() if name in before)
    return any(used < was and used < max(was / 2, 0.0) for was, used in pairs)
