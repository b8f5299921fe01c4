"""`wearflow check` on the outputs. It reads each node and register, and writes none."""

import contextlib
import threading
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from connectors.notify.receiver import Receiver
from wearflow.errors import InputError
from wearflow.settings import Settings, load_settings
from wearflow.settings.notify import Notify
from wearflow.settings.outputs import Output
from wearflow_app.commands.checking import Finding, _try
from wearflow_app.outputs.present import SETTLE_S, Present
from wearflow_app.outputs.service import follow_present
from wearflow_app.outputs.signalling import Writer, writer_class
from wearflow_app.outputs.verdict import Verdict

_PATIENCE_S = 5 + 2 * SETTLE_S


def check_outputs(config: Path | None, send_test: bool) -> Iterator[Finding]:
    try:
        settings = load_settings(config)
    except InputError:  # the first finding has said so
        return
    if send_test and not settings.notify:
        yield Finding("notify", False, "there is no [[notify]] in the settings to send a test message to")
    named = {*settings.outputs, *(machine for rule in settings.notify for machine in rule.machines)}
    verdicts, unknown = _look(settings, named)
    for machine in sorted(unknown):
        detail = "the outputs name this machine, which neither [machines] nor the topics have; check its name"
        yield Finding(machine, False, detail)
    for machine, given in settings.outputs.items():
        for protocol, output in given.by_protocol.items():
            test = partial(_would_write, output, verdicts[machine])
            yield _try(f"{machine} {protocol}", test, partial(_connect, output))
    for number, rule in enumerate(settings.notify, 1):
        yield _try(f"notify {number}", partial(_receiver, rule, send_test))


def _look(settings: Settings, named: set[str]) -> tuple[dict[str, Verdict], set[str]]:
    """The verdicts that `wearflow outputs` would come to, and which of these machines are unknown."""
    if not settings.outputs and named <= settings.machines.keys():
        return {}, set()
    present, stop = Present(settings.machines), threading.Event()
    follower = threading.Thread(target=_follow, args=(present, settings, stop), daemon=True)
    follower.start()
    end_s = time.monotonic() + _PATIENCE_S
    while True:
        snapshot = present.look(settings.outputs)
        live = snapshot.link == "live"
        if time.monotonic() > end_s or (live and all(v.valid for v in snapshot.verdicts.values())):
            stop.set()
            follower.join()
            return snapshot.verdicts, named - present.machines() if live else set()
        time.sleep(0.05)


def _follow(present: Present, settings: Settings, stop: threading.Event) -> None:
    with contextlib.suppress(InputError):  # the finding on the broker has said so
        follow_present(present, settings, stop)


def _connect(output: Output) -> Writer:
    return writer_class(output)(output)


def _would_write(output: Output, verdict: Verdict, writer: Writer) -> str:
    values = {signal: f"would write {_shown(value)}" for signal, value in verdict.writes()}
    values["heartbeat"] = "would change every second"
    lines = [
        f"{signal} ({place}) is {_shown(writer.read(signal))}, {values.get(signal, 'would be left so')}"
        for signal, place in output.places.items()
    ]
    if not {"valid", "heartbeat"} <= output.places.keys():
        lines.append("without both valid and heartbeat, the control takes a silent wearflow for a sound tool")
    state = f"not valid just now. {verdict.doubt}" if verdict.doubt else f"the tool is {verdict.tool}."
    return f"{state} Nothing was written: {'; '.join(lines)}"


def _shown(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:g}" if value is not None else "empty"


def _receiver(rule: Notify, send_test: bool) -> str:
    receiver = Receiver(rule.url)
    gets = f"{', '.join(rule.kinds)} of {', '.join(rule.machines) or 'every machine'}"
    if not send_test:
        return f"{receiver.service_name} would get {gets}; `wearflow check --notify` sends a test message"
    receiver.send("wearflow: Test message", f"This address will be told of {gets}.", good_news=True)
    return f"{receiver.service_name} took a test message, and will get {gets}"
