"""The topics in the embedded log."""

import os
import shutil
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from connectors.acquire.spool import Spool
from connectors.log.file import LogFile, exists
from connectors.log.forwarder import LogForwarder
from connectors.log.history import LogBackwardReader, LogFollower
from connectors.log.retention import Retention, usage
from connectors.log.writer import (
    TRANSACTION_BYTES,
    LogWriter,
    open_for_writing,
    require_open,
    require_own_state,
)
from connectors.topics import Topics, TopicsError
from connectors.topics.catalogue import RAW, FlowName
from wearflow.settings import Settings

if TYPE_CHECKING:
    from connectors.topics.source import FlowInputs


class LogTopics(Topics):
    part = "log"

    def __init__(self, settings: Settings) -> None:
        assert settings.log
        self._settings, self._path, self.where = settings, settings.log, f"the log {settings.log}"

    def writer(self, topic: str, patience_s: float | None = None) -> LogWriter:
        return LogWriter(self._settings, topic, patience_s)

    def follower(self, topics: Sequence[str], start: str | None = None) -> LogFollower:
        return LogFollower(self._path, topics, start)

    def backward_reader(self) -> LogBackwardReader:
        return LogBackwardReader(self._path)

    def forwarder(self, spool: Spool, stop: threading.Event) -> LogForwarder:
        return LogForwarder(self._settings, self.where, spool, stop)

    def flow_inputs(self, flow: FlowName) -> "FlowInputs":
        from connectors.log.source import LogInputs  # only flows load Bytewax

        return LogInputs(self._path, self._settings, flow)

    def require_answer(self, timeout_s: float = 0.0) -> None:
        """A file is never out of reach. One that cannot be used says so when it is opened."""

    def require_flow_access(self, flow: str) -> None:
        with closing(open_for_writing(self._settings)) as file, file.writing() as db:
            require_open(db, self._path)

    def warning(self) -> str | None:
        if not exists(self._path):
            return None
        with closing(LogFile(self._path)) as file, file.reading() as db:
            return Retention(file, self._settings).warning(usage(db))

    def checks(self) -> dict[str, Callable[[], str]]:
        return {"log": self._check}

    def _check(self) -> str:
        if not exists(self._path):
            require_own_state(self._settings, None)
            folder = next(parent for parent in self._path.absolute().parents if parent.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise TopicsError(f"cannot make the log {self._path}: {folder} is no folder to write in")
            return f"{self._path} will be made at the first start"
        with closing(open_for_writing(self._settings)) as file, file.writing() as db:
            require_open(db, self._path)
            retention, now = Retention(file, self._settings), usage(db)
            retention.trim(db, RAW[0], TRANSACTION_BYTES)
            fault = retention.refusal(db, RAW[0], TRANSACTION_BYTES) or retention.warning(now)
            db.rollback()  # it was only a trial
        if fault:
            raise TopicsError(str(fault))
        return (
            f"{self._path} holds {now.history / 1e6:,.0f} MB of history and {now.raw / 1e6:,.0f} MB of "
            f"samples and photos; its limit is {self._settings.log_limit_mb:,.0f} MB, and its disk has "
            f"{shutil.disk_usage(self._path).free / 1e6:,.0f} MB free"
        )
