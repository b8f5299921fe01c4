"""A simulated machine's DAQ, camera and control, at real speed."""

from datetime import UTC, datetime, timedelta

from connectors.instruments import Block, ControlState, Shot
from connectors.simulator.photos import render_microtool
from connectors.simulator.shop import SimulatedMachine
from wearflow.recordings.photo import encode_png

PIXEL_SIZE_UM = 4.0


class _Simulated:
    def __init__(self, machine: SimulatedMachine) -> None:
        self._machine = machine

    def close(self) -> None:
        pass


class SimulatedDaq(_Simulated):
    def __init__(self, machine: SimulatedMachine) -> None:
        super().__init__(machine)
        self.channels, self.rate_hz = machine.process.channels, machine.process.sample_rate_hz
        self._blocks, self._given = machine.blocks(), 0

    def read(self) -> Block | None:
        time = self._machine.start + timedelta(seconds=self._given / self.rate_hz)
        if time + timedelta(seconds=0.1) > datetime.now(UTC):
            return None
        samples = next(self._blocks)
        self._given += samples.shape[1]
        return Block(samples, time=time)


class SimulatedCamera(_Simulated):
    def read(self, trigger: bool) -> Shot | None:
        if not trigger:
            return None
        now = datetime.now(UTC)
        serial, cuts = self._machine.at(now)
        tool = self._machine.tool(serial)
        render = render_microtool(
            float(tool.wear_um(cuts).max()), tool.seed + cuts, pixel_size_um=PIXEL_SIZE_UM
        )
        return Shot(encode_png(render.photo), now)


class SimulatedControl(_Simulated):
    _serial = -1

    def read(self) -> list[ControlState]:
        machine, process = self._machine, self._machine.process
        serials = range(self._serial + 1, machine.at(datetime.now(UTC))[0] + 1)
        self._serial += len(serials)
        feed_mm_per_min = process.feed_mm_per_tooth * process.flutes * process.spindle_rpm
        return [
            ControlState(
                machine.start + n * machine.tool_period,
                "1",
                machine.tool(n).name,
                process.spindle_rpm,
                feed_mm_per_min,
            )
            for n in serials
        ]
