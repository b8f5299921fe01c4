import sys
import threading

import pytest

from connectors import threads
from tests.live import eventually
from wearflow import metrics


@pytest.mark.parametrize("die", [lambda: {}["key"], lambda: sys.exit(3)])
def test_a_thread_that_dies_is_down_by_its_own_name_until_it_works_again(die, monkeypatch, caplog):
    monkeypatch.setattr(threads, "_FIRST_PAUSE_S", 0.001)
    stop, seen = threading.Event(), []

    def work():
        seen.append("pump" in metrics.faults())
        if len(seen) in (1, 4):
            metrics.mark_up("pump", 60)
        if len(seen) < 4:
            die()
        stop.wait()

    thread = threads.start_restarting("pump", work, stop)
    eventually(lambda: len(seen) == 4 and "pump" not in metrics.faults(), 20)
    stop.set()
    thread.join()
    assert seen == [True] * 4
    assert caplog.text.count("pump failed") == 1
    assert "pump" in metrics.faults()
