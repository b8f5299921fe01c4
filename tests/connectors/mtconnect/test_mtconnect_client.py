import logging
import time
import traceback
from contextlib import ExitStack, closing, suppress
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from itertools import groupby

import pytest

from connectors.mtconnect import agent as requests
from connectors.mtconnect import client, pairing
from tests.connectors.mtconnect.loopback import LoopbackAgent, devices
from wearflow.errors import InputError
from wearflow.settings.machines import MTConnect

UNKNOWN = (None, None, None, None)


@pytest.fixture
def stack(monkeypatch):
    monkeypatch.setattr(client, "POLL_S", 0.0)
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def agent(stack):
    return stack.enter_context(closing(LoopbackAgent()))


@pytest.fixture
def connect(stack, agent):
    def connect(url=agent.url, **settings):
        control = client.MTConnectControl(MTConnect(driver="mtconnect", url=url, **settings))
        return stack.enter_context(closing(control))

    return connect


@pytest.fixture
def okuma(agent, real_data):
    agent.restart((real_data / "mtconnect" / "Devices.xml").read_text(encoding="utf-8"))
    return (real_data / "mtconnect" / "okuma.txt").read_text(encoding="utf-8").splitlines()


def values(states):
    return [astuple(state)[1:5] for state in states]


@pytest.mark.parametrize("lines_per_poll", [37, 20_000])
def test_the_real_log_has_13_tool_changes(agent, connect, okuma, lines_per_poll):
    control = connect(device="OKUMA", spindle_rpm="S6cmd")
    states = control.read()
    for start in range(0, len(okuma), lines_per_poll):
        agent.feed(*okuma[start : start + lines_per_poll])
        states += control.read()
    for _ in range(60):
        states += control.read()

    tools = [tool for tool, _ in groupby(v[:2] for v in values(states) if v[:2] != (None, None))]
    numbers = [2206, 8003, 2207, 2201, 2202, 2208, 2205, 2204, 2206, 2208, 2201, 2202, 2208, 8003]
    assert tools == [(str(number), f"123456.{number}") for number in numbers]
    assert {state.spindle_rpm for state in states} == {None, 0, 599, 1253, 1500, 2894}
    assert {200, 30.072} <= {state.feed_mm_per_min for state in states}
    times = [state.time for state in states] + [datetime.now(UTC)]
    assert times == sorted(times)


def test_the_real_model_needs_a_device_and_follows_the_spindle_that_turns(agent, connect, okuma, caplog):
    with pytest.raises(InputError, match=r'several devices; write device = "NAME".*OKUMA.*Mazak'):
        connect()
    with pytest.raises(InputError, match='no device "Haas"'):
        connect(device="Haas")
    connect(device="Mazak")
    assert not caplog.messages
    agent.feed(okuma[0])
    agent.say(S2speed=410, S2cmd=400, S6speed=0, S6cmd=2894, S1load=5, S6load=9)
    control = connect(device="OKUMA")
    assert values(control.read()) == [("2206", "123456.2206", 400, None)]
    agent.say(S6speed=2890)
    [state] = control.read()
    assert (state.spindle_rpm, state.actual_rpm, state.spindle_load) == (2894, 2890, 9)
    assert not caplog.messages


def test_only_changes_are_given_and_unavailable_is_unknown(agent, connect):
    agent.say(tool=1, asset="A", rpm=-900, feed=2)
    control = connect(agent.url + "/current")
    assert values(control.read()) == [("1", "A", 900, 120)]
    agent.say(rpm="-900.0", feed="2.00")
    assert control.read() == []
    agent.say(rpm="UNAVAILABLE")
    agent.say(feed="NaN", tool="")
    assert values(control.read()) == [("1", "A", None, 120), UNKNOWN]


@pytest.mark.parametrize(
    ("units", "mm_per_min"), [("MILLIMETER/MINUTE", 10), ("INCH/MINUTE", 254), ("X", None)]
)
def test_feed_is_converted(agent, connect, units, mm_per_min):
    agent.restart(devices(["tool TOOL_ID", f"feed PATH_FEEDRATE ACTUAL {units}", "o PATH_FEEDRATE OVERRIDE"]))
    agent.say(tool=4, feed=10, o=100)
    assert values(connect().read()) == [("4", None, None, mm_per_min)]


def test_two_paths_need_the_tool_number_named(agent, connect):
    agent.restart(devices(["t1 TOOL_NUMBER", "a1 TOOL_ASSET_ID"], ["t2 TOOL_NUMBER"]))
    agent.say(t1=1, a1="A", t2=2)
    for settings in ({}, {"tool_number": "t3"}):
        with pytest.raises(InputError, match=r'write tool_number = "ID" with one of: t1 .*t2 '):
            connect(**settings)
    assert values(connect(tool_number="t1").read()) == [("1", "A", None, None)]
    assert values(connect(tool_number="t2").read()) == [("2", None, None, None)]


@pytest.mark.parametrize("old_errors", [False, True])
@pytest.mark.parametrize(("restart", "missed"), [(True, 0), (True, 8), (False, 50)])
def test_a_restart_or_an_overrun_is_a_gap(agent, connect, old_errors, restart, missed):
    agent.buffer_size, agent.old_errors = 16, old_errors
    agent.say(tool=1, asset="A", rpm=900, feed=1)
    control = connect()
    [before] = control.read()
    assert control.read() == []
    lost_at = datetime.now(UTC)
    if restart:
        agent.restart()
    for n in range(missed):
        agent.say(sact=n)
    agent.say(tool=2, asset="B", rpm=500)
    gap, after = control.read() + control.read()
    assert values([gap, after]) == [UNKNOWN, ("2", "B", 500, None if restart else 60)]
    assert before.time <= gap.time <= lost_at <= after.time
    agent.say(rpm=600)
    assert [state.spindle_rpm for state in control.read()] == [600]


def test_a_number_whose_asset_never_comes_is_given_alone(agent, connect, monkeypatch):
    agent.say(datetime.now(UTC) - timedelta(minutes=1), tool=1, asset="")
    control = connect()
    assert values(control.read()) == [("1", None, None, None)]
    monkeypatch.setattr(pairing, "WAIT", timedelta(seconds=0.05))
    agent.say(tool=2)
    states = control.read()
    time.sleep(0.06)
    assert values(states + control.read()) == [UNKNOWN, ("2", None, None, None)]


def test_connecting_in_the_middle_of_a_change_gives_no_mixed_tool(agent, connect):
    agent.say(datetime.now(UTC) - timedelta(minutes=1), tool=1, asset="A")
    agent.say(tool=2)
    assert values(connect().read()) == [UNKNOWN]


def test_it_pauses_between_polls_only_when_it_has_caught_up(agent, connect, monkeypatch):
    pauses = []
    monkeypatch.setattr(client.time, "sleep", pauses.append)
    monkeypatch.setattr(client, "POLL_S", 100.0)
    control = connect()
    control.read()
    for n in range(2500):
        agent.say(rpm=n)
    assert [len(control.read()) for _ in range(4)] == [999, 1000, 501, 0]
    assert [pause > 0 for pause in pauses[-3:]] == [False, False, True]


def drip(handler):
    handler.send_response(200)
    handler.end_headers()
    with suppress(OSError):
        for _ in range(100):
            handler.wfile.write(b" ")
            time.sleep(0.02)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda h: h.reply(200, "\0garbage"), "not MTConnect XML"),
        (lambda h: h.reply(200, '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'), "not MTConnect XML"),
        (lambda h: h.reply(200, '<?xml version="1.0" encoding="x"?><a/>'), "not MTConnect XML"),
        (lambda h: h.reply(500, "<html/>"), "HTTP 500"),
        (lambda h: h.reply(200, "<MTConnectStreams/>"), "valid header"),
        (lambda h: h.reply(200, "<MTConnectError><Error>Busy</Error></MTConnectError>"), "Busy"),
        (lambda h: h.reply(302, "", Location="/current"), "redirect"),
        (lambda h: h.reply(401, ""), "access refused"),
        (lambda h: h.reply(200, " " * 20_000), "is over"),
        (lambda h: None, "no answer"),
        (lambda h: time.sleep(1), "timed out"),
        (drip, "timed out"),
    ],
)
def test_a_bad_answer_is_named_and_the_password_is_not(agent, connect, monkeypatch, caplog, answer, cause):
    caplog.set_level(logging.DEBUG)
    control = connect(agent.url.replace("//", "//ann:s3cr%2Ft@"))
    control.read()
    assert agent.requests[0][1]["Authorization"] == "Basic YW5uOnMzY3IvdA=="
    monkeypatch.setattr(requests, "TIMEOUT_S", 0.4)
    monkeypatch.setattr(requests, "MAX_ANSWER_BYTES", 10_000)
    agent.instead = answer
    with pytest.raises(InputError, match=cause) as caught:
        control.read()
    assert "s3cr" not in caplog.text + "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "start", ["ann:s3cr@", "ftp://ann:s3cr@", "http://ann:s3cr/t@", "http://ann:s3cr#t@"]
)
def test_a_bad_url_is_not_echoed(agent, start):
    with pytest.raises(InputError, match="not a web address") as caught:
        requests.Agent(agent.url.replace("http://", start))
    assert "s3cr" not in "".join(traceback.format_exception(caught.value))


def test_the_environments_proxy_is_not_used(stack, connect, monkeypatch):
    proxy = stack.enter_context(closing(LoopbackAgent()))
    for name, value in {"http_proxy": proxy.url, "no_proxy": ""}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setenv(name.upper(), value)
    assert values(connect().read()) == [UNKNOWN]
    assert not proxy.requests
