"""How `acquire` learns from a control that a cutter has been replaced."""

from collections.abc import Mapping
from dataclasses import replace

from connectors.acquire.tool_memory import Life, ToolMemory
from connectors.control.tool_ids import was_reset


def follow_asset(memory: ToolMemory, number: str, pocket: str) -> tuple[ToolMemory, str | None]:
    """Also gives the pocket of the asset that this one has replaced, if this one is new under its number."""
    before = memory.last_assets.get(number)
    if before == pocket:
        return memory, None
    memory = replace(memory, last_assets={**memory.last_assets, number: pocket})
    return memory, None if pocket in memory.pockets or before in memory.last_assets.values() else before


def follow_life(
    memory: ToolMemory, pocket: str, tool: str, counters: Mapping[str, float]
) -> tuple[ToolMemory, bool]:
    """Also tells whether `tool` has been replaced.

    It has not if a person has entered the change already, and the counter only follows.
    """
    before = memory.lives.get(pocket)
    if before and before.counters == counters:
        return memory, False
    reset = before is not None and before.tool == tool and was_reset(before.counters, counters)
    others = {other: life for other, life in memory.lives.items() if other != pocket}
    return replace(memory, lives={**others, pocket: Life(tool, dict(counters))}), reset
