"""The delimiter for chunks that carry a cut number: a cut is all the samples with that number."""

from dataclasses import dataclass

from wearflow.force.cuts.events import Air, Begin, End, Event, Piece, Run


@dataclass(frozen=True)
class NumberedCuts:
    open_number: int | None

    def push(self, piece: Piece, air: Air | None = None) -> tuple["NumberedCuts", list[Event]]:
        """`air` is what the stream held before this piece, if that had no number."""
        run = Run(piece.first_sample, piece.samples)
        if piece.labels.cut == self.open_number and not piece.changes_tool:
            return self, [run]
        _, events = self.close(truncated=piece.missing > 0)
        begin = Begin(piece.first_sample, air, truncated=piece.missing > 0)
        return NumberedCuts(piece.labels.cut), [*events, begin, run]

    def close(self, truncated: bool, flagged: bool = False) -> tuple["NumberedCuts", list[Event]]:
        return NumberedCuts(None), [] if self.open_number is None else [End(truncated)]
