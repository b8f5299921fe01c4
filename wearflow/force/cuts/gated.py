"""The delimiter for chunks that say whether the tool is cutting: a cut is each run in which it is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wearflow.force.cuts.events import Air, Begin, Discard, End, Event, Piece, Run
from wearflow.force.cuts.finding.blocks import means_and_variances
from wearflow.records.samples import Samples

_MIN_CUT_S = 0.01  # a shorter run is a relay's bounce
_PAUSE_S = 0.3  # a longer gap may hide the end of one cut and the start of the next
_AIR_S = 0.5
_MIN_AIR_SAMPLES = 16
_AIR_PARTS = 4
_STEADY_NOISES = 2.0  # a ramp gives 10


@dataclass(frozen=True)
class GatedCuts:
    rate_hz: float
    idle: Samples
    """The latest samples with the gate low, since the last cut or gap."""
    idle_end: int = 0
    between_cuts: bool = False
    """A run that starts now shows its true start."""
    open_samples: int = 0
    """The length of the open run, counted until it is long enough for a cut; 0 while there is none."""
    from_stream_start: bool = False
    """The open run began with the stream."""

    @classmethod
    def start(cls, piece: Piece) -> Self:
        return cls(piece.stream.rate_hz, np.empty((len(piece.samples), 0), np.float32))

    def push(self, piece: Piece) -> tuple[Self, list[Event]]:
        gate, events = self, list[Event]()
        if self.open_samples and (
            not piece.cutting or piece.changes_tool or piece.missing >= _PAUSE_S * self.rate_hz
        ):
            # A stream that opens in a cut has missed its start, unless the whole stream is that cut.
            gate, events = self.close(truncated=piece.missing > 0 or self.from_stream_start)
        if piece.missing:
            gate = gate._without_air()
        if not piece.cutting:
            return gate._with_idle(piece), events
        length = gate.open_samples + piece.missing if gate.open_samples else 0
        if gate._is_cut:
            return gate, [Run(piece.first_sample, piece.samples)]
        if not length:
            gate = replace(gate, from_stream_start=piece.previous is None and not piece.missing)
            shown = [Run(gate.idle_end - gate.idle.shape[1], gate.idle)] if gate.idle.size else []
            truncated = not (gate.between_cuts or gate.from_stream_start)
            events.append(Begin(piece.first_sample, gate.air(), shown, truncated))
        events.append(Run(piece.first_sample, piece.samples))
        return replace(gate, open_samples=length + piece.samples.shape[1]), events

    def close(self, truncated: bool, flagged: bool = False) -> tuple[Self, list[Event]]:
        """`flagged` if the sender says that a cut ends here."""
        gate = self._without_air() if self._is_cut else self
        gate = replace(gate, open_samples=0, between_cuts=not truncated if flagged else gate.between_cuts)
        return gate, [End(truncated) if self._is_cut else Discard()]

    def air(self) -> Air | None:
        """The samples with the gate low, if there are enough and they are steady."""
        if self.idle.shape[1] < self._air_samples:
            return None
        levels, variances = means_and_variances(self.idle, self._air_samples // _AIR_PARTS)
        noise = np.sqrt(np.sort(variances, axis=0)[1:3]).mean(axis=0)  # the median of the four
        # One moving channel shows that the machine is not at rest, and so discredits them all.
        is_steady = (np.ptp(levels, axis=0) <= _STEADY_NOISES * noise).all()
        return Air(levels.mean(axis=0), self.idle) if is_steady else None

    @property
    def _is_cut(self) -> bool:
        return self.open_samples >= _MIN_CUT_S * self.rate_hz

    @property
    def _air_samples(self) -> int:
        return max(int(_AIR_S * self.rate_hz) // _AIR_PARTS * _AIR_PARTS, _MIN_AIR_SAMPLES)

    def _with_idle(self, piece: Piece) -> Self:
        size = self._air_samples
        new = piece.samples[:, -size:]
        kept = self.idle[:, max(self.idle.shape[1] + new.shape[1] - size, 0) :]
        return type(self)(self.rate_hz, np.concatenate((kept, new), axis=1), piece.stream.next_sample, True)

    def _without_air(self) -> Self:
        return replace(self, idle=self.idle[:, :0], between_cuts=False)
