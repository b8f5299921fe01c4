"""Writing a machine's signals to a PLC's coils and holding registers."""

import logging
from collections.abc import Callable
from typing import Any

from connectors.instruments import missing_library
from wearflow.errors import InputError
from wearflow.settings.outputs import ModbusOutput, Signal, whole_number

try:
    from pymodbus.client import ModbusTcpClient
    from pymodbus.exceptions import ModbusException
except ImportError:
    raise missing_library("pymodbus", "modbus") from None

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # it logs what it raises, with a dump of frames

_ANSWER_S = 3.0
_MOST = 2**15 - 1  # a register holds a signed 16-bit number
_EXCEPTIONS = {
    1: "it does not offer that function",
    2: "it has no such address; addresses count from 0, so 40001 is register 0",
    10: "the gateway cannot reach that unit",
    11: "the gateway's unit does not answer",
}


class ModbusWriter:
    """Making one connects, and refuses an address that the PLC lacks. It writes nothing yet."""

    def __init__(self, settings: ModbusOutput) -> None:
        self._settings, self._places = settings, settings.places
        # No retries: the next write has a newer value anyway.
        self._client = ModbusTcpClient(settings.host, port=settings.port, timeout=_ANSWER_S, retries=0)
        try:
            if not self._client.connect():
                raise InputError(f"{settings.server}: no connection; check the host and port")
            for signal in self._places:
                self.read(signal)
        except BaseException:
            self.close()
            raise

    def read(self, signal: Signal) -> bool | int:
        if self._places[signal].table == "coil":
            return self._ask(self._client.read_coils, signal).bits[0]
        word = self._ask(self._client.read_holding_registers, signal).registers[0]
        return word - 2**16 if word > _MOST else word

    def write(self, signal: Signal, value: float) -> None:
        if self._places[signal].table == "coil":
            self._ask(self._client.write_coil, signal, bool(value % 2))  # so a heartbeat toggles
        else:
            self._ask(self._client.write_register, signal, whole_number(signal, value, _MOST) % 2**16)

    def close(self) -> None:
        self._client.close()

    def _ask(self, function: Callable[..., Any], signal: Signal, *value: int) -> Any:
        address = self._places[signal]
        about = f"{self._settings.server}: {signal} at {address}"
        try:
            answer = function(address.number, *value, device_id=self._settings.unit)
        except (ModbusException, OSError):
            raise InputError(f"{about}: no answer; check the connection and the unit") from None
        if answer.isError():
            code = answer.exception_code
            raise InputError(f"{about}: the PLC refuses: {_EXCEPTIONS.get(code, f'exception {code}')}")
        return answer
