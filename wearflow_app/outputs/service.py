"""Each control and each receiver in a thread of its own, so that none waits for another."""

import logging
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from connectors.monitoring import serve_monitoring
from connectors.notify.outbox import open_outbox
from connectors.notify.receiver import Receiver
from connectors.threads import start_restarting
from connectors.topics import open_topics
from wearflow import metrics
from wearflow.errors import InputError
from wearflow.records.base import derive_id
from wearflow.settings import Settings
from wearflow.settings.notify import Notify
from wearflow_app.outputs.notifying import Notifier
from wearflow_app.outputs.present import TOPICS, Present
from wearflow_app.outputs.signalling import Signaller
from wearflow_app.outputs.verdict import Verdict
from wearflow_app.service.process import only_one, wait_for
from wearflow_app.status.following import follow

_LOOK_S = 0.05
_NOTIFY_S = 0.25
_STALLED_S = 120.0  # one message may take a minute to fail
_FINISH_S = 10.0

log = logging.getLogger("wearflow.outputs")


def run_outputs(settings: Settings, stop: threading.Event) -> None:
    """Runs until `stop` is set. With nothing in the settings it idles, so that a stack may always hold it."""
    present = Present(settings.machines)
    signallers = [
        (machine, Signaller(f"{machine} {protocol}", output))
        for machine, given in settings.outputs.items()
        for protocol, output in given.by_protocol.items()
    ]
    (folder := settings.state / "outputs").mkdir(mode=0o700, parents=True, exist_ok=True)
    # Two that ran at once would each send every message.
    with only_one(settings.state, "outputs", f"{folder} is in use by another `wearflow outputs`"):
        notifiers = list(_notifiers(settings.notify, folder))
        serve_monitoring(settings)
        if not (signallers or notifiers):
            log.warning("the settings have no [outputs] and no [[notify]], so nothing will be sent")
            metrics.mark("outputs", True)
            wait_for(stop)
            return
        start_restarting("topics", partial(follow_present, present, settings, stop), stop)
        threads = [start_restarting(one.label, partial(one.run, stop), stop) for _, one in signallers]
        threads += [start_restarting(n.label, partial(_notify, n, present, stop), stop) for n in notifiers]
        said: dict[str, Verdict] = {}
        while not stop.wait(_LOOK_S):
            snapshot = present.look(settings.outputs)
            for machine, signaller in signallers:
                signaller.offer(snapshot.verdicts[machine])
            _log_changes(said, snapshot.verdicts)
            if snapshot.link == "live":
                metrics.mark_up("topics", 1.0)
        for thread in threads:
            thread.join(_FINISH_S)


def follow_present(present: Present, settings: Settings, stop: threading.Event) -> None:
    try:
        follow(present, open_topics(settings), TOPICS, stop)
    finally:
        present.link = "catching_up"


def _notifiers(rules: tuple[Notify, ...], folder: Path) -> Iterator[Notifier]:
    """Tables that share an address share an outbox, so an alert that fits two is sent once."""
    urls = [rule.url for rule in rules]
    for url in dict.fromkeys(urls):
        label = f"notify {urls.index(url) + 1}"
        try:
            receiver = Receiver(url)
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        file = open_outbox(folder / f"{derive_id(url.get_secret_value())}.json")
        yield Notifier(label, [rule for rule in rules if rule.url == url], receiver.send, file)


def _notify(notifier: Notifier, present: Present, stop: threading.Event) -> None:
    while not stop.is_set():
        notifier.step(present.look(()), present.alerts())
        if notifier.healthy:
            metrics.mark_up(notifier.label, _STALLED_S)
        else:
            metrics.mark_down(notifier.label)
        stop.wait(_NOTIFY_S)


def _log_changes(said: dict[str, Verdict], verdicts: dict[str, Verdict]) -> None:
    """Whoever asks why a machine stopped finds it here."""
    for machine, verdict in verdicts.items():
        before, said[machine] = said.get(machine), verdict
        if not before or verdict.valid != before.valid:
            log.info("%s: %s", machine, f"not valid. {verdict.doubt}" if verdict.doubt else "valid")
        for flag in ("broken", "due"):
            if getattr(verdict, flag) and not (before and getattr(before, flag)):
                log.warning("%s: %s is %s", machine, verdict.tool, flag)
