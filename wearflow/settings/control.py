"""Where a control keeps each value that wearflow reads, and how to read it, whatever the protocol."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator, model_validator

from wearflow.records.base import Name
from wearflow.settings.section import Section

AXIS_LOADS = "axis_loads."
"""Before an axis's name, in the key of its load."""


class Item(Section):
    """One value of a control. A plain string in the settings is its `item`. The steps apply in this order."""

    item: str | None = None
    """An MTConnect data item's id or name, or an OPC UA node."""
    field: int | None = Field(None, ge=1)
    """Takes this field of a message, counted from 1."""
    separator: str = Field(",", min_length=1)
    pattern: str | None = None
    """Takes what this regular expression finds, or its first group."""
    values: dict[str, str] = {}
    """Translates codes, such as `{ 3 = "ACTIVE" }`."""
    scale: float | None = None
    """Multiplies the number, in place of any unit that the control declares."""

    @model_validator(mode="before")
    @classmethod
    def _a_string_names_the_item(cls, given: Any) -> Any:
        return {"item": given} if isinstance(given, str) else given

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern


Mapped = Item | Literal[False] | None
"""False turns a value off. None leaves it to the driver, which may find the item by itself."""


def _named_for_their_items(given: Any) -> Any:
    listed = isinstance(given, list) and all(isinstance(item, str) for item in given)
    return dict(zip(given, given, strict=True)) if listed else given


class ControlItems(Section):
    """What the settings of every control share."""

    tool_number: Mapped = None
    tool_suffix: Mapped = None
    tool_asset: Mapped = None
    tool_life: Mapped = None
    """The life that the tool in the spindle has used. Give one that counts down `scale = -1`."""
    spindle_rpm: Mapped = None
    feed: Mapped = None
    """In mm/min, after `scale`."""
    actual_rpm: Mapped = None
    actual_feed: Mapped = None
    """This and the one above are for a control whose `spindle_rpm` and `feed` are the programmed ones."""
    execution: Mapped = None
    """In MTConnect's words, after `values`: ACTIVE, FEED_HOLD, INTERRUPTED, READY and so on."""
    feed_hold: Mapped = None
    """A flag, for a control whose `execution` does not show a feed hold."""
    program: Mapped = None
    program_unit: Mapped = None
    """For a control that starts its sequence numbers anew in each unit of a program."""
    sequence: Mapped = None
    part_count: Mapped = None
    spindle_load: Mapped = None
    axis_loads: Annotated[
        Annotated[dict[Name, Item], Field(max_length=32)] | Literal[False] | None,
        BeforeValidator(_named_for_their_items),
    ] = None
    """By the name of the channel that each becomes."""

    def given_items(self) -> dict[str, Item]:
        """Those that the settings describe, by setting. An axis's key is `axis_loads.NAME`."""
        given = {key: item for key in ControlItems.model_fields if isinstance(item := vars(self)[key], Item)}
        return given | {AXIS_LOADS + name: item for name, item in (self.axis_loads or {}).items()}
