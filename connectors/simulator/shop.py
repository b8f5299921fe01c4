"""A simulated shop: machines that cut without a pause and get a new tool when one is worn out."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from connectors.simulator.milling import Process, SimulatedTool
from wearflow.records.base import derive_id
from wearflow.records.samples import ChunkHeader, SampleChunk


@dataclass(frozen=True)
class SimulatedMachine:
    number: int
    process: Process

    def tool(self, serial: int) -> SimulatedTool:
        name = f"T{self.number}-{serial:03d}"
        return SimulatedTool(name, self.process, int(derive_id(name), 16) % 2**32)

    def chunks(self, start: datetime) -> Iterator[SampleChunk]:
        """An endless stream of 100 ms chunks with no cut numbers, so the flow must find the cuts."""
        process, first_sample = self.process, 0
        chunk_samples = round(process.sample_rate_hz / 10)
        for serial in itertools.count(1):
            tool = self.tool(serial)
            passes = (tool.pass_signal(cut) for cut in range(1, process.life_cuts + 1))
            for signal in itertools.chain(passes, [tool.air_signal(process.life_cuts + 1)]):
                for at in range(0, signal.shape[1], chunk_samples):
                    header = ChunkHeader(
                        machine=f"mill-{self.number}",
                        stream=start.isoformat(),
                        tool=tool.name,
                        conditions=process.conditions,
                        first_sample=first_sample,
                        time=start + timedelta(seconds=first_sample / process.sample_rate_hz),
                        sample_rate_hz=process.sample_rate_hz,
                        channels=process.channels,
                        flutes=process.flutes,
                    )
                    chunk = SampleChunk(header, signal[:, at : at + chunk_samples])
                    first_sample += chunk.samples.shape[1]
                    yield chunk
