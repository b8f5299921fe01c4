"""One machine's control, followed into its timeline and, where there is no DAQ, into cuts."""

import uuid
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from connectors.acquire.timeline import Timeline
from connectors.control.cuts import ControlCut, CutsState, find_cuts
from connectors.control.program import Run, execution_of, tool_of
from connectors.control.tuning import TUNING
from connectors.instruments import Control, ControlState
from wearflow.records.heartbeats import Execution
from wearflow.records.roles import Role
from wearflow.records.samples import MeasuredCut
from wearflow.settings.machines import Machine

_TICK = timedelta(microseconds=1)
_SET_BACK = timedelta(seconds=1)


class ControlFollower:
    def __init__(
        self,
        name: str,
        machine: Machine,
        timeline: Timeline,
        send: Callable[[MeasuredCut], None],
        stream: str | None = None,
    ) -> None:
        self._name, self._machine, self._timeline, self._send = name, machine, timeline, send
        self._stream, self._cuts_sent = stream or uuid.uuid4().hex, 0
        self._state = CutsState(Run(part=timeline.part))
        self._life, self._life_s = self._state.run.state, 0.0
        """The first state with this tool and these life counters, and how long they have stood."""

    @property
    def program(self) -> str | None:
        """By the control's last word; None while it is lost."""
        return self._state.run.state.program

    @property
    def execution(self) -> Execution | None:
        return execution_of(self._state.run.state)

    def poll(self, control: Control) -> bool:
        states = control.read()
        for state in states:
            self.hear(state)
        return bool(states)

    def lose(self) -> None:
        self.hear(ControlState(datetime.now(UTC)))

    def hear(self, state: ControlState) -> None:
        last = self._state.run.state.time
        if last - _SET_BACK < state.time <= last:  # the states of a backlog must keep their order
            state = replace(state, time=last + _TICK)
        self._state, cuts = find_cuts(self._state, state)
        self._follow_life(state, self._state.run.elapsed_s)
        for cut in () if self._machine.daq else cuts:
            self._send(self._stamped(cut))
        self._timeline.hear_control(state, self._state.run.place)

    def _follow_life(self, state: ControlState, elapsed_s: float) -> None:
        life, stood_s = self._life, self._life_s + elapsed_s
        if life.tool_life and self._life_s < TUNING.life_settle_s <= stood_s:
            self._timeline.hear_life(life.time, life.tool_life)
        same = state.tool_life == life.tool_life and tool_of(state) == tool_of(life)
        if not same:
            operation = self._state.run.operation  # no cutter is replaced while the spindle turns
            life, stood_s = replace(state, time=operation.start) if operation else state, 0.0
        self._life, self._life_s = life, stood_s

    def _stamped(self, cut: ControlCut) -> MeasuredCut:
        situation = self._timeline.at(cut.time)
        self._cuts_sent += 1
        drives: dict[str, Role] = {name.rpartition("__")[0]: "drive" for name in cut.features}
        return MeasuredCut(
            machine=self._name,
            stream=self._stream,
            first_sample=self._cuts_sent,
            time=cut.time,
            tool=situation.tool,
            tool_type=situation.tool_type,
            age_unknown=situation.age_unknown,
            operation=cut.operation,
            part=cut.part,
            conditions={**self._machine.conditions, **cut.conditions},
            roles=drives,
            end_s=cut.cutting_s,
            cutting_s=cut.cutting_s,
            truncated=cut.truncated,
            features=cut.features,
            floors=cut.floors,
        )
