"""One tool's features against its own first cuts of each operation, as one series.

Every operation is put on one scale. One that begins in mid-life, or a channel whose gain
has stepped, starts from the change so far, so neither is read as wear and no wear is lost.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from wearflow.force.channels import Floats, Mask, arranged, of_channels, split
from wearflow.force.cut import Cut
from wearflow.force.operations.judging import Judgement
from wearflow.force.operations.tuning import TUNING
from wearflow.hmm.interface import Observation

_LARGEST = 1e100  # larger values count as missing, which keeps their squares finite
_MOST_GAIN = 1e6
_COUNT, _MEAN, _CARRIED = range(3)
"""The rows of an average: how many cuts it holds, their mean, and the change so far when it began."""


@dataclass(frozen=True)
class Baseline:
    """Every array's last axis runs over `names`."""

    names: tuple[str, ...]
    overall: Floats
    """The average of the tool's first cuts, of whatever operation. It sets the scale."""
    recent: Floats
    """The last few changes from that, the latest last."""
    after_step: Floats
    """The average since a step in all operations, which gives its size. Its count is NaN with no step."""
    operations: Mapping[str, Floats] = field(default_factory=dict)
    """The average of each reference's first cuts."""
    cuts: int = 0
    young: bool = True
    """No operation's average is complete, so one that begins now still shows the new tool."""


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
    state, window = _over(state, names), min(max(first_cuts, TUNING.visits), TUNING.step_cuts)
    left_out = (*judgement.doubted, *judgement.faults)
    if judgement.stepped:
        state, left_out = _stepped(state, judgement), left_out + judgement.stepped * (not state.young)
    usable = (np.abs(values) <= _LARGEST) & ~of_channels(names, left_out)
    if not (judgement.verdict in ("usual", "stepped") and usable.any()):
        return state, Relative(np.full(len(names), np.nan), _first(state.overall), False)

    operations, cuts = dict(state.operations), state.cuts + 1
    settling = state.after_step[_COUNT] >= 0
    for key in reversed(judgement.references):
        average = operations.pop(key) if key in operations else np.zeros((3, len(names)))
        learns = (average[_COUNT] < min(TUNING.visits, first_cuts)) | (cuts <= first_cuts)
        learns &= usable & ~settling
        operations[key] = average = _with(average, values, learns, state.recent[-window:])
    if len(operations) > TUNING.most_operations:
        operations = dict(list(operations.items())[-TUNING.most_operations :])

    count, mean, carried = average
    learning = state.young and bool(learns.any())
    overall = _with(state.overall, values, usable & (learning | (state.overall[_COUNT] == 0)), state.recent)
    first = _first(overall)
    change = (values - mean) / _gains(names, mean, first + carried) + carried
    change = np.where(usable & (count > 0) & (learning | ~learns), change, np.nan)
    if state.young and not learning:  # a channel that was out for some first cuts makes do with the others
        operations = {key: _complete(known) for key, known in operations.items()}
    state = Baseline(names, overall, state.recent, state.after_step, operations, cuts, learning)
    if settling.any():
        state = _settled(state, change, settling & (change == change), min(window, first_cuts))
        change = np.where(settling, np.nan, change)
    if not learning:
        shown = np.where(change == change, change, state.recent[-1])
        state = replace(state, recent=np.vstack([state.recent[1:], shown]))
    return state, Relative(first + change, first, learning)


def _first(overall: Floats) -> Floats:
    return np.where(overall[_COUNT] > 0, overall[_MEAN], np.nan)


def _with(average: Floats, values: Floats, learns: Mask, recent: Floats) -> Floats:
    if not learns.any():
        return average
    count = average[_COUNT] + learns
    mean = np.where(learns, average[_MEAN] + (values - average[_MEAN]) / np.maximum(count, 1), average[_MEAN])
    begins, carried = learns & (count == 1), average[_CARRIED]
    if begins.any():
        carried = np.where(begins, np.median(recent, axis=0), carried)
    return np.array([count, mean, carried])


def _complete(average: Floats) -> Floats:
    return np.vstack([average[_COUNT] * TUNING.visits, average[_MEAN:]])


def _stepped(state: Baseline, judgement: Judgement) -> Baseline:
    """A step in all operations is measured and divided out. Otherwise an average begins again."""
    stepped = of_channels(state.names, judgement.stepped)
    if judgement.everywhere and not state.young:
        return replace(state, after_step=np.where(stepped, 0.0, state.after_step))
    if state.young and judgement.rose and not judgement.everywhere:
        return state  # running in, which belongs to a tool's first cuts
    keys = state.operations if judgement.everywhere else judgement.references
    operations = {
        key: np.where(stepped & (key in keys), 0.0, known) for key, known in state.operations.items()
    }
    return replace(state, operations=operations)


def _settled(state: Baseline, change: Floats, learns: Mask, cuts: int) -> Baseline:
    after = _with(state.after_step, change, learns, state.recent[-max(cuts, TUNING.visits) :])
    done = after[_COUNT] >= cuts
    if not done.any():
        return replace(state, after_step=after)
    gains = _gains(state.names, _first(state.overall) + after[_MEAN], _first(state.overall) + after[_CARRIED])
    scale = np.ones((3, len(done)))
    scale[_MEAN] = np.where(done, gains, 1.0)
    operations = {key: average * scale for key, average in state.operations.items()}
    return replace(state, after_step=np.where(done, np.nan, after), operations=operations)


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
        unknown = np.full((3, len(names)), np.nan)
        return Baseline(names, np.zeros_like(unknown), np.zeros((TUNING.step_cuts, len(names))), unknown)
    if state.names == names:
        return state
    return Baseline(
        names,
        arranged(state.overall, state.names, names, 0.0),
        arranged(state.recent, state.names, names, 0.0),
        arranged(state.after_step, state.names, names),
        {key: arranged(known, state.names, names, 0.0) for key, known in state.operations.items()},
        state.cuts,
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
