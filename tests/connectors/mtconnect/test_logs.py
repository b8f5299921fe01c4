import logging
import random
import re
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.acquire.control import ControlFollower
from connectors.acquire.timeline import Timeline
from connectors.mtconnect import client
from connectors.mtconnect.replaying import log_messages
from tests.connectors.mtconnect.loopback import LoopbackAgent, cutting_tool, devices
from wearflow.errors import InputError
from wearflow.force.step import TOO_COARSE
from wearflow.records.samples import MeasuredCut
from wearflow.replays.engine import ReplaySettings
from wearflow.replays.running import Replayer
from wearflow.settings import Settings
from wearflow.settings.machines import Machine
from wearflow_app.commands import checking
from wearflow_app.commands.checking_control import describe_control

START = datetime(2026, 3, 2, tzinfo=UTC)
PATH = ["exec EXECUTION", "prog PROGRAM", "seq LINE", "feed PATH_FEEDRATE ACTUAL MILLIMETER/SECOND"]
DRIVES = ["Cload LOAD", "Sload LOAD", "Srpm ROTARY_VELOCITY ACTUAL"], ["Zload LOAD"]
MILL = devices([*PATH, "tool TOOL_NUMBER"], *DRIVES)
NIST = {
    "Mazak01-20190417-20190418": {"T1": 58, "T2": 58, "T6": 58, "T7": 57},
    "Mazak01-20170320-20170321": {"T18": 31, "T2": 26, "T1": 19},
    "Mazak03-20170515-20170516": {"T1": 67, "T4": 17},
}


def line(seconds, text):
    return f"{START + timedelta(seconds=seconds):%Y-%m-%dT%H:%M:%S.%fZ}|{text}"


def parts(*runs):
    """A log with a run of two operations for each of `runs`, which is its tool's words and its load."""
    rng, lines = random.Random(1), []
    for number, (tool, load) in enumerate(runs):
        lines += [line(100 * number, f"exec|READY|prog|7|Srpm|0|feed|0|Zload|30|Cload|55|{tool}")]
        lines += [line(100 * number + 5, "exec|ACTIVE|seq|10|Srpm|1500|Sload|130|feed|400")]
        for second in range(6, 46):
            now = f"seq|{10 if second < 26 else 20}|Sload|{round(load * (1 if second < 26 else 0.6))}"
            lines += [line(100 * number + second, f"{now}|Srpm|3000|feed|{rng.uniform(7.5, 12.5):.2f}")]
        lines += [line(100 * number + 46, "Srpm|800|Sload|120"), line(100 * number + 47, "exec|READY|Srpm|0")]
    return lines


@pytest.fixture
def messages(tmp_path):
    def messages(lines, model=MILL, **control):
        (tmp_path / "log").write_text("\n".join(lines), encoding="utf-8")
        (tmp_path / "xml").write_text(model, encoding="utf-8")
        machines = {"mill": {"control": {"driver": "mtconnect", "url": "http://mill", **control}}}
        return list(log_messages(tmp_path / "log", tmp_path / "xml", settings=Settings(machines=machines)))

    return messages


def cuts_of(sent):
    return [message for message in sent if isinstance(message, MeasuredCut)]


def records_of(sent):
    return {t.tool: [line.record for line in t.lines] for t in Replayer(ReplaySettings()).machine(sent)}


@pytest.fixture
def live(monkeypatch):
    monkeypatch.setattr(client, "POLL_S", 0.0)
    with closing(LoopbackAgent()) as agent:

        def connect(model, **control):
            agent.restart(model)
            machine = Machine(control={"driver": "mtconnect", "url": agent.url, **control})
            opened.append(client.MTConnectControl(machine.control))
            return agent, machine, opened[-1]

        opened = []
        yield connect
        for control in opened:
            control.close()


def follow(name, machine):
    sent = []
    return sent, ControlFollower(name, machine, Timeline(name, machine, None, sent.append), sent.append)


@pytest.mark.parametrize(
    "day", [pytest.param(day, marks=[pytest.mark.soak] * day.startswith("Mazak01")) for day in NIST]
)
def test_a_real_day_gives_its_parts_with_no_alert_and_the_same_when_served_live(real_data, live, day):
    log, model, name = (
        real_data / f"mtconnect/nist/{day}.txt",
        real_data / "mtconnect/nist/Devices.xml",
        day[:7],
    )
    replayed = records_of(log_messages(log, model, name))
    assert {tool: replayed[f"{name}-{tool}"][-1].used_parts for tool in NIST[day]} == pytest.approx(
        NIST[day], rel=0.05
    )
    every = [record for records in replayed.values() for record in records]
    assert 200 * sum(len(record.alerts) for record in every) <= len(every)
    assert sum(TOO_COARSE in record.notes and record.counting for record in every) > 0.9 * len(every)
    assert {record.state for record in every} == {"unknown"}

    text = model.read_text(encoding="utf-8")
    start = text.rindex("<Device ", 0, re.search(f"name=.{name}", text).start())
    agent, machine, control = live(
        text[: text.index("<Device ")]
        + text[start : text.index("</Device>", start)]
        + text[text.rindex("</Device>") :]
    )
    sent, follower = follow(name, machine)
    lines = [text for text in log.read_text(encoding="utf-8").splitlines() if "_time|" not in text]
    follower.poll(control)
    for first in range(0, len(lines), 997):
        agent.feed(*lines[first : first + 997])
        follower.poll(control)
    follower.poll(control)
    follower.lose()

    def timeless(tools):
        differing = {"id", "point", "time", "revision"}
        return {tool: [r.model_dump(exclude=differing) for r in records] for tool, records in tools.items()}

    assert timeless(records_of(sent)) == timeless(replayed)


def test_the_real_okumas_joined_recordings_replace_no_cutter(real_data):
    sent = list(log_messages(real_data / "mtconnect/okuma.txt", real_data / "mtconnect/Devices.xml", "OKUMA"))
    numbers = (2201, 2202, 2204, 2205, 2206, 2207, 2208, 8003)
    assert (
        {cut.tool for cut in cuts_of(sent)}
        == {message.tool for message in sent}
        == {f"123456.{n}" for n in numbers}
    )
    # The control's own counters rose by 8 minutes for this tool.
    assert sum(cut.cutting_s for cut in cuts_of(sent) if cut.tool == "123456.2201") / 60 == pytest.approx(
        8, abs=1
    )


@pytest.mark.parametrize(
    ("loads", "alerts", "coarse"),
    [
        ([30] * 20, {}, False),
        ([30 + max(n - 5, 0) * 1.5 for n in range(20)], {"load_growth": 1}, False),
        ([30] * 10 + [1] * 2, {"breakage": 1}, False),
        ([2, 1, 2, 0, 1, 6, 6, 1, 0, 0, 5, 2], {}, True),
    ],
    ids=["steady", "wearing", "snapped", "coarse"],
)
def test_a_load_is_judged_only_where_it_can_show_wear(messages, loads, alerts, coarse):
    [records] = records_of(messages(parts(*(("tool|4", load) for load in loads)))).values()
    assert Counter(kind for record in records for kind in record.alerts) == alerts
    assert {TOO_COARSE in record.notes for record in records} == {coarse}
    assert (records[-1].load_growth is None, records[-1].used_parts) == (coarse, len(loads))
    assert records[-1].used_minutes == pytest.approx(41 * len(loads) / 60)


@pytest.mark.parametrize(
    ("items", "words", "settings", "tools"),
    [
        (["tool TOOL_NUMBER"], ["tool|7", "tool|7.000000", "tool|0.000000"], {}, ["mill-T7"] * 2),
        (["tool TOOL_ASSET_ID"], ["tool|7", "tool|0", "tool|8"], {}, ["mill-T7", "mill-T8"]),
        (
            ["tool TOOL_NUMBER", "suffix x:TOOL_SUFFIX"],
            ["tool|7|suffix|A", "suffix|B", "tool|8|suffix|C"],
            {},
            ["mill-T7", "mill-T7B", "mill-T8"],
        ),
        (
            ["note MESSAGE"],
            ["note||O7,IDLE,12", 'note|A1|"O7,a \\| b,13"'],
            {"tool_number": {"item": "note", "field": 3}},
            ["mill-T12", "mill-T13"],
        ),
        (["tool TOOL_NUMBER"], ["tool|7"], {"tool_number": False}, ["mill (tool unknown)"]),
    ],
    ids=["hurco", "plain asset id", "mazak", "haas", "off"],
)
def test_each_controls_way_to_name_a_tool(messages, items, words, settings, tools):
    sent = messages(parts(*((said, 20) for said in words)), devices([*PATH, *items], *DRIVES), **settings)
    assert [cut.tool for cut in cuts_of(sent)][::2] == tools


def test_a_scale_mends_an_adapter_that_declares_the_wrong_unit(messages, live):
    log = [line(0, "exec|READY|tool|1"), line(1, "exec|ACTIVE|Srpm|3000|feed|600"), line(30, "exec|READY")]
    feeds = [
        cuts_of(messages(log, **how))[0].conditions["feed_mm_per_min"] for how in ({}, {"feed": {"scale": 1}})
    ]
    assert feeds == [36_000, 600]
    agent, machine, control = live(MILL)
    agent.feed(*log)
    assert "feed = { scale = 1 }" in describe_control(machine, control, control.read()[-1])


@pytest.mark.parametrize(("counts", "direction"), [((50, 0), "UP"), ((5, 60), "DOWN")])
def test_an_assets_life_counter_is_read_from_a_log_and_from_an_agent(messages, live, counts, direction):
    model = devices([*PATH, "tool TOOL_NUMBER", "asset TOOL_ASSET_ID"], *DRIVES)
    agent, machine, control = live(model)
    sent, follower = follow("mill", machine)
    run, log = parts(*[("tool|4|asset|991.4", 20)] * 2), []
    for count, (first, *rest) in zip(counts, (run[: len(run) // 2], run[len(run) // 2 :]), strict=True):
        agent.assets["991.4"] = cutting_tool("991.4", count, direction)
        log += [
            first,
            "|@ASSET@|991.4|CuttingTool|--multiline--A",
            agent.assets["991.4"],
            "--multiline--A",
            *rest,
        ]
        for lines in ([first, rest[0]], [], rest[1:], []):
            agent.feed(*lines)
            follower.poll(control)
    follower.lose()
    for said in (messages(log, model), sent):
        assert [cut.tool for cut in cuts_of(said)] == ["991.4"] * 2 + ["991.4-2"] * 2
        assert [m.tool for m in said if getattr(m, "kind", None) == "retired"] == ["991.4"]


def test_a_poll_between_a_number_and_its_suffix_makes_no_third_tool(live):
    agent, _, control = live(devices(["tool TOOL_NUMBER", "suffix TOOL_NUMBER x:SUFFIX"]))
    agent.feed(line(0, "tool|1|suffix|A"))
    states = control.read()
    for said in ([line(5, "tool|2")], [line(5, "suffix|B")], []):
        agent.feed(*said)
        states += control.read()
    assert [(state.tool_number, state.tool_suffix) for state in states] == [("1", "A"), ("2", "B")]


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: text.replace("Z|", "@1.5|", 1),
        lambda text: text.replace("|exec|", "|mill:exec|") + "|lathe:exec|STOPPED",
        lambda text: f"{text.partition('|')[0]}|hot|FAULT|1|2|exec|READY\n* PONG 10000\n\n{text}\r",
        lambda text: f"* device: lathe\n{line(0, 'tool|9')}\n* device: m1\n{text}",
        lambda text: text.replace("|Srpm|", "|unknown|1\nSrpm|"),
        lambda text: text.replace("|Sload|", "|spindle_load_raw|"),
    ],
    ids=["duration", "prefix", "condition", "device", "no time", "source"],
)
def test_the_forms_of_the_adapter_protocol_give_the_same_cuts(messages, spell):
    hot = '<DataItem id="hot" type="TEMPERATURE" category="CONDITION"/>'
    model = MILL.replace(
        'id="Sload" type="LOAD"/>',
        f'id="Sload" type="LOAD"><Source>spindle_load_raw</Source></DataItem>{hot}',
    )
    log = parts(("tool|4", 20))
    assert messages(map(spell, log), model) == messages(log, model)


@pytest.mark.parametrize(
    ("lines", "model", "cause"),
    [
        ([], MILL, "no line has an item of mill"),
        (
            [line(0, "exec|READY"), "02.03.2026 06:30|exec|ACTIVE"],
            MILL,
            "line 2: '02.03.2026 06:30' is not a time",
        ),
        ([line(0, "exec|READY")], MILL, "never runs a program"),
        (
            ["|@ASSET@|a|CuttingTool|--multiline--A", line(0, "exec|READY")],
            MILL,
            "line 1: this asset does not end",
        ),
        ([], "<a", "not the XML"),
        ([], "<a/>", "describes no device"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(messages, lines, model, cause):
    with pytest.raises(InputError, match=cause):
        messages(lines, model)


WORDS = st.sampled_from(
    ["exec", "ACTIVE", "tool", "Srpm", "Sload", "feed", "seq", "9", "1e400", "nan", '"', "-3", ""]
)


@given(st.lists(st.tuples(st.integers(0, 4000), st.lists(WORDS, max_size=8)), max_size=30))
def test_any_lines_give_cuts_that_the_flows_take(messages, junk):
    log = [*parts(("tool|4", 20)), *(line(seconds, "|".join(words)) for seconds, words in junk)]
    assert records_of(messages(log))["mill-T4"][1].used_parts == 1


@pytest.mark.parametrize(
    ("items", "more", "words"),
    [
        (["tool TOOL_NUMBER"], {}, None),
        (["tool TOOL_NUMBER"], {"daq": {"driver": "simulator"}}, "tool number 3"),
        (["tool TOOL_NUMBER"], {"cameras": [{"driver": "simulator"}]}, "no cuts are counted"),
        (["tool TOOL_NUMBER", *PATH], {}, "cuts come from the control; with no load"),
        (PATH, {"daq": {"driver": "simulator"}}, "names no tool.*gates the DAQ"),
    ],
)
def test_check_fails_for_a_control_that_gives_no_way_to_find_a_cut(live, items, more, words):
    agent, machine, control = live(devices(items))
    agent.say(tool=3)
    arguments = Machine(control=machine.control, **more), control, control.read()[-1]
    if words:
        assert re.search(words, describe_control(*arguments))
    else:
        with pytest.raises(InputError, match="no way to find a cut"):
            describe_control(*arguments)


def test_check_fails_for_a_machine_with_no_instrument(tmp_path):
    (tmp_path / "w.toml").write_text('log = "w.db"\n[machines.mill]\nflutes = 2')
    *_, finding = checking.check_all(tmp_path / "w.toml")
    assert finding[:2] == ("mill cuts", False)


def test_joined_logs_keep_their_cuts_lengths_and_spacing(messages):
    cuts = cuts_of(messages(parts(("tool|4", 20)) * 2))
    assert [((cut.time - START).seconds, cut.cutting_s) for cut in cuts] == [
        (5, 20),
        (26, 21),
        (52, 20),
        (73, 21),
    ]


@pytest.mark.parametrize(("device", "told"), [(None, False), ("lathe", True)])
def test_settings_that_follow_another_device_are_said_not_to_be_used(messages, monkeypatch, device, told):
    said = []
    monkeypatch.setattr(logging.getLogger("wearflow.columns"), "warning", lambda *words: said.append(words))
    assert cuts_of(messages(parts(("tool|1", 40)), device=device))
    assert bool(said) is told
