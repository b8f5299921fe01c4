"""A tool's signals, in one file or with a file a cut. Either way, each cut becomes a `Recording`."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wearflow.datasets.folder import entries
from wearflow.datasets.tool_table import ToolTable
from wearflow.errors import InputError
from wearflow.recordings.chunking import file_digest
from wearflow.recordings.parquet import BATCH_ROWS, arrow_columns, as_floats, open_parquet
from wearflow.recordings.reader import FORMATS, Recording, open_recording
from wearflow.recordings.recording import recording_from
from wearflow.recordings.text_body import FIRST_BLOCK_CHARACTERS, open_text
from wearflow.records.base import MAX_CUT, derive_id
from wearflow.tables.table import column_key

_LAST_INTEGER = re.compile(r"([0-9]+)[^0-9]*$")
_OTHER_FORMATS = {".dwd", ".h5", ".npy", ".wav", ".xls"}  # a tool must not vanish unannounced
_CUT_CELL = re.compile(r'(^|[,;\t])[ "]*cut[ "]*($|[,;\t])', re.IGNORECASE | re.MULTILINE)
_NOTES = re.compile(r"readme|notes?(?![a-z])|licen[cs]e", re.IGNORECASE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CutFiles:
    """A file a cut."""

    paths: dict[int, Path]
    open_cut: Callable[[Path, float | None], Recording] = open_recording

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(sorted(self.paths))

    def digest(self) -> str:
        return derive_id(*(f"{cut} {file_digest(self.paths[cut])}" for cut in self.cuts))

    def recordings(self, rate_hz: float | None) -> Iterator[tuple[int, Recording]]:
        first = None
        for cut in self.cuts:
            recording = self.open_cut(self.paths[cut], rate_hz)
            first = first or recording
            yield cut, _named_like(first, recording)


@dataclass(frozen=True)
class ToolFile:
    """One Parquet file with a `cut` column."""

    path: Path

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(sorted(self._index[0]))

    def digest(self) -> str:
        return file_digest(self.path)

    def recordings(self, rate_hz: float | None) -> Iterator[tuple[int, Recording]]:
        """Each recording can be read until the iteration ends."""
        spans, scattered = self._index
        with open_parquet(self.path) as file:
            rows = _gathered_rows(file, self._cut_column(file)) if scattered else _rows_by_group(file)
            start = 0
            for cut in self.cuts:
                first, count = spans[cut]
                read = partial(self._batches, rows, start if scattered else first, count)
                columns = arrow_columns(self.path, file.schema_arrow, read)
                recording = recording_from(Path(f"{self.path}, cut {cut}"), columns, rate_hz)
                row = {column_key(name): cell for name, cell in next(read())[:1].to_pylist()[0].items()}
                operation, part = row.get("operation"), row.get("part")
                yield (
                    cut,
                    replace(recording, operation=None if operation is None else str(operation), part=part),
                )
                start += count

    def _batches(self, rows: "_Rows", first: int, count: int) -> Iterator[pa.RecordBatch]:
        try:
            for table in rows(first, count):
                yield from table.to_batches(BATCH_ROWS)
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{self.path}: is damaged ({error}); write the file again") from error

    def _cut_column(self, file: pq.ParquetFile) -> str:
        names = [name for name in file.schema_arrow.names if column_key(name) == "cut"]
        if len(names) != 1:
            raise InputError(
                f"{self.path}: needs one column named cut; add it, or put a file a cut in signals/<tool>/"
            )
        return names[0]

    @cached_property
    def _index(self) -> tuple[dict[int, tuple[int, int]], bool]:
        """Each cut's first row and row count, and whether some cut's rows lie apart."""
        spans: dict[int, tuple[int, int]] = {}
        offset, runs, last = 0, 0, 0.0
        with open_parquet(self.path) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=[self._cut_column(file)]):
                cuts = as_floats(batch.column(0))
                wrong = np.flatnonzero(~((cuts >= 1) & (cuts <= MAX_CUT) & (cuts == np.floor(cuts))))
                if wrong.size:
                    raise InputError(
                        f"{self.path}, row {offset + wrong[0] + 1}: {cuts[wrong[0]]:g} is not a cut number; "
                        "count cuts 1, 2, 3, …"
                    )
                starts = np.flatnonzero(np.diff(cuts, prepend=0.0))
                for start, length in zip(
                    starts.tolist(), np.diff(starts, append=cuts.size).tolist(), strict=True
                ):
                    first, count = spans.get(int(cuts[start]), (offset + start, 0))
                    spans[int(cuts[start])] = first, count + length
                    runs, last = runs + (cuts[start] != last), cuts[start]
                offset += cuts.size
        if not spans:
            raise InputError(f"{self.path}: there are no samples; write the file again, or remove it")
        return spans, bool(runs > len(spans))


_Rows = Callable[[int, int], Iterable[pa.Table]]
"""Gives `count` rows from `first`."""


def _rows_by_group(file: pq.ParquetFile) -> _Rows:
    sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
    starts = np.cumsum([0, *sizes])
    read_group = lru_cache(maxsize=2)(file.read_row_group)  # a cut is read twice, and may span two groups

    def rows(first: int, count: int) -> Iterator[pa.Table]:
        while count:
            group = int(np.searchsorted(starts, first, side="right")) - 1
            table = read_group(group).slice(first - int(starts[group]), count)
            yield table
            first, count = first + table.num_rows, count - table.num_rows

    return rows


def _gathered_rows(file: pq.ParquetFile, cut_column: str) -> _Rows:
    table = file.read()
    table = table.take(np.argsort(as_floats(table[cut_column].combine_chunks()), kind="stable"))
    return lambda first, count: [table.slice(first, count)]


Signals = CutFiles | ToolFile | ToolTable


def find_signals(folder: Path) -> dict[str, Signals]:
    """The tools of a signals/ folder."""
    tools: dict[str, Signals] = {}
    for path in entries(folder):
        source: Signals
        if path.is_dir() and (paths := number_cuts(_cut_files(path))):
            tool, source = path.name, CutFiles(paths)
        elif path.suffix.lower() == ".parquet" and path.is_file():
            tool, source = path.stem, ToolFile(path)
        elif path.suffix.lower() in FORMATS and path.is_file() and not _is_note(path):
            tool, source = path.stem, ToolTable(path)
        elif path.suffix.lower() in _OTHER_FORMATS:
            raise _unknown_format(path)
        else:
            if path.is_dir():
                log.warning("%s: passed over, as no recording directly in it has a number in its name", path)
            continue
        tool = unicodedata.normalize("NFC", tool)  # macOS stores ä as two characters
        if tool in tools:
            raise InputError(f"{path}: the tool {tool!r} has signals twice in {folder}; keep one form")
        if len(tool) > 200 or not tool.isprintable():
            raise InputError(f"{path}: rename it with at most 200 printable characters")
        tools[tool] = source
    return tools


def _is_note(path: Path) -> bool:
    """A .txt file is a note, unless a line at its top has `cut` as a cell."""
    if _NOTES.match(path.name) or path.suffix.lower() != ".txt":
        return bool(_NOTES.match(path.name))
    with open_text(path, "utf-8-sig") as file:
        return not _CUT_CELL.search(file.read(FIRST_BLOCK_CHARACTERS))


def _unknown_format(path: Path) -> InputError:
    return InputError(f"{path}: not a known kind of recording; export it as one of {', '.join(FORMATS)}")


def number_cuts(paths: Iterable[Path]) -> dict[int, Path]:
    """Numbers each file by the last integer in its name."""
    numbered: dict[int, Path] = {}
    for path in paths:
        match = _LAST_INTEGER.search(path.stem)
        cut = int(match[1]) if match else 0
        if not 1 <= cut <= MAX_CUT:
            raise InputError(
                f"{path}: the last integer in the name must be the cut, from 1; rename the files"
            )
        if cut in numbered:
            raise InputError(
                f"{path}: this and {numbered[cut]} are both cut {cut}, by the last integer in their names; "
                "rename or remove one"
            )
        numbered[cut] = path
    return numbered


def _named_like(first: Recording, recording: Recording) -> Recording:
    """Features go by their channel's name, so a file that spells Fx as FX must not start new ones."""
    spelling = {column_key(name): name for name in first.channels}
    names = tuple(
        name if name in first.channels else spelling.get(column_key(name), name)
        for name in recording.channels
    )
    if not set(names) & set(first.channels):
        raise InputError(
            f"{recording.path}: has the channels {', '.join(names)}, but {first.path.name} has "
            f"{', '.join(first.channels)}; name them alike, or move the file away if it is not a cut"
        )
    return replace(recording, channels=names) if len(set(names)) == len(names) else recording


def _cut_files(folder: Path) -> list[Path]:
    """Recordings with a number in their name. Beside other kinds, .txt files are notes, unless far more."""
    files = [
        path
        for path in entries(folder)
        if path.suffix.lower() in FORMATS and _LAST_INTEGER.search(path.stem) and not _NOTES.match(path.name)
    ]
    unread = [path for path in entries(folder) if path.suffix.lower() in _OTHER_FORMATS]
    if unread and not files:
        raise _unknown_format(unread[0])
    others = [path for path in files if path.suffix.lower() != ".txt"]
    return others if 4 * len(others) >= len(files) else files
