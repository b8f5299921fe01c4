"""Bounded mappings, which have the longest unused entry first."""

from collections.abc import Mapping
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


def latest(known: Mapping[K, V], key: K, value: V, most: int) -> dict[K, V]:
    """A copy with this entry last, and without the first if there are then over `most`."""
    kept = dict(known)
    kept.pop(key, None)
    kept[key] = value
    if len(kept) > most:
        del kept[next(iter(kept))]
    return kept
