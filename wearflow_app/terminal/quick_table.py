"""A rich table that is drawn quickly wherever no cell has to be wrapped."""

from copy import copy
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.segment import Segment
from rich.table import Table

_AMPLE_WIDTH = 1_000_000


class QuickTable(Table):
    """For cells of plain text. rich measures, pads and wraps each cell by itself, which for a shift's cuts
    takes longer than the replay. So where the table fits, rich gets each column as one cell."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        cells = [[str(cell).split("\n") for cell in column.cells] for column in self.columns]
        heights = [max(map(len, row)) for row in zip(*cells, strict=True)]
        joined = copy(self)
        joined.columns, joined.rows = [column.copy() for column in self.columns], []
        joined.add_row(
            *(
                _Lines([line for cell, n in zip(own, heights, strict=True) for line in (cell + [""] * n)[:n]])
                for own in cells
            )
        )
        width = joined.__rich_measure__(console, options.update_width(_AMPLE_WIDTH)).maximum
        return Table.__rich_console__(
            joined if heights and width <= options.max_width else self, console, options
        )


@dataclass(frozen=True)
class _Lines:
    lines: list[str]

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        width = max(map(cell_len, self.lines), default=0)
        return Measurement(width, width)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for line in self.lines:
            indent = options.max_width - cell_len(line) if options.justify == "right" else 0
            yield Segment(f"{' ' * indent}{line}\n")
