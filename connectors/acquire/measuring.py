"""The force flow's first stage, run at the machine, so that it sends cuts and alarms in place of samples."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from connectors.datasets import sample_message
from connectors.state_file import ArrayStateFile
from wearflow.errors import InputError
from wearflow.force.own_functions import load_functions
from wearflow.force.watching import CUT_WINDOWS, MachineWatcher, WatcherState
from wearflow.records.alarms import Alarm
from wearflow.records.events import ToolEvent
from wearflow.records.message import Message
from wearflow.records.samples import SampleChunk
from wearflow.settings import Settings
from wearflow.settings.catalogue import watch_rules

_MOST_WAITING_BYTES = 256_000_000

log = logging.getLogger("wearflow.acquire")


class MachineMeasurer:
    """Windows one machine's chunks with the flow's own `MachineWatcher`, whose state it keeps in a file.

    It works in a thread of its own, so that a slow disk or a kernel's first compiling never holds up the DAQ.
    """

    def __init__(
        self, name: str, settings: Settings, path: Path, put: Callable[[str, list[Message]], None]
    ) -> None:
        self._name, self._put, self._interval_s = name, put, settings.snapshot_interval_s
        self._file, self._saved_s = ArrayStateFile(path, CUT_WINDOWS, WatcherState()), time.monotonic()
        own = load_functions(settings.own_features, live=True)
        self._watcher = MachineWatcher(watch_rules(settings), self._file.saved, own)
        self._thread = ThreadPoolExecutor(1, f"{name} measuring")
        self._waiting: deque[tuple[Future[None], int]] = deque()
        self._waiting_bytes = 0

    def take(self, chunks: list[SampleChunk]) -> None:
        """At a stream's end it returns only when all is measured, spooled and saved."""
        size, ends = sum(c.samples.nbytes for c in chunks), any(c.header.end_of_stream for c in chunks)
        self._waiting.append((self._thread.submit(self._measure, chunks, ends), size))
        self._waiting_bytes += size
        while self._waiting and (
            ends or self._waiting[0][0].done() or self._waiting_bytes > _MOST_WAITING_BYTES
        ):
            work, size = self._waiting.popleft()
            self._waiting_bytes -= size
            work.result()

    def hear_event(self, event: ToolEvent) -> None:
        """It needs no saving, since each start hears all events again."""
        if event.changes_reference and event.machine == self._name:
            self._thread.submit(self._watcher.push, event)

    def _measure(self, chunks: list[SampleChunk], ends: bool) -> None:
        for chunk in chunks:
            try:
                results = self._watcher.push(chunk)
            except InputError as error:
                log.error("%s", error)
                continue
            for result in results:
                if isinstance(result, Alarm):
                    self._put("alarms", [Message(result.tool, result.model_dump_json().encode())])
                else:
                    self._put("samples", [sample_message(result)])
        # Only now, so that a kill may repeat a result but cannot lose one.
        if ends or time.monotonic() - self._saved_s >= self._interval_s:
            self._file.save(self._watcher.state)
            self._saved_s = time.monotonic()
