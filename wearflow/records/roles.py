"""What a channel is. It is guessed once, where a signal enters, and no later step looks at its name."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal

Role = Literal["force", "vibration", "drive", "other"]
"""`vibration` includes sound. A `drive` is a power, current, torque, load or speed: its mean matters, and it
may stand still."""

# The first that matches decides. They read the name in lower-case words, and on a second line the unit in
# brackets. What `\b` does not mark as a whole word matches anywhere, as in `Spindelstrom` or `Xload`.
_CLUES: tuple[tuple[Role, str], ...] = (
    ("other", r"temperatur|\b(temp|pos)\b|position|\btime$|^current (tool|line|block|program)"),
    ("vibration", r"vib|accel|acel|\bacc[xyz]?\b|schwing|beschleunig|振[动動]"),
    ("vibration", r"sound|acoustic|micro(ph|f)on|mikrofon|schall|\b(mic|ae|aerms|audio)\b"),
    ("force", r"force|kraft|fuerza|forza|forca|load ?cell|dyno|dynamomet|bending|biege|thrust|strain|切削力"),
    ("force", r"\[(k|m|da)?n\]|\[(newtons?|lbf|kgf)\]"),
    ("vibration", r"\[(m?g|m?m/s\^?2|mm/s rms|dba?)\]"),
    ("drive", r"power|current|torque|load|speed|rpm|\bfeed ?rate|\b(amps?|amperes?|watts?|trq)\b"),
    ("drive", r"leistung|strom|drehmoment|drehzahl|auslastung|\b(spindel|motor)last|功率|[电電]流|扭矩"),
    ("drive", r"puissance|courant|\bcouple\b|poten[czt]i?a|corr?i?ente|\[(k?w|k?va|hp|a|rpm|1/min)\]"),
    # Bare symbols come late, as they are the easiest to mistake.
    ("force", r"(^(f[cfprtna]?|m[xyz])|\bf[xyz])\b(?!.*\n.*/)|. k?n$"),  # but not a feed, in mm/min
    ("vibration", r"^a ?[xyz]\b|. g$"),
    ("drive", r"^(cnc|smc|smcac|smcdc)\b|^(i ?[uvwqd]|[uv][uvw])\b|^[pi] (spind|motor|[xyzs]\b)"),
    ("drive", r". (k?w|nm)$|\[n ?m\]"),
)
_BRACKETS = re.compile(r"[(\[]([^()\[\]]*)[)\]]\s*$")
_WORD_BORDER = re.compile(r"[\W_\d]+|(?<=[a-z])(?=[A-Z][a-z]|[A-Z]{2}|[XYZ]\b)")


@lru_cache(maxsize=8192)
def guess_role(name: str, unit: str | None = None) -> Role:
    """A channel's role by its name and unit, such as `drive` for `P_spindle_kW`; `other` if they do not tell.

    The unit may also stand in brackets at the end of the name.
    """
    name = _unaccented(name)
    if not unit and (bracketed := _BRACKETS.search(name)):
        unit = bracketed[1]
    words = _WORD_BORDER.sub(" ", name).strip().casefold()
    text = f"{words}\n[{_unaccented(unit or '').strip().casefold()}]"
    return next((role for role, clue in _CLUES if re.search(clue, text, re.MULTILINE)), "other")


def roles_of(channels: Iterable[str], given: Mapping[str, Role]) -> dict[str, Role]:
    """A role for each of the channels: the one given, or else the guess from its name."""
    return {name: given.get(name) or guess_role(name) for name in channels}


def _unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
