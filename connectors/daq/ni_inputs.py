"""Each kind of NI input as a channel of a task, with the way from the driver's unit to the user's."""

import math
from typing import Any, NamedTuple

from nidaqmx import constants as ni

from wearflow.settings.ni import BridgeInput, CurrentInput, IepeInput, NiChannel

_TERMINALS = {
    "default": ni.TerminalConfiguration.DEFAULT,
    "differential": ni.TerminalConfiguration.DIFF,
    "rse": ni.TerminalConfiguration.RSE,
    "nrse": ni.TerminalConfiguration.NRSE,
    "pseudo_differential": ni.TerminalConfiguration.PSEUDO_DIFF,
}
_OPEN_LOOP_SHARE = 0.5  # of a live zero: 2 mA, on a loop of 4 to 20 mA


class Input(NamedTuple):
    """The user's value is (reading − zero) × scale. `zero` and `floor` are in the driver's unit."""

    channel: Any
    scale: float
    zero: float = 0.0
    floor: float = -math.inf
    """No working sensor reads less."""


def add_input(task: Any, given: NiChannel) -> Input:
    if isinstance(given, IepeInput):
        return _add_iepe(task, given)
    if isinstance(given, CurrentInput):
        return _add_current(task, given)
    if isinstance(given, BridgeInput):
        return _add_bridge(task, given)
    channel = task.ai_channels.add_ai_voltage_chan(
        given.physical,
        terminal_config=_TERMINALS[given.terminal],
        min_val=-given.range_v,
        max_val=given.range_v,
    )
    return Input(channel, given.units_per_v)


def _add_iepe(task: Any, given: IepeInput) -> Input:
    channel = task.ai_channels.add_ai_accel_chan(
        given.physical,
        terminal_config=_TERMINALS[given.terminal],
        min_val=-given.range_g,
        max_val=given.range_g,
        units=ni.AccelUnits.G,
        sensitivity=given.sensitivity_mv_per_g,
        sensitivity_units=ni.AccelSensitivityUnits.MILLIVOLTS_PER_G,
        current_excit_source=ni.ExcitationSource.INTERNAL,
        current_excit_val=given.excitation_ma / 1000,
    )
    channel.ai_coupling = ni.Coupling.AC  # the sensor's bias voltage would fill the range
    return Input(channel, 1.0)


def _add_current(task: Any, given: CurrentInput) -> Input:
    own_shunt = {
        "shunt_resistor_loc": ni.CurrentShuntResistorLocation.EXTERNAL,
        "ext_shunt_resistor_val": given.shunt_ohm,
    }
    channel = task.ai_channels.add_ai_current_chan(
        given.physical,
        terminal_config=_TERMINALS[given.terminal],
        min_val=-given.range_ma / 1000,
        max_val=given.range_ma / 1000,
        units=ni.CurrentUnits.AMPS,
        **(own_shunt if given.shunt_ohm else {}),
    )
    zero_a = given.zero_ma / 1000
    return Input(channel, 1000 * given.units_per_ma, zero_a, _OPEN_LOOP_SHARE * zero_a or -math.inf)


def _add_bridge(task: Any, given: BridgeInput) -> Input:
    channel = task.ai_channels.add_ai_bridge_chan(
        given.physical,
        min_val=-given.range_mv_per_v,
        max_val=given.range_mv_per_v,
        units=ni.BridgeUnits.MILLIVOLTS_PER_VOLT,
        bridge_config=ni.BridgeConfiguration[f"{given.bridge.upper()}_BRIDGE"],
        voltage_excit_source=ni.ExcitationSource.INTERNAL,
        voltage_excit_val=given.excitation_v,
        nominal_bridge_resistance=given.resistance_ohm,
    )
    return Input(channel, given.units_per_mv_per_v)
