"""The `[[notify]]` tables: who is told of what."""

from typing import Literal

from pydantic import Field, SecretStr

from wearflow.records.base import Name
from wearflow.records.condition import AlertKind
from wearflow.settings.section import Section

NoticeKind = AlertKind | Literal["stopped"]
"""An alert's kind, or that a part of the pipeline is not counting."""


class Notify(Section):
    url: SecretStr
    """An Apprise address. It often holds a password or token, so it is never printed."""
    machines: tuple[Name, ...] = ()
    """Only these; all if empty."""
    kinds: tuple[NoticeKind, ...] = Field(("breakage", "wear_limit", "sensor_fault", "stopped"), min_length=1)
    max_age_minutes: float = Field(15, gt=0, le=10_080)
    """An alert that is older than this when it is first read is not sent."""

    def wants(self, kind: str, machine: str | None) -> bool:
        return kind in self.kinds and (not self.machines or machine in self.machines)
