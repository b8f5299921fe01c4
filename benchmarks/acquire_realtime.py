"""Seven channels at 50 kHz through `acquire`, spool and all, until the broker has confirmed them."""

import tempfile
import threading
import time
from collections.abc import Iterator

import numpy as np
from plant import CHANNELS, RATE_HZ, one_pass, scratch_topics
from timing import Result

from connectors.acquire.service import acquire
from connectors.kafka.history import Follower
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
    with scratch_topics() as kafka, tempfile.TemporaryDirectory() as spool:
        machines = {"mill": {"daq": {"driver": "python", "factory": f"{__name__}:Firehose"}}}
        acquire(Settings(kafka=kafka, machines=machines, spool=spool), threading.Event())
        took_s = time.perf_counter() - Firehose.started_s
        follower, chunks = Follower(kafka, ["samples"]), 0
        while not follower.caught_up:
            chunks += len(follower.poll())
        follower.close()
    assert chunks == 10 * SIGNAL_S + 1, f"only {chunks} chunks arrived"
    yield Result("acquire_realtime", None, took_s, None, f"s for {SIGNAL_S} s of signal")
