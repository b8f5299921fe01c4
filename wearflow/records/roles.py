"""What a channel is. It is guessed once, where a signal enters, and no later step looks at its name."""

import re
from typing import Literal

Role = Literal["force", "vibration", "drive", "other"]
"""`vibration` includes sound. A `drive` is a power, current, torque or load: its mean matters, and it may
stand still."""

_WORDS: dict[Role, str] = {
    "vibration": "vib|acc|sound|acoustic|^ae",
    "force": "force|load.?cell|bending|^f[xyz]",
    "drive": "power|current|torque|load|speed|rpm|_k?w$",
}


def guess_role(name: str, unit: str | None = None) -> Role:
    return next((role for role, words in _WORDS.items() if re.search(words, name, re.IGNORECASE)), "other")
