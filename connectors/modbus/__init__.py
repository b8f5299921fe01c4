"""Modbus TCP, through pymodbus: writing to a PLC."""
