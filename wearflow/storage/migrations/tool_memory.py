"""What `acquire` remembers of a machine's tools."""

import re
from typing import Any


def from_v1(stored: dict[str, Any]) -> dict[str, Any]:
    """Version 1 counted every tool from new. No age becomes unknown, as their records would jump."""
    changed_at = stored["changed_at"]
    retired: dict[str, set[int]] = {}
    for tool in stored["retired"]:
        if match := re.fullmatch(r".*-T([^-]+)(?:-(\d+))?", tool):
            retired.setdefault(match[1], set()).add(int(match[2] or 1))

    def occupant(held: list[str | None] | None, gone: set[int]) -> dict[str, Any]:
        name, tool_type = held or (None, None)
        generation = min(set(range(1, len(gone) + 2)) - gone)
        return {"name": name, "tool_type": tool_type, "generation": generation, "since": changed_at}

    pockets = {
        f"number {number}": occupant(stored["pockets"].get(number), retired.get(number, set()))
        for number in (*stored["pockets"], *retired)
    }
    return {
        "pockets": {"": occupant(stored["mounted"], set()), **pockets},
        "settled": changed_at,
        "mounted": stored["mounted"] and stored["mounted"][0],
        "ages_known": True,
    }
