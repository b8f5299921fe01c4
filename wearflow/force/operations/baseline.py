"""One tool's features against its own first cuts of each operation, as one series.

Every operation is put on the scale of the tool's first. One that begins in mid-life, or a channel whose gain
has stepped, starts from the change so far, so neither is read as wear and no wear is lost.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from wearflow.force.channels import Floats, Mask, arranged, of_channels, split
from wearflow.force.cut import Cut
from wearflow.force.operations.judging import Judgement
from wearflow.force.operations.tuning import TUNING
from wearflow.hmm.interface import Observation

_RECENT_CUTS = 3
_LARGEST = 1e100  # larger values count as missing, which keeps their squares finite
_MOST_GAIN = 1e3
_COUNT, _MEAN, _CARRIED = range(3)


@dataclass(frozen=True)
class Baseline:
    """Every array's last axis runs over `names`."""

    names: tuple[str, ...]
    first: Floats
    """The features in the tool's first operation when it was first seen. They set the scale."""
    recent: Floats
    """The last few changes from `first`, the latest last."""
    operations: Mapping[str, Floats] = field(default_factory=dict)
    """By reference: how many cuts have been averaged, their mean, and the change so far when they began."""
    cuts: int = 0
    opening: str = ""
    """The reference of the first operation."""
    young: bool = True
    """No operation's baseline is complete, so one that begins now still shows the new tool."""


@dataclass(frozen=True)
class Relative:
    """One cut on its tool's scale, with NaN for a feature that cannot be read."""

    values: Floats
    first: Floats
    learning: bool


def relative(
    state: Baseline | None, names: tuple[str, ...], values: Floats, judgement: Judgement, first_cuts: int
) -> tuple[Baseline, Relative]:
    """The baseline after one more cut, and that cut against it. It lasts at least `first_cuts` cuts."""
    state = _over(state, names)
    left_out = of_channels(names, (*judgement.doubted, *judgement.faults))
    usable = (np.abs(values) <= _LARGEST) & ~left_out & (judgement.verdict in ("usual", "stepped"))
    if not usable.any():
        return state, Relative(np.full(len(names), np.nan), state.first, False)
    operations, cuts = dict(state.operations), state.cuts + 1
    if judgement.stepped:
        forgotten = of_channels(names, judgement.stepped)
        operations = {key: np.where(forgotten, 0.0, known) for key, known in operations.items()}

    opening = state.opening or judgement.references[0]
    visits = min(TUNING.visits, first_cuts)
    for key in reversed(judgement.references):
        known = operations.pop(key) if key in operations else np.zeros((3, len(names)))
        learns = usable & ((known[_COUNT] < visits) | (cuts <= first_cuts))
        operations[key] = known = _learned(state, known, values, learns) if learns.any() else known
    while len(operations) > TUNING.most_operations:
        del operations[next(iter(operations))]

    count, mean, carried = known
    sets_scale = learns & (np.isnan(state.first) | (state.young and key == opening))
    first = np.where(sets_scale, mean, state.first)
    change = (values - mean) / _gains(names, mean, first + carried) + carried
    learning = state.young and bool(learns.any())
    change = np.where(usable & (count > 0) & (learning | ~learns), change, np.nan)
    shown = np.where(change == change, change, state.recent[-1])
    recent = state.recent if learning else np.vstack([state.recent[1:], shown])
    after = Baseline(names, first, recent, operations, cuts, opening, learning)
    return after, Relative(first + change, first, learning)


def _learned(state: Baseline, known: Floats, values: Floats, learns: Mask) -> Floats:
    count = known[_COUNT] + learns
    mean = np.where(learns, known[_MEAN] + (values - known[_MEAN]) / np.maximum(count, 1), known[_MEAN])
    carried = np.where(
        learns & (count == 1), np.sort(state.recent, axis=0)[_RECENT_CUTS // 2], known[_CARRIED]
    )
    return np.array([count, mean, carried])


def _gains(names: tuple[str, ...], here: Floats, there: Floats) -> Floats:
    """How much larger each feature's changes are in this operation than in the first."""
    with np.errstate(all="ignore"):
        ratios = here / there
    ratios = np.where((ratios > 1 / _MOST_GAIN) & (ratios < _MOST_GAIN), ratios, 1.0)
    return np.append(ratios, 1.0)[_gain_sources(names)]


@lru_cache(maxsize=64)
def _gain_sources(names: tuple[str, ...]) -> np.typing.NDArray[np.intp]:
    """The feature whose ratio gives each one's gain, or -1 for none.

    A size has its own. Skew and kurtosis have none, and a mean may lie near zero, so it goes by its RMS.
    """
    place = {split(name): at for at, name in enumerate(names)}

    def source(at: int, channel: str, feature: str) -> int:
        if feature in ("skew", "kurtosis"):
            return -1
        return place.get((channel, "rms"), at) if feature == "mean" else at

    return np.array([source(at, *split(name)) for at, name in enumerate(names)], np.intp)


def _over(state: Baseline | None, names: tuple[str, ...]) -> Baseline:
    """The baseline with a column for each of `names`, as when a channel is added."""
    if state is None:
        return Baseline(names, np.full(len(names), np.nan), np.zeros((_RECENT_CUTS, len(names))))
    if state.names == names:
        return state
    return Baseline(
        names,
        arranged(state.first, state.names, names),
        arranged(state.recent, state.names, names, 0.0),
        {key: arranged(known, state.names, names, 0.0) for key, known in state.operations.items()},
        state.cuts,
        state.opening,
        state.young,
    )


def observe(
    state: Baseline | None, names: tuple[str, ...], cut: Cut, judgement: Judgement, first_cuts: int
) -> tuple[Baseline, Observation]:
    """The same for the features that a filter reads, in the form that it takes."""
    state, seen = relative(state, names, arranged(cut.values, cut.names, names), judgement, first_cuts)
    features, reference = (
        {name: x for name, x in zip(names, row.tolist(), strict=True) if x == x}
        for row in (seen.values, seen.first)
    )
    return state, Observation(
        cut.number, features, cut.conditions, reference, seen.learning, cut.cutting_s, judgement.load
    )
