"""Runs a user's feature functions over a cut as its samples arrive, in bounded memory.

A function gets the whole cut, unless that is long or has gaps. It then gets one stretch after another, and
the feature is the mean of its answers, weighted by length. The stretches do not depend on the chunking.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wearflow.force.own_functions import FeatureFunction, OwnFunctions, feature_of
from wearflow.records.samples import MAX_CHANNELS, Samples

STRETCH_SAMPLES = 2**15
"""A stretch is measured when two are waiting, so that no cut ends in a sliver."""
ALL_CHANNELS = "all"
"""Stands for the channel where a function gives one number."""


@dataclass(frozen=True)
class OwnFeatureState:
    waiting: Samples
    sums: dict[str, tuple[float, int]]
    """By feature: its mean so far, and how many samples that covers."""


class OwnFeatureAccumulator:
    """The own features of one cut. With no functions it keeps nothing, and its state is None."""

    def __init__(
        self, own: OwnFunctions, channels: Sequence[str], rate_hz: float, state: OwnFeatureState | None = None
    ) -> None:
        self._own, self._channels, self._rate_hz = own, channels, rate_hz
        self._buffer = np.empty((len(channels), 2 * STRETCH_SAMPLES if own else 0), np.float32)
        self._waiting, self._sums = 0, dict(state.sums) if state and own else {}
        if state:
            self.add(state.waiting)

    @property
    def state(self) -> OwnFeatureState | None:
        waiting = self._buffer[:, : self._waiting].copy()
        return OwnFeatureState(waiting, dict(self._sums)) if self._own else None

    def add(self, samples: Samples) -> None:
        """Takes the next zeroed samples, as (channels, n)."""
        size, at = self._buffer.shape[1], 0
        while taken := min(size - self._waiting, samples.shape[1] - at):
            self._buffer[:, self._waiting : self._waiting + taken] = samples[:, at : at + taken]
            self._waiting, at = self._waiting + taken, at + taken
            if self._waiting == size:
                self._measure(STRETCH_SAMPLES)

    def gap(self) -> None:
        """Ends the stretch, as no feature spans lost samples."""
        self._measure(self._waiting)

    def finish(self, built_in: dict[str, float]) -> dict[str, float]:
        """All of the cut's features: the built-in ones, then these."""
        if not self._own:
            return built_in
        self._measure(self._waiting)
        for reference in self._own.behind(built_in):
            self._own.failed(reference, "has the name of a built-in feature; rename it")
        return built_in | {name: mean for name, (mean, _) in self._sums.items() if name not in built_in}

    def _measure(self, count: int) -> None:
        for reference, function in self._own.functions.items() if count else ():
            try:
                answers = self._answers(function, self._buffer[:, :count])
            except Exception as error:  # whatever the user's code raises
                self._own.failed(reference, f"failed: {type(error).__name__}: {error}", error)
            else:
                self._note(feature_of(reference), answers, count)
        self._waiting -= count
        self._buffer[:, : self._waiting] = self._buffer[:, count : count + self._waiting]

    def _answers(self, function: FeatureFunction, samples: Samples) -> list[tuple[str, float]]:
        # A copy for each function, which is free to change it.
        said = function(dict(zip(self._channels, samples.astype(np.float64), strict=True)), self._rate_hz)
        by_channel = said if isinstance(said, Mapping) else {ALL_CHANNELS: said}
        if len(by_channel) > MAX_CHANNELS or not all(0 < len(str(name)) <= 200 for name in by_channel):
            raise ValueError(f"give at most {MAX_CHANNELS} numbers, under names of 1 to 200 characters")
        return [(str(name), float(value)) for name, value in by_channel.items()]

    def _note(self, feature: str, answers: Iterable[tuple[str, float]], count: int) -> None:
        for channel, value in answers:
            mean, covered = self._sums.get(name := f"{channel}__{feature}", (0.0, 0))
            room = covered or len(self._sums) < MAX_CHANNELS * len(self._own.functions)
            if room and math.isfinite(value):
                share = count / (covered + count)
                self._sums[name] = (1 - share) * mean + share * value, covered + count
