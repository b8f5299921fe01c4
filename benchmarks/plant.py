"""Topics of their own on the broker of `make kafka`, and a machine's worth of signal."""

import uuid
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager

import numpy as np

from connectors.kafka import cluster
from connectors.simulator.milling import Process, SimulatedTool
from wearflow.settings import KafkaSettings, load_settings

RATE_HZ = 50_000
PROCESS = Process(sample_rate_hz=RATE_HZ, spindle_rpm=10_400, cut_s=4.0, air_s=1.0)
CHANNELS = (*PROCESS.channels, "vibration_2_g", "vibration_3_g")


def seven_channels(signal: np.ndarray) -> np.ndarray:
    return np.vstack([signal, 0.8 * signal[3], 1.2 * signal[3]])


def one_pass() -> np.ndarray:
    """A second of air and a cut of four."""
    return seven_channels(SimulatedTool("bench", PROCESS, 0).pass_signal(10))


@contextmanager
def scratch_topics() -> Iterator[KafkaSettings]:
    kafka = load_settings().kafka.model_copy(update={"topic_prefix": f"bench-{uuid.uuid4().hex[:12]}"})
    cluster.ensure_topics(kafka)
    try:
        yield kafka
    finally:
        admin = cluster.admin_client(kafka)
        wait(admin.delete_topics([cluster.topic_name(kafka, topic) for topic in cluster.TOPICS]).values())
