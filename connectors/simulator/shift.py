"""A simulated stretch of a shift as one recording, at whose end a tool snaps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from connectors.simulator.milling import Floats, SimulatedTool, air_noise
from connectors.simulator.program import BRACKET, ProgramTool

PARTS = 10
"""In the last of them, the first tool snaps halfway through its second cut, and makes its third in air."""
_POCKETS = BRACKET.pockets[:2]
_PROCESS = _POCKETS[0].process


def write_shift(path: Path, seed: int) -> None:
    """Two tools make the parts. Beside the signals stand a control's `cutting` and `tool_number`."""
    offsets = SimulatedTool("", _PROCESS, seed).amplifier_offsets(0.0)[:, None]
    signals, gates, numbers = zip(*_stretches(seed), strict=True)
    counts = [signal.shape[1] for signal in signals]
    columns = {
        "time_s": np.arange(sum(counts)) / _PROCESS.sample_rate_hz,
        **dict(zip(_PROCESS.channels, (np.hstack(signals) + offsets).astype(np.float32), strict=True)),
        "cutting": np.repeat(np.array(gates, np.int8), counts),
        "tool_number": np.repeat(np.array(numbers, np.int8), counts),
    }
    pq.write_table(pa.table(columns), path, use_dictionary=["cutting", "tool_number"])


def _stretches(seed: int) -> Iterator[tuple[Floats, bool, int]]:
    """Air and cuts in turn, each with its gate and its tool number."""
    random, air_samples = np.random.default_rng(seed), round(_PROCESS.air_s * _PROCESS.sample_rate_hz / 2)
    for part in range(PARTS):
        last = part == PARTS - 1
        for pocket in _POCKETS[:1] if last else _POCKETS:
            number, each = int(pocket.number), len(pocket.operations)
            tool = ProgramTool(pocket, 1000 * seed + 500 + number)
            for index in range(each):
                signal = tool.cut_signal(part * each + index + 1).astype(np.float64)
                if last and index:
                    snap = signal.shape[1] // 2 if index == 1 else 0
                    signal[:, snap:] = air_noise(signal.shape[1] - snap, random)
                yield air_noise(air_samples, random), False, number
                yield signal, True, number
                yield air_noise(air_samples, random), False, number
