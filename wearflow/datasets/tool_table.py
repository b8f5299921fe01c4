"""A tool's signals in one recording with a `cut` column."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wearflow.datasets.recorded_cut import RecordedCut, recorded_cut
from wearflow.errors import InputError
from wearflow.recordings.chunking import file_digest
from wearflow.recordings.columns import BLOCK_ROWS, Block, Columns, ReadOptions
from wearflow.recordings.holding import held
from wearflow.recordings.reader import read_columns
from wearflow.records.base import MAX_CUT
from wearflow.tables.table import column_key


@dataclass(frozen=True)
class ToolTable:
    path: Path
    options: ReadOptions

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(sorted(self._row_counts))

    def digest(self) -> str:
        return file_digest(self.path)

    def recordings(self, rate_hz: float | None) -> Iterator[RecordedCut]:
        """Holds one cut in memory, and any later ones whose rows come before its last."""
        columns = read_columns(self.path, self.options)
        readable = [at for at, column in enumerate(columns.columns) if column.kind != "text"]
        parts, missing = self._parts(columns, readable), self._row_counts.copy()
        waiting: dict[int, list[Block]] = defaultdict(list)
        for cut in self.cuts:
            while missing[cut] > 0 and (part := next(parts, None)):
                waiting[part[0]].append(part[1])
                missing[part[0]] -= part[1].shape[1]
            if not waiting[cut]:
                raise InputError(f"{self.path}: changed while it was read; try again")
            read = partial(_rows, np.concatenate(waiting.pop(cut), axis=1), readable)
            own = replace(columns, read=read, first_rows=None)
            yield recorded_cut(Path(f"{self.path}, cut {cut}"), cut, own, rate_hz, self.options)

    @cached_property
    def _row_counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for cut, rows in self._parts(read_columns(self.path, self.options), []):
            counts[cut] += rows.shape[1]
        if not counts:
            raise InputError(f"{self.path}: there are no samples; write the file again, or remove it")
        return counts

    def _parts(self, columns: Columns, positions: list[int]) -> Iterator[tuple[int, Block]]:
        """Stretches of these columns, each of one cut. A row with no cut number is of the cut above it."""
        offset, above = 0, 0.0
        for block in columns.read([*positions, self._cut_column(columns)]):
            cuts = block[-1]
            if (empty := np.isnan(cuts)).any():
                cuts = held(cuts, ~empty, above)
            wrong = np.flatnonzero(~(empty | ((cuts >= 1) & (cuts <= MAX_CUT) & (cuts == np.floor(cuts)))))
            if wrong.size:
                raise InputError(
                    f"{self.path}, sample {offset + wrong[0] + 1}: {cuts[wrong[0]]:g} is not a cut number; "
                    "count cuts 1, 2, 3, …"
                )
            offset, above = offset + cuts.size, cuts[-1] if cuts.size else above
            if (np.diff(cuts) < 0).any():
                order = np.argsort(cuts, kind="stable")
                block, cuts = block[:, order], cuts[order]
            starts = np.flatnonzero(np.diff(cuts, prepend=0))
            for start, rows in zip(starts, np.split(block[:-1], starts, axis=1)[1:], strict=True):
                yield int(cuts[start]), rows

    def _cut_column(self, columns: Columns) -> int:
        found = [
            at for at, c in enumerate(columns.columns) if column_key(c.name) == "cut" and c.kind == "number"
        ]
        if len(found) != 1:
            raise InputError(
                f"{self.path}: a recording directly in signals/ holds a whole tool, and needs one "
                "column named cut, of numbers; add it, or put a file a cut in signals/<tool>/"
            )
        return found[0]


def _rows(block: Block, kept: list[int], positions: Sequence[int]) -> Iterator[Block]:
    rows = list(map(kept.index, positions))
    return (block[rows, start : start + BLOCK_ROWS] for start in range(0, block.shape[1], BLOCK_ROWS))
