"""A simulated machine's DAQ, camera and control, at real speed."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from connectors.instruments import Block, ControlState, Shot
from connectors.simulator.photos import MICROTOOL_MAX_VB_UM, render_microtool
from connectors.simulator.shop import Simulation
from wearflow.recordings.photo import encode_png

PIXEL_SIZE_UM = 4.0
_READ_S = 0.1
_MOST_STATES = 20  # of one read, so that a head start does not pass for a silent control


class _Simulated:
    def __init__(self, machine: Simulation) -> None:
        self._machine = machine

    def close(self) -> None:
        pass


class SimulatedDaq(_Simulated):
    def __init__(self, machine: Simulation) -> None:
        super().__init__(machine)
        self.channels, self.rate_hz = machine.process.channels, machine.process.sample_rate_hz
        self._blocks, self._given = machine.blocks(), 0
        self._unread: Block | None = None

    def read(self) -> Block | None:
        """The samples that are due, which are more than usual where the machine has a head start."""
        time = self._machine.start + timedelta(seconds=self._given / self.rate_hz)
        reads = (datetime.now(UTC) - time) // timedelta(seconds=_READ_S)
        if reads < 1 or self._machine.control_behind.is_set():
            return None
        block, count = self._unread or next(self._blocks), reads * round(_READ_S * self.rate_hz)
        due, rest = block.samples[:, :count], block.samples[:, count:]
        self._unread = replace(block, samples=rest) if rest.size else None
        self._given += due.shape[1]
        return replace(block, samples=due, time=time)


class SimulatedCamera(_Simulated):
    def read(self, trigger: bool) -> Shot | None:
        if not trigger:
            return None
        now = datetime.now(UTC)
        wear_um, seed = self._machine.worn_edge(now)
        render = render_microtool(min(wear_um, MICROTOOL_MAX_VB_UM), seed, pixel_size_um=PIXEL_SIZE_UM)
        return Shot(encode_png(render.photo), now)


class SimulatedControl(_Simulated):
    def __init__(self, machine: Simulation) -> None:
        super().__init__(machine)
        self._states = machine.control_states()
        self._next = next(self._states)

    def read(self) -> list[ControlState]:
        now, due = datetime.now(UTC), list[ControlState]()
        while self._next.time <= now and len(due) < _MOST_STATES:
            due.append(self._next)
            self._next = next(self._states)
        if not due:
            self._machine.control_behind.clear()
        return due

    def close(self) -> None:
        self._machine.control_behind.clear()
