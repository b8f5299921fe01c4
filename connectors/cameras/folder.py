"""A microscope that only saves files, as a camera that fires by itself."""

import logging
import os
from datetime import UTC, datetime
from pathlib import Path

from connectors.instruments import Shot
from connectors.watched_folder import WatchedFolder
from wearflow.errors import InputError
from wearflow.recordings.photo import MAX_PHOTO_BYTES, PHOTO_SUFFIXES, decode_photo
from wearflow.settings.machines import FolderCamera

log = logging.getLogger("wearflow.acquire")


class FolderSource:
    def __init__(self, settings: FolderCamera, memory: Path) -> None:
        self._folder = WatchedFolder(settings.path, PHOTO_SUFFIXES, memory)
        self._given: Path | None = None

    def read(self, trigger: bool) -> Shot | None:
        """The file's own bytes. It counts as sent only at the next call, so a crash loses no photo."""
        if self._given:
            self._folder.done(self._given)
            self._given = None
        path = self._folder.next()
        if path is None:
            return None
        try:
            with path.open("rb") as file:
                data = file.read(MAX_PHOTO_BYTES + 1)
                saved = datetime.fromtimestamp(os.fstat(file.fileno()).st_mtime, UTC)
        except FileNotFoundError:
            return None
        self._given = path
        try:
            decode_photo(data)
        except InputError as error:
            # If its writer has only paused, the whole file is other content, and comes in its turn.
            log.warning("%s: not sent unless it changes: %s", path, error)
            return None
        return Shot(data, saved, os.fsencode(path.name).decode(errors="replace"))

    def close(self) -> None:
        """Nothing is held open."""
