"""What follows a machine's cuts while they are open."""

from wearflow.force.cuts.events import Piece
from wearflow.force.cuts.open_cut import CutStart
from wearflow.force.cuts.stream import Labels, Stream
from wearflow.records.samples import MeasuredCut, Samples


class CutObserver:
    """It is told the same for every delimiter. This one does nothing."""

    def arrives(self, piece: Piece) -> None:
        """New samples, before any cut is looked for in them."""

    def begins(self, stream: Stream, start: CutStart, air: Samples | None) -> None:
        """A cut starts, after this `air`. It replaces one that began and has not ended."""

    def goes_on(self, first_sample: int, samples: Samples, labels: Labels) -> None:
        """The open cut's next samples, not zeroed."""

    def ends(self, cut: MeasuredCut, air: Samples | None) -> MeasuredCut:
        """Gives the cut as it is to be passed on. `air` follows it, if only that showed its end."""
        return cut
