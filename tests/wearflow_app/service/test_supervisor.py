import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import nullcontext
from subprocess import PIPE

import pytest

from wearflow.errors import InputError
from wearflow_app.service import runner, supervisor
from wearflow_app.service.process import stop_event
from wearflow_app.service.supervisor import Failure, Part, supervise
from wearflow_app.service.worker import Job

CRASH, KILL = Failure("it crashed"), Failure("it was killed", backs_off=False)
NO_MODEL, SETTLES = Failure("no such model", needs_a_person=True), object()


def play(monkeypatch, runs, give_up=False):
    """Supervises a part whose runs end as given. Returns the result, and each pause with the reason then."""
    runs, pauses, reasons, stop = list(runs), [], {}, threading.Event()

    def run_once(part, stop, settled):
        if runs and runs[0] is SETTLES:
            runs.pop(0)
            settled()
        return runs.pop(0) if runs else None

    monkeypatch.setattr(supervisor, "_run_once", run_once)
    monkeypatch.setattr(stop, "wait", lambda seconds: pauses.append((seconds, reasons.get("force"))))
    return supervise(Part("force", "the force flow", nullcontext), stop, reasons, give_up), pauses


def test_the_pause_doubles_up_to_half_a_minute_and_is_short_again_after_a_good_run(monkeypatch):
    _, pauses = play(monkeypatch, [*[CRASH] * 2000, SETTLES, CRASH])
    assert [seconds for seconds, _ in pauses[:9]] == [0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30]
    assert (pauses[0], pauses[-2], pauses[-1]) == ((0.4, None), (30, "it crashed"), (0.4, None))


def test_what_needs_a_person_is_said_once_and_so_is_its_end(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "wearflow")
    kept_on, pauses = play(monkeypatch, [*[NO_MODEL] * 9, SETTLES])
    assert kept_on and {reason for _, reason in pauses} == {"no such model"}
    assert caplog.messages == [
        "the force flow needs a person, and will be tried again: no such model",
        "the force flow is running again",
    ]


@pytest.mark.parametrize(
    ("runs", "kept_on", "restarts"),
    [([NO_MODEL], False, 0), ([CRASH] * 9, False, 4), ([KILL] * 9, True, 9), ([CRASH, SETTLES] * 9, True, 9)],
)
def test_one_flow_by_itself_gives_up_only_where_starting_again_cannot_help(
    monkeypatch, runs, kept_on, restarts
):
    result, pauses = play(monkeypatch, runs, give_up=True)
    assert (result, len(pauses)) == (kept_on, restarts)


def test_a_part_whose_start_is_refused_needs_a_person(caplog):
    def refuse():
        raise InputError("the disk is full")

    assert not supervise(Part("life", "the life flow", refuse), threading.Event(), {}, give_up=True)
    assert caplog.messages == ["the disk is full"]


def test_a_recording_that_has_ended_is_not_played_again(tmp_path):
    (tmp_path / "r.csv").write_text("Fx\n" + "1\n2\n" * 50)
    daq = '{ driver = "recording", path = "r.csv", sample_rate_hz = 1000 }'
    (config := tmp_path / "w.toml").write_text(f'log = "w.db"\nmachines.a.daq = {daq}')
    starts = []

    def jobs():
        starts.append(1)
        assert len(starts) == 1
        return nullcontext([Job("acquire", str(config), None)])

    assert supervise(Part("acquire", "acquire", jobs), threading.Event(), {})


def test_a_flow_is_started_again_when_the_clock_is_put_back(tmp_path, monkeypatch):
    """Bytewax would sleep until the clock had caught up."""
    offsets_s = iter([100.0, 101.0, 4000.0, 3997.0, 2000.0])
    monkeypatch.setattr(runner, "_clock_offset_s", lambda: next(offsets_s))
    part = runner.flow_part(Job("life", None, 9000), tmp_path, processes=2)
    with part.jobs() as jobs:
        assert [(job.process, job.metrics_port) for job in jobs] == [(0, 9000), (1, 9001)]
        assert [bool(part.must_restart()) for _ in range(4)] == [False, False, False, True]


def test_a_worker_waits_for_its_supervisor_elsewhere_than_on_standard_input():
    program = """
import os, threading
from wearflow_app.service import worker
worker.follow_supervisor(stop := threading.Event())
print(os.read(0, 1), flush=True)
print(stop.wait(60), flush=True)
threading.Event().wait(60)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=PIPE, stdout=PIPE, text=True) as worker:
        assert worker.stdout.readline() == "b''\n"
        os.write(worker.stdin.fileno(), b"\n")
        assert worker.stdout.readline() == "True\n"
        worker.stdin.close()
        assert worker.wait(30) == 1


@pytest.mark.parametrize(("before", "stops"), [(signal.SIG_DFL, True), (signal.SIG_IGN, False)])
def test_closing_the_terminal_stops_a_service_cleanly_unless_it_runs_under_nohup(monkeypatch, before, stops):
    handlers = {}
    monkeypatch.setattr(signal, "getsignal", lambda _: before)
    monkeypatch.setattr(signal, "signal", handlers.__setitem__)
    stop = stop_event()
    assert (signal.SIGHUP in handlers) == stops
    handlers[signal.SIGHUP if stops else signal.SIGTERM]()
    assert stop.wait(10)


def test_a_process_that_a_plugin_leaves_behind_does_not_hide_the_workers_end(tmp_path):
    (tmp_path / "forking.py").write_text("""
import os, time
def Daq():
    print("a plug-in's own words", flush=True)
    if os.fork():
        os._exit(7)
    while os.path.exists(__file__):
        time.sleep(0.1)
    os._exit(0)
""")
    daq = '{ driver = "python", factory = "forking:Daq" }'
    (config := tmp_path / "w.toml").write_text(f'log = "w.db"\nmachines.a.daq = {daq}')
    part = Part("acquire", "acquire", lambda: nullcontext([Job("acquire", str(config), None)]))
    ends = threading.Timer(60, (tmp_path / "forking.py").unlink)
    ends.start()
    try:
        assert supervisor._run_once(part, threading.Event(), lambda: None) == Failure(
            "a process ended with status 7"
        )
    finally:
        ends.cancel()
        (tmp_path / "forking.py").unlink()  # it fails if the supervisor has waited for the timer
