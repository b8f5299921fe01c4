"""Makes measured cuts of a delimiter's events, in the same way for every delimiter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from wearflow.force.cuts.events import Begin, Discard, Event, Run
from wearflow.force.cuts.observer import CutObserver
from wearflow.force.cuts.open_cut import CutStart, OpenCut, OpenCutState
from wearflow.force.cuts.stream import Labels, Stream
from wearflow.force.cuts.zeroing import ToolZeros
from wearflow.force.own_functions import OwnFunctions
from wearflow.records.samples import MeasuredCut, Samples

_SLIVER_S = 0.1  # a change of operation this near a cut's start or end only missed that border


@dataclass(frozen=True)
class AssemblyState:
    zeros: ToolZeros
    open_cut: OpenCutState | None


class CutAssembler:
    """Zeroes and measures one stream's cuts, and parts them where the operation or the part changes."""

    def __init__(
        self, stream: Stream, state: AssemblyState | None, own: OwnFunctions, observer: CutObserver
    ) -> None:
        if state is None or state.zeros.channels != stream.channels:
            state = AssemblyState(ToolZeros(stream.channels, {}), None)
        self._zeros, self._own, self._observer = state.zeros, own, observer
        self._open = OpenCut(stream, state.open_cut, own) if state.open_cut else None

    @property
    def state(self) -> AssemblyState:
        return AssemblyState(self._zeros, self._open.state if self._open else None)

    def apply(self, stream: Stream, events: Iterable[Event]) -> list[MeasuredCut]:
        """Returns the cuts that the events close."""
        cuts: list[MeasuredCut] = []
        for event in events:
            if isinstance(event, Begin):
                self._open = self._begin(stream, event)
            elif self._open is None or isinstance(event, Discard):
                self._open = None
            elif isinstance(event, Run):
                for first_sample, view, labels in stream.labelled(*event):
                    samples = np.ascontiguousarray(view)  # once, for all the kernels that read them
                    if labels.place_in_program != self._open.start.labels.place_in_program:
                        self._open = self._part(stream, self._open, first_sample, labels, cuts)
                    self._open.add(first_sample, samples, labels)
                    self._observer.goes_on(first_sample, samples, labels)
            else:
                for run in event.shown:
                    self._open.show(*run)
                if not self._open.start.continues or self._open.length_s >= _SLIVER_S:
                    air = _joined(event.shown) if event.in_air else None
                    cuts.append(self._finish(self._open, event.truncated, air))
                self._open = None
        return cuts

    def _begin(self, stream: Stream, begin: Begin) -> OpenCut:
        labels = stream.labels_at(begin.first_sample)
        air = begin.air if begin.felt else None
        start = CutStart(
            begin.first_sample,
            stream.time_of(begin.first_sample),
            labels,
            self._zeros.zero_for(labels, air, stream.rate_hz),
            shown_from=begin.shown[0].first_sample if begin.shown else begin.first_sample,
            truncated=begin.truncated,
            provisional=begin.provisional,
            settles_zero=begin.felt and not labels.zeroed,
        )
        cut = OpenCut(stream, OpenCutState.of(start), self._own)
        for run in begin.shown:
            cut.show(*run)
        self._observer.begins(stream, start, begin.air.samples if begin.air else _joined(begin.shown))
        return cut

    def _part(
        self, stream: Stream, cut: OpenCut, first_sample: int, labels: Labels, cuts: list[MeasuredCut]
    ) -> OpenCut:
        """Adds the cut so far to `cuts`, and begins the next here, with the same zero."""
        truncated = first_sample > cut.next_sample
        if cut.length_s >= _SLIVER_S and not cut.start.provisional:
            cuts.append(self._finish(cut, truncated))
        else:
            truncated |= cut.start.truncated
        start = replace(
            cut.start,
            first_sample=first_sample,
            time=stream.time_of(first_sample),
            labels=labels,
            shown_from=first_sample,
            truncated=truncated,
            continues=True,
        )
        self._observer.begins(stream, start, None)
        return OpenCut(stream, OpenCutState.of(start), self._own)

    def _finish(self, cut: OpenCut, truncated: bool, air: Samples | None = None) -> MeasuredCut:
        measured = cut.finish(truncated)
        if cut.start.settles_zero and not measured.truncated:  # the models do not read a truncated cut
            self._zeros = self._zeros.after_cut(measured.tool, cut.start.zero)
        return self._observer.ends(measured, air)


def _joined(runs: Sequence[Run]) -> Samples | None:
    return np.hstack([run.samples for run in runs]) if runs else None
