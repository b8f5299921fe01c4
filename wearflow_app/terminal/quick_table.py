"""A rich table of plain text that is quick to draw."""

from copy import copy
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.segment import Segment
from rich.table import Table
from rich.text import Text


class QuickTable(Table):
    """rich measures, pads and wraps each cell by itself, which takes longer than finding the cuts in it.

    So it gets each column as one cell, and wraps only the cells that then prove too wide.
    """

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns = [_Column([str(cell).split("\n") for cell in column.cells]) for column in self.columns]
        joined = copy(self)
        joined.columns, joined.rows = [column.copy() for column in self.columns], []
        if self.rows:
            joined.add_row(*columns)
        while True:
            heights = _heights(columns)
            for column in columns:
                column.heights = heights
            drawn = list(Table.__rich_console__(joined, console, options))
            if _heights(columns) == heights:
                return drawn


def _heights(columns: list["_Column"]) -> list[int]:
    return [max(map(len, row)) for row in zip(*(column.cells for column in columns), strict=True)]


class _Column:
    """Each cell is a list of lines. Drawing wraps them, after which the rows may need other `heights`."""

    def __init__(self, cells: list[list[str]]) -> None:
        self.cells = cells
        self.heights: list[int] = []
        self._width = max((cell_len(line) for cell in cells for line in cell), default=0)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(self._width, self._width)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        def wrapped(line: str) -> list[str]:
            if cell_len(line) <= options.max_width:
                return [line]
            return [str(part).rstrip() for part in Text(line).wrap(console, options.max_width, **how)]

        how: dict[str, Any] = {"overflow": options.overflow, "no_wrap": options.no_wrap}
        if self._width > options.max_width:
            self.cells = [[part for line in cell for part in wrapped(line)] for cell in self.cells]
        for cell, height in zip(self.cells, self.heights, strict=True):
            for line in cell + [""] * (height - len(cell)):
                indent = options.max_width - cell_len(line) if options.justify == "right" else 0
                yield Segment(f"{' ' * indent}{line}\n")
