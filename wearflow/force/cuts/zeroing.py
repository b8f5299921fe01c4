"""The one rule for what is subtracted from a cut's samples, however the cut was delimited.

A charge amplifier drifts, so a force is measured from its level in air. So is a channel with no known role,
which may be a force. A drive or a vibration is taken as it is: its level in air is part of what it measures.

A cut with no air before it keeps the tool's last zero. These are not air: a short or still moving stretch
with the gate low, as the machine was not at rest; forces that show teeth, which are a lighter cut; and forces
that stay the same into a found cut, as the tool may have been cutting already.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wearflow.force.cuts.events import Air, Floats
from wearflow.force.cuts.stream import Labels
from wearflow.force.cuts.tooth_lines import shows_teeth
from wearflow.records.roles import Role, roles_of

_DRIFTING: tuple[Role, ...] = ("force", "other")
_REMEMBERED_TOOLS = 1024
_CHECKED_HZ = 2500.0
_CHECKED_SAMPLES = 512


def needs_zero(roles: Iterable[Role]) -> bool:
    return any(role in _DRIFTING for role in roles)


@dataclass(frozen=True)
class ToolZeros:
    """Each tool's last zero, oldest first. None for a tool that is never zeroed.

    A tool's first whole cut settles whether it is zeroed, so that its features never jump.
    """

    channels: tuple[str, ...]
    by_tool: dict[str, Floats | None]

    def zero_for(self, labels: Labels, air: Air | None, rate_hz: float) -> Floats | None:
        """For a cut that starts now: the level of the air before it, or else the tool's last zero."""
        tool, roles = labels.tool, roles_of(self.channels, labels.roles).values()
        drifts = np.array([role in _DRIFTING for role in roles])
        level = self.by_tool.get(tool)
        if labels.zeroed or not drifts.any() or (tool in self.by_tool and level is None):
            return None
        if air:
            forces = np.array([role == "force" for role in roles])
            step = math.ceil(rate_hz / _CHECKED_HZ)  # lines are only folded by thinning, and keep their share
            latest = air.samples[:, ::-step][forces if forces.any() else drifts, :_CHECKED_SAMPLES]
            if not shows_teeth(
                latest, rate_hz / step, labels.tooth_hz
            ):  # else it was a lighter cut, and no air
                level = air.level
        return None if level is None else np.where(drifts, level, 0.0)

    def after_cut(self, tool: str, zero: Floats | None) -> "ToolZeros":
        by_tool = dict(self.by_tool)
        by_tool.pop(tool, None)
        by_tool[tool] = zero
        if len(by_tool) > _REMEMBERED_TOOLS:
            del by_tool[next(iter(by_tool))]
        return ToolZeros(self.channels, by_tool)
