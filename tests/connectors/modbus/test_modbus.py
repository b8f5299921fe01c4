"""Writing to a PLC over Modbus TCP: libmodbus serves, and mbpoll reads back."""

import importlib
import sys

import pytest

from tests.live import free_ports
from tests.peers.modbus import SIZE, ModbusPeer
from wearflow.errors import InputError
from wearflow.settings import Settings
from wearflow.settings.outputs import ModbusOutput

pytest.importorskip("pymodbus")

from connectors.modbus.writer import ModbusWriter


@pytest.fixture
def plc():
    plc = ModbusPeer()
    yield plc
    plc.close()


def test_each_signal_lands_at_its_address(plc):
    places = {"due": "coil 1", "heartbeat": "coil 3", "valid": "register 0", "wear_um": "register 1"}
    writer = ModbusWriter(
        ModbusOutput(**plc.settings, **places, parts_left="register 2", tool_number="register 4")
    )
    assert plc.writes == []
    values = {
        "due": True,
        "heartbeat": 3,
        "valid": True,
        "wear_um": 187.6,
        "parts_left": -1,
        "tool_number": 12,
    }
    for signal, value in values.items():
        writer.write(signal, value)
    assert (plc.read("coil", 5), plc.read("register", 6)) == ([0, 1, 0, 1, 0], [1, 188, -1, 0, 12, 0])
    assert writer.read("parts_left") == -1
    for signal, value in {"heartbeat": 4, "parts_left": 70_000, "tool_number": 70_000}.items():
        writer.write(signal, value)
    assert (plc.read("coil", 4), plc.read("register", 5)[2:]) == ([0, 1, 0, 0], [32_767, 0, -1])
    writer.close()


def test_a_missing_address_a_lost_connection_and_no_plc_are_each_named(plc):
    with pytest.raises(InputError, match=f"broken at coil {SIZE}: .*no such address"):
        ModbusWriter(ModbusOutput(**plc.settings, broken=f"coil {SIZE}"))
    writer = ModbusWriter(ModbusOutput(**plc.settings, broken="coil 0"))
    plc.drop_connections()
    with pytest.raises(InputError, match="no answer"):
        writer.write("broken", True)
    writer.close()
    with pytest.raises(InputError, match="no connection"):
        ModbusWriter(ModbusOutput(host="127.0.0.1", port=free_ports(1)[0], broken="coil 0"))
    assert plc.writes == []


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ({"wear_um": "coil 1"}, None, "needs a register"),
        ({"due": 40_001}, None, '"register 12"'),
        ({"due": "coil 65536"}, None, "0 to 65535"),
        ({}, None, "at least one"),
        ({"due": "coil 1", "valid": "coil 1"}, None, "due of a and valid of a both name coil 1"),
        ({"due": "coil 1"}, {"broken": "coil  01"}, "due of a and broken of b both name coil 1"),
    ],
)
def test_bad_settings_are_explained(one, other, words):
    given = {"a": one} | ({"b": other} if other else {})
    with pytest.raises(ValueError, match=words):
        Settings(
            outputs={name: {"modbus": {"host": "127.0.0.1", **places}} for name, places in given.items()}
        )


def test_without_the_library_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "pymodbus.client", None)
    monkeypatch.delitem(sys.modules, "connectors.modbus.writer")
    with pytest.raises(InputError, match=r"pip install.*\[modbus\]"):
        importlib.import_module("connectors.modbus.writer")
