"""`wearflow up` on a log, with five machines of seven channels at 50 kHz: its cores, and the log's size.

The DAQs play simulated passes in real time, and give no cut numbers. All processes count, with a model in
force and the dashboard serving. The limit is low, so that the size can level off within the run.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from plant import CHANNELS, PROCESS, RATE_HZ, one_pass
from shop import trained_model
from timing import Result, note

from connectors.topics import open_topics
from wearflow.force import model
from wearflow.records.results import WearRecord
from wearflow.settings import load_settings

MACHINES = 5
LIMIT_MB = 3000
MEASURED_S = 40.0
PASS_S = PROCESS.cut_s + PROCESS.air_s

DAQ = f"""
import pathlib, time
import numpy as np

class Daq:
    channels, rate_hz = {CHANNELS}, {RATE_HZ}

    def __init__(self):
        self.blocks = np.hsplit(np.load(pathlib.Path(__file__).with_name("pass.npy")), {round(10 * PASS_S)})
        self.sent, self.started_s = 0, time.monotonic()

    def read(self):
        self.sent += 1
        time.sleep(max(self.started_s + self.sent / 10 - time.monotonic(), 0))
        return self.blocks[(self.sent - 1) % len(self.blocks)]
"""
MACHINE = f"""
daq = {{ driver = "python", factory = "paced:Daq" }}
flutes = {PROCESS.flutes}
conditions = {{ spindle_rpm = {PROCESS.spindle_rpm} }}
"""


def _write_plant(folder: Path) -> Path:
    model.save(trained_model(), folder / "force.model")
    np.save(folder / "pass.npy", one_pass())
    (folder / "paced.py").write_text(DAQ)
    machines = "".join(f"[machines.mill-{n}]{MACHINE}" for n in range(MACHINES))
    (folder / "w.toml").write_text(
        f'log = "w.db"\nlog_limit_mb = {LIMIT_MB}\nmodels = ["force.model"]\n{machines}'
    )
    return folder / "w.toml"


def _cpu_s(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        config = _write_plant(folder := Path(scratch))
        topics = open_topics(load_settings(config))

        def cuts() -> int:
            return len(
                {(r.tool, r.cut) for r in topics.read_records("wear", WearRecord) if r.source == "cut"}
            )

        def size_mb() -> float:
            return sum(path.stat().st_size for path in folder.glob("w.db*")) / 1e6

        command = [
            sys.executable,
            "-m",
            "wearflow_app",
            "up",
            "--config",
            config,
            "--port",
            "0",
            "--no-browser",
        ]
        up = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        try:
            started_s = time.monotonic()
            while cuts() < 6 * MACHINES:  # by then the samples fill their share of the log
                assert time.monotonic() - started_s < 240 and up.poll() is None, "the cuts did not come"
                time.sleep(1)
            processes, sizes_mb = [up, *up.children(recursive=True)], []
            before, cpu_before_s, started_s = cuts(), _cpu_s(processes), time.monotonic()
            while time.monotonic() - started_s < MEASURED_S:
                sizes_mb.append(size_mb())
                time.sleep(0.5)
            cores = (np.array(_cpu_s(processes)) - cpu_before_s) / (time.monotonic() - started_s)
            memory_mb = sum(process.memory_info().rss for process in processes) / 1e6
            assert cuts() - before >= MACHINES * (MEASURED_S / PASS_S - 1), "the flows fell behind"
        finally:
            for process in (*up.children(recursive=True), up):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            said = up.communicate()[1].decode()
    assert "lost" not in said and "again" not in said, said
    half = len(sizes_mb) // 2
    note(f"cores by process, `up` itself first: {np.round(cores, 3).tolist()}; {memory_mb:.0f} MB of memory")
    note(f"the largest log in each half: {max(sizes_mb[:half]):.0f}, {max(sizes_mb[half:]):.0f} MB")
    yield Result("one_pc_five_machines", None, float(cores.sum()), None, "cores")
    growth = (max(sizes_mb[half:]) - max(sizes_mb[:half])) / (MEASURED_S / 2)
    yield Result("one_pc_log_growth", None, growth, None, "MB a second, of 7 written")
