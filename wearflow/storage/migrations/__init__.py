"""Every stored format's way from an earlier release to this one.

A module here is named for its kind, and has `from_v1`, `from_v2` and so on. Each takes the plain data of
that version and gives that of the next. They use no class of ours, so they hold however the code changes.
"""

import importlib
from typing import Any, Literal

VERSION = 2

Plain = dict[str, Any]
Kind = Literal[
    "force_model",
    "image_model",
    "cut_windows",
    "topic_read",
    "machine_history",
    "tool_filter",
    "tool_record",
    "photo_owners",
    "outbox",
    "type_member",
    "type_history",
    "frame_parts",
    "tool_memory",
    "topic_position",
    "shelf",
    "courier",
]


def migrate(kind: Kind, stored: Plain) -> Any:
    """The stored value in today's form. In version 1, a value's fields stood beside its `version`."""
    value = stored if stored["version"] == 1 else stored["value"]
    for version in range(stored["version"], VERSION):
        value = getattr(importlib.import_module(f"{__name__}.{kind}"), f"from_v{version}")(value)
    return value
