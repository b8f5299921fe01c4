import threading
from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace

from connectors.acquire.listener import Listener
from connectors.threads import start_restarting
from connectors.topics import open_topics
from tests.live import eventually
from wearflow import metrics
from wearflow.records.events import ToolEvent, record_message


def test_a_timeline_that_fails_is_told_again_and_neither_others_nor_the_log_suffer(on_log, caplog):
    mended, heard = threading.Event(), {"a": set(), "b": set()}

    def hear(name, event):
        if name == "a" and not mended.is_set():
            raise OSError(28, "No space left on device")
        heard[name].add(event.tool)

    stations = {name: SimpleNamespace(cameras=[], hear_event=partial(hear, name)) for name in heard}
    for tool in ("red", "blue"):
        event = ToolEvent(kind="mounted", tool=tool, machine="a", time=datetime.now(UTC))
        open_topics(on_log).send("events", record_message(event))
    stop = threading.Event()
    thread = start_restarting("listener", partial(Listener(open_topics(on_log), stations).run, stop), stop)
    try:
        eventually(lambda: "listener failed" in caplog.text and heard["b"] == {"red", "blue"}, 30)
        assert {"listener", "log"} & set(metrics.faults()) == {"listener"}
        mended.set()
        eventually(lambda: heard["a"] == {"red", "blue"} and metrics.is_up("listener"), 30)
    finally:
        stop.set()
        thread.join()
