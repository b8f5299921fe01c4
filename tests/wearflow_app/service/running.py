"""`wearflow up` and `wearflow demo` in the background, as a terminal would start them."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress

import httpx
import psutil

from tests.live import WEARFLOW, eventually, free_ports


class Shop:
    def __init__(self, process, port, messages):
        self.process, self.port, self._messages = process, port, messages

    @property
    def said(self):
        return self._messages.read_text()

    def get(self, route, **query):
        url = f"http://127.0.0.1:{self.port}/api/{route}"
        return httpx.get(url, params=query, trust_env=False, timeout=60).raise_for_status().json()

    def enter(self, **entry):
        url = f"http://127.0.0.1:{self.port}/api/events"
        answer = httpx.post(url, json=entry, trust_env=False, timeout=60)
        assert answer.status_code == 202, answer.text
        return answer.json()

    def until(self, probe, timeout_s=120):
        def running_probe():
            assert self.process.poll() is None, self.said
            return probe()

        return eventually(running_probe, timeout_s)

    def workers(self):
        found = {}
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error, IndexError, ValueError):  # it is just starting, or has ended
                found[json.loads(child.cmdline()[-1])["part"]] = child
        return found

    def press_ctrl_c(self):
        """A terminal signals every process of the group. Returns the exit status."""
        os.killpg(self.process.pid, signal.SIGINT)
        return self.process.wait(60)


@contextmanager
def shop_in(folder, *words, command=WEARFLOW, env=None):
    [port], messages = free_ports(1), folder / "messages.txt"
    command = [*map(str, [*command, *words]), "--no-browser", "--port", str(port)]
    env = {**os.environ, "WEARFLOW_LOG_FORMAT": "text", **(env or {})}
    with messages.open("w") as errors, (folder / "output.txt").open("w") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdout=output, stderr=errors, start_new_session=True
        )
    try:
        yield Shop(process, port, messages)
    finally:
        process.kill()
        process.wait()
        print(messages.read_text()[-5000:])  # shown if the test failed


def have_ended(processes):
    def ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return all(map(ended, processes))
