"""Keeping one control's nodes or registers at the present verdict."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from typing import Any, Protocol

from wearflow import metrics
from wearflow.settings.outputs import ModbusOutput, Output, Signal
from wearflow_app.outputs.verdict import Verdict

HEARTBEAT_S = 1.0
"""Everything is written this often, as the control may have been restarted. A change is written at once."""
_HEARTBEAT_WRAPS = 2**15
_STALLED_S = 15.0

log = logging.getLogger("wearflow.outputs")


class Writer(Protocol):
    """A connection to a control. Making one connects; any error closes it, and a new one is made."""

    def read(self, signal: Signal) -> Any: ...

    def write(self, signal: Signal, value: float) -> None: ...

    def close(self) -> None: ...


def writer_class(output: Output) -> Callable[[Any], Writer]:
    """Each library is imported only if it is used. One that is missing raises `InputError`."""
    if isinstance(output, ModbusOutput):
        from connectors.modbus.writer import ModbusWriter

        return ModbusWriter
    from connectors.opcua.writer import OpcUaWriter

    return OpcUaWriter


class Signaller:
    """It writes only when it is offered a verdict, so the heartbeat stops if the judging does."""

    def __init__(self, label: str, output: Output) -> None:
        self.label, self._output, self._connect = label, output, writer_class(output)
        self._verdict, self._offered = Verdict(doubt="Starting."), threading.Event()

    def offer(self, verdict: Verdict) -> None:
        """Returns at once. Nothing is queued: after an outage, only the newest is written."""
        self._verdict = verdict
        self._offered.set()

    def run(self, stop: threading.Event) -> None:
        """One connection, until it fails or `stop` is set."""
        with contextlib.closing(self._connect(self._output)) as writer:
            log.info("%s is connected", self.label)
            written, beats, beat_s = None, 0, 0.0
            self._offered.clear()
            while not stop.is_set():
                if not self._offered.wait(0.2):
                    continue
                self._offered.clear()
                verdict, beating = self._verdict, time.monotonic() >= beat_s
                if beating or verdict != written:
                    self._write(writer, verdict.writes())
                    written = verdict
                if beating:
                    beats, beat_s = (beats + 1) % _HEARTBEAT_WRAPS, time.monotonic() + HEARTBEAT_S
                    self._write(writer, [("heartbeat", beats)])
                    metrics.mark_up(self.label, _STALLED_S)
            self._write(writer, Verdict(doubt="Stopped.").writes())

    def _write(self, writer: Writer, writes: list[tuple[Signal, float]]) -> None:
        for signal, value in writes:
            if signal in self._output.places:
                writer.write(signal, value)
