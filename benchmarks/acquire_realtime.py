"""Seven channels at 50 kHz through `acquire`, spool and all, until the broker has confirmed them.

The signal has a cut every five seconds. It is sent as samples, and then as cuts measured at the machine.
"""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from plant import CHANNELS, PROCESS, RATE_HZ, one_pass, scratch_topics
from timing import Result, note

from connectors.acquire.service import acquire
from connectors.topics import open_topics
from wearflow.settings import Settings

SIGNAL_S = 200


class Firehose:
    """A DAQ that never waits."""

    channels, rate_hz, started_s = CHANNELS, RATE_HZ, 0.0

    def __init__(self) -> None:
        self._blocks = np.hsplit(one_pass(), 50) * (SIGNAL_S // 5)
        Firehose.started_s = time.perf_counter()

    def read(self) -> np.ndarray:
        if not self._blocks:
            raise EOFError
        return self._blocks.pop()


def measure() -> Iterator[Result]:
    timed(at_machine=True)  # a first run may compile the kernels
    for name, at_machine in (("acquire_realtime", False), ("acquire_at_machine", True)):
        took_s, sent_bytes = timed(at_machine)
        note(f"{name}: {sent_bytes / SIGNAL_S * 86_400 / 1e9:.3g} GB a day")
        yield Result(name, None, took_s, None, f"s for {SIGNAL_S} s of signal")


def timed(at_machine: bool) -> tuple[float, int]:
    messages = SIGNAL_S // 5 if at_machine else 10 * SIGNAL_S + 1
    with scratch_topics() as kafka, tempfile.TemporaryDirectory() as spool:
        daq = {"driver": "python", "factory": f"{__name__}:Firehose"}
        machine = {"daq": daq, "conditions": PROCESS.conditions, "flutes": PROCESS.flutes}
        machines = {"mill": {**machine, "measure_at_machine": at_machine}}
        settings, sizes = Settings(kafka=kafka, machines=machines, spool=spool), []
        acquire(settings, threading.Event())
        took_s = time.perf_counter() - Firehose.started_s
        with closing(open_topics(settings).follower(["samples"])) as follower:
            while not follower.caught_up:
                sizes += [len(value) for _, value in follower.poll()]
    assert len(sizes) == messages, f"{len(sizes)} of {messages} messages arrived"
    return took_s, sum(sizes)
