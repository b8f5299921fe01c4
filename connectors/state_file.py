"""A state in a file that outlasts a kill or a power cut."""

import json
import logging
import os
from pathlib import Path
from typing import Generic, TypeVar

from wearflow.errors import InputError
from wearflow.storage.codec import Format
from wearflow.storage.modelfile import pack, read_model, unpack

T = TypeVar("T")

log = logging.getLogger("wearflow")


class StateFile(Generic[T]):
    """On a full disk the state lives on in the process, and is written once there is room.

    With no path, it is never written.
    """

    def __init__(self, path: Path | None, format: Format[T], empty: T) -> None:
        self._path, self._format, self.failing = path, format, False
        try:
            self.saved = self._unpacked(path) if path and path.exists() else empty
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} cannot be read ({error}); restore it, or remove it to begin anew"
            ) from None

    def save(self, state: T) -> None:
        if state is self.saved or self._path is None:
            self.saved = state
            return
        draft = self._path.with_suffix(".part")
        try:
            with draft.open("wb") as file:
                file.write(self._packed(state))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            if not self.failing:
                log.error("cannot write %s, and will try again: %s", self._path, error.strerror)
            self.failing = True
        else:
            self.saved, self.failing = state, False

    def _packed(self, state: T) -> bytes:
        return json.dumps(self._format.encode(state)).encode()

    def _unpacked(self, path: Path) -> T:
        return self._format.decode(json.loads(path.read_bytes()))


class ArrayStateFile(StateFile[T]):
    """For a state that holds arrays. It is laid out as a model's file is, so reading it runs no code."""

    def _packed(self, state: T) -> bytes:
        return pack(self._format.kind, self._format, state).to_bytes()

    def _unpacked(self, path: Path) -> T:
        return unpack(read_model(path), self._format)
