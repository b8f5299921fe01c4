"""Method names, and the settings that each stands for."""

import math
import re
from dataclasses import dataclass

from wearflow.errors import InputError

METHODS = (
    "pshmco",
    "m2hmm-equal",
    "m2hmm-bh",
    "m2hmm-dh",
    "m2hmm-snph",
    "m2hmm-bh-hard",
    "m2hmm-dh-hard",
    "m2hmm-snph-hard",
    "pshmco-windowed-printed",
    "m2hmm-bh-windowed",
    "m2hmm-dh-windowed",
    "m2hmm-snph-windowed",
    "m2hmm-snph-windowed-printed",
    "m2hmm-snph-flutes",
)
"""The main names. Other combinations of the suffixes work too."""

MAX_HINDSIGHT_CUTS = 1000
_SIGMAS_KEPT = 8  # beyond this, eq 11's discount is under 1e-13
_NAME = re.compile(
    r"(?:pshmco|m2hmm-equal|m2hmm-(?P<hindsight>bh|dh|snph)(?P<hard>-hard)?)"
    r"(?P<windowed>-windowed(?P<printed>-printed)?)?(?P<flutes>-flutes)?"
)


@dataclass(frozen=True)
class Method:
    name: str
    multimodal: bool
    hindsight: str | None
    """`bh`, `dh`, `snph`, or None for equal weights."""
    hard: bool
    windowed: bool
    printed: bool
    per_flute: bool
    window: int
    delta: int
    sigma: float
    r: int

    @property
    def hindsight_cuts(self) -> int:
        """How many cuts, the newest among them, the weights look at."""
        if self.hindsight == "dh":
            return math.ceil(_SIGMAS_KEPT * self.sigma)
        return {"bh": self.delta, "snph": self.r, None: 1}[self.hindsight]


def parse_method(
    name: str, window: int = 13, delta: int | None = None, sigma: float | None = None, r: int | None = None
) -> Method:
    """A setting that is not given takes the paper's value, which for a windowed form follows the window."""
    parts = _NAME.fullmatch(name)
    if not parts:
        raise InputError(
            f"unknown method {name!r}; the paper's are pshmco, m2hmm-equal, m2hmm-bh, m2hmm-dh and "
            "m2hmm-snph. Add, in this order, any of: -hard (to the last three), -windowed or "
            "-windowed-printed, -flutes"
        )
    for setting, cuts in (("window", window), ("delta", delta), ("r", r)):
        if cuts is not None and cuts not in range(1, MAX_HINDSIGHT_CUTS + 1):
            raise InputError(f"{setting} is {cuts!r}; give a whole number from 1 to {MAX_HINDSIGHT_CUTS}")
    if sigma is not None and not 0.01 <= sigma <= MAX_HINDSIGHT_CUTS / 4:
        raise InputError(f"sigma is {sigma!r}; give a number from 0.01 to {MAX_HINDSIGHT_CUTS / 4:g}")
    usual_cuts = window if parts["windowed"] else 10
    return Method(
        name=name,
        multimodal=name.startswith("m2hmm"),
        hindsight=parts["hindsight"],
        hard=bool(parts["hard"]),
        windowed=bool(parts["windowed"]),
        printed=bool(parts["printed"]),
        per_flute=bool(parts["flutes"]),
        window=int(window),
        delta=int(delta or usual_cuts),
        sigma=float(sigma or usual_cuts / 4),
        r=int(r or usual_cuts),
    )
