"""An OPC UA server that shares no code with the library that wearflow uses: node-opcua."""

import base64
import hashlib
import json
import subprocess
import threading
from pathlib import Path

from tests.docker.stack import absent, program
from tests.live import free_ports

HERE = Path(__file__).parent


def node_id(name):
    return f"nsu=urn:test:control;s={name}"


class OpcUaPeer:
    """It trusts the client certificate that is in `settings`, and nothing else."""

    def __init__(self, folder):
        node = program("node")
        if not (HERE / "node_modules" / "node-opcua").is_dir():
            absent("node-opcua: npm ci --ignore-scripts --prefix tests/peers")
        from connectors.opcua.trust import make_certificate

        [port] = free_ports(1)
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [*node, HERE / "opcua_server.js", folder, str(port)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        make_certificate(folder / "own.der", folder / "own.pem")
        self.ask("trust_application", str(folder / "own.der"))
        self.settings = {
            "url": f"opc.tcp://127.0.0.1:{port}",
            "server_sha256": hashlib.sha256(base64.b64decode(self.ask("certificate"))).hexdigest(),
            "certificate": str(folder / "own.der"),
            "private_key": str(folder / "own.pem"),
            "user": "cell",
            "password": "s3cret",
        }

    def ask(self, *command):
        with self._lock:
            print(json.dumps(command), file=self._process.stdin, flush=True)
            answer = next(line for line in self._process.stdout if line.startswith("answer "))
        return json.loads(answer.removeprefix("answer "))

    def set(self, **values):
        """None marks a node's value as bad."""
        self.ask("set", values)

    def close(self):
        self._process.kill()
        self._process.communicate()
