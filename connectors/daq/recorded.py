"""Recordings as a DAQ: one file at real speed, or every new file of a folder at full speed."""

import json
import logging
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from connectors.instruments import Block
from connectors.watched_folder import WatchedFolder
from wearflow.errors import InputError
from wearflow.recordings.chunking import file_digest, pieces, start_time
from wearflow.recordings.reader import FORMATS, Recording, open_recording
from wearflow.records.base import derive_id
from wearflow.records.roles import Role
from wearflow.settings.machines import RecordedDaq
from wearflow.tables.text import known_encoding

_BLOCK_S = 0.1
_MAX_WAIT_S = 0.5
_IDLE_S = 0.1

log = logging.getLogger("wearflow.acquire")


class RecordingDaq:
    def __init__(self, settings: RecordedDaq) -> None:
        recording = _open(settings.path, settings)
        self.channels, self.rate_hz, self.roles = recording.channels, recording.rate_hz, recording.roles
        self._blocks = _blocks(recording, max(round(_BLOCK_S * self.rate_hz), 1))
        self._next: Block | None = next(self._blocks)
        self._played = 0
        self._began: float | None = None

    def read(self) -> Block | None:
        if (block := self._next) is None:
            raise EOFError
        if self._began is None:
            self._began = time.monotonic()
        end = self._played + block.lost_before + block.samples.shape[1]
        wait_s = self._began + end / self.rate_hz - time.monotonic()
        time.sleep(min(max(wait_s, 0.0), _MAX_WAIT_S))
        if wait_s > _MAX_WAIT_S:
            return None
        try:
            self._played, self._next = end, next(self._blocks, None)
        except InputError as error:
            # Passed on, it would have the file played again and again, and its cuts counted each time.
            log.error("%s", error)
            self._next = None
            return replace(block, ends_stream=True)
        return block

    def close(self) -> None:
        self._blocks, self._next = iter(()), None


class FolderDaq:
    """`channels`, `rate_hz` and `roles` describe the block that `read` last gave."""

    def __init__(self, settings: RecordedDaq, memory: Path) -> None:
        known_encoding(settings.encoding or "utf-8")  # a fault of the settings, and not of each file
        self._settings = settings
        self._folder = WatchedFolder(settings.path, FORMATS, memory)
        self.channels, self.rate_hz = settings.channels, settings.sample_rate_hz or 0.0
        self.roles: dict[str, Role] = {}
        self._refusals = memory.with_name(f"{memory.name}.refused")
        self._steps = self._watch()

    def read(self) -> Block | None:
        return next(self._steps, None)

    def close(self) -> None:
        self._steps = iter(())

    def _watch(self) -> Iterator[Block | None]:
        # The fault may have lain in the settings, such as a missing rate, so other settings try a file again.
        settings = self._settings.model_dump_json(exclude={"path"})
        refused: dict[str, str] = json.loads(self._refusals.read_bytes()) if self._refusals.exists() else {}
        for name in [name for name, tried in refused.items() if tried != settings]:
            path = self._settings.path / name
            if path.is_file() and not (yield from self._play(path)):
                refused[name] = settings
            else:
                del refused[name]
            self._save(refused)
        while True:
            if (found := self._folder.next()) is None:
                time.sleep(_IDLE_S)
                yield None
                continue
            if not (yield from self._play(found)):
                refused[found.name] = settings
                self._save(refused)
            # Only now, at the read after its last block, is the file safe.
            self._folder.done(found)

    def _save(self, refused: dict[str, str]) -> None:
        draft = self._refusals.with_suffix(".draft")
        draft.write_text(json.dumps(refused))
        draft.replace(self._refusals)

    def _play(self, path: Path) -> Generator[Block | None, None, bool]:
        """Returns whether the file was a recording."""
        try:
            recording, stream, start = yield from self._survey(path)
        except InputError as error:
            file_digest(path)  # raises if the share has dropped, which is no fault of the file
            log.error("%s; the file is passed over", error)
            yield None
            return False
        self.channels, self.rate_hz, self.roles = recording.channels, recording.rate_hz, recording.roles
        offset = 0
        for block in _blocks(recording):
            offset += block.lost_before
            yield replace(block, stream=stream, time=start + timedelta(seconds=offset / self.rate_hz))
            offset += block.samples.shape[1]
        return True

    def _survey(self, path: Path) -> Generator[None, None, tuple[Recording, str, datetime]]:
        """Reads the file through, for its length, and so that nothing is sent of one that is damaged."""
        recording = _open(path, self._settings)
        length = 0
        for offset, samples in pieces(recording):
            length = offset + samples.shape[1]
            yield None
        stream = derive_id(file_digest(path), repr((recording.rate_hz, recording.channels)))
        return recording, stream, start_time(path, length / recording.rate_hz)


def _open(path: Path, settings: RecordedDaq) -> Recording:
    recording = open_recording(
        path,
        settings.sample_rate_hz,
        settings.channels,
        time_column=settings.time_column,
        header_row=settings.header_row,
        encoding=settings.encoding,
    )
    log.info("%s: %s", path, recording.describe())
    return recording


def _blocks(recording: Recording, size: int | None = None) -> Iterator[Block]:
    held, end = None, 0
    for offset, samples in pieces(recording, size):
        if held:
            yield held
        held, end = Block(samples, lost_before=offset - end), offset + samples.shape[1]
    if held:
        yield replace(held, ends_stream=True)
