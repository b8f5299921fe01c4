"""Method names, and the settings that each stands for.

`bh` weights the modes by the probability of the Viterbi path's last `delta` states (eq 10), `dh` does so
under a Gaussian discount of width `sigma` (eq 11), and `snph` by how well the last `r` cuts match a training
tool (eqs 12-16). `equal` is not in the paper; it shows what these hindsights add. `hard` takes the heaviest
mode (eq 18) in place of the weighted mean (eq 17). `flutes` fits a model to each flute and takes the maximum.

The prior of eqs 6 and 19 has already seen the window, so cuts count many times and the estimate can stick at
an early state. `windowed` therefore uses the exact prior, with which `pshmco-windowed` equals `pshmco`;
`windowed-printed` keeps the paper's.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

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
_NAME = re.compile(r"(pshmco|m2hmm-equal|m2hmm-(bh|dh|snph)(-hard)?)(-windowed(-printed)?)?(-flutes)?")


@dataclass(frozen=True)
class Method:
    """One of the paper's methods, with its hyperparameters under the paper's names."""

    name: str
    window: int
    delta: int
    sigma: float
    r: int

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(
                f"unknown method {self.name!r}; the paper's are pshmco, m2hmm-equal, m2hmm-bh, m2hmm-dh and "
                "m2hmm-snph. Add, in this order, any of: -hard (to the last three), -windowed or "
                "-windowed-printed, -flutes"
            )
        for setting, cuts in (("window", self.window), ("delta", self.delta), ("r", self.r)):
            if cuts not in range(1, MAX_HINDSIGHT_CUTS + 1):
                raise InputError(f"{setting} is {cuts!r}; give a whole number from 1 to {MAX_HINDSIGHT_CUTS}")
        if not 0.01 <= self.sigma <= MAX_HINDSIGHT_CUTS / 4:
            raise InputError(
                f"sigma is {self.sigma!r}; give a number from 0.01 to {MAX_HINDSIGHT_CUTS / 4:g}"
            )

    @cached_property
    def hindsight(self) -> str | None:
        """`bh`, `dh`, `snph`, or None for equal weights."""
        return next((word for word in self.name.split("-") if word in ("bh", "dh", "snph")), None)

    @property
    def multimodal(self) -> bool:
        return self.name.startswith("m2hmm")

    @property
    def hard(self) -> bool:
        return "-hard" in self.name

    @property
    def windowed(self) -> bool:
        return "-windowed" in self.name

    @property
    def printed(self) -> bool:
        return "-printed" in self.name

    @property
    def per_flute(self) -> bool:
        return "-flutes" in self.name

    @property
    def modes_kind(self) -> tuple[bool, ...]:
        """Methods that agree in this learn the same modes."""
        return self.multimodal, self.per_flute, self.hindsight == "snph"

    @property
    def hindsight_cuts(self) -> int:
        """How many cuts, the newest among them, the weights look at."""
        if self.hindsight == "dh":
            return math.ceil(_SIGMAS_KEPT * self.sigma)
        return {"bh": self.delta, "snph": self.r, None: 1}[self.hindsight]

    @cached_property
    def discounts(self) -> NDArray[np.float64]:
        """The weight of each of those cuts, by eq 11 or eq 10. With no hindsight it is zero."""
        ago = np.arange(1.0 - self.hindsight_cuts, 1.0)
        if self.hindsight == "dh":
            return np.exp(-0.5 * (ago / self.sigma) ** 2)
        return np.full(len(ago), float(self.hindsight is not None))


def parse_method(
    name: str, window: int = 13, delta: int | None = None, sigma: float | None = None, r: int | None = None
) -> Method:
    """A setting that is not given takes the paper's value, which for a windowed form follows the window."""
    usual_cuts = window if "-windowed" in name else 10
    given = Method(
        name,
        window,
        usual_cuts if delta is None else delta,
        usual_cuts / 4 if sigma is None else sigma,
        usual_cuts if r is None else r,
    )
    return Method(name, int(given.window), int(given.delta), float(given.sigma), int(given.r))
