"""A tool's signals, in one file or with a file a cut. Either way, each cut becomes a `Recording`."""

import logging
import mimetypes
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from wearflow.datasets.folder import entries
from wearflow.datasets.recorded_cut import RecordedCut, recorded_cut
from wearflow.datasets.tool_table import ToolTable
from wearflow.errors import InputError
from wearflow.recordings.chunking import file_digest
from wearflow.recordings.columns import Column, ReadOptions
from wearflow.recordings.reader import FORMATS, Recording, read_columns
from wearflow.recordings.text_body import HEAD_CHARACTERS
from wearflow.records.base import MAX_CUT, derive_id
from wearflow.tables.table import column_key
from wearflow.tables.text import open_text

_LAST_INTEGER = re.compile(r"([0-9]+)[^0-9]*$")
_PLAINLY_RECORDINGS = FORMATS.keys() - {".txt", ".dat", ".asc"}
_CUT_CELL = re.compile(r'(^|[,;\t|])[ "#]*cut[ "]*($|[,;\t|])', re.IGNORECASE | re.MULTILINE)
_NOTES = re.compile(r"readme|notes?(?![a-z])|licen[cs]e|.*\.(md|pdf|docx?|tdms_index)$", re.IGNORECASE)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CutFiles:
    """A file a cut."""

    paths: dict[int, Path]
    options: ReadOptions
    channels: tuple[str, ...] = ()
    """The names of the columns, where the files are known to have none."""

    @property
    def cuts(self) -> tuple[int, ...]:
        return tuple(sorted(self.paths))

    def digest(self) -> str:
        return derive_id(*(f"{cut} {file_digest(self.paths[cut])}" for cut in self.cuts))

    def recordings(self, rate_hz: float | None) -> Iterator[RecordedCut]:
        first = columns = None
        for cut in self.cuts:
            path = self.paths[cut]
            columns = read_columns(path, self.options, like=columns)
            if self.channels:
                if len(columns.columns) != len(self.channels):
                    raise InputError(
                        f"{path}: {len(columns.columns)} columns, not {len(self.channels)}; "
                        "unpack the file again, or put data of your own in signals/<tool>/"
                    )
                columns = replace(columns, columns=tuple(map(Column, self.channels)), named=True)
            found = recorded_cut(path, cut, columns, rate_hz, self.options)
            first = first or found.recording
            yield replace(found, recording=_named_like(first, found.recording))


Signals = CutFiles | ToolTable


def find_signals(folder: Path, options: ReadOptions) -> dict[str, Signals]:
    """The tools of a signals/ folder."""
    tools: dict[str, Signals] = {}
    for path in entries(folder):
        source: Signals
        if path.is_dir() and (paths := number_cuts(_cut_files(path))):
            tool, source = path.name, CutFiles(paths, options)
        elif path.is_dir():
            log.warning("%s: passed over, as no recording directly in it has a number in its name", path)
            continue
        elif _is_note(path):
            continue
        elif path.suffix.lower() in _PLAINLY_RECORDINGS or _names_cuts(path, options.encoding):
            tool, source = path.stem, ToolTable(path, options)
        else:
            log.warning("%s: passed over, as it is no text with a column named cut", path)
            continue
        tool = unicodedata.normalize("NFC", tool)  # macOS stores ä as two characters
        if tool in tools:
            raise InputError(f"{path}: the tool {tool!r} has signals twice in {folder}; keep one form")
        if len(tool) > 200 or not tool.isprintable():
            raise InputError(f"{path}: rename it with at most 200 printable characters")
        tools[tool] = source
    return tools


def _is_note(path: Path) -> bool:
    """A text about the trial, or a photo or film of it."""
    kind = mimetypes.types_map.get(path.suffix.lower(), "")
    return bool(_NOTES.match(path.name)) or kind.startswith(("image/", "video/"))


def _names_cuts(path: Path, encoding: str | None) -> bool:
    """Whether a line at the file's top has `cut` as a cell. UTF-16 counts, to be refused with its cure."""
    with open_text(path, encoding) as file:
        return bool(
            _CUT_CELL.search(file.read(HEAD_CHARACTERS).translate({0: None, 0xFEFF: None, 0xFFFD: None}))
        )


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
    units = {new: recording.units[old] for new, old in zip(names, recording.channels, strict=True)}
    return replace(recording, channels=names, units=units) if len(units) == len(names) else recording


def _cut_files(folder: Path) -> list[Path]:
    """Recordings with a number in their name.

    Of other extensions, the commonest is taken for text recordings, but only if it far outnumbers the rest.
    """
    files = [p for p in entries(folder) if p.is_file() and _LAST_INTEGER.search(p.stem) and not _is_note(p)]
    plain = [path for path in files if path.suffix.lower() in _PLAINLY_RECORDINGS]
    others = Counter(path.suffix.lower() for path in files if path.suffix.lower() not in _PLAINLY_RECORDINGS)
    suffix = max(
        others, key=lambda suffix: (suffix in FORMATS and others[suffix], others[suffix]), default=""
    )
    if others[suffix] <= 3 * len(plain):
        return plain
    return plain + [path for path in files if path.suffix.lower() == suffix]
