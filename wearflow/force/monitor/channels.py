"""Which features the monitor reads."""

from collections.abc import Iterable

_READ = ("std", "rms", "mean", "kurtosis", "peak_rate", "tooth_peak_std")


def watched(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if name.rpartition("__")[2] in _READ)
