"""A tool's signals in one recording with a `cut` column, in a format that can only be read from the start."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from wearflow.errors import InputError
from wearflow.recordings.chunking import file_digest
from wearflow.recordings.columns import Block, Columns, is_signal
from wearflow.recordings.reader import FORMATS
from wearflow.recordings.recording import Recording, recording_from
from wearflow.records.base import MAX_CUT


@dataclass(frozen=True)
class ToolTable:
    path: Path

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(sorted(self._row_counts))

    def digest(self) -> str:
        return file_digest(self.path)

    def recordings(self, rate_hz: float | None) -> Iterator[tuple[int, Recording]]:
        """Holds one cut in memory, and any later ones whose rows come before its last."""
        parts, missing = self._parts(), self._row_counts.copy()
        held: dict[int, list[Block]] = defaultdict(list)
        for cut in self.cuts:
            while missing[cut]:
                number, rows = next(parts)
                held[number].append(rows)
                missing[number] -= rows.shape[1]
            read = partial(iter, [np.concatenate(held.pop(cut), axis=1)])
            columns = replace(self._columns, read=read, picked=())
            yield cut, recording_from(Path(f"{self.path}, cut {cut}"), columns, rate_hz)

    @cached_property
    def _columns(self) -> Columns:
        """The cut is picked first."""
        columns_of = FORMATS[self.path.suffix.lower()]
        try:
            plain = columns_of(self.path, ())
            if not plain.named:
                raise InputError(f"{self.path}: the columns have no names")
            return columns_of(self.path, ["cut", *(n for n in plain.names if is_signal(n) or n == "T")])
        except InputError as error:
            raise InputError(
                f"{error}. A recording directly in signals/ holds a whole tool and needs a column named cut; "
                "otherwise put a file a cut in signals/<tool>/"
            ) from error

    @cached_property
    def _row_counts(self) -> Counter[int]:
        counts: Counter[int] = Counter()
        for cut, rows in self._parts():
            counts[cut] += rows.shape[1]
        if not counts:
            raise InputError(f"{self.path}: there are no samples; write the file again, or remove it")
        return counts

    def _parts(self) -> Iterator[tuple[int, Block]]:
        """Runs of rows of one cut. Wholly empty rows are a gap in the cut before them."""
        offset, cut = 0, 0
        for block in self._columns.read():
            cuts, empty = block[self._columns.picked[0]], np.isnan(block).all(axis=0)
            wrong = np.flatnonzero(~(empty | ((cuts >= 1) & (cuts <= MAX_CUT) & (cuts == np.floor(cuts)))))
            if wrong.size:
                raise InputError(
                    f"{self.path}, sample {offset + wrong[0] + 1}: {cuts[wrong[0]]:g} is not a cut number; "
                    "count cuts 1, 2, 3, …"
                )
            cuts = np.where(empty, 0, cuts)
            starts = np.flatnonzero(np.diff(cuts, prepend=-1))
            for start, rows in zip(starts, np.split(block, starts, axis=1)[1:], strict=True):
                if cut := int(cuts[start]) or cut:
                    yield cut, rows
            offset += cuts.size
