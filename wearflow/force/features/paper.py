"""Finds the 13 features of the m2HMM paper's Table II among a dataset's feature names."""

import re
from collections.abc import Sequence

from wearflow.errors import InputError

_TABLE_II = {
    "amplitude_ratio": "xyz",
    "first_difference": "xy",
    "harmonic_power": "xz",
    "max_force_level": "x",
    "total_amplitude": "x",
    "std": "x",
    "kurtosis": "y",
    "mean": "z",
    "skew": "z",
}
_FORCE = "(?:cutting)?(?:forces?|f)"
_AXIS = "(?:axis|dir|direction)?([xyz])(?:axis|dir|direction)?"
_FORCE_CHANNEL = re.compile(f"(?:{_FORCE}{_AXIS}|{_AXIS}{_FORCE})(?:k?n|newtons?|lbf|v)?")
_CURE = "name the features to use with --features"


def paper_features(names: Sequence[str]) -> tuple[str, ...]:
    """The paper's 13 out of `names`, which have the form `<channel>__<feature>`."""
    channels = dict.fromkeys(name.rpartition("__")[0] for name in names)
    forces = {axis: _force_channel(axis, list(channels)) for axis in "xyz"}
    wanted = tuple(f"{forces[axis]}__{feature}" for feature, axes in _TABLE_II.items() for axis in axes)
    if missing := [name for name in wanted if name not in names]:
        raise InputError(
            f"{len(missing)} of the paper's 13 features are missing, such as {missing[0]}. They need raw "
            "signals with at least 4 samples a tooth period: give spindle_rpm and flutes in dataset.toml, "
            f"or {_CURE}"
        )
    return wanted


def _force_channel(axis: str, channels: Sequence[str]) -> str:
    found = [channel for channel in channels if _axis(channel) == axis]
    if not found:
        raise InputError(
            f"the paper's 13 features need forces in X, Y and Z, and no channel has a name like F{axis} or "
            f"force_{axis}; {_CURE}"
        )
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} could be the force in {axis.upper()}; {_CURE}")
    return found[0]


def _axis(channel: str) -> str | None:
    match = _FORCE_CHANNEL.fullmatch(re.sub(r"[\W_]", "", channel.casefold()))
    return match[1] or match[2] if match else None
