"""A cut whose samples are still arriving."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from wearflow.force.cuts.conditions import ConditionLog
from wearflow.force.cuts.events import Floats
from wearflow.force.cuts.stream import Labels, Stream
from wearflow.force.cuts.zeroing import needs_zero
from wearflow.force.features.accumulator import AccumulatorState, FeatureAccumulator
from wearflow.force.features.preview import Envelope, PreviewBuilder
from wearflow.force.own_features import OwnFeatureAccumulator, OwnFeatureState
from wearflow.force.own_functions import NONE, OwnFunctions
from wearflow.records.roles import roles_of
from wearflow.records.samples import MAX_CUTTING_S, MeasuredCut, Samples


@dataclass(frozen=True)
class CutStart:
    """What is known of a cut when it begins."""

    first_sample: int
    time: datetime
    labels: Labels
    zero: Floats | None
    shown_from: int
    """The preview's first sample."""
    truncated: bool = False
    provisional: bool = False
    """It may yet turn out to be air."""
    settles_zero: bool = True
    """Its zero, or its lack of one, is to hold for the tool's later cuts."""
    continues: bool = False
    """It is the rest of an engagement in which the operation or the part changed."""


@dataclass(frozen=True)
class OpenCutState:
    start: CutStart
    next_sample: int
    next_shown: int
    conditions: ConditionLog
    missing_samples: int = 0
    clipped: tuple[str, ...] = ()
    features: AccumulatorState | None = None
    preview: Envelope | None = None
    own_features: OwnFeatureState | None = None
    held_samples: int = 0
    """Those of a feed hold, which are no part of the cut's features or of its time."""

    @classmethod
    def of(cls, start: CutStart) -> "OpenCutState":
        return cls(start, start.first_sample, start.shown_from, ConditionLog(((0, start.labels.conditions),)))


class OpenCut:
    """Measures one cut. It takes samples by their index in the stream, and so sees where some are missing."""

    def __init__(self, stream: Stream, state: OpenCutState, own: OwnFunctions = NONE) -> None:
        self.start = start = state.start
        self.next_sample, self._next_shown = state.next_sample, state.next_shown
        self._conditions, self._missing, self._clipped = (
            state.conditions,
            state.missing_samples,
            state.clipped,
        )
        self._stream, self._held, self._has_own = stream, state.held_samples, bool(own)
        self._zero = None if start.zero is None else start.zero.astype(np.float32)
        rpm, flutes = start.labels.conditions.get("spindle_rpm"), start.labels.flutes
        self._features = FeatureAccumulator(
            stream.channels, stream.rate_hz, rpm, flutes, start.zero, state.features
        )
        self._own = OwnFeatureAccumulator(own, stream.channels, stream.rate_hz, state.own_features)
        shown_from_s = (start.shown_from - start.first_sample) / stream.rate_hz
        self._preview = PreviewBuilder(stream.channels, stream.rate_hz, shown_from_s, state.preview)

    @property
    def state(self) -> OpenCutState:
        return OpenCutState(
            self.start,
            self.next_sample,
            self._next_shown,
            self._conditions,
            self._missing,
            self._clipped,
            self._features.state,
            self._preview.state,
            self._own.state,
            self._held,
        )

    @property
    def length_s(self) -> float:
        """So far, with its gaps."""
        return (self.next_sample - self.start.first_sample) / self._stream.rate_hz

    def add(self, first_sample: int, samples: Samples, labels: Labels) -> None:
        """Takes the cut's next samples. Each passes here once and in order, whatever delimits the cut."""
        missing, held = first_sample - self.next_sample, samples.shape[1] * labels.feed_hold
        self.next_sample = first_sample + samples.shape[1]
        self.show(first_sample, samples)
        if missing or held:
            self._missing, self._held = self._missing + missing, self._held + held
            self._features.gap(missing + held, self._median_rpm)
            self._own.gap()
        if held:
            return
        if labels.clipped:
            self._clipped = tuple(sorted({*self._clipped, *labels.clipped} & {*self._stream.channels}))
        if labels.conditions != self._conditions.changes[-1][1]:
            self._conditions = self._conditions.noting(self._measured - samples.shape[1], labels.conditions)
        self._features.add(samples, self._median_rpm)  # it subtracts the zero itself, in double precision
        if self._has_own:
            self._own.add(samples if self._zero is None else samples - self._zero[:, None])

    def show(self, first_sample: int, samples: Samples) -> None:
        """Takes samples for the preview only, such as the air before or after the cut."""
        if missing := first_sample - self._next_shown:
            self._preview.gap(missing)
        self._preview.add(samples, self._zero)
        self._next_shown = first_sample + samples.shape[1]

    def finish(self, truncated: bool) -> MeasuredCut:
        start, labels, stream = self.start, self.start.labels, self._stream
        roles = roles_of(stream.channels, labels.roles)
        cutting_s = (self._measured + self._missing) / stream.rate_hz
        return MeasuredCut(
            machine=stream.machine,
            stream=stream.name,
            tool=labels.tool,
            tool_type=labels.tool_type,
            age_unknown=labels.age_unknown,
            cut=labels.cut,
            operation=labels.operation,
            part=labels.part,
            conditions=self._conditions.medians(self._measured),
            roles=roles,
            first_sample=start.first_sample,
            time=start.time,
            start_s=start.first_sample / stream.rate_hz,
            end_s=self.next_sample / stream.rate_hz,
            cutting_s=cutting_s if cutting_s <= MAX_CUTTING_S else None,
            sample_rate_hz=stream.rate_hz,
            zeroed=(labels.zeroed or start.zero is not None) if needs_zero(roles.values()) else None,
            missing_samples=self._missing,
            truncated=truncated or start.truncated,
            clipped=self._clipped,
            features=self._own.finish(self._features.finish(self._median_rpm)),
            preview=self._preview.finish(),
        )

    @property
    def _measured(self) -> int:
        return self.next_sample - self.start.first_sample - self._missing - self._held

    def _median_rpm(self, count: int) -> float | None:
        return self._conditions.medians(count).get("spindle_rpm")
