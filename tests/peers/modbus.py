"""A PLC that shares no code with pymodbus: libmodbus answers the requests, and mbpoll reads it."""

import contextlib
import ctypes
import ctypes.util
import re
import socket
import subprocess
import threading

from tests.docker.stack import program

SIZE = 20
_WRITE_COIL, _WRITE_REGISTER = 5, 6


class ModbusPeer:
    def __init__(self):
        self._mbpoll = program("mbpoll")  # its package brings libmodbus
        self._lib = ctypes.CDLL(ctypes.util.find_library("modbus"))
        self._lib.modbus_new_tcp.restype = self._lib.modbus_mapping_new.restype = ctypes.c_void_p
        self._tables = ctypes.c_void_p(self._lib.modbus_mapping_new(SIZE, 0, SIZE, 0))
        self._listener, self._connections = socket.create_server(("127.0.0.1", 0)), []
        self.port = self._listener.getsockname()[1]
        self.settings = {"host": "127.0.0.1", "port": self.port}
        self.writes = []
        """Each as its table, address and unsigned value."""
        threading.Thread(target=self._accept, daemon=True).start()

    def read(self, table, count):
        """From address 0 on, by mbpoll, with registers as signed numbers."""
        options = ["-1", "-0", "-r", "0", "-c", str(count), "-t", {"coil": "0", "register": "4"}[table]]
        command = [*self._mbpoll, *options, "-o", "10", "-p", str(self.port), "127.0.0.1"]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return [int(signed or plain) for plain, signed in re.findall(r"\]:\s+(\d+)(?: \((-\d+)\))?", printed)]

    def drop_connections(self):
        for connection in self._connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_connections()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connections.append(connection := self._listener.accept()[0])
                threading.Thread(target=self._serve, args=(connection,), daemon=True).start()

    def _serve(self, connection):
        context = ctypes.c_void_p(self._lib.modbus_new_tcp(b"127.0.0.1", self.port))
        request = ctypes.create_string_buffer(260)
        self._lib.modbus_set_socket(context, connection.fileno())
        with connection:
            while (length := self._lib.modbus_receive(context, request)) > 0:
                function, address, value = request.raw[7], request.raw[8:10], request.raw[10:12]
                if function == _WRITE_COIL:
                    self.writes.append(("coil", int.from_bytes(address), int(any(value))))
                elif function == _WRITE_REGISTER:
                    self.writes.append(("register", int.from_bytes(address), int.from_bytes(value)))
                self._lib.modbus_reply(context, request, length, self._tables)
        self._lib.modbus_free(context)
