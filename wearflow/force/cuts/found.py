"""The delimiter for chunks that do not say where cuts are: it looks for air, cut, air in the signal."""

from dataclasses import dataclass, replace

from wearflow.force.cuts.events import Air, Discard, End, Event, Piece
from wearflow.force.cuts.finding.finder import CutFinder
from wearflow.force.cuts.finding.state import FinderState
from wearflow.records.roles import roles_of

_AIR_KEEPS_S = 10.0  # over a longer gap the amplifiers may have drifted anywhere


@dataclass(frozen=True)
class FoundCuts:
    """It gives each unbroken stretch of one tool's signal to a finder."""

    finder: FinderState

    @classmethod
    def start(cls, piece: Piece) -> "FoundCuts":
        roles = roles_of(piece.stream.channels, piece.labels.roles)
        return cls(FinderState.start(tuple(roles.values()), piece.stream.rate_hz))

    @property
    def oldest_sample(self) -> int | None:
        """The first sample that may still become part of a cut."""
        pieces = self.finder.buffer.pieces
        return pieces[0].first_sample if pieces else None

    def push(self, piece: Piece) -> tuple["FoundCuts", list[Event]]:
        found, events = self, list[Event]()
        if piece.changes_tool or piece.missing >= self.finder.pause_samples:
            found, events = self.close(truncated=piece.missing > 0)
            if piece.changes_tool or piece.missing > _AIR_KEEPS_S * self.finder.rate_hz:
                found = self.start(piece)
        elif self._ends_operation_with_no_air(piece):
            found, events = self.close(truncated=piece.missing > 0)
        state = (
            found.finder
            if found.finder.buffer.received
            else replace(found.finder, after_gap=piece.missing > 0)
        )
        finder = CutFinder(state)
        events += finder.push(piece.first_sample, piece.samples, piece.labels.tooth_hz)
        return FoundCuts(finder.state), events

    def close(self, truncated: bool, flagged: bool = False) -> tuple["FoundCuts", list[Event]]:
        """`flagged` if the sender says that a cut ends here."""
        finder = CutFinder(self.finder)
        events = [
            replace(event, truncated=True) if truncated and isinstance(event, End) else event
            for event in finder.finish(flagged)
        ]
        return FoundCuts(finder.state.resumed()), [*events, Discard()]

    def air(self) -> Air | None:
        return CutFinder(self.finder).latest_air()

    def _ends_operation_with_no_air(self, piece: Piece) -> bool:
        """Milling that no air has yet shown to be a cut must be judged when its operation ends."""
        return (
            self.finder.mode == "undecided"
            and piece.previous is not None
            and piece.previous.place_in_program != piece.labels.place_in_program
            and CutFinder(self.finder).is_milling()
        )
